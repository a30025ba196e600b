//! Turns a chip's steps into [`Code`]. Sums, fields of bits and shifts all become one operation, and constants none.

use std::collections::BTreeMap;

use optiprof_chip::{Chip, Slot, Step};
use optiprof_program::{AluOp, Space};
use rustc_hash::FxHashMap;

use crate::code::{Access, CLOCK, Cell, Code, Field, Match, Operation, Write};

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

/// Some neighbouring bits of a cell, short of its sign.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Piece {
    of: Cell,
    shift: u32,
    width: u32,
}

#[derive(Default)]
pub struct Writer {
    code: Code,
    /// Of each slot so far.
    values: Vec<Sum>,
    /// The field that gives each cell, if one does.
    fields: FxHashMap<Cell, Field>,
    pieces: FxHashMap<Piece, Cell>,
    accesses: FxHashMap<Slot, Access>,
    /// By their cells and shift.
    masks: BTreeMap<([Cell; 2], u32), i64>,
    zero: Cell,
}

impl Writer {
    /// Every field is among the operations.
    pub fn write(chip: &Chip) -> Code {
        let acts = |step: &Step| matches!(step, Step::Read { .. } | Step::Write { .. } | Step::Require { .. });
        let mut readers = vec![0; chip.steps.len()];
        readers[chip.next_pc.index()] = 1;
        for (index, step) in chip.steps.iter().enumerate().rev() {
            if readers[index] > 0 || acts(step) {
                step.operands().into_iter().for_each(|operand| readers[operand.index()] += 1);
            }
        }
        let mut writer = Self::default();
        writer.code.cells = vec![0; Access::cell(chip.reads() as u32) as usize];
        writer.zero = writer.new_cell(0);
        for (step, readers) in chip.steps.iter().zip(readers) {
            let value = if readers > 0 || acts(step) { writer.step(step) } else { Sum::default() };
            // A sum that is read once goes into its reader, and so does one that is no longer than a cell.
            let value = if readers > 1 && value.terms.len() > 1 { writer.cell_of(value).into() } else { value };
            writer.values.push(value);
        }
        let next_pc = writer.cell(chip.next_pc);
        let matches = writer.masks.into_iter().map(|((cells, shift), mask)| Match { cells, shift, mask }).collect();
        Code { next_pc, matches, ..writer.code }
    }

    fn step(&mut self, step: &Step) -> Sum {
        if let Some((sum, shift, width)) = self.as_field(step) {
            return if (shift, width) == (0, i64::BITS) { sum } else { self.field(sum, shift, width, false).into() };
        }
        match *step {
            Step::Clock => CLOCK.into(),
            Step::Parameter(ref values) => {
                let cell = self.new_cell(0);
                self.code.parameters.push((cell, values.clone()));
                cell.into()
            }
            Step::Read { space, pointer, tick } => self.read(space, pointer, tick).into(),
            Step::Previous => (Access::cell(self.accesses.len() as u32) - 1).into(),
            Step::Write { read, value } => {
                let (word, Access { number, space, .. }) = (self.cell(value), self.accesses[&read]);
                match (space, Write { access: number, word }) {
                    (Space::Registers, write) => self.code.register_writes.push(write),
                    (_, write) => self.code.operations.push(Operation::Write(write)),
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

    /// No operation computes the pointer of a register, so registers can be read first.
    fn read(&mut self, space: Space, pointer: Slot, tick: u32) -> Cell {
        let pointer = self.cell(pointer);
        let (base, offset) = match self.fields.get(&pointer) {
            Some(&Field { operands, factors: [1, 0], constant, shift: 0, spare: ..=32, .. }) => (operands[0], constant),
            _ => (pointer, 0),
        };
        let access = Access { number: self.accesses.len() as u32, space, base, offset: offset as u32, tick };
        self.accesses.insert(Slot(self.values.len() as u32), access);
        match space {
            Space::Registers => self.code.registers.push(access),
            _ => self.code.operations.push(Operation::Read(access)),
        }
        Access::cell(access.number)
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

    fn piece(&self, cell: Cell) -> Option<Piece> {
        let &Field { operands, factors: [1, 0], constant: 0, shift, spare, .. } = self.fields.get(&cell)? else {
            return None;
        };
        (shift < spare).then(|| Piece { of: operands[0], shift: shift.into(), width: i64::BITS - u32::from(spare) })
    }

    fn require(&mut self, zero: Sum) {
        if let Some([mut high, mut low]) = self.as_equal_pieces(&zero) {
            if high.shift < low.shift {
                (high, low) = (low, high);
            }
            let ones = (u64::MAX >> (i64::BITS - low.width) << low.shift) as i64;
            *self.masks.entry(([high.of, low.of], high.shift - low.shift)).or_default() |= ones;
            return;
        }
        match self.code.operations.last_mut() {
            Some(Operation::Field(field)) if zero.terms == [(field.out, 1)] && zero.constant == 0 => {
                field.required = true
            }
            _ => _ = self.field(zero, 0, i64::BITS, true),
        }
    }

    fn as_equal_pieces(&self, zero: &Sum) -> Option<[Piece; 2]> {
        match (&zero.terms[..], zero.constant) {
            (&[(cell, 1)], 0) => self.piece(cell).map(|piece| [piece, Piece { of: self.zero, ..piece }]),
            (&[(a, 1), (b, -1)] | &[(a, -1), (b, 1)], 0) => {
                Some([self.piece(a)?, self.piece(b)?]).filter(|[a, b]| a.width == b.width)
            }
            _ => None,
        }
    }

    /// Circuits add up a word's bytes, where a guard can take them together.
    fn join_pieces(&mut self, terms: &mut Vec<(Cell, i32)>) {
        terms.sort_by_cached_key(|&(cell, _)| self.piece(cell));
        terms.dedup_by(|&mut (upper, upper_factor), (lower, factor)| {
            let Some((low, high)) = self.piece(*lower).zip(self.piece(upper)) else { return false };
            let follows = (low.of, low.shift + low.width) == (high.of, high.shift);
            let joins = follows && i128::from(*factor) << low.width == upper_factor.into();
            if joins {
                *lower = self.field(low.of.into(), low.shift, low.width + high.width, false);
            }
            joins
        });
    }

    fn field(&mut self, Sum { mut terms, constant }: Sum, shift: u32, width: u32, required: bool) -> Cell {
        let is_piece = matches!(terms[..], [(_, 1)]) && constant == 0 && !required;
        let piece = is_piece.then(|| Piece { of: terms[0].0, shift, width });
        if let Some(&cell) = piece.and_then(|piece| self.pieces.get(&piece)) {
            return cell;
        }
        self.join_pieces(&mut terms);
        while terms.len() > 2 {
            let pair = Sum { terms: terms.split_off(terms.len() - 2), constant: 0 };
            terms.push((self.cell_of(pair), 1));
        }
        terms.resize(2, (self.zero, 0));
        let (out, operands, factors) = (self.new_cell(0), [terms[0].0, terms[1].0], [terms[0].1, terms[1].1]);
        let (shift, spare) = (shift as u8, (i64::BITS - width) as u8);
        let field = Field { out, operands, factors, constant, shift, spare, required };
        self.code.operations.push(Operation::Field(field));
        self.fields.insert(out, field);
        self.pieces.extend(piece.map(|piece| (piece, out)));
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
