//! Proves that LogUp's fractions sum to zero, by a sumcheck for each layer of the tree that adds them.
//!
//! Memory is sixteen bytes a message, used three times: for all layers but the lowest two, then for the second
//! lowest, and then for the first fold of the lowest. Every other fold is in place. The padding to a power of two is
//! not stored past a layer's last page, since its gates are all alike and stay so when folded.

use openvm_stark_backend::FiatShamirTranscript;
use openvm_stark_backend::proof::{GkrLayerClaims, GkrProof};
use openvm_stark_backend::prover::error::LogupZerocheckError;
use openvm_stark_sdk::config::baby_bear_poseidon2::EF;
use p3_field::{Field, PrimeCharacteristicRing};
use rayon::prelude::*;

use super::eq::{Weights, eq};
use super::gate::{Ends, Gate};
use super::lanes::Factor;
use super::leaves::Leaves;
use super::page::{Fold, PAGE_GATES, PAGE_PAIRS, Page, compute, leading, raise};
use crate::{Config, Transcript};

/// The lowest level that is kept while the tree is built.
const KEPT: usize = 2;

/// What is claimed of a layer's sums: their numerators and denominators at `point`, were its first coordinate 0 or 1.
struct Claim {
    sides: GkrLayerClaims<Config>,
    point: Vec<EF>,
}

struct Prover<'a> {
    transcript: &'a mut Transcript,
    proof: &'a mut GkrProof<Config>,
    leaves: &'a Leaves,
}

/// Adds the layers to `proof`, and returns the point at which the leaves' value is left to prove.
pub fn prove(
    transcript: &mut Transcript,
    proof: &mut GkrProof<Config>,
    leaves: &Leaves,
    variables: usize,
) -> Result<Vec<EF>, LogupZerocheckError> {
    let kept_pages: usize = (KEPT..variables).map(|level| pages(leaves, level)).sum();
    let gates = kept_pages.max(pages(leaves, 1)) * PAGE_GATES;
    let mut memory: Vec<_> = rayon::iter::repeat_n(Gate::ZERO, gates).collect();
    let memory = memory.as_chunks_mut().0;
    let mut layers = kept_layers(leaves, variables, memory);

    let root = first_lane(layers.pop().expect("one group of fractions has three layers over it").as_flattened());
    if root.p_xi_0 * root.q_xi_1 + root.p_xi_1 * root.q_xi_0 != EF::ZERO {
        return Err(LogupZerocheckError::NonZeroRootSum);
    }
    proof.q0_claim = root.q_xi_0 * root.q_xi_1;
    transcript.observe_ext(proof.q0_claim);
    let mut prover = Prover { transcript, proof, leaves };
    let mut claim = prover.descend(root, &[]);
    for (above_kept, layer) in layers.into_iter().enumerate().rev() {
        claim = prover.layer(KEPT + above_kept, layer, &claim);
    }
    let memory = &mut memory[..pages(leaves, 1)];
    compute_layer(leaves, 1, memory);
    claim = prover.layer(1, memory, &claim);
    Ok(prover.layer(0, memory, &claim).point)
}

fn pages(leaves: &Leaves, level: usize) -> usize {
    leaves.count().div_ceil((2 * PAGE_GATES) << level)
}

fn padding(leaves: &Leaves, level: usize) -> Gate {
    Gate::padding(leaves.alpha.exp_power_of_2(level))
}

fn scratch<const PAGES: usize>() -> Vec<Page> {
    vec![[Gate::ZERO; PAGE_GATES]; PAGES]
}

fn compute_layer(leaves: &Leaves, level: usize, layer: &mut [Page]) {
    let pages = layer.par_iter_mut().enumerate();
    pages.for_each_init(scratch::<KEPT>, |scratch, (index, page)| compute(leaves, level, index, page, scratch));
}

fn kept_layers<'a>(leaves: &Leaves, variables: usize, mut memory: &'a mut [Page]) -> Vec<&'a mut [Page]> {
    let mut layers: Vec<_> = (KEPT..variables).flat_map(|level| memory.split_off_mut(..pages(leaves, level))).collect();
    compute_layer(leaves, KEPT, layers[0]);
    for level in KEPT + 1..variables {
        let (below, above) = layers.split_at_mut(level - KEPT);
        let (children, padding) = (&below[below.len() - 1], [padding(leaves, level - 1); PAGE_GATES]);
        let halves = above[0].as_flattened_mut().par_chunks_mut(PAGE_PAIRS).enumerate();
        halves.for_each(|(index, half)| raise::<false>(children.get(index).unwrap_or(&padding), level, half));
    }
    layers
}

fn first_lane(gates: &[Gate]) -> GkrLayerClaims<Config> {
    let Gate { p0, q0, p1, q1 } = &gates[0];
    GkrLayerClaims { p_xi_0: p0.lane(0), q_xi_0: q0.lane(0), p_xi_1: p1.lane(0), q_xi_1: q1.lane(0) }
}

