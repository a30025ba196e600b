//! Sums of words, which need no cell until something needs their bytes.

use optiprof_chip::{Lemma, Linear, Slot, Step};
use optiprof_program::AluOp;

use super::plan::Demand;
use super::{Lowering, constant, modulo_word};

/// A longer residue gets bytes, which keeps its equations short.
const MAX_RESIDUE_TERMS: usize = 96;
/// So does one with a half that may be larger. Twice this still leaves room for a carry below the field's order.
const MAX_HALF: i64 = (1 << 29) - (1 << 20);

/// The word as a sum of multiples of other words, if it is one.
pub fn as_sum(steps: &[Step], slot: Slot, demand: Demand) -> Option<Vec<(Slot, i64)>> {
    match steps[slot.index()] {
        Step::Alu(AluOp::Add, a, b) => Some(vec![(a, 1), (b, 1)]),
        Step::Alu(AluOp::Sub, a, b) => Some(vec![(a, 1), (b, -1)]),
        Step::Alu(AluOp::Mul, a, b) => Some(vec![(a, (constant(steps, b)? as i32).into())]),
        Step::Alu(AluOp::Sll, a, b) if demand < Demand::Masked => Some(vec![(a, 1 << constant(steps, b)?)]),
        _ => None,
    }
}

impl Lowering<'_> {
    pub(super) fn sum(&mut self, slot: Slot, parts: &[(Slot, i64)]) {
        for &(word, factor) in parts {
            self.ensure_residue(word);
            let multiple = (factor.abs() > 1).then(|| self.multiple(word, factor));
            if multiple.is_some_and(|multiple| self.is_unwieldy(&multiple)) {
                self.bytes(word);
            }
        }
        // Only now, since one operand may have given the other its bytes.
        let sum = parts.iter().map(|&(word, factor)| self.multiple(word, factor)).sum();
        self.circuit.lemmas.push(Lemma::Sum(slot));
        self.keep_residue(slot, sum);
    }

    pub(super) fn multiple(&mut self, word: Slot, factor: i64) -> Linear {
        modulo_word(&(modulo_word(&self.residue(word)) * factor))
    }

    pub(super) fn keep_residue(&mut self, slot: Slot, residue: Linear) {
        let needs_bytes = !self.circuit.settings.style.chains || self.is_unwieldy(&residue);
        self.residues[slot.index()] = Some(residue);
        if needs_bytes {
            self.bytes(slot);
        }
    }

    fn is_unwieldy(&self, residue: &Linear) -> bool {
        let half = |shift: u32| {
            let size = |&(cell, factor): &(Slot, i64)| {
                let (min, max) = self.circuit.range_of(cell).unwrap_or_default();
                (i64::from(factor as i32).abs() >> shift & 0xffff) * max.max(-min)
            };
            residue.terms.iter().map(size).sum::<i64>()
        };
        residue.terms.len() > MAX_RESIDUE_TERMS || half(0).max(half(16)) > MAX_HALF
    }
}
