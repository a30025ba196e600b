//! The product of two words, by long multiplication of their bytes.
//!
//! Sound: each pair of places is a cell equal to a sum of products of bytes. That sum is below 2^27, so the cell is it
//! as an integer, and the ripple does the rest.

use optiprof_chip::{Citation, Gadget, Lemma, Linear, Slot, Step};
use optiprof_program::AluOp;

use super::builder::{Builder, cite};
use super::{Bytes, Demand, Lowering};

impl Lowering<'_> {
    pub(super) fn product(&mut self, op: AluOp, a: Slot, b: Slot) -> Bytes {
        if !self.products.contains_key(&[a, b]) {
            let mut words = self.lifted.evidence.steps.iter().zip(&self.demands);
            let wide = words.any(|(step, &demand)| demand != Demand::Dead && *step == Step::Alu(AluOp::Mulhu, a, b));
            let (left, right) = (self.bytes(a), self.bytes(b));
            let mut by = Vec::new();
            let places: Vec<_> = (0..if wide { 8 } else { 4 })
                .step_by(2)
                .flat_map(|place| self.circuit.two_places(&left, &right, place, &mut by))
                .collect();
            let bytes = self.circuit.ripple(&places, None, &mut by);
            self.circuit.lemmas.push(Lemma::Product { factors: [a, b], bytes: bytes.clone(), by });
            self.products.insert([a, b], bytes);
        }
        let first = if op == AluOp::Mulhu { 4 } else { 0 };
        std::array::from_fn(|index| self.products[&[a, b]][first + index].clone())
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
