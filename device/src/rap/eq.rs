//! The weights that turn a sum over a table into its multilinear extension at a point.

use openvm_stark_backend::poly_common::evals_eq_hypercube_serial;
use openvm_stark_sdk::config::baby_bear_poseidon2::EF;
use p3_field::PrimeCharacteristicRing;

use super::lanes::{LANES, LOG_LANES, Quad};

/// An entry's weight is that of its lane times that of its vector.
pub struct Weights {
    lanes: Vec<EF>,
    pub vectors: Vec<EF>,
}

impl Weights {
    /// For a table that has been split so many times. If it is too short to fill the lanes, the rest weigh nothing.
    pub fn new(point: &[EF], splits: usize) -> Self {
        let (low, high) = point.split_at(point.len().min(LOG_LANES));
        let mut by_bit = [EF::ZERO; LOG_LANES];
        by_bit[..low.len()].copy_from_slice(low);
        by_bit.rotate_right(splits % LOG_LANES);
        Self { lanes: evals_eq_hypercube_serial(&by_bit), vectors: evals_eq_hypercube_serial(high) }
    }

    /// Finishes a sum in which the vectors have had their weights.
    pub fn total(&self, sum: &Quad) -> EF {
        (0..LANES).map(|lane| sum.lane(lane) * self.lanes[lane]).sum()
    }
}

/// In one variable.
pub fn eq(left: EF, right: EF) -> EF {
    (left * right).double() + EF::ONE - left - right
}
