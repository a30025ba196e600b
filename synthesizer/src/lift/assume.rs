//! Turns a path's branch directions into conditions, and lets later words rely on them.

use optiprof_chip::{Check, Linear, Slot, Step};
use optiprof_program::AluOp;

use super::graph::Graph;
use super::{Condition, Exit};

impl Graph {
    /// Asserts that control goes on to the pc that each site has next.
    pub(super) fn assume_exit(&mut self, exit: Exit, pcs: &[u32]) {
        match exit {
            Exit::Onward => {}
            Exit::To(target) => {
                let pc = self.parameter(pcs);
                let arrives = self.alu(AluOp::Equal, target, pc);
                self.assume(arrives, true, Check::Direction);
            }
            Exit::Branch { flag, targets } => match targets.map(|targets| targets == pcs) {
                [false, false] => self.contradicted = true,
                [true, true] => {}
                [_, outcome] => self.assume(flag, outcome, Check::Direction),
            },
        }
    }

    pub fn assume(&mut self, flag: Slot, outcome: bool, check: Check) {
        let flag = self.known(flag);
        if let Some(value) = self.as_constant(flag) {
            self.contradicted |= value != u32::from(outcome);
        } else if self.is_fixed(flag) {
            self.contradicted = true;
        } else if let Some(inner) = self.negated_flag(flag) {
            self.assume(inner, !outcome, check);
        } else {
            self.evidence.require(check, &(Linear::from(flag) - i64::from(outcome)), 0);
            self.conditions.push(Condition::Flag(flag, outcome));
            self.assumed.insert(flag, outcome.into());
            if let (Step::Alu(AluOp::Equal, word, other), true) = (self.step(flag).clone(), outcome) {
                self.assumed.extend(self.as_constant(other).map(|value| (word, value)));
            }
        }
    }

    /// The word, or the constant that a condition fixes it to.
    pub fn known(&mut self, slot: Slot) -> Slot {
        self.assumed.get(&slot).copied().map_or(slot, |value| self.constant(value))
    }
}
