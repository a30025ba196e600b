//! Words that are fixed at each of a shape's sites, and differ between them. With one site there are none.

use optiprof_chip::{Slot, Step};
use optiprof_program::AluOp;

use super::graph::Graph;

/// Two pcs are never further apart than this.
const NEAR: u32 = 1 << 26;

/// The word at each site, if it is a parameter or a parameter plus a constant.
pub fn per_site(steps: &[Step], slot: Slot) -> Option<Vec<u32>> {
    let (parameter, offset) = match steps[slot.index()] {
        Step::Alu(AluOp::Add, a, b) => match steps[b.index()] {
            Step::Constant(offset) => (a, offset),
            _ => return None,
        },
        _ => (slot, 0),
    };
    Some(steps[parameter.index()].as_parameter()?.iter().map(|value| (value + offset) as u32).collect())
}

/// Whether the word is fixed at each site and is small, as a signed number.
pub fn is_near(steps: &[Step], slot: Slot) -> bool {
    per_site(steps, slot).is_some_and(|words| words.iter().all(|&word| (word as i32).unsigned_abs() < NEAR))
}

impl Graph {
    /// The word that has these values. Words that are a fixed distance apart share a parameter.
    pub fn parameter(&mut self, words: &[u32]) -> Slot {
        if words.iter().all(|&word| word == words[0]) {
            return self.constant(words[0]);
        }
        let spread = words.iter().map(|word| word.wrapping_sub(words[0])).collect();
        let &mut (parameter, first) = self.parameters.entry(spread).or_insert_with(|| {
            (self.evidence.push(Step::Parameter(words.iter().map(|&word| word.into()).collect())), words[0])
        });
        if words[0] == first {
            return parameter;
        }
        let offset = self.constant(words[0].wrapping_sub(first));
        let sum = Step::Alu(AluOp::Add, parameter, offset);
        *self.built.entry(sum.clone()).or_insert_with(|| self.evidence.push(sum))
    }

    pub fn is_fixed(&self, slot: Slot) -> bool {
        match *self.step(slot) {
            Step::Alu(AluOp::Add, a, b) => self.step(a).as_parameter().is_some() && self.as_constant(b).is_some(),
            ref other => matches!(other, Step::Constant(_) | Step::Parameter(_)),
        }
    }

    /// The result of an operation on fixed words.
    pub(super) fn evaluate(&mut self, step: &Step) -> Option<Slot> {
        let operands = step.operands();
        if operands.is_empty() || !operands.iter().all(|&operand| self.is_fixed(operand)) {
            return None;
        }
        let varying: Vec<_> =
            operands.iter().filter_map(|&operand| Some((operand, per_site(&self.evidence.steps, operand)?))).collect();
        let at = |site: usize| {
            let value = |slot: Slot| match varying.iter().find(|operand| operand.0 == slot) {
                Some((_, words)) => words[site].into(),
                None => self.as_constant(slot).unwrap_or_default().into(),
            };
            step.apply(site, value) as u32
        };
        let words: Vec<_> = (0..varying.first().map_or(1, |operand| operand.1.len())).map(at).collect();
        Some(self.parameter(&words))
    }
}
