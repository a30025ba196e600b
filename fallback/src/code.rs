//! The steps that decide a chip's guard and next state, as short code for one row at a time.
//!
//! Most of a step's time would go to finding out what kind it is. So sums, fields of bits, shifts and the guard's
//! tests all become one operation, and constants become none.

use optiprof_chip::{Chip, Slot, Step};
use optiprof_program::{AluOp, Space};

/// An index into [`Code::cells`].
pub type Cell = u32;

pub enum Operation {
    /// `(factors . operands + constant) >> shift`, without its top `spare` bits. The guard may need it to be zero.
    Field {
        out: Cell,
        operands: [Cell; 2],
        factors: [i32; 2],
        constant: i64,
        shift: u8,
        spare: u8,
        required: bool,
    },
    Alu {
        out: Cell,
        op: AluOp,
        operands: [Cell; 2],
    },
    /// The cell after `out` gets the previous timestamp.
    Read {
        out: Cell,
        space: Space,
        pointer: Cell,
        tick: u32,
    },
    Write {
        space: Space,
        pointer: Cell,
        word: Cell,
    },
    /// Its slots are cells.
    Other {
        out: Cell,
        step: Box<Step>,
    },
}

pub struct Code {
    pub operations: Vec<Operation>,
    /// Those of constants are filled.
    pub cells: Vec<i64>,
    pub next_pc: Cell,
}

pub const CLOCK: Cell = 0;

/// Of cells. It wraps around, as steps do.
#[derive(Clone, Default)]
struct Sum {
    terms: Vec<(Cell, i32)>,
    constant: i64,
}

impl From<Cell> for Sum {
    fn from(cell: Cell) -> Self {
        Self { terms: vec![(cell, 1)], constant: 0 }
    }
}

impl Code {
    pub fn new(chip: &Chip) -> Self {
        let acts = |step: &Step| matches!(step, Step::Read { .. } | Step::Write { .. } | Step::Require { .. });
        let mut readers = vec![0; chip.steps.len()];
        readers[chip.next_pc.index()] = 1;
        for (index, step) in chip.steps.iter().enumerate().rev() {
            if readers[index] > 0 || acts(step) {
                step.operands().into_iter().for_each(|operand| readers[operand.index()] += 1);
            }
        }
        let code = Self { operations: Vec::new(), cells: vec![0], next_pc: 0 };
        let mut writer = Writer { steps: &chip.steps, code, values: Vec::new() };
        for (step, readers) in chip.steps.iter().zip(readers) {
            let value = if readers > 0 || acts(step) { writer.step(step) } else { Sum::default() };
            // A sum that is read once goes into its reader, and so does one that is no longer than a cell.
            let value = if readers > 1 && value.terms.len() > 1 { writer.cell_of(value).into() } else { value };
            writer.values.push(value);
        }
        Self { next_pc: writer.cell(chip.next_pc), ..writer.code }
    }
}

struct Writer<'a> {
    steps: &'a [Step],
    code: Code,
    /// Of each slot so far.
    values: Vec<Sum>,
}

