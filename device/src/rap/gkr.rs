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
use super::leaves::Leaves;
use super::page::{PAGE_GATES, Page, Pass, compute, raise};
use crate::{Config, Transcript};

/// The lowest level that is kept while the tree is built.
const KEPT: usize = 2;

/// What is claimed of a layer's sums, and where.
struct Claim {
    numerator: EF,
    denominator: EF,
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
        let halves = above[0].as_flattened_mut().par_chunks_mut(PAGE_GATES / 2).enumerate();
        halves.for_each(|(index, half)| raise::<false>(children.get(index).unwrap_or(&padding), level, half));
    }
    layers
}

fn first_lane(gates: &[Gate]) -> GkrLayerClaims<Config> {
    let Gate { p0, q0, p1, q1 } = &gates[0];
    GkrLayerClaims { p_xi_0: p0.lane(0), q_xi_0: q0.lane(0), p_xi_1: p1.lane(0), q_xi_1: q1.lane(0) }
}

impl Prover<'_> {
    /// Sends the gates' two inputs at `point`, and merges them into one claim about the layer below.
    fn descend(&mut self, inputs: GkrLayerClaims<Config>, point: &[EF]) -> Claim {
        let GkrLayerClaims { p_xi_0: p0, q_xi_0: q0, p_xi_1: p1, q_xi_1: q1 } = inputs;
        [p0, q0, p1, q1].into_iter().for_each(|value| self.transcript.observe_ext(value));
        self.proof.claims_per_layer.push(inputs);
        let side = self.transcript.sample_ext();
        Claim { numerator: p0 + (p1 - p0) * side, denominator: q0 + (q1 - q0) * side, point: [&[side], point].concat() }
    }

    /// `memory` holds the layer, or at the bottom is the room for its first fold.
    fn layer(&mut self, level: usize, memory: &mut [Page], claim: &Claim) -> Claim {
        let (leaves, lambda) = (self.leaves, self.transcript.sample_ext());
        let mut padding = [padding(leaves, level); PAGE_GATES];
        let batched_padding = padding[0].batched(&lambda.into());
        let padding_value = batched_padding.p0.lane(0) * batched_padding.q1.lane(0);
        // A round's own variable is not weighed: its factor of `eq` is put back when the polynomial is sent.
        let weights_in = |round| Weights::new(claim.point.get(round + 1..).unwrap_or_default(), level + round + 2);

        let mut weights = weights_in(0);
        let pass = Pass { splits: level + 1, lambda: Some(lambda.into()), weights: &weights.vectors };
        let mut ends: Ends = if level == 0 {
            let sum = |scratch: &mut Vec<Page>, index| {
                compute(leaves, 0, index, &mut scratch[0], &mut []);
                pass.sum::<true>(index, &scratch[0])
            };
            (0..pages(leaves, 0)).into_par_iter().map_init(scratch::<1>, sum).sum()
        } else {
            memory.par_iter().enumerate().map(|(index, page)| pass.sum::<false>(index, page)).sum()
        };

        let mut table: Vec<_> = memory.iter_mut().collect();
        let (mut sum, mut bound) = (claim.numerator + lambda * claim.denominator, EF::ONE);
        let (mut polynomials, mut point) = (Vec::new(), Vec::new());
        for (round, &coordinate) in claim.point.iter().enumerate() {
            let padding_weights = weights.vectors.iter().skip(pages(leaves, level + round) * PAGE_GATES / 2);
            let constant = weights.total(&ends.constant) + padding_weights.copied().sum::<EF>() * padding_value;
            let leading = weights.total(&ends.leading);
            // `sum` is the values at 0 and at 1, weighed by `coordinate`.
            let linear = (sum - constant) * coordinate.inverse() - leading;
            let value = |at: EF| (leading * at + linear) * at + constant;
            let polynomial = [1, 2, 3].map(EF::from_u8).map(|at| bound * eq(coordinate, at) * value(at));
            polynomial.into_iter().for_each(|value| self.transcript.observe_ext(value));
            let challenge = self.transcript.sample_ext();
            (sum, bound) = (value(challenge), bound * eq(coordinate, challenge));
            polynomials.push(polynomial);
            point.push(challenge);

            weights = weights_in(round + 1);
            let (splits, challenge) = (level + round + 1, &challenge.into());
            let pass = Pass { splits, lambda: (round == 0).then(|| lambda.into()), weights: &weights.vectors };
            if level + round == 0 {
                let fold = |scratch: &mut Vec<Page>, (index, page): (usize, &mut &mut Page)| {
                    compute(leaves, 0, 2 * index, page, &mut []);
                    compute(leaves, 0, 2 * index + 1, &mut scratch[0], &mut []);
                    pass.fold(challenge, index, page, &scratch[0])
                };
                ends = table.par_iter_mut().enumerate().map_init(scratch::<1>, fold).sum();
            } else {
                let fold = |(index, pair): (usize, &mut [&mut Page])| {
                    let (page, next) = pair.split_at_mut(1);
                    pass.fold(challenge, index, page[0], next.first().map_or(&padding, |next| next))
                };
                ends = table.par_chunks_mut(2).enumerate().map(fold).sum();
                table = table.into_iter().step_by(2).collect();
            }
            if round == 0 {
                padding.fill(batched_padding);
            }
        }
        self.proof.sumcheck_polys.push(polynomials);
        let mut inputs = first_lane(table[0]);
        inputs.p_xi_0 -= lambda * inputs.q_xi_0;
        self.descend(inputs, &point)
    }
}
