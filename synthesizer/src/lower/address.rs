//! Pointers and pcs as single field elements.
//!
//! Sound: the buses hold only multiples of 4 below 2^30, and see an expression only modulo p. One that is bounded
//! within `2^30 - p` and `p` can match such a value only by being it. A pointer is its origin less the lane that
//! one-hot flags claim, so a wrong lane makes it misaligned, and the memory bus has no such word.

use optiprof_chip::{Check, Gadget, Lemma, Linear, Reason, Slot, Spot, Step};
use optiprof_program::{AluOp, P};

use super::Lowering;
use super::builder::cite;

/// Memory has at most 2^29 bytes, and programs lie in it.
const TOP_BYTE_BITS: u32 = 5;
/// Leaves room for a view's offsets.
const SAFE: [i64; 2] = [-(1 << 28), (1 << 29) + (1 << 28)];

impl Lowering<'_> {
    /// An expression that a bus accepts only if it is the word.
    pub(super) fn address(&mut self, word: Slot) -> Linear {
        let residue = self.residue(word);
        if self.circuit.is_within(&residue, SAFE[0], SAFE[1]) {
            return residue;
        }
        // Usually the word is a pointer plus something small, and it is enough to bound the pointer's top byte.
        let tops: Vec<_> = residue.terms.iter().filter(|term| term.1.abs() >= 1 << 24).collect();
        if let [&(top, 0x100_0000)] = tops[..] {
            let rest = (&residue - Linear::from(top) * (1 << 24)).map(|coefficient| (coefficient as i32).into());
            if self.circuit.is_within(&rest, SAFE[0], SAFE[1] - (1 << 29))
                && self.circuit.is_within(&top.into(), 0, 255)
            {
                self.bound_top_byte(&top.into());
                return rest + self.circuit.declare(top, 0, (1 << TOP_BYTE_BITS) - 1) * (1 << 24);
            }
        }
        let [low, second, third, top] = self.bytes(word);
        let slot = self.circuit.evidence.push(Step::Sum(top.clone()));
        self.circuit.evidence.require(Check::Domain, &slot.into(), TOP_BYTE_BITS);
        let bounded = self.circuit.checked(Gadget::Address, slot, 0, TOP_BYTE_BITS);
        let by = cite(self.circuit.equation(Gadget::Address, top - &bounded), 24);
        super::join(self.represent(word, [low, second, third, bounded], Reason::Residue(by)))
    }

    fn bound_top_byte(&mut self, byte: &Linear) {
        self.circuit.evidence.require(Check::Domain, byte, TOP_BYTE_BITS);
        self.circuit.range(Gadget::Address, byte, TOP_BYTE_BITS);
    }

    pub(super) fn pointer(&mut self, spot: Spot) -> Linear {
        let view = &self.lifted.views[spot.view];
        let flags = self.lane_flags(spot.view).into_iter().zip(&view.lanes);
        let lane: Linear = flags.map(|(flag, &lane)| flag * i64::from(lane)).sum();
        let pointer = self.address(view.origin) - lane + 4 * i64::from(spot.index);
        self.circuit.failed |= !self.circuit.is_within(&pointer, (1 << 30) - P, P - 1);
        pointer
    }

    /// One flag for each value that the view's lane may have, of which exactly one is 1.
    pub(super) fn lane_flags(&mut self, view: usize) -> Vec<Linear> {
        let (circuit, lifted) = (&mut self.circuit, self.lifted);
        let flags = self.lanes.entry(view).or_insert_with(|| {
            let (lane, others) = (lifted.views[view].lane, lifted.views[view].lanes[1..].iter());
            let flag = |&value: &u32| {
                let value = circuit.evidence.push(Step::Constant(value.into()));
                let slot = circuit.evidence.push(Step::Alu(AluOp::Equal, lane, value));
                circuit.checked(Gadget::Lanes, slot, 0, 1)
            };
            let mut flags: Vec<_> = others.map(flag).collect();
            flags.insert(0, Linear::from(1) - flags.iter().cloned().sum::<Linear>());
            circuit.range(Gadget::Lanes, &flags[0], 1);
            circuit.lemmas.push(Lemma::Lanes { view, flags: flags.clone() });
            flags
        });
        flags.clone()
    }
}
