//! The rows of a group are a polynomial's values on the roots of unity. This finds its values on their cosets.

use std::array::from_fn;

use openvm_stark_sdk::config::baby_bear_poseidon2::F;
use p3_field::{Field, PrimeCharacteristicRing, TwoAdicField};
use p3_util::reverse_bits_len;

use super::lanes::{LANES, LOG_LANES, Lanes, four, stages};

/// Coset number `n` is the roots times this to the power of `n`.
pub const COSET_SHIFT: F = F::GENERATOR;

pub struct Coset {
    group: usize,
    /// The sixteenth roots, among which are those of any group.
    roots: [F; LANES],
    /// What each coefficient is multiplied by between the two transforms, in bit-reversed order.
    scales: [F; LANES],
}

impl Coset {
    /// `None` for the roots themselves.
    pub fn new(log_group: usize, number: usize) -> Option<Self> {
        let (root, shift) = (F::two_adic_generator(LOG_LANES), COSET_SHIFT.exp_u64(number as u64));
        let group = 1 << log_group;
        let scale = |at| shift.exp_u64(reverse_bits_len(at % group, log_group) as u64).div_2exp_u64(log_group as u64);
        (number > 0).then(|| Self { group, roots: from_fn(|at| root.exp_u64(at as u64)), scales: from_fn(scale) })
    }

    /// Takes the groups of one block. Each lane is a column.
    #[inline(always)]
    pub fn extend(&self, rows: &mut [Lanes; LANES]) {
        let turn = |row: Lanes, power: usize| if power == 0 { row } else { row * Lanes::splat(self.roots[power]) };
        stages!(gap in [8, 4, 2, 1] below self.group, low => {
            let (left, right, power) = (rows[low], rows[low + gap], low % gap * (LANES / 2 / gap));
            (rows[low], rows[low + gap]) = (left + right, turn(left - right, (LANES - power) % LANES));
        });
        four!(high => four!(low => {
            let at = 4 * high + low;
            rows[at] = rows[at] * Lanes::splat(self.scales[at]);
        }));
        stages!(gap in [1, 2, 4, 8] below self.group, low => {
            let (left, right) = (rows[low], turn(rows[low + gap], low % gap * (LANES / 2 / gap)));
            (rows[low], rows[low + gap]) = (left + right, left - right);
        });
    }
}
