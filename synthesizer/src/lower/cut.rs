//! Splits a byte at a bit, and shifts words by constants.
//!
//! Sound: for a mask `m` of the low bits, `x ^ m = x + m - 2 * (x & m)`. So one xor lookup fixes the low part, and
//! `x = low + 2^bit * high` then fixes the high part.

use optiprof_chip::{FactKind, Gadget, Lemma, Linear, Relation, Step, cost};
use optiprof_program::AluOp;

use super::Bytes;
use super::builder::Builder;

impl Builder {
    /// The byte's bits below `bit`, and the rest shifted down.
    pub fn cut(&mut self, byte: &Linear, bit: u32) -> [Linear; 2] {
        let mask = (1 << bit) - 1;
        if let Some(parts) = self.tabulate(byte, |byte| byte & mask).zip(self.tabulate(byte, |byte| byte >> bit)) {
            return self.note_cut(byte, bit, parts.into());
        }
        // Terms that lie wholly above the cut stay as they are.
        let above = byte.map(|value| if value & mask == 0 { value >> bit } else { 0 });
        let rest = byte - &above * (1 << bit);
        if self.is_within(&rest, 0, 255) {
            let [low, high] = self.cut_whole(&rest, bit);
            if above == 0.into() { [low, high] } else { self.note_cut(byte, bit, [low, high + above]) }
        } else {
            self.cut_whole(byte, bit)
        }
    }

    fn note_cut(&mut self, byte: &Linear, bit: u32, parts: [Linear; 2]) -> [Linear; 2] {
        if !byte.terms.is_empty() {
            self.lemmas.push(Lemma::Cut { byte: byte.clone(), bit, parts: parts.clone() });
        }
        parts
    }

    fn cut_whole(&mut self, byte: &Linear, bit: u32) -> [Linear; 2] {
        if let Some(high) = self.fixed_quotient(byte, bit) {
            return self.note_cut(byte, bit, [byte - (high << bit), high.into()]);
        }
        if let Some(parts) = self.cuts.get(&(byte.clone(), bit)) {
            return parts.clone();
        }
        let (of, mask, (min, max)) = (self.evidence.slot(byte), (1 << bit) - 1, self.bounds(byte));
        let slot = self.evidence.push(Step::Bits { of, shift: 0, width: bit });
        let step = &self.evidence.steps[of.index()];
        let will_grow = matches!(*step, Step::Bits { of: word, shift: 16.., .. } if self.is_outgrowing(word));
        let parts = if !will_grow && self.evidence.guess(FactKind::Range, cost::CELL, byte, bit) {
            [self.checked(Gadget::Cut, slot, 0, bit), 0.into()]
        } else {
            let low = self.declare(slot, 0, mask);
            self.relations.push((Gadget::Cut, Relation::Xor([byte.clone(), mask.into(), byte + mask - &low * 2])));
            let slot = self.evidence.push(Step::Floor { of, shift: bit });
            [low, self.declare(slot, min >> bit, max >> bit)]
        };
        self.equation(Gadget::Cut, byte - &parts[0] - &parts[1] * (1 << bit));
        self.cuts.insert((byte.clone(), bit), parts.clone());
        self.note_cut(byte, bit, parts)
    }

    pub fn shift(&mut self, op: AluOp, word: &Bytes, amount: u32) -> Bytes {
        let fill = if op == AluOp::Sra { &self.cut(&word[3], 7)[1] * 255 } else { 0.into() };
        // A left shift is a right shift by a negative amount.
        let right = if op == AluOp::Sll { -(amount as i32) } else { amount as i32 };
        let (skipped, bit) = (right.div_euclid(8), right.rem_euclid(8) as u32);
        let source =
            |index: i32| usize::try_from(index).map_or(0.into(), |index| word.get(index).unwrap_or(&fill).clone());
        std::array::from_fn(|index| {
            let [lower, upper] = [0, 1].map(|next| source(index as i32 + skipped + next));
            if bit == 0 {
                return lower;
            }
            let ([_, bottom], [top, _]) = (self.cut(&lower, bit), self.cut(&upper, bit));
            bottom + top * (1 << (8 - bit))
        })
    }
}
