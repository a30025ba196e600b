//! Sums and products of words.

use optiprof_chip::{Citation, MAX_TERMS, Slot, Step};
use optiprof_program::AluOp;

use super::Words;
use crate::algebra::{Expr, Poly, WORD};
use crate::{Checked, require};

impl Words<'_> {
    pub(super) fn constant(&self, word: Slot) -> Checked<u32> {
        if let Step::Constant(value) = *self.step(word)? { Ok(value as u32) } else { Err("an operand is no constant") }
    }

    pub(super) fn sum(&mut self, word: Slot) -> Checked {
        let sum = match *self.step(word)? {
            Step::Alu(AluOp::Add, a, b) => Expr::weighted([(&self.residue(a)?, 1), (&self.residue(b)?, 1)]),
            Step::Alu(AluOp::Sub, a, b) => &self.residue(a)? - &self.residue(b)?,
            Step::Alu(AluOp::Mul, a, b) => &self.residue(a)? * self.constant(b)?.into(),
            Step::Alu(AluOp::Sll, a, b) => &self.residue(a)? * (1 << (self.constant(b)? % 32)),
            _ => return Err("the step is no sum"),
        };
        self.set_residue(word, &sum)
    }

    pub(super) fn set_residue(&mut self, word: Slot, sum: &Expr) -> Checked {
        require(sum.terms.len() <= MAX_TERMS, "a sum is oversized")?;
        self.residues.insert(word, sum.modulo(WORD));
        Ok(())
    }

    pub(super) fn listed(&mut self, word: Slot, value: Expr) -> Checked {
        for site in 0..self.sites.count() {
            let difference = self.sites.value(&value, site)? - i128::from(self.sites.word(word, site)?);
            require(difference % WORD == 0, "the table does not list the word")?;
        }
        self.residues.insert(word, value);
        Ok(())
    }

    pub(super) fn scaled(&mut self, word: Slot, value: Expr, by: &[Citation]) -> Checked {
        let Step::Alu(AluOp::Mul, a, b) = *self.step(word)? else { return Err("the step is no product") };
        // Only a cell with a range is an integer.
        self.integers.bounds(&value)?;
        let [a, b] = [self.residue(a)?, self.residue(b)?].map(|factor| factor.modulo(WORD));
        self.integers.divides(32, Poly::new(&value * -1, &a, &b), by)?;
        self.residues.insert(word, value);
        Ok(())
    }

    pub(super) fn product(&mut self, factors: [Slot; 2], bytes: Vec<Expr>, by: &[Citation]) -> Checked {
        require(matches!(bytes.len(), 4 | 8), "a product is neither one word nor two")?;
        self.are_bytes(&bytes)?;
        let [a, b] = [self.bytes(factors[0])?, self.bytes(factors[1])?].map(|bytes| Expr::from_bytes(&bytes));
        self.integers.divides(8 * bytes.len() as u32, Poly::new(&Expr::from_bytes(&bytes) * -1, &a, &b), by)?;
        self.products.insert(factors, bytes);
        Ok(())
    }

    pub(super) fn half_of_product(&self, op: AluOp, factors: [Slot; 2]) -> Checked<Vec<Expr>> {
        let half = self.products.get(&factors).and_then(|bytes| bytes.chunks(4).nth((op == AluOp::Mulhu).into()));
        half.map(<[Expr]>::to_vec).ok_or("no lemma gives the product")
    }
}
