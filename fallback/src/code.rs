//! The steps that decide a chip's guard and next state, as short code for one row at a time.
//!
//! Most of a step's time would go to finding out what kind it is. So only what memory's accesses wait for is in a list
//! of mixed kinds. The rest is in lists of one kind each, and a word's tests are merged.

use optiprof_chip::{Chip, Step};
use optiprof_program::{AluOp, Space};

use crate::writer::Writer;

/// An index into [`Code::cells`].
pub type Cell = u32;

pub const SITE: Cell = 0;
pub const CLOCK: Cell = 1;

/// `(factors . operands + constant) >> shift`, without its top `spare` bits. The guard may need it to be zero.
#[derive(Clone, Copy)]
pub struct Field {
    pub out: Cell,
    pub operands: [Cell; 2],
    pub factors: [i32; 2],
    pub constant: i64,
    pub shift: u8,
    pub spare: u8,
    pub required: bool,
}

/// The guard needs the first cell, shifted down, to have the second's bits under the mask.
pub struct Match {
    pub cells: [Cell; 2],
    pub shift: u32,
    pub mask: i64,
}

/// A register or a word that the row touches. They are numbered in the order of their steps.
#[derive(Clone, Copy)]
pub struct Access {
    pub number: u32,
    pub space: Space,
    pub base: Cell,
    pub offset: u32,
    pub tick: u32,
}

#[derive(Clone, Copy)]
pub struct Write {
    pub access: u32,
    pub word: Cell,
}

pub enum Operation {
    Field(Field),
    Alu {
        out: Cell,
        op: AluOp,
        operands: [Cell; 2],
    },
    Read(Access),
    Write(Write),
    /// Its slots are cells.
    Other {
        out: Cell,
        step: Box<Step>,
    },
}

/// The lists are in the order in which they run.
#[derive(Default)]
pub struct Code {
    /// A row's record comes first. Those of constants are filled.
    pub cells: Vec<i64>,
    /// A cell, and its value at each site.
    pub parameters: Vec<(Cell, Vec<i64>)>,
    pub registers: Vec<Access>,
    pub operations: Vec<Operation>,
    pub fields: Vec<Field>,
    pub matches: Vec<Match>,
    /// For a row that holds.
    pub register_writes: Vec<Write>,
    pub next_pc: Cell,
}

impl Access {
    /// Of the word that it finds. The next cell has the previous timestamp.
    #[inline(always)]
    pub fn cell(number: u32) -> Cell {
        CLOCK + 1 + 2 * number
    }
}

impl Field {
    /// Returns what the guard needs to be zero.
    #[inline(always)]
    pub fn run(&self, cells: &mut [i64]) -> i64 {
        let term = |index: usize| cells[self.operands[index] as usize].wrapping_mul(self.factors[index].into());
        let sum = self.constant.wrapping_add(term(0)).wrapping_add(term(1));
        let value = sum >> self.shift & (u64::MAX >> self.spare) as i64;
        cells[self.out as usize] = value;
        value & -i64::from(self.required)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Never,
    Afterwards,
    ByAnOperation,
}

impl Code {
    pub fn new(chip: &Chip) -> Self {
        let mut code = Writer::write(chip);
        code.sort_out();
        code
    }

    /// Drops the operations that nothing needs, and moves the fields that no other operation needs to their own list.
    fn sort_out(&mut self) {
        let mut needs = vec![Need::Never; self.cells.len()];
        let last = self.matches.iter().flat_map(|test| test.cells).chain([self.next_pc]);
        last.chain(self.register_writes.iter().map(|write| write.word))
            .for_each(|cell| needs[cell as usize] = Need::Afterwards);
        for operation in std::mem::take(&mut self.operations).into_iter().rev() {
            let of_result =
                |out: Cell| if needs[out as usize] == Need::Never { Need::Never } else { Need::ByAnOperation };
            let (need, operands) = match &operation {
                Operation::Field(field) => {
                    let least = if field.required { Need::Afterwards } else { Need::Never };
                    (needs[field.out as usize].max(least), field.operands.to_vec())
                }
                Operation::Alu { out, operands, .. } => (of_result(*out), operands.to_vec()),
                Operation::Other { out, step } => {
                    (of_result(*out), step.operands().iter().map(|slot| slot.0).collect())
                }
                Operation::Read(Access { base: cell, .. }) | Operation::Write(Write { word: cell, .. }) => {
                    (Need::ByAnOperation, vec![*cell])
                }
            };
            operands.into_iter().for_each(|cell| needs[cell as usize] = needs[cell as usize].max(need));
            match (need, operation) {
                (Need::Never, _) => {}
                (Need::Afterwards, Operation::Field(field)) => self.fields.push(field),
                (_, operation) => self.operations.push(operation),
            }
        }
        self.fields.reverse();
        self.operations.reverse();
    }
}
