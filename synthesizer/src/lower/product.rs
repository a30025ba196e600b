//! The product of two words, by long multiplication of their bytes.
//!
//! Sound: each pair of places is a cell equal to a sum of products of bytes. That sum is below 2^27, so the cell is it
//! as an integer, and the ripple does the rest.

use optiprof_chip::{Citation, Gadget, Lemma, Linear, Slot, Step};
use optiprof_program::AluOp;

use super::builder::{Builder, cite};
use super::plan::Demand;
use super::{Bytes, Lowering, join, modulo_word};

impl Lowering<'_> {
    /// The bytes of either half, from one ripple through all places.
    pub(super) fn product(&mut self, op: AluOp, a: Slot, b: Slot) -> Bytes {
        if !self.products.contains_key(&[a, b]) {
            let mut words = self.lifted.evidence.steps.iter().zip(&self.plan.demands);
            let wide = words.any(|(step, &demand)| demand != Demand::Dead && *step == Step::Alu(AluOp::Mulhu, a, b));
            let (places, mut by) = self.places([a, b], if wide { 8 } else { 4 });
            let bytes = self.circuit.ripple(&places, None, &mut by);
            self.circuit.lemmas.push(Lemma::Product { factors: [a, b], bytes: bytes.clone(), by });
            self.products.insert([a, b], bytes);
        }
        let first = if op == AluOp::Mulhu { 4 } else { 0 };
        std::array::from_fn(|index| self.products[&[a, b]][first + index].clone())
    }

    /// The low half as a residue, so that a sum of products has one ripple.
    pub(super) fn low_product(&mut self, word: Slot, factors: [Slot; 2]) {
        let (places, by) = self.places(factors, 4);
        let value = modulo_word(&join(&places));
        self.circuit.lemmas.push(Lemma::Scaled { word, value: value.clone(), by });
        self.keep_residue(word, value);
    }

    /// The product is the first plus 2^32 times the second, before carries.
    pub(super) fn halves_of_product(&mut self, factors: [Slot; 2]) -> ([Linear; 2], Vec<Citation>) {
        let (places, by) = self.places(factors, 8);
        ([join(&places[..4]), join(&places[4..])], by)
    }

    fn places(&mut self, factors: [Slot; 2], count: usize) -> (Vec<Linear>, Vec<Citation>) {
        let [left, right] = factors.map(|factor| self.bytes(factor));
        let (places, by) = self.places.entry(factors).or_default();
        while places.len() < count {
            places.extend(self.circuit.two_places(&left, &right, places.len(), by));
        }
        (places[..count].to_vec(), by.iter().copied().filter(|cited| (cited.shift as usize) < 8 * count).collect())
    }
}

impl Builder {
    /// What the product has at `place` and the place after it, before carries.
    fn two_places(&mut self, left: &Bytes, right: &Bytes, place: usize, by: &mut Vec<Citation>) -> [Linear; 2] {
        let (mut places, mut products, mut max) = (<[Linear; 2]>::default(), Vec::new(), 0);
        for (index, a) in left.iter().enumerate() {
            let mut partners = Linear::default();
            for (upper, sum) in places.iter_mut().enumerate() {
                let Some(b) = (place + upper).checked_sub(index).and_then(|index| right.get(index)) else { continue };
                match (a.as_constant(), b.as_constant()) {
                    (Some(factor), _) => *sum = &*sum + b * factor,
                    (_, Some(factor)) => *sum = &*sum + a * factor,
                    _ => partners = partners + b * (1 << (8 * upper)),
                }
            }
            if partners != 0.into() {
                max += self.bounds(a).1 * self.bounds(&partners).1;
                products.push([a.clone(), partners]);
            }
        }
        if !products.is_empty() {
            let slot = self.compute(&0.into(), &products);
            let cell = self.declare(slot, 0, max);
            let equation = self.in_field(Gadget::Product, -cell.clone(), products);
            self.lemmas.extend(equation.map(|relation| Lemma::Bound { cell: slot, relation }));
            by.extend(cite(equation, 8 * place as u32));
            places[0] = &places[0] + cell;
        }
        places
    }
}
