//! What differs between a shape's sites, as cells that the row looks up in the table of sites.
//!
//! Sound: one lookup holds all of these cells under the chip's number, and the key commits to the table. So together
//! they are the values of one site, and each lies between its least and its greatest entry with no check of its own.
//! A scaled word is a cell equal to a bit times a narrow value, which cannot wrap the field.

use optiprof_chip::{Bus, Gadget, Lemma, Linear, MAX_SITE_FIELDS, Message, Reason, Slot, Step};
use optiprof_program::AluOp;

use super::builder::{Builder, cite};
use super::{Bytes, Lowering, NARROW, join};
use crate::lift::is_near;

/// The flag and the listed word that a word is the product of, as the next pc of a shape's branch has one.
pub(super) fn as_scaled(steps: &[Step], slot: Slot) -> Option<[Slot; 2]> {
    let Step::Alu(AluOp::Mul, a, b) = steps[slot.index()] else { return None };
    let is_flag = |slot: Slot| matches!(steps[slot.index()], Step::Alu(AluOp::Slt | AluOp::Sltu | AluOp::Equal, ..));
    [[a, b], [b, a]].into_iter().find(|&[flag, factor]| is_flag(flag) && is_near(steps, factor))
}

impl Lowering<'_> {
    /// A narrow word takes one cell.
    pub(super) fn list_residue(&mut self, word: Slot, words: &[u32]) {
        let signed: Vec<_> = words.iter().map(|&word| i64::from(word as i32)).collect();
        if signed.iter().all(|value| value.abs() < NARROW) {
            let value = self.circuit.listed(signed);
            self.circuit.lemmas.push(Lemma::Listed { word, value: value.clone() });
            self.residues[word.index()] = Some(value);
        } else {
            self.list_bytes(word, words);
        }
    }

    pub(super) fn list_bytes(&mut self, word: Slot, words: &[u32]) {
        let byte = |index: usize| words.iter().map(|word| word.to_le_bytes()[index].into()).collect();
        let bytes: Bytes = std::array::from_fn(|index| self.circuit.listed(byte(index)));
        self.circuit.lemmas.push(Lemma::Listed { word, value: join(&bytes) });
        self.represent(word, bytes, Reason::Residue(Vec::new()));
    }

    pub(super) fn scaled(&mut self, word: Slot, [flag, factor]: [Slot; 2]) {
        let (flag, factor) = (self.low_byte(flag), self.residue(factor));
        let circuit = &mut self.circuit;
        let (value, by) = match flag.as_constant() {
            Some(flag) => (factor * flag, Vec::new()),
            None => {
                let ((min, max), products) = (circuit.bounds(&factor), vec![[flag.clone(), factor]]);
                circuit.failed |= !circuit.is_within(&flag, 0, 1);
                let cell = circuit.compute(&0.into(), &products);
                let value = circuit.declare(cell, min.min(0), max.max(0));
                let equation = circuit.in_field(Gadget::Product, -value.clone(), products);
                circuit.lemmas.extend(equation.map(|relation| Lemma::Bound { cell, relation }));
                (value, cite(equation, 0))
            }
        };
        circuit.lemmas.push(Lemma::Scaled { word, value: value.clone(), by });
        self.residues[word.index()] = Some(value);
    }
}

impl Builder {
    /// An expression with these values, one for each site. Values that are a fixed distance apart share a cell.
    pub fn listed(&mut self, values: Vec<i64>) -> Linear {
        let differs_evenly = |others: &[i64]| values.iter().zip(others).all(|(a, b)| a - b == values[0] - others[0]);
        if values.iter().all(|&value| value == values[0]) {
            return values[0].into();
        }
        for &cell in &self.listed {
            if let Some(others) = self.evidence.steps[cell.index()].as_parameter().filter(|cell| differs_evenly(cell)) {
                return Linear::from(cell) + (values[0] - others[0]);
            }
        }
        let (min, max) = values.iter().fold((values[0], values[0]), |(min, max), &v| (v.min(min), v.max(max)));
        let cell = self.evidence.push(Step::Parameter(values));
        self.listed.push(cell);
        self.declare(cell, min, max)
    }

    pub fn look_up_site(&mut self) {
        self.failed |= self.listed.len() > MAX_SITE_FIELDS;
        let fields: Vec<_> = self.listed.iter().map(|&cell| cell.into()).collect();
        self.messages.extend((!fields.is_empty()).then_some(Message { bus: Bus::Sites, received: false, fields }));
    }
}