impl Prover<'_> {
    /// Sends the gates' two inputs at `point`, which are a claim about the layer below.
    fn descend(&mut self, inputs: GkrLayerClaims<Config>, point: &[EF]) -> Claim {
        let values = [inputs.p_xi_0, inputs.q_xi_0, inputs.p_xi_1, inputs.q_xi_1];
        values.into_iter().for_each(|value| self.transcript.observe_ext(value));
        self.proof.claims_per_layer.push(inputs.clone());
        Claim { sides: inputs, point: [&[self.transcript.sample_ext()], point].concat() }
    }

    /// `memory` holds the layer, or at the bottom is the room for its first fold.
    fn layer(&mut self, level: usize, memory: &mut [Page], claim: &Claim) -> Claim {
        let (leaves, lambda) = (self.leaves, self.transcript.sample_ext());
        let mut padding = [padding(leaves, level); PAGE_GATES];
        let batched_padding = padding[0].batched(&lambda.into());
        let padding_value = batched_padding.p0.lane(0) * batched_padding.q1.lane(0);
        // A round's own variable is not weighed: its factor of `eq` is put back when the polynomial is sent.
        let weights_in = |round| Weights::new(claim.point.get(round + 1..).unwrap_or_default(), level + round + 2);

        // The claim gives the first round's values at 0 and at 1.
        let mut constant = claim.sides.p_xi_0 + lambda * claim.sides.q_xi_0;
        let mut sum = constant + (claim.sides.p_xi_1 + lambda * claim.sides.q_xi_1 - constant) * claim.point[0];
        let mut leading = first_leading(leaves, level, memory, &lambda.into(), &weights_in(0));

        let mut table: Vec<_> = memory.iter_mut().collect();
        let (mut polynomials, mut point, mut bound) = (Vec::new(), Vec::new(), EF::ONE);
        for (round, &coordinate) in claim.point.iter().enumerate() {
            // `sum` is the values at 0 and at 1, weighed by `coordinate`.
            let linear = (sum - constant) * coordinate.inverse() - leading;
            let value = |at: EF| (leading * at + linear) * at + constant;
            let polynomial = [1, 2, 3].map(EF::from_u8).map(|at| bound * eq(coordinate, at) * value(at));
            polynomial.into_iter().for_each(|value| self.transcript.observe_ext(value));
            let challenge = self.transcript.sample_ext();
            (sum, bound) = (value(challenge), bound * eq(coordinate, challenge));
            polynomials.push(polynomial);
            point.push(challenge);

            let (weights, lambda) = (weights_in(round + 1), (round == 0).then(|| lambda.into()));
            let fold =
                Fold { splits: level + round + 1, challenge: challenge.into(), lambda, weights: &weights.vectors };
            let ends = match level + round {
                0 => fold_leaves(&fold, leaves, &mut table),
                _ => fold_in_place(&fold, &mut table, &padding),
            };
            if round == 0 {
                padding.fill(batched_padding);
            }
            let padding_weight: EF = weights.vectors.iter().skip(table.len() * PAGE_PAIRS).copied().sum();
            constant = weights.total(&ends.constant) + padding_weight * padding_value;
            leading = weights.total(&ends.leading);
        }
        self.proof.sumcheck_polys.push(polynomials);
        let mut inputs = first_lane(table[0]);
        inputs.p_xi_0 -= lambda * inputs.q_xi_0;
        self.descend(inputs, &point)
    }
}

fn first_leading(leaves: &Leaves, level: usize, layer: &[Page], lambda: &Factor, weights: &Weights) -> EF {
    let by_page = weights.vectors.par_chunks(PAGE_PAIRS).take(pages(leaves, level));
    let ends: Ends = if level == 0 {
        let of_page = |scratch: &mut Vec<Page>, (index, weights)| {
            compute(leaves, 0, index, &mut scratch[0], &mut []);
            leading::<true>(&scratch[0], level, lambda, weights)
        };
        by_page.enumerate().map_init(scratch::<1>, of_page).sum()
    } else {
        by_page.zip(layer).map(|(weights, page)| leading::<false>(page, level, lambda, weights)).sum()
    };
    weights.total(&ends.leading)
}

fn fold_leaves(fold: &Fold, leaves: &Leaves, table: &mut [&mut Page]) -> Ends {
    let into_page = |scratch: &mut Vec<Page>, (index, page): (usize, &mut &mut Page)| {
        compute(leaves, 0, 2 * index, page, &mut []);
        compute(leaves, 0, 2 * index + 1, &mut scratch[0], &mut []);
        fold.apply(index, page, &scratch[0])
    };
    table.par_iter_mut().enumerate().map_init(scratch::<1>, into_page).sum()
}

fn fold_in_place(fold: &Fold, table: &mut Vec<&mut Page>, padding: &Page) -> Ends {
    let ends = table.par_chunks_mut(2).enumerate().map(|(index, pair)| {
        let (page, next) = pair.split_at_mut(1);
        fold.apply(index, page[0], next.first().map_or(padding, |next| next))
    });
    let ends = ends.sum();
    *table = table.drain(..).step_by(2).collect();
    ends
}
