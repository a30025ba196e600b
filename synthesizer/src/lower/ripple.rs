//! The bytes of a sum, one or two at a time: `sum + carry in = bytes + 2^width * carry out`.
//!
//! Sound: the bytes are range-checked, and the carry is checked to be small enough that the equation cannot wrap. So
//! it holds over the integers, where it has one solution. That also gives the carry tighter bounds than its check.

use optiprof_chip::{Citation, FactKind, Gadget, Lemma, Linear, Reason, Relation, Slot, Step, cost};

use super::builder::{Builder, bit_length, cite};
use super::byte::{HEADROOM_BITS, Home};
use super::{Bytes, join};

/// Two places share an equation if their sum is within so wide a range, as its carry then has 14 bits.
const ROOM: i64 = 1 << 30;

/// What the value has at one of a word's four places.
fn digit(value: &Linear, index: usize) -> Linear {
    value.map(|value| value.signum() * (value.abs() >> (8 * index) & 255))
}

impl Builder {
    /// The bytes of `word`, given an expression that equals it modulo 2^32.
    pub fn bytes_of(&mut self, residue: &Linear, word: Slot) -> (Bytes, Reason) {
        let mut by = Vec::new();
        let bytes = self.ripple(&[0, 1, 2, 3].map(|index| digit(residue, index)), Some(word), &mut by);
        (std::array::from_fn(|index| bytes[index].clone()), Reason::Residue(by))
    }

    /// The low bytes of the sum of `places[i] * 256^i`, as many as there are places. Its equations go to `by`.
    pub fn ripple(&mut self, places: &[Linear], word: Option<Slot>, by: &mut Vec<Citation>) -> Vec<Linear> {
        let mut bytes = Vec::new();
        // The sum of the places from `start` on, which no equation covers yet, with the carry into them.
        let (mut sum, mut start) = (Linear::default(), 0);
        for (index, place) in places.iter().enumerate() {
            let shift = 8 * (index - start) as u32;
            sum = sum + place * (1 << shift);
            if let Some([byte, carry]) = (shift == 0).then(|| self.split_for_free(&sum)).flatten() {
                bytes.push(byte);
                (sum, start) = (carry, index + 1);
                continue;
            }
            let of = self.evidence.slot(&sum);
            let slot = self.evidence.push(Step::Bits { of, shift, width: 8 });
            bytes.push(self.checked_byte(Gadget::Ripple, slot, word.map(|word| Home::new(word, index))));

            let rest = &places[index + 1..];
            let fixed = self.fixed_carry(&sum, shift + 8, index == 1);
            let (min, max) = self.bounds(&sum);
            // A borrow or carry into constants decides them by itself, with no more lookups.
            let decides_rest = (max >> 8) - (min >> 8) == 1 && rest.iter().all(|place| place.terms.is_empty());
            let has_room = rest
                .first()
                .map(|next| self.bounds(&(&sum + next * 256)))
                .is_some_and(|(min, max)| max.max(0) - min.min(0) < ROOM - (1 << 16));
            if fixed.is_some() || shift > 0 || decides_rest || !has_room {
                let (carry, equation) = self.carry(Gadget::Ripple, &sum, &join(&bytes[start..]), shift + 8, fixed);
                by.extend(cite(equation, 8 * start as u32));
                if let Some((equation, latest)) = equation.zip((&sum - join(&bytes[start..])).terms.last()) {
                    self.pivots.entry(latest.0).or_insert(equation);
                }
                (sum, start) = (carry, index + 1);
            }
        }
        bytes
    }

    /// The low byte and the rest, where they need no cell.
    fn split_for_free(&self, sum: &Linear) -> Option<[Linear; 2]> {
        match self.fixed_quotient(sum, 8) {
            Some(carry) => Some([sum - 256 * carry, carry.into()]),
            None => Some([self.tabulate(sum, |sum| sum & 255)?, self.tabulate(sum, |sum| sum >> 8)?]),
        }
    }

    /// `value >> shift`, with the bits below it checked but not kept, and the equation that says so.
    pub fn quotient(&mut self, gadget: Gadget, value: &Linear, shift: u32) -> (Linear, Option<usize>) {
        if let Some(quotient) = self.fixed_quotient(value, shift) {
            return (quotient.into(), None);
        }
        let of = self.evidence.slot(value);
        let slot = self.evidence.push(Step::Bits { of, shift: 0, width: shift });
        let (remainder, fixed) = (self.checked(gadget, slot, 0, shift), self.fixed_carry(value, shift, true));
        self.carry(gadget, value, &remainder, shift, fixed)
    }

