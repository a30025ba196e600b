//! `and`, `or` and `xor` of two bytes.
//!
//! Sound: `x ^ y = x + y - 2 (x & y)` and `x | y = x + y - (x & y)`, so one xor lookup fixes all three. It also
//! checks that both operands are bytes. Where no bit can be set in both, `x & y` is zero and needs nothing.

use optiprof_chip::{Gadget, Linear, Relation, Step};
use optiprof_program::AluOp;

use super::builder::{Builder, bit_length};

impl Builder {
    pub fn bitwise(&mut self, op: AluOp, a: &Linear, b: &Linear) -> Linear {
        // A constant comes second.
        let (a, b) = if a < b { (b, a) } else { (a, b) };
        let (ones_a, ones_b) = (self.possible_ones(a), self.possible_ones(b));
        if ones_a & ones_b == 0 {
            return if op == AluOp::And { 0.into() } else { a + b };
        }
        if let Some(result) = b.as_constant().and_then(|constant| self.with_constant(op, a, constant)) {
            return result;
        }
        let [left, right] = [a, b].map(|byte| self.evidence.slot(byte));
        let slot = self.evidence.push(Step::Alu(op, left, right));
        let max = if op == AluOp::And { ones_a & ones_b } else { ones_a | ones_b };
        let result = self.trusted_byte(slot, max, None);
        let overlap = match op {
            AluOp::And => &result * 2,
            AluOp::Or => (a + b - &result) * 2,
            _ => a + b - &result,
        };
        let pair = [a.clone(), b.clone()];
        if let Some(known) = self.overlaps.get(&pair) {
            self.in_field(Gadget::Bitwise, overlap - known, Vec::new());
        } else if ones_a | ones_b == 1 {
            self.in_field(Gadget::Bitwise, overlap, vec![[a * -2, b.clone()]]);
        } else {
            self.relations.push((Gadget::Bitwise, Relation::Xor([a.clone(), b.clone(), a + b - &overlap])));
            self.overlaps.insert(pair, overlap);
        }
        result
    }

    fn with_constant(&mut self, op: AluOp, byte: &Linear, constant: i64) -> Option<Linear> {
        let ones = self.possible_ones(byte);
        self.tabulate(byte, |byte| op.apply(byte as u32, constant as u32).into()).or_else(|| match op {
            AluOp::And => self.masked(byte, constant),
            AluOp::Or => Some(self.masked(byte, !constant)? + constant),
            _ => (ones & !constant == 0).then(|| Linear::from(constant) - byte),
        })
    }

    /// `byte & mask`, if one cut gives it.
    fn masked(&mut self, byte: &Linear, mask: i64) -> Option<Linear> {
        let ones = self.possible_ones(byte);
        let (kept, dropped) = (ones & mask, ones & !mask);
        if kept == 0 || dropped == 0 {
            Some(if kept == 0 { 0.into() } else { byte.clone() })
        } else if bit_length(kept) <= dropped.trailing_zeros() {
            Some(self.cut(byte, bit_length(kept))[0].clone())
        } else if bit_length(dropped) <= kept.trailing_zeros() {
            Some(&self.cut(byte, bit_length(dropped))[1] * (1 << bit_length(dropped)))
        } else {
            None
        }
    }

    /// The bits that can be set in a byte.
    pub fn possible_ones(&self, byte: &Linear) -> i64 {
        byte.as_constant().unwrap_or_else(|| {
            let any = byte.terms.iter().fold(byte.constant, |any, term| any | term.1);
            ((1 << bit_length(self.bounds(byte).1)) - 1) & (-1 << any.trailing_zeros())
        })
    }
}
