//! Whether two words are equal.
//!
//! Sound: words are equal when every part of their difference is zero, and each part is too narrow to wrap. They are
//! unequal when the whole difference has an inverse, since equal words differ by zero in the field too. Words that
//! differ by a multiple of p have none, and the guard leaves those to the stock chips.

use optiprof_chip::{Check, FactKind, Gadget, Linear, Reason, Slot, Step, cost};
use optiprof_program::P;

use super::Lowering;
use super::builder::Builder;

impl Lowering<'_> {
    pub(super) fn assert_equality(&mut self, a: Slot, b: Slot, outcome: bool) -> Reason {
        let parts = self.parts_of_difference(a, b);
        if !outcome {
            return reason(&parts, self.circuit.inverse_unless(&parts, 0.into()));
        }
        parts.iter().for_each(|part| _ = self.circuit.equation(Gadget::Equality, part.clone()));
        reason(&parts, None)
    }

    pub(super) fn equal_flag(&mut self, flag: Slot, a: Slot, b: Slot) -> (Linear, Reason) {
        let parts = self.parts_of_difference(a, b);
        let circuit = &mut self.circuit;
        if circuit.is_never_zero(&parts) {
            return (0.into(), reason(&parts, None));
        }
        if let Some(flag) = circuit.tabulate(&super::join(&parts), |difference| (difference == 0).into()) {
            return (flag, reason(&parts, None));
        }
        let typical = circuit.evidence.typical(&flag.into()).unwrap_or_default();
        let is_discreet = typical == 0 || {
            let difference = circuit.evidence.push(Step::Sum(super::join(&parts)));
            !circuit.would_disclose(difference)
        };
        let equal =
            if is_discreet && circuit.evidence.guess(FactKind::Equal, cost::CELL, &(Linear::from(flag) - typical), 0) {
                typical.into()
            } else {
                // If the parts are all zero the inverse's equation makes this 1, and if not their products make it 0.
                circuit.declare(flag, 0, 1)
            };
        let halves = parts.chunks(2).map(super::join).filter(|half| *half != 0.into());
        for half in halves {
            match equal.as_constant() {
                Some(factor) => circuit.equation(Gadget::Equality, half * factor),
                None => circuit.in_field(Gadget::Equality, 0.into(), vec![[equal.clone(), half]]),
            };
        }
        let inverse = (equal != 1.into()).then(|| circuit.inverse_unless(&parts, equal.clone())).flatten();
        (equal, reason(&parts, inverse))
    }

    /// The differences of the bytes, or for narrow words that have no bytes the one difference of their residues.
    fn parts_of_difference(&mut self, a: Slot, b: Slot) -> Vec<Linear> {
        let have_bytes = [a, b].iter().all(|word| self.bytes[word.index()].is_some());
        match (self.narrow_residue(a), self.narrow_residue(b)) {
            (Some(a), Some(b)) if !have_bytes => vec![a - b],
            _ => self.bytes(a).into_iter().zip(self.bytes(b)).map(|(a, b)| a - b).collect(),
        }
    }
}

fn reason(parts: &[Linear], inverse: Option<Slot>) -> Reason {
    Reason::Equal { difference: (parts.len() == 1).then(|| parts[0].clone()), inverse }
}

impl Builder {
    fn is_never_zero(&self, parts: &[Linear]) -> bool {
        parts.iter().map(|part| self.bounds(part)).any(|(min, max)| min > 0 || max < 0)
    }

    /// Enforces `difference * inverse = 1 - equal`, and gives the inverse if one is needed.
    fn inverse_unless(&mut self, parts: &[Linear], equal: Linear) -> Option<Slot> {
        if self.is_never_zero(parts) {
            return None;
        }
        let difference = super::join(parts);
        self.failed |= difference == 0.into();
        let of = self.evidence.slot(&difference);
        if !self.is_within(&difference, 1 - P, P - 1) {
            let vanishes = self.evidence.push(Step::Vanishes(of));
            self.evidence.require(Check::Domain, &vanishes.into(), 0);
        }
        let inverse = self.evidence.push(Step::Inverse(of));
        self.in_field(Gadget::Equality, equal - 1, vec![[difference, inverse.into()]]);
        Some(inverse)
    }
}
