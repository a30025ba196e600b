//! Facts about a new byte: that it is a constant, or the same as an earlier one.
//!
//! Sound: the byte's stand-in takes its place in every relation and message, so those enforce the fact. The stand-in
//! is itself a byte, so the new one needs neither a column nor a range check.

use optiprof_chip::{Check, FactKind, Gadget, Linear, Slot, Step, cost};

use super::builder::Builder;
use crate::evidence::Facts;

/// How many of the earlier bytes with the same signature are tried.
const MAX_PARTNERS: usize = 4;
/// Inputs to come may be this many doublings larger than the profiled ones.
pub const HEADROOM_BITS: u32 = 5;

/// Which byte of which word.
#[derive(Clone, Copy)]
pub struct Home {
    pub word: Slot,
    pub index: u32,
    pub is_pointer: bool,
    /// The byte was zero in every profiled execution.
    pub always_zero: bool,
    /// The path only moves or overwrites the word, so little rides on it.
    pub is_idle: bool,
}

impl Home {
    pub fn new(word: Slot, index: usize) -> Self {
        Self { word, index: index as u32, is_pointer: false, always_zero: false, is_idle: false }
    }

    /// How large the bytes below this one may be and still have headroom.
    fn reach(self) -> i64 {
        1 << (8 * self.index - HEADROOM_BITS)
    }
}

#[derive(Clone, Copy)]
pub struct Seen {
    cell: Slot,
    home: Option<Home>,
}

fn is_plain(byte: i64) -> bool {
    matches!(byte, 0 | 0xff)
}

impl Builder {
    /// The byte in `slot`, no larger than `max`, whose range the caller enforces.
    pub fn trusted_byte(&mut self, slot: Slot, max: i64, home: Option<Home>) -> Linear {
        self.stand_in(slot, cost::CELL, home).unwrap_or_else(|| self.declare(slot, 0, max))
    }

    /// The byte in `slot`, with its range check.
    pub fn checked_byte(&mut self, gadget: Gadget, slot: Slot, home: Option<Home>) -> Linear {
        self.stand_in(slot, cost::CELL + cost::BYTE_CHECK, home).unwrap_or_else(|| self.checked(gadget, slot, 0, 8))
    }

    fn stand_in(&mut self, slot: Slot, gain: f32, home: Option<Home>) -> Option<Linear> {
        if self.evidence.policy.facts == Facts::None || self.evidence.is_concealed(&slot.into()) {
            return None;
        }
        self.constant(slot, gain, home).or_else(|| self.partner(Seen { cell: slot, home }, gain))
    }

    fn constant(&mut self, slot: Slot, gain: f32, home: Option<Home>) -> Option<Linear> {
        let (byte, index) = (Linear::from(slot), home.map_or(0, |home| home.index));
        let typical = self.evidence.typical(&byte)?;
        let is_address = index >= 2 && home.is_some_and(|home| home.is_pointer);
        // Chips are published, so other bytes of the training runs stay out of them.
        if !(self.settings.public_inputs || is_address || (is_plain(typical) && !self.would_disclose(slot))) {
            return None;
        }
        let below = (1 << (8 * index)) - 1;
        let grows = |home: Home| match typical {
            0 => self.evidence.grows(home.word, |word| word & below, Some(0), home.reach()),
            0xff => self.evidence.grows(home.word, |word| !word & below, Some(0), home.reach()),
            _ => self.evidence.grows(home.word, |word| word & below, None, home.reach()),
        };
        if home.is_some_and(|home| (self.may_drift(home) && grows(home)) || self.tops_outgrowing_pointer(home)) {
            return None;
        }
        let kind = if is_address || (index >= 2 && typical == 0) { FactKind::UpperHalf } else { FactKind::Constant };
        if home.is_some_and(|home| home.always_zero) {
            self.evidence.require(Check::Fact(kind), &byte, 0);
            return Some(0.into());
        }
        self.evidence.guess(kind, gain, &(byte - typical), 0).then(|| typical.into())
    }

    /// Training inputs tend to be small, so the middle bytes of counters and heap pointers are steady there and not
    /// later. A second byte that the path computes with is worth that risk, unless the path is wary.
    fn may_drift(&self, home: Home) -> bool {
        home.index == 2 || (home.index == 1 && (home.is_idle || self.settings.is_wary))
    }

    fn tops_outgrowing_pointer(&self, home: Home) -> bool {
        home.index == 3 && self.is_outgrowing(home.word)
    }

    pub fn is_outgrowing(&self, word: Slot) -> bool {
        let [first, end] = self.settings.outgrowing;
        first < end && self.evidence.values(word).iter().any(|value| (first..end).contains(value))
    }

    /// Whether fixing the slot could also fix a byte that it is computed from, as `x - 48 = 0` fixes `x`.
    pub fn would_disclose(&self, slot: Slot) -> bool {
        !self.settings.public_inputs
            && self.evidence.steps[slot.index()].operands().into_iter().any(|operand| {
                match (self.range_of(operand), &self.evidence.steps[operand.index()]) {
                    (Some((min, max)), _) => {
                        max - min > 1 && self.evidence.usual(operand).is_some_and(|value| !is_plain(value))
                    }
                    (None, Step::Sum(_) | Step::Product(..)) => self.would_disclose(operand),
                    (None, _) => false,
                }
            })
    }

    fn partner(&mut self, byte: Seen, gain: f32) -> Option<Linear> {
        let signature = self.evidence.signature(byte.cell);
        let partners = self.seen.get(&signature).map(|seen| seen[..seen.len().min(MAX_PARTNERS)].to_vec());
        for partner in partners.unwrap_or_default() {
            let difference = Linear::from(byte.cell) - partner.cell;
            if self.is_no_coincidence(byte, partner, gain) && self.evidence.guess(FactKind::Equal, gain, &difference, 0)
            {
                return Some(partner.cell.into());
            }
        }
        self.seen.entry(signature).or_default().push(byte);
        None
    }

    /// Bytes that hardly vary agree by chance, and stop once one word outgrows the other.
    fn is_no_coincidence(&mut self, a: Seen, b: Seen, gain: f32) -> bool {
        let roams = |home: &Home| {
            let spreads = || {
                let [min, max] = self.evidence.extent(home.word);
                max - min >= home.reach() || self.evidence.grows(home.word, |word| word, None, 1)
            };
            (self.may_drift(*home) && spreads()) || self.tops_outgrowing_pointer(*home)
        };
        if ![a.home, b.home].iter().flatten().any(roams) || self.evidence.varies(a.cell) {
            return true;
        }
        a.home.zip(b.home).is_some_and(|(a, b)| {
            let distance = Linear::from(a.word) - b.word;
            a.index == b.index
                && self.evidence.likely(FactKind::Equal, gain, &distance, |gap| gap.abs() < a.reach().min(256))
        })
    }
}
