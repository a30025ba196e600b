//! Runs a guest on typical inputs and records what it usually does.

mod fit;
mod merge;
mod record;
mod sample;
mod tables;

use std::collections::BTreeMap;

pub use merge::{MAX_WEIGHT, TooHeavy};
use optiprof_program::Cpu;
pub use record::{RecordError, record, record_each};
pub use tables::{TABLES, TableError};

/// The instructions in one window.
pub const WINDOW_LENGTH: u32 = 1 << 14;
/// A profile keeps this many windows, however long its runs are.
pub const MAX_WINDOWS: usize = 384;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub runs: Vec<Run>,
    /// For each instruction that ran, by pc. Exact, with each run counted as often as its weight says.
    pub cells: BTreeMap<u32, Cells>,
    /// How often each branch or jump went to each target, by `(pc, target)`, counted likewise.
    pub edges: BTreeMap<(u32, u32), u64>,
    /// A sample of all the runs, in order. Heavier runs are likelier to be in it.
    pub windows: Vec<Window>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub name: String,
    pub instructions: u64,
    /// How many runs like it this one stands for.
    pub weight: u32,
    /// Of the input. Earlier formats have none.
    pub digest: Option<String>,
}

/// What never changed over all the executions of one instruction, bit by bit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cells {
    pub executions: u64,
    /// For each of [`Cells::OPERANDS`], the bits that were ever 1.
    pub ones: [u32; 4],
    /// And those that were ever 0. A bit that is not in both is constant.
    pub zeros: [u32; 4],
    /// For each operand, the bits in which it ever differed from the next, and the last from the first.
    pub differences: [u32; 4],
}

impl Cells {
    pub const OPERANDS: [&str; 4] = ["rs2", "rs1", "result", "overwritten"];

    #[inline(always)]
    fn observe(&mut self, operands: [u32; 4]) {
        let differences = std::array::from_fn(|index| operands[index] ^ operands[(index + 1) % 4]);
        self.merge(&Self { executions: 1, ones: operands, zeros: operands.map(|operand| !operand), differences });
    }

    #[inline(always)]
    fn merge(&mut self, other: &Self) {
        self.executions += other.executions;
        for index in 0..4 {
            self.ones[index] |= other.ones[index];
            self.zeros[index] |= other.zeros[index];
            self.differences[index] |= other.differences[index];
        }
    }
}

/// A stretch of one run. With the program, it is enough to run the stretch again.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// An index into [`Profile::runs`].
    pub run: u32,
    /// How many instructions came before it.
    pub offset: u64,
    pub instructions: u32,
    pub start: Cpu,
    pub accesses: Vec<Access>,
}

/// One load or store. An extension's instruction has one too, so that a window replays without it: the address
/// is the next pc, the word is what its first register holds afterwards, and the age is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Access {
    pub pc: u32,
    pub address: u32,
    /// The word that holds the address, before the access.
    pub word: u32,
    /// How many instructions ago the word was last touched, or 0 if it never was.
    pub age: u32,
}

impl Profile {
    pub fn instructions(&self) -> u64 {
        self.runs.iter().map(|run| run.instructions).sum()
    }

    /// Of some count over the runs, each by its weight.
    pub fn weighted_sum(&self, count: impl Fn(&Run) -> u64) -> u64 {
        self.runs.iter().map(|run| u64::from(run.weight) * count(run)).sum()
    }
}
