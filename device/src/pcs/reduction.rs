//! Reduces the claims about all columns and their rotations to one about each stacked polynomial.
//!
//! It is a sumcheck of the stack under weights. The columns of a trace have the same weights but for a factor, so they
//! are added up first, and take part as one until their variables are bound. From then on each column is one value. Such
//! values make the tail of their stack, since traces are stacked by height.

use itertools::Itertools;
use openvm_stark_backend::poly_common::{Squarable, UnivariatePoly, eval_eq_uni};
use openvm_stark_backend::proof::StackingProof;
use openvm_stark_backend::{FiatShamirTranscript, SystemParams};
use openvm_stark_sdk::config::baby_bear_poseidon2::{EF, F};
use p3_field::{PrimeCharacteristicRing, TwoAdicField};
use p3_util::log2_strict_usize;
use rayon::prelude::*;

use super::Commitment;
use super::lanes::{CHUNK, combine, into_parts, weigh};
use super::stack::Placed;
use super::sumcheck::{Product, equality, send_round, sum_high, sum_low, tensor};
use crate::{Config, Transcript};

struct Trace<'a> {
    commitment: usize,
    columns: Vec<&'a [F]>,
    /// One for each column.
    factors: Vec<EF>,
    /// The columns, added up under the factors.
    combined: Vec<EF>,
    /// The weight of cell `z` of block `x` is the sum of `in_block(z) * of_blocks[x]` over these.
    weights: Vec<Weight>,
}

struct Weight {
    in_block: UnivariatePoly<EF>,
    of_blocks: Vec<EF>,
}

/// The weights that evaluate a column at `point`, plus `rotation` times those that evaluate it one row on.
fn weights(l_skip: usize, placed: &Placed, point: &[EF], rotation: Option<EF>) -> Vec<Weight> {
    let log_rows = placed.log_height.min(l_skip);
    let (log_stride, roots) = (l_skip - log_rows, F::two_adic_generator(log_rows).powers().take(1 << log_rows));
    let z = point[0].exp_power_of_2(log_stride);
    let (mut own, mut carried) = (EF::zero_vec(1 << l_skip), EF::zero_vec(1 << l_skip));
    for (row, root) in roots.enumerate() {
        let lagrange = eval_eq_uni(log_rows, z, root.into());
        own[row << log_stride] += lagrange;
        // The row after a block's last is the next block's first.
        *own.get_mut((row + 1) << log_stride).unwrap_or(&mut carried[0]) += lagrange * rotation.unwrap_or_default();
    }
    let of_blocks = tensor(&equality(&point[1..][..placed.log_height - log_rows]));
    let carried = rotation.map(|_| {
        let mut of_blocks = of_blocks.clone();
        of_blocks.rotate_right(1);
        Weight { in_block: UnivariatePoly::from_evals_idft(&carried), of_blocks }
    });
    carried.into_iter().chain([Weight { in_block: UnivariatePoly::from_evals_idft(&own), of_blocks }]).collect()
}