    /// `value / 2^32`, for a multiple of that. It is `value` less the multiples of equations that go to `by`.
    pub fn exact_quotient(&mut self, value: Linear, by: &mut Vec<(usize, i64)>) -> Linear {
        let (rest, cited) = self.less_ripples(value.clone()).unwrap_or_else(|| {
            let (mut carry, mut rest, mut cited) = (Linear::default(), value.clone(), Vec::new());
            for place in [0, 2] {
                let (sum, equation);
                sum = carry + digit(&value, place) + digit(&value, place + 1) * 256;
                (carry, equation) = self.carry(Gadget::Ripple, &sum, &0.into(), 16, None);
                rest = rest - (sum - &carry * (1 << 16)) * (1 << (8 * place));
                cited.extend(equation.map(|equation| (equation, 1 << (8 * place))));
            }
            (rest, cited)
        });
        by.extend(cited);
        rest.map(|number| number >> 32)
    }

    /// Takes off the equations of earlier ripples, if that leaves only multiples of 2^32.
    fn less_ripples(&self, mut value: Linear) -> Option<(Linear, Vec<(usize, i64)>)> {
        let mut cited = Vec::<(usize, i64)>::new();
        while let Some(&(cell, factor)) = value.terms.iter().rfind(|term| term.1 as u32 != 0) {
            let relation = *self.pivots.get(&cell).filter(|&&own| cited.iter().all(|used| used.0 != own))?;
            let Relation::Zero(equation) = &self.relations[relation].1 else { return None };
            let own = equation.linear.coefficient(cell);
            let times = Some(factor / own).filter(|times| factor % own == 0 && times.abs() < ROOM)?;
            value = value - &equation.linear * times;
            cited.push((relation, times));
        }
        (value.constant as u32 == 0).then_some((value, cited))
    }

    /// `sum >> shift`, if its bounds or a fact fix it.
    fn fixed_carry(&mut self, sum: &Linear, shift: u32, into_upper_half: bool) -> Option<i64> {
        self.fixed_quotient(sum, shift).or_else(|| {
            let carry = self.evidence.typical(sum)? >> shift;
            // A base plus an index will carry on larger inputs, whatever the samples say. A pointer's step seldom does.
            let sizes = sum.terms.iter().map(|&(cell, coefficient)| self.evidence.extent(cell)[1] * coefficient);
            let mut large = sizes.chain([sum.constant]).filter(|size| size.abs() >= 1 << (shift - HEADROOM_BITS));
            let steady = !into_upper_half || large.nth(1).is_none();
            let (kind, gain) = match shift {
                8 if !into_upper_half => (FactKind::LowCarry, cost::CELL + cost::BYTE_CHECK / 2.0),
                _ => (FactKind::Carry, cost::CELL),
            };
            (carry.abs() <= 1 && steady && self.evidence.guess(kind, gain, &(sum - (carry << shift)), shift))
                .then_some(carry)
        })
    }

    /// Enforces `sum = remainder + 2^shift * carry`, for a remainder already known to be below `2^shift`.
    fn carry(
        &mut self,
        gadget: Gadget,
        sum: &Linear,
        remainder: &Linear,
        shift: u32,
        fixed: Option<i64>,
    ) -> (Linear, Option<usize>) {
        let (min, max) = self.bounds(&(sum - remainder));
        let (min, max) = (-(-min >> shift), max >> shift);
        if let Some(carry) = fixed.or((min >= max).then_some(min)) {
            return (carry.into(), self.equation(gadget, sum - remainder - (carry << shift)));
        }
        let of = self.evidence.slot(sum);
        let slot = self.evidence.push(Step::Floor { of, shift });
        // Two byte checks share one lookup.
        let bits = match bit_length(max - min) {
            2..=8 => 8,
            bits => bits,
        };
        let carry = self.checked(gadget, slot, min, bits);
        let equation = self.equation(gadget, sum - remainder - &carry * (1 << shift));
        if bits == 8 {
            self.declare(slot, min, max);
            self.lemmas.extend(equation.map(|relation| Lemma::Bound { cell: slot, relation }));
        }
        (carry, equation)
    }
}
