//! Words as 32 gates. Logic and shifts only combine gates, and constraints tie gates to cells and to each other.

use std::collections::{HashMap, HashSet};

use optiprof_chip::{Logic, Slot, Step};
use optiprof_program::AluOp;

use super::Words;
use crate::algebra::{Expr, Poly};
use crate::gate::Gate;
use crate::integers::Integers;
use crate::{Checked, require};

/// A half is far from wrapping the field.
const MAX_BITS: usize = 16;

#[derive(Default)]
pub struct Memo {
    /// Each value, in the field, with the bits that it has.
    numbers: HashSet<(Expr, Vec<Gate>)>,
    first_bits: HashMap<Expr, Vec<Gate>>,
    /// For each of the derivation's [`Logic`], a gate that is always 0.
    zeros: Vec<Gate>,
    words: HashMap<Slot, Vec<Gate>>,
}

impl Memo {
    /// This rests on constraints alone, so a byte that it gives a range is one whatever is read.
    pub fn admit(&mut self, integers: &mut Integers, logic: &Logic) -> Checked {
        let read = |gate: &Vec<_>| {
            let gate = Gate::read(gate)?;
            integers.row.spend(gate.size())?;
            let are_bits = gate.cells().into_iter().all(|cell| integers.is_within(&cell.into(), [0, 1]));
            require(are_bits, "a gate's cell may be no bit").map(|()| gate)
        };
        let (value, bits, weights) = match logic {
            Logic::Number { value, bits } => {
                require(bits.len() <= MAX_BITS, "a number has too many bits")?;
                (Expr::read(value)?, &bits[..], Vec::from_iter((0..bits.len()).map(|index| 1 << index)))
            }
            Logic::Same(sides) => (0.into(), &sides[..], vec![1, -1]),
        };
        let (bits, mut zero) = (bits.iter().map(read).collect::<Checked<Vec<_>>>()?, Poly::from(&value * -1));
        bits.iter().zip(weights).try_for_each(|(bit, weight)| bit.add_to(&mut zero, weight))?;
        require(integers.row.is_zero(&zero), "no constraint ties some gates")?;
        if let Logic::Same(_) = logic {
            self.zeros.push(bits[0].xor(&bits[1])?);
            return Ok(());
        }
        if let [(_, 1)] = value.terms[..] {
            integers.learn(&value, [0, number(&bits, |bit| bit.size() > 0)])?;
        }
        self.zeros.push(Gate::default());
        self.first_bits.entry(value.clone()).or_insert(bits.clone());
        self.numbers.insert((value, bits));
        Ok(())
    }
}

fn number(bits: &[Gate], is_set: impl Fn(&Gate) -> bool) -> i128 {
    bits.iter().rfold(0, |number, bit| 2 * number + i128::from(is_set(bit)))
}

impl Words<'_> {
    fn gates(&self, word: Slot) -> Checked<Vec<Gate>> {
        if let Some(gates) = self.wiring.words.get(&word) {
            return Ok(gates.clone());
        }
        // A byte and a number of a few bits that are equal in the field are equal.
        let of_byte = |byte: &Expr| match byte.as_constant() {
            Some(byte) => Ok((0..8).map(|index| Gate::constant(byte >> index & 1 == 1)).collect()),
            None => self
                .wiring
                .first_bits
                .get(byte)
                .and_then(|bits| bits.get(..8))
                .map(<[Gate]>::to_vec)
                .ok_or("a byte has no bits"),
        };
        Ok(self.bytes(word)?.iter().map(of_byte).collect::<Checked<Vec<_>>>()?.concat())
    }

    pub(super) fn wire(&mut self, word: Slot) -> Checked {
        let Step::Alu(op, a, b) = *self.step(word)? else { return Err("the step is neither logic nor a shift") };
        let (a, zeros) = (self.gates(a)?, vec![Gate::default(); 32]);
        let combine = |combine: fn(&Gate, &Gate) -> Checked<Gate>| {
            let each = |(a, b): (&Gate, Gate)| {
                self.integers.row.spend((a.size() + 1) * (b.size() + 1))?;
                combine(a, &b)
            };
            a.iter().zip(self.gates(b)?).map(each).collect()
        };
        let window = |halves: [&[Gate]; 2], lowest: u32| Ok(halves.concat()[lowest as usize..][..32].to_vec());
        let gates: Checked<_> = match op {
            AluOp::Xor => combine(Gate::xor),
            AluOp::And => combine(Gate::and),
            AluOp::Or => combine(Gate::or),
            AluOp::Sll => window([&zeros, &a], 32 - self.constant(b)? % 32),
            AluOp::Srl => window([&a, &zeros], self.constant(b)? % 32),
            AluOp::Sra => window([&a, &vec![a[31].clone(); 32]], self.constant(b)? % 32),
            _ => Err("the step is neither logic nor a shift"),
        };
        self.wiring.words.insert(word, gates?);
        Ok(())
    }

    /// An xor with zero changes no bit.
    pub(super) fn restate(&mut self, word: Slot, by: &[(u32, usize)]) -> Checked {
        let mut gates = self.gates(word)?;
        for &(bit, logic) in by {
            let found = gates.get_mut(bit as usize).zip(self.wiring.zeros.get(logic));
            let (gate, zero) = found.ok_or("a lemma cites a bit or a gate that does not exist")?;
            *gate = gate.xor(zero)?;
        }
        self.wiring.words.insert(word, gates);
        Ok(())
    }

    /// Shows that the word, cut evenly, has these parts.
    pub(super) fn has_parts(&self, word: Slot, parts: &[Expr]) -> Checked {
        let width = 32 / parts.len();
        let is_part = |(part, bits): (&Expr, &[Gate])| {
            let is_constant = bits.iter().all(|bit| bit.cells().is_empty());
            let is_tied = self.wiring.numbers.contains(&(part.clone(), bits.to_vec()))
                || (is_constant && part.is(number(bits, |bit| bit.value(|_| false))));
            is_tied && self.integers.is_within(part, [0, (1 << width) - 1])
        };
        require(parts.iter().zip(self.gates(word)?.chunks(width)).all(is_part), "a word's gates have another value")
    }

    pub(super) fn halves(&mut self, word: Slot, halves: [Expr; 2]) -> Checked {
        self.has_parts(word, &halves)?;
        self.residues.insert(word, Expr::weighted([(&halves[0], 1), (&halves[1], 1 << 16)]));
        Ok(())
    }
}