impl Trace<'_> {
    /// Its share of the first round's polynomial.
    fn univariate(&self, block: usize) -> Vec<EF> {
        let mut product = EF::zero_vec(2 * block - 1);
        for weight in &self.weights {
            let mut coefficients = sum_high(&self.combined, &weight.of_blocks);
            for bit in (0..log2_strict_usize(block)).map(|bit| 1 << bit) {
                for subset in (0..block).filter(|subset| subset & bit != 0) {
                    coefficients[subset] = coefficients[subset] - coefficients[subset - bit];
                }
            }
            for (power, &coefficient) in coefficients.iter().enumerate() {
                product[power..].iter_mut().zip(weight.in_block.coeffs()).for_each(|(sum, &w)| *sum += coefficient * w);
            }
        }
        product
    }

    /// What is left to sum once the first round has bound `z`, which `in_block` evaluates at.
    fn bind_univariate(&mut self, z: EF, in_block: &[EF]) -> Product {
        let values = sum_low(&std::mem::take(&mut self.combined), in_block);
        let mut weights = EF::zero_vec(values.len());
        for weight in self.weights.drain(..) {
            let factor = weight.in_block.eval_at_point(z);
            weights.iter_mut().zip(weight.of_blocks).for_each(|(sum, of_block)| *sum += of_block * factor);
        }
        Product { values, weights }
    }

    /// Puts each column's value at `point` in front of `tail`.
    fn retire(&self, point: &[EF], weight: EF, tail: &mut Product) {
        let factors = equality(point);
        let (low, high) = factors.split_at(factors.len().min(log2_strict_usize(CHUNK)));
        let (low, high) = (into_parts(&tensor(low)), tensor(high));
        let evaluate = |column: &&[F]| -> EF {
            let chunks = column.par_chunks(CHUNK).zip(&high).with_min_len(64);
            chunks.map(|(cells, &high)| weigh(cells, &low) * high).sum()
        };
        tail.values.splice(..0, self.columns.par_iter().map(evaluate).collect::<Vec<_>>());
        tail.weights.splice(..0, self.factors.iter().map(|&factor| factor * weight));
    }
}

/// Returns the proof, and the point at which the multilinear extensions of the polynomials are now claimed.
pub fn prove(
    transcript: &mut Transcript,
    params: &SystemParams,
    commitments: &[Commitment],
    claimed_at: &[EF],
) -> (StackingProof<Config>, Vec<EF>) {
    let (lambda, block) = (transcript.sample_ext(), 1 << params.l_skip);
    let (mut factors, mut traces) = (lambda.square().powers(), Vec::new());
    for (commitment, Commitment { stack, rotated, .. }) in commitments.iter().enumerate() {
        for (placed, rotated) in stack.traces.iter().zip(rotated) {
            let (columns, factors) = (stack.columns(placed), factors.by_ref().take(placed.width).collect_vec());
            let combined = combine(&columns, &factors, placed.len);
            let weights = weights(params.l_skip, placed, claimed_at, rotated.then_some(lambda));
            traces.push(Trace { commitment, columns, factors, combined, weights });
        }
    }

    let shares: Vec<_> = traces.par_iter().map(|trace| trace.univariate(block)).collect();
    let univariate_round_coeffs = (0..2 * block - 1).map(|i| shares.iter().map(|share| share[i]).sum()).collect_vec();
    univariate_round_coeffs.iter().for_each(|&coefficient| transcript.observe_ext(coefficient));
    let z = transcript.sample_ext();
    let mut point = z.exp_powers_of_2().take(params.l_skip).collect_vec();
    let in_block = tensor(&equality(&point));
    let bind = |mut trace| (Trace::bind_univariate(&mut trace, z, &in_block), trace);
    let mut active: Vec<_> = traces.into_par_iter().map(bind).collect();

    let mut tails = commitments.iter().map(|_| Product::default()).collect_vec();
    let mut sumcheck_round_polys = Vec::new();
    loop {
        let bound = active.extract_if(.., |(product, _)| product.values.len() == 1).collect_vec();
        for (product, trace) in bound.iter().rev() {
            trace.retire(&point, product.weights[0], &mut tails[trace.commitment]);
        }
        if sumcheck_round_polys.len() == params.n_stack {
            break;
        }
        sumcheck_round_polys.push(send_round(transcript, active.iter().map(|(product, _)| product).chain(&tails)));
        let x = transcript.sample_ext();
        active.iter_mut().map(|(product, _)| product).chain(&mut tails).for_each(|product| product.bind(x));
        point.push(x);
    }
    let stacking_openings = tails.into_iter().map(|tail| tail.values).collect_vec();
    stacking_openings.iter().flatten().for_each(|&opening| transcript.observe_ext(opening));
    (StackingProof { univariate_round_coeffs, sumcheck_round_polys, stacking_openings }, point)
}
