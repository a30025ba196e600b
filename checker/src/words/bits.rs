//! Bytes that are cut in two, shifts by constants, and `and`, `or` and `xor`.

use std::collections::HashMap;

use optiprof_chip::Slot;
use optiprof_program::AluOp;

use super::{BYTE, Words};
use crate::algebra::{Expr, Poly};
use crate::{Checked, require};

#[derive(Default)]
pub struct Memo {
    /// A byte's remainder and quotient by `2^bit`.
    cuts: HashMap<(Expr, u32), [Expr; 2]>,
    /// Equal in the field to twice the `and` of two bytes.
    twice_and: HashMap<[Expr; 2], Expr>,
}

/// The bits that can be set in a byte that is at most `max`, and a sum of multiples of `numbers`.
pub fn possible_bits(max: i128, numbers: impl Iterator<Item = i128>) -> i128 {
    let zeros = numbers.map(i128::trailing_zeros).fold(8, u32::min);
    ((1 << (i128::BITS - max.leading_zeros())) - 1) >> zeros << zeros
}

/// The weights of `a + b` and of the result that add up to twice `a & b`.
pub fn twice_and_weights(op: AluOp) -> [i128; 2] {
    match op {
        AluOp::And => [0, 2],
        AluOp::Or => [2, -2],
        _ => [1, -1],
    }
}

impl Words<'_> {
    pub(super) fn cut(&mut self, byte: Expr, bit: u32, [low, high]: [Expr; 2]) -> Checked {
        require((1..=8).contains(&bit) && self.integers.is_within(&byte, BYTE), "a cut is not of a byte")?;
        let (mask, [min, max]) = ((1 << bit) - 1, self.integers.bounds(&byte)?);
        let (row, zero) = (self.integers.row, Expr::weighted([(&byte, 1), (&low, -1), (&high, -(1 << bit))]));
        // `x ^ mask` is `x + mask - 2 (x & mask)`.
        let flipped = Expr::weighted([(&(&byte + mask), 1), (&low, -2)]);
        if row.is_xor([&byte, &mask.into(), &flipped]) && row.is_zero(&zero.clone().into()) {
            self.integers.learn(&low, [0, mask])?;
            self.integers.learn(&high, [min >> bit, max >> bit])?;
        }
        require(self.integers.is_within(&low, [0, mask]) && self.integers.is_zero(&zero), "a cut's parts are wrong")?;
        self.bits.cuts.insert((byte, bit), [low, high]);
        Ok(())
    }

    pub(super) fn parts(&self, byte: &Expr, bit: u32) -> Checked<[Expr; 2]> {
        match byte.as_constant() {
            Some(byte) => Ok([(byte % (1 << bit)).into(), (byte >> bit).into()]),
            None => self.bits.cuts.get(&(byte.clone(), bit)).cloned().ok_or("no lemma cuts a byte"),
        }
    }

    /// The result is 32 bits out of the word with four bytes of zeros below it and four of filling above.
    pub(super) fn shifted(&self, op: AluOp, word: Slot, amount: Slot) -> Checked<Vec<Expr>> {
        let (bytes, amount) = (self.bytes(word)?, self.constant(amount)? % 32);
        let filling = if op == AluOp::Sra { &self.parts(&bytes[3], 7)?[1] * 255 } else { 0.into() };
        let wide = [vec![0.into(); 4], bytes, vec![filling; 4]].concat();
        let lowest = if op == AluOp::Sll { 32 - amount } else { 32 + amount };
        let (wide, bit) = (&wide[lowest as usize / 8..], lowest % 8);
        if bit == 0 {
            return Ok(wide[..4].to_vec());
        }
        let parts = wide[..5].iter().map(|byte| self.parts(byte, bit)).collect::<Checked<Vec<_>>>()?;
        Ok(parts.windows(2).map(|pair| Expr::weighted([(&pair[0][1], 1), (&pair[1][0], 1 << (8 - bit))])).collect())
    }

    pub(super) fn bitwise(&mut self, op: AluOp, [a, b]: [Slot; 2], results: &[Expr]) -> Checked {
        let mut operands = self.bytes(a)?.into_iter().zip(self.bytes(b)?).zip(results);
        operands.try_for_each(|((a, b), result)| self.bitwise_byte(op, [a, b], result))
    }

    fn bitwise_byte(&mut self, op: AluOp, mut pair: [Expr; 2], result: &Expr) -> Checked {
        // A constant comes first.
        pair.sort();
        let [a, b] = &pair;
        if self.integers.always([a, b, result], |[a, b, result]| result == op.apply(a as u32, b as u32).into()) {
            return Ok(());
        }
        let (row, [both, own]) = (self.integers.row, twice_and_weights(op));
        let twice_and = Expr::weighted([(a, both), (b, both), (result, own)]);
        let bits = [self.possible_bits(a)?, self.possible_bits(b)?];
        if row.is_xor([a, b, &Expr::weighted([(a, 1), (b, 1), (&twice_and, -1)])]) {
            self.bits.twice_and.entry(pair.clone()).or_insert(twice_and);
        } else {
            let of_bits = || bits[0] | bits[1] == 1 && row.is_zero(&Poly::new(twice_and.clone(), &(a * -2), b));
            let known = self.known_twice_and(&pair, bits).iter().any(|known| row.are_equal(known, &twice_and));
            require(known || of_bits(), "nothing enforces a bitwise operation")?;
        }
        self.integers.learn(result, [0, if op == AluOp::And { bits[0] & bits[1] } else { bits[0] | bits[1] }])
    }

    fn known_twice_and(&self, pair @ [mask, byte]: &[Expr; 2], bits: [i128; 2]) -> Vec<Expr> {
        let mut known: Vec<_> = self.bits.twice_and.get(pair).cloned().into_iter().collect();
        let kept = bits[0] & bits[1];
        known.extend((kept == 0).then(|| 0.into()));
        if mask.as_constant().is_some() {
            known.extend((kept == bits[1]).then(|| byte * 2));
            for (bit, [low, high]) in (1..8).filter_map(|bit| Some((bit, self.parts(byte, bit).ok()?))) {
                known.extend((kept == bits[1] % (1 << bit)).then(|| &low * 2));
                known.extend((kept == bits[1] >> bit << bit).then(|| &high * (2 << bit)));
            }
        }
        known
    }

    fn possible_bits(&self, byte: &Expr) -> Checked<i128> {
        let numbers = byte.terms.iter().map(|term| term.1).chain([byte.constant]);
        Ok(byte.as_constant().unwrap_or(possible_bits(self.integers.bounds(byte)?[1], numbers)))
    }
}
