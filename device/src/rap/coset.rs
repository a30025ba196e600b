//! Sixteen rows in a run are a polynomial's values on the sixteenth roots of unity. This finds its values elsewhere.

use std::array::from_fn;

use openvm_stark_sdk::config::baby_bear_poseidon2::F;
use p3_field::{Field, PrimeCharacteristicRing, TwoAdicField};
use p3_util::reverse_bits_len;

use super::lanes::{LANES, LOG_LANES, Lanes};

/// Coset number `n` is the roots times this to the power of `n`.
pub const COSET_SHIFT: F = F::GENERATOR;

pub struct Coset {
    roots: [F; LANES],
    /// What each coefficient is multiplied by between the two transforms, in bit-reversed order.
    scales: [F; LANES],
}

impl Coset {
    /// `None` for the roots themselves.
    pub fn new(number: usize) -> Option<Self> {
        let (root, shift) = (F::two_adic_generator(LOG_LANES), COSET_SHIFT.exp_u64(number as u64));
        let scale = |at| shift.exp_u64(reverse_bits_len(at, LOG_LANES) as u64).div_2exp_u64(LOG_LANES as u64);
        (number > 0).then(|| Self { roots: from_fn(|at| root.exp_u64(at as u64)), scales: from_fn(scale) })
    }

    /// Each lane is a polynomial of its own.
    #[inline(always)]
    pub fn extend(&self, rows: &mut [Lanes; LANES]) {
        self.inverse_stage::<8>(rows);
        self.inverse_stage::<4>(rows);
        self.inverse_stage::<2>(rows);
        self.inverse_stage::<1>(rows);
        for (row, scale) in rows.iter_mut().zip(self.scales) {
            *row = *row * Lanes::splat(scale);
        }
        self.forward_stage::<1>(rows);
        self.forward_stage::<2>(rows);
        self.forward_stage::<4>(rows);
        self.forward_stage::<8>(rows);
    }

    #[inline(always)]
    fn inverse_stage<const GAP: usize>(&self, rows: &mut [Lanes; LANES]) {
        for (low, power) in butterflies::<GAP>() {
            let (left, right) = (rows[low], rows[low + GAP]);
            (rows[low], rows[low + GAP]) = (left + right, self.turn(left - right, (LANES - power) % LANES));
        }
    }

    #[inline(always)]
    fn forward_stage<const GAP: usize>(&self, rows: &mut [Lanes; LANES]) {
        for (low, power) in butterflies::<GAP>() {
            let (left, right) = (rows[low], self.turn(rows[low + GAP], power));
            (rows[low], rows[low + GAP]) = (left + right, left - right);
        }
    }

    #[inline(always)]
    fn turn(&self, value: Lanes, power: usize) -> Lanes {
        if power == 0 { value } else { value * Lanes::splat(self.roots[power]) }
    }
}

/// The lower row of each pair in a stage, and the power of the root that goes with it.
#[inline(always)]
fn butterflies<const GAP: usize>() -> impl Iterator<Item = (usize, usize)> {
    (0..LANES / 2).map(|pair| (pair + pair / GAP * GAP, pair % GAP * (LANES / 2 / GAP)))
}
