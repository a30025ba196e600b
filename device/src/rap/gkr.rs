//! Proves that LogUp's fractions sum to zero, by a sumcheck for each layer of the tree that adds them.
//!
//! The padding to a power of two is never stored: all of a layer's padding gates are alike, and stay so when folded.
//! The layers above the one being proved are spent, and have just the sizes that its folds need, so they hold those.

use std::ops::Add;

use openvm_stark_backend::FiatShamirTranscript;
use openvm_stark_backend::proof::{GkrLayerClaims, GkrProof};
use openvm_stark_backend::prover::error::LogupZerocheckError;
use openvm_stark_sdk::config::baby_bear_poseidon2::EF;
use p3_field::{Field, PrimeCharacteristicRing};
use rayon::prelude::*;

use super::eq::{Weights, eq};
use super::gate::{Ends, Gate};
use super::lanes::{Factor, Lanes, Quad};
use super::leaves::Leaf;
use crate::{Config, Transcript};

/// So few that they are still in the cache when the next round reads them.
const TASK_GATES: usize = 32;

/// The gates of one layer, or of a fold of it. Past its end it is padding.
trait Table: Sync {
    fn gate(&self, index: usize) -> Gate;
}

struct Bottom<'a> {
    leaves: &'a [Leaf],
    padding: Leaf,
}

struct Stored<'a> {
    gates: &'a [Gate],
    padding: Gate,
}

impl Table for Bottom<'_> {
    #[inline(always)]
    fn gate(&self, index: usize) -> Gate {
        let leaf = |index| self.leaves.get(index).unwrap_or(&self.padding);
        Gate::over_leaves(leaf(2 * index), leaf(2 * index + 1))
    }
}

impl Table for Stored<'_> {
    #[inline(always)]
    fn gate(&self, index: usize) -> Gate {
        *self.gates.get(index).unwrap_or(&self.padding)
    }
}

/// What is claimed of a layer's sums, and where.
struct Claim {
    numerator: EF,
    denominator: EF,
    point: Vec<EF>,
}

/// Adds the layers to `proof`, and returns the point at which the leaves' value is left to prove.
pub fn prove(
    transcript: &mut Transcript,
    proof: &mut GkrProof<Config>,
    leaves: &[Leaf],
    variables: usize,
    alpha: EF,
) -> Result<Vec<EF>, LogupZerocheckError> {
    // Layers are counted from the bottom, and the one at `level` has been split `level + 1` times.
    let padding = |level: usize| Gate::padding(alpha.exp_power_of_2(level));
    let bottom = Bottom { leaves, padding: Leaf { numerator: Lanes::ZERO, denominator: Quad::splat(alpha) } };
    let mut upper = vec![parents(&bottom, leaves.len().div_ceil(2), 1)];
    for level in 1..variables - 1 {
        let gates = &upper[level - 1];
        upper.push(parents(&Stored { gates, padding: padding(level) }, gates.len(), level + 1));
    }

    let root = first_lane(&upper[variables - 2][0]);
    if root.p_xi_0 * root.q_xi_1 + root.p_xi_1 * root.q_xi_0 != EF::ZERO {
        return Err(LogupZerocheckError::NonZeroRootSum);
    }
    proof.q0_claim = root.q_xi_0 * root.q_xi_1;
    transcript.observe_ext(proof.q0_claim);
    let mut claim = descend(transcript, proof, root, &[]);
    for level in (0..variables - 1).rev() {
        let ((below, spent), padding) = (upper.split_at_mut(level), padding(level));
        claim = match below.last() {
            Some(gates) => {
                prove_layer(transcript, proof, &Stored { gates, padding }, padding, level + 1, spent, &claim)
            }
            None => prove_layer(transcript, proof, &bottom, padding, level + 1, spent, &claim),
        };
    }
    Ok(claim.point)
}

fn parents(table: &impl Table, gates: usize, splits: usize) -> Vec<Gate> {
    let indices = (0..gates.div_ceil(2)).into_par_iter().with_min_len(TASK_GATES);
    indices.map(|index| table.gate(2 * index).parent(&table.gate(2 * index + 1), splits)).collect()
}

fn first_lane(gate: &Gate) -> GkrLayerClaims<Config> {
    GkrLayerClaims {
        p_xi_0: gate.p0.lane(0),
        q_xi_0: gate.q0.lane(0),
        p_xi_1: gate.p1.lane(0),
        q_xi_1: gate.q1.lane(0),
    }
}

