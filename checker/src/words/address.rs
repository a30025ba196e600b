//! Pointers and the next pc, which the buses see as single elements of the field.

use optiprof_chip::{Slot, Spot};

use super::Words;
use crate::algebra::Expr;
use crate::integers::{Interval, cannot_wrap};
use crate::{Checked, require};

/// Every pointer on the memory bus, and every pc from which a run goes on, is a multiple of 4 in here.
const ON_A_BUS: Interval = [0, (1 << 30) - 1];

impl Words<'_> {
    /// Equal to the spot's address modulo 2^32.
    fn address(&self, spot: Spot) -> Checked<Expr> {
        let view = self.view(spot.view)?;
        let lane = Expr::weighted(self.lane_flags(view.lane)?.iter().map(|(lane, flag)| (flag, i128::from(*lane))));
        Ok(&(&self.residue(view.origin)? - &lane) + 4 * i128::from(spot.index))
    }

    fn is_sent_as(&self, word: &Expr, value: &Expr, field: &Expr) -> Checked {
        require(
            value.is_congruent(word) && self.integers.row.are_equal(value, field),
            "an address is of another word",
        )?;
        require(cannot_wrap(self.integers.bounds(value)?, ON_A_BUS), "an address could wrap the field")
    }

    pub(super) fn pointer(&mut self, read: Slot, spot: Spot, value: &Expr) -> Checked {
        let access = self.exchange.access(read)?;
        require(!access.is_register, "a register is taken for memory")?;
        self.findings.spots.insert(read, spot);
        self.is_sent_as(&self.address(spot)?, value, &access.pointer)
    }

    pub(super) fn same_word(&mut self, spots: [Spot; 2], distance: &Expr) -> Checked {
        let is_theirs = distance.is_congruent(&(&self.address(spots[0])? - &self.address(spots[1])?));
        self.findings.same_words.insert(spots);
        require(is_theirs && self.integers.is_zero(distance), "two pointers may differ")
    }

    pub(super) fn next_pc(&mut self, value: &Expr) -> Checked {
        self.has_next_pc = true;
        self.is_sent_as(&self.residue(self.chip.next_pc)?, value, &self.exchange.next_pc)
    }
}
