//! Facts about a new byte: that it is a constant, or the same as an earlier one.
//!
//! Sound: the byte's stand-in takes its place in every relation and message, so those enforce the fact. The stand-in
//! is itself a byte, so the new one needs neither a column nor a range check.

use optiprof_chip::{Check, FactKind, Gadget, Linear, Slot, cost};

use super::builder::Builder;
use crate::evidence::Facts;

/// How many of the earlier bytes with the same signature are tried.
const MAX_PARTNERS: usize = 4;
/// A low half under this has room to grow 16 times before it reaches the next byte.
const FAR_FROM_CARRYING: i64 = 1 << 12;

/// Which byte of which word.
#[derive(Clone, Copy)]
pub struct Home {
    pub word: Slot,
    pub index: u32,
    pub is_pointer: bool,
    /// The byte was zero in every profiled execution.
    pub always_zero: bool,
}

impl Home {
    pub fn new(word: Slot, index: usize) -> Self {
        Self { word, index: index as u32, is_pointer: false, always_zero: false }
    }
}

#[derive(Clone, Copy)]
pub struct Seen {
    cell: Slot,
    home: Option<Home>,
}

impl Builder {
    /// The byte in `slot`, no larger than `max`, whose range the caller enforces.
    pub fn trusted_byte(&mut self, gadget: Gadget, slot: Slot, max: i64, home: Option<Home>) -> Linear {
        self.stand_in(slot, cost::CELL, home).unwrap_or_else(|| self.declare(gadget, slot, 0, max))
    }

    /// The byte in `slot`, with its range check.
    pub fn checked_byte(&mut self, gadget: Gadget, slot: Slot, home: Option<Home>) -> Linear {
        self.stand_in(slot, cost::CELL + cost::BYTE_CHECK, home).unwrap_or_else(|| self.checked(gadget, slot, 0, 8))
    }

    fn stand_in(&mut self, slot: Slot, gain: f32, home: Option<Home>) -> Option<Linear> {
        if self.evidence.policy.facts == Facts::None {
            return None;
        }
        let (byte, index) = (Linear::from(slot), home.map_or(0, |home| home.index));
        let typical = self.evidence.typical(&byte)?;
        let drifting = home.filter(|home| index == 2 && self.may_drift(home.word, typical));
        // Chips are published, so other bytes of the training runs stay out of them.
        let discreet = matches!(typical, 0 | 0xff) || home.is_some_and(|home| home.is_pointer && index >= 2);
        if drifting.is_none() && (discreet || self.settings.public_inputs) {
            let kind = if typical == 0 && index > 0 { FactKind::SmallWord } else { FactKind::Constant };
            if kind == FactKind::SmallWord && home.is_some_and(|home| home.always_zero) {
                self.evidence.require(Check::Fact(kind), &byte, 0);
                return Some(0.into());
            }
            if self.evidence.guess(kind, gain, &(&byte - typical), 0) {
                return Some(typical.into());
            }
        }
        let signature = self.evidence.signature(slot);
        let partners = self.seen.get(&signature).map(|seen| seen[..seen.len().min(MAX_PARTNERS)].to_vec());
        for partner in partners.unwrap_or_default() {
            let near = drifting
                .is_none_or(|home| partner.home.is_some_and(|other| self.stay_close(home.word, other.word, gain)));
            if near && self.evidence.guess(FactKind::Equal, gain, &(&byte - partner.cell), 0) {
                return Some(partner.cell.into());
            }
        }
        self.seen.entry(signature).or_default().push(Seen { cell: slot, home });
        None
    }

    /// Training inputs tend to be small, so counters and heap pointers have a steady third byte there and not later.
    /// A word is safe from that if its low half stays far from carrying, or tops out at the same value in every run.
    fn may_drift(&self, word: Slot, third_byte: i64) -> bool {
        let runs = self.evidence.extremes_by_run(word, |word| word & 0xffff);
        let (min, max) = runs.iter().fold((i64::MAX, 0), |(min, max), run| (min.min(run[0]), max.max(run[1])));
        let agreed = runs.len() > 1 && (max - min < FAR_FROM_CARRYING / 16 || runs.iter().all(|run| run[1] == max));
        match third_byte {
            0 => max >= FAR_FROM_CARRYING && !agreed,
            0xff => min < (1 << 16) - FAR_FROM_CARRYING && !agreed,
            _ => !agreed && (runs.len() < 2 || max - min >= FAR_FROM_CARRYING),
        }
    }

    fn stay_close(&mut self, a: Slot, b: Slot, gain: f32) -> bool {
        self.evidence
            .likely(FactKind::Equal, gain, &(Linear::from(a) - b), |distance| distance.abs() < FAR_FROM_CARRYING)
    }
}