/// Sends the gates' two inputs at `point`, and merges them into one claim about the layer below.
fn descend(
    transcript: &mut Transcript,
    proof: &mut GkrProof<Config>,
    inputs: GkrLayerClaims<Config>,
    point: &[EF],
) -> Claim {
    let GkrLayerClaims { p_xi_0: p0, q_xi_0: q0, p_xi_1: p1, q_xi_1: q1 } = inputs;
    [p0, q0, p1, q1].into_iter().for_each(|value| transcript.observe_ext(value));
    proof.claims_per_layer.push(inputs);
    let side = transcript.sample_ext();
    Claim { numerator: p0 + (p1 - p0) * side, denominator: q0 + (q1 - q0) * side, point: [&[side], point].concat() }
}

fn prove_layer(
    transcript: &mut Transcript,
    proof: &mut GkrProof<Config>,
    layer: &impl Table,
    padding: Gate,
    splits: usize,
    folds: &mut [Vec<Gate>],
    claim: &Claim,
) -> Claim {
    let lambda = transcript.sample_ext();
    let batching = &Factor::from(lambda);
    let padding = padding.batched(batching);
    let padding_value = padding.p0.lane(0) * padding.q1.lane(0);
    // The first variable of each round is not weighed: its factor of `eq` is put back when the polynomial is sent.
    let weights_in = |round: usize| Weights::new(claim.point.get(round + 1..).unwrap_or_default(), splits + round + 1);

    let mut weights = weights_in(0);
    let tasks = weights.vectors[..folds[0].len()].par_chunks(TASK_GATES).enumerate().map(|(task, weights)| {
        let mut ends = Ends::ZERO;
        for (pair, &weight) in (task * TASK_GATES..).zip(weights) {
            let (first, second) = (layer.gate(2 * pair).batched(batching), layer.gate(2 * pair + 1).batched(batching));
            ends = ends + first.ends(&second, splits, &weight.into());
        }
        ends
    });
    let mut ends = tasks.reduce(|| Ends::ZERO, Ends::add);

    let (mut sum, mut bound) = (claim.numerator + lambda * claim.denominator, EF::ONE);
    let (mut polynomials, mut point) = (Vec::new(), Vec::new());
    for (round, &coordinate) in claim.point.iter().enumerate() {
        let padding_weight: EF = weights.vectors[folds[round].len()..].iter().copied().sum();
        let constant = weights.total(&ends.constant) + padding_weight * padding_value;
        let leading = weights.total(&ends.leading);
        // `sum` is the values at 0 and at 1, weighed by `coordinate`.
        let linear = (sum - constant) * coordinate.inverse() - leading;
        let value = |at: EF| (leading * at + linear) * at + constant;
        let polynomial = [1, 2, 3].map(EF::from_u8).map(|at| bound * eq(coordinate, at) * value(at));
        polynomial.into_iter().for_each(|value| transcript.observe_ext(value));
        let challenge = transcript.sample_ext();
        (sum, bound) = (value(challenge), bound * eq(coordinate, challenge));
        polynomials.push(polynomial);
        point.push(challenge);

        weights = weights_in(round + 1);
        let (earlier, later) = folds.split_at_mut(round);
        let fold = Fold { splits: splits + round, challenge: challenge.into(), padding, weights: &weights.vectors };
        ends = match earlier.last() {
            Some(gates) => fold.apply(&Stored { gates, padding }, None, &mut later[0]),
            None => fold.apply(layer, Some(batching), &mut later[0]),
        };
    }
    proof.sumcheck_polys.push(polynomials);
    let mut inputs = first_lane(&folds[folds.len() - 1][0]);
    inputs.p_xi_0 -= lambda * inputs.q_xi_0;
    descend(transcript, proof, inputs, &point)
}

/// Binds one round's variable and, in the same pass, sums the next round's polynomial under its `weights`.
struct Fold<'a> {
    splits: usize,
    challenge: Factor,
    padding: Gate,
    weights: &'a [EF],
}

impl Fold<'_> {
    fn apply(&self, table: &impl Table, batching: Option<&Factor>, folded: &mut [Gate]) -> Ends {
        let tasks = folded.par_chunks_mut(TASK_GATES).enumerate().map(|(task, gates)| {
            for (index, gate) in (task * TASK_GATES..).zip(gates.iter_mut()) {
                *gate = table.gate(2 * index).fold(&table.gate(2 * index + 1), self.splits, &self.challenge);
                if let Some(batching) = batching {
                    *gate = gate.batched(batching);
                }
            }
            let mut ends = Ends::ZERO;
            for (pair, &weight) in gates.chunks(2).zip(&self.weights[task * TASK_GATES / 2..]) {
                ends = ends + pair[0].ends(pair.get(1).unwrap_or(&self.padding), self.splits + 1, &weight.into());
            }
            ends
        });
        tasks.reduce(|| Ends::ZERO, Ends::add)
    }
}
