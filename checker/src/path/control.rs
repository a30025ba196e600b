//! Where the program can be, as the path goes on. Branches whose way is not fixed leave it at one of several pcs.

use std::collections::BTreeSet;

use optiprof_chip::Chip;
use optiprof_program::{Instruction, Item, Program, Reg};

use crate::{Checked, require};

const MAX_PCS: usize = 16;

#[derive(Clone)]
pub struct Control<'a> {
    program: &'a Program,
    pinned: &'a BTreeSet<u32>,
    pcs: BTreeSet<u32>,
}

impl<'a> Control<'a> {
    pub fn new(program: &'a Program, chip: &'a Chip, pc: u32) -> Self {
        Self { program, pinned: &chip.pcs, pcs: [pc].into() }
    }

    fn fetch(&self, pc: u32) -> Checked<Instruction> {
        require(self.pinned.contains(&pc), "the row stands for an instruction that is not pinned")?;
        Ok(self.program.at(pc))
    }

    /// Takes a plain jump wherever there is one, except at `expected`.
    fn approach(&mut self, expected: u32) -> Checked {
        let landing = |&pc: &u32| match self.program.at(pc) {
            Instruction::Jump { rd: Reg::ZERO, target, .. } if pc != expected => self.fetch(pc).map(|_| target),
            _ => Ok(pc),
        };
        self.pcs = self.pcs.iter().map(landing).collect::<Checked<_>>()?;
        Ok(())
    }

    /// Shows that the program's next instruction does what the item's does, whichever pc it is at.
    pub fn arrive(&mut self, item: &Item) -> Checked {
        self.approach(item.pc)?;
        let without_targets = |instruction| match instruction {
            Instruction::Branch { test, rs1, rs2, .. } => {
                Instruction::Branch { test, rs1, rs2, if_true: 0, if_false: 0 }
            }
            other => other,
        };
        self.pcs.iter().try_for_each(|&pc| {
            let same = without_targets(self.fetch(pc)?) == without_targets(item.instruction);
            require(same, "the program has another instruction there")
        })
    }

    /// After the instruction, if it is no jump. A branch's test had this outcome.
    pub fn after(&self, outcome: bool) -> Self {
        let next = |&pc: &u32| match self.program.at(pc) {
            Instruction::Branch { if_true, .. } if outcome => if_true,
            Instruction::Branch { if_false, .. } => if_false,
            _ => pc + 4,
        };
        Self { pcs: self.pcs.iter().map(next).collect(), ..*self }
    }

    pub fn jump(&mut self, target: u32) {
        self.pcs = [target].into();
    }

    pub fn either(mut self, other: Self) -> Checked<Self> {
        self.pcs.extend(other.pcs);
        require(self.pcs.len() <= MAX_PCS, "the path forks too often").map(|()| self)
    }

    pub fn end_at(mut self, pc: u32) -> Checked {
        self.approach(pc)?;
        require(self.pcs == [pc].into(), "the program goes elsewhere")
    }
}