impl Writer<'_> {
    fn step(&mut self, step: &Step) -> Sum {
        if let Some((sum, shift, width)) = self.as_field(step) {
            return if (shift, width) == (0, i64::BITS) { sum } else { self.field(sum, shift, width, false).into() };
        }
        match *step {
            Step::Clock => CLOCK.into(),
            Step::Read { space, pointer, tick } => {
                let (pointer, out) = (self.cell(pointer), self.new_cell(0));
                self.new_cell(0);
                self.code.operations.push(Operation::Read { out, space, pointer, tick });
                out.into()
            }
            Step::Previous => (self.code.cells.len() as Cell - 1).into(),
            Step::Write { read, value } => {
                if let Step::Read { space, pointer, .. } = self.steps[read.index()] {
                    let (pointer, word) = (self.cell(pointer), self.cell(value));
                    self.code.operations.push(Operation::Write { space, pointer, word });
                }
                Sum::default()
            }
            Step::Require { zero, .. } => {
                self.require(self.values[zero.index()].clone());
                Sum::default()
            }
            Step::Alu(op, a, b) => {
                let (operands, out) = ([self.cell(a), self.cell(b)], self.new_cell(0));
                self.code.operations.push(Operation::Alu { out, op, operands });
                out.into()
            }
            _ => {
                let (step, out) = (Box::new(step.renamed(|slot| Slot(self.cell(slot)))), self.new_cell(0));
                self.code.operations.push(Operation::Other { out, step });
                out.into()
            }
        }
    }

    /// The sum, shift and width with which the step is a field of bits, if it is one and its factors are small.
    fn as_field(&self, step: &Step) -> Option<(Sum, u32, u32)> {
        let constant = |slot: Slot| Some(&self.values[slot.index()]).filter(|sum| sum.terms.is_empty());
        let word = |slot: Slot| constant(slot).map(|sum| sum.constant as u32);
        let only = |slot: Slot| self.sum(&[(slot, 1)], 0);
        Some(match *step {
            Step::Constant(constant) => (self.sum(&[], constant)?, 0, i64::BITS),
            Step::Sum(ref linear) => (self.sum(&linear.terms, linear.constant)?, 0, i64::BITS),
            Step::Floor { of, shift } => (only(of)?, shift, i64::BITS),
            Step::Bits { of, shift, width: width @ 1.. } => (only(of)?, shift, width),
            Step::Alu(AluOp::Add, a, b) => (self.sum(&[(a, 1), (b, 1)], 0)?, 0, 32),
            Step::Alu(AluOp::Sub, a, b) => (self.sum(&[(a, 1), (b, -1)], 0)?, 0, 32),
            Step::Alu(AluOp::Sll, a, b) => (self.sum(&[(a, 1 << (word(b)? % 32))], 0)?, 0, 32),
            Step::Alu(AluOp::Srl, a, b) => (only(a)?, word(b)? % 32, 32 - word(b)? % 32),
            _ => return None,
        })
    }

    fn sum(&self, terms: &[(Slot, i64)], constant: i64) -> Option<Sum> {
        let mut sum = Sum { terms: Vec::new(), constant };
        for &(slot, factor) in terms {
            let part = &self.values[slot.index()];
            sum.constant = sum.constant.wrapping_add(part.constant.wrapping_mul(factor));
            for &(cell, own) in &part.terms {
                sum.terms.push((cell, factor.checked_mul(own.into())?.try_into().ok()?));
            }
        }
        Some(sum)
    }

    fn require(&mut self, zero: Sum) {
        match self.code.operations.last_mut() {
            Some(Operation::Field { out, required, .. }) if zero.terms == [(*out, 1)] && zero.constant == 0 => {
                *required = true;
            }
            _ => _ = self.field(zero, 0, i64::BITS, true),
        }
    }

    fn field(&mut self, Sum { mut terms, constant }: Sum, shift: u32, width: u32, required: bool) -> Cell {
        while terms.len() > 2 {
            let pair = Sum { terms: terms.split_off(terms.len() - 2), constant: 0 };
            terms.push((self.cell_of(pair), 1));
        }
        terms.resize(2, (CLOCK, 0));
        let (out, operands, factors) = (self.new_cell(0), [terms[0].0, terms[1].0], [terms[0].1, terms[1].1]);
        let (shift, spare) = (shift as u8, (i64::BITS - width) as u8);
        self.code.operations.push(Operation::Field { out, operands, factors, constant, shift, spare, required });
        out
    }

    fn cell(&mut self, slot: Slot) -> Cell {
        let value = self.values[slot.index()].clone();
        let is_constant = value.terms.is_empty();
        let cell = self.cell_of(value);
        if !is_constant {
            self.values[slot.index()] = cell.into();
        }
        cell
    }

    fn cell_of(&mut self, sum: Sum) -> Cell {
        match (&sum.terms[..], sum.constant) {
            ([], constant) => self.new_cell(constant),
            (&[(cell, 1)], 0) => cell,
            _ => self.field(sum, 0, i64::BITS, false),
        }
    }

    fn new_cell(&mut self, value: i64) -> Cell {
        self.code.cells.push(value);
        self.code.cells.len() as Cell - 1
    }
}
