//! Which of two words is less, from an integer expression that has the sign of their difference.
//!
//! Sound: a narrow expression is at least zero if it passes a range check, as a negative one is near p. One as wide as
//! a word is first divided by 2^16, rounding down, which keeps its sign. A flag for "negative" is a bit that adds
//! `2^bits` before a check of `bits` bits, so each value of the bit admits one side of zero.

use optiprof_chip::{Check, Citation, FactKind, Gadget, Lemma, Linear, Number, Reason, Slot, Step, cost};
use optiprof_program::AluOp;

use super::builder::{Builder, bit_length, cite};
use super::{HEADROOM_BITS, Lowering, NARROW, join};

impl Lowering<'_> {
    pub(super) fn less_flag(&mut self, test: AluOp, a: Slot, b: Slot) -> (Linear, Reason) {
        let (difference, reason) = self.difference(test, a, b);
        (self.circuit.is_negative(&difference), reason)
    }

    pub(super) fn assert_less(&mut self, test: AluOp, a: Slot, b: Slot, outcome: bool) -> Reason {
        let (difference, reason) = self.difference(test, a, b);
        self.circuit.assert_sign(difference, outcome);
        reason
    }

    fn difference(&mut self, test: AluOp, a: Slot, b: Slot) -> (Linear, Reason) {
        let [a, b] = [a, b].map(|word| self.number(word, test == AluOp::Slt));
        let (difference, wraps) = (&a.value - &b.value, &a.wrapped - &b.wrapped);
        // Between narrow values, any weight that outweighs their difference orders them as 2^32 does.
        let (min, max) = self.circuit.bounds(&difference);
        let weight = if self.circuit.is_narrow(&difference) { max.max(-min) + 1 } else { 1 << 32 };
        (difference + wraps * weight, Reason::Less { numbers: Box::new([a, b]), weight })
    }

    fn number(&mut self, word: Slot, signed: bool) -> Number {
        if let Some(value) = self.narrow_residue(word) {
            let wrapped = if signed { 0.into() } else { self.circuit.is_negative(&value) };
            return Number { value, wrapped };
        }
        let bytes = self.bytes(word);
        let sign = if signed { self.circuit.cut(&bytes[3], 7)[1].clone() } else { 0.into() };
        Number { value: join(&bytes) - sign * (1 << 32), wrapped: 0.into() }
    }
}

impl Builder {
    fn is_narrow(&self, value: &Linear) -> bool {
        self.is_within(value, -2 * NARROW, 2 * NARROW)
    }

    /// `value >> shift` within the narrow bounds, which has the same sign. With it come the shift and its equation.
    fn narrowed(&mut self, value: &Linear) -> (Linear, u32, Vec<Citation>) {
        if self.is_narrow(value) {
            return (value.clone(), 0, Vec::new());
        }
        let mut high = value.map(|part| if part & 0xffff == 0 { part >> 16 } else { 0 });
        high.constant = value.constant >> 16;
        let low = value - &high * (1 << 16);
        let (carry, equation) = self.quotient(Gadget::Order, &low, 16);
        (high + carry, 16, cite(equation, 0))
    }

    /// The size of the cheapest check that admits every value from 0 to `max`.
    fn check_size(&self, max: i64) -> u32 {
        let limb = self.range_bits();
        [1, 8, limb, limb + 8].into_iter().find(|&bits| bits >= bit_length(max)).unwrap_or(29).min(29)
    }

    /// A smaller check than `bits`, if a fact says that `value`, plus half the range if `centred`, passes it.
    fn smaller_check(&mut self, value: &Linear, bits: u32, centred: bool) -> u32 {
        let sizes = [(8, 0, cost::LOOKUP - cost::BYTE_CHECK), (self.range_bits(), 4, cost::CELL + cost::BYTE_CHECK)];
        let mut smaller = sizes.into_iter().filter(|size| size.0 < bits);
        let found = smaller.find(|&(bits, headroom, gain)| {
            let small = |value: i64| matches!(value >> (bits - headroom), 0 | -1);
            let likely = self.evidence.likely(FactKind::Range, gain, value, small)
                && !(headroom == 0 && self.is_growing(value, bits));
            if likely {
                let shifted = value + (i64::from(centred) << bits);
                self.evidence.require(Check::Fact(FactKind::Range), &shifted, bits + u32::from(centred));
            }
            likely
        });
        found.map_or(bits, |size| size.0)
    }

    /// Whether a wary row should expect the value to pass so many bits on larger inputs.
    fn is_growing(&mut self, value: &Linear, bits: u32) -> bool {
        self.settings.is_wary && {
            let slot = self.evidence.slot(value);
            self.evidence.grows(slot, i64::abs, Some(0), 1 << (bits - HEADROOM_BITS))
        }
    }

    fn is_negative(&mut self, value: &Linear) -> Linear {
        if let Some(flag) = self.tabulate(value, |value| (value < 0).into()) {
            return flag;
        }
        if let Some(sign) = self.fixed_quotient(value, 62) {
            return (-sign).into();
        }
        if let Some(flag) = self.signs.get(value) {
            return flag.clone();
        }
        let negative = self.evidence.typical(value).is_some_and(|value| value < 0);
        let magnitude = if negative { -value.clone() - 1 } else { value.clone() };
        let flag = if self.evidence.guess(FactKind::Range, cost::CELL, &magnitude, 62) {
            self.assert_sign(magnitude, false);
            i64::from(negative).into()
        } else {
            let (narrowed, shift, mut by) = self.narrowed(value);
            let (min, max) = self.bounds(&narrowed);
            let bits = self.smaller_check(&narrowed, self.check_size(max.max(-min - 1)), true);
            let of = self.evidence.slot(&narrowed);
            let slot = self.evidence.push(Step::Bits { of, shift: 62, width: 1 });
            let flag = self.checked(Gadget::Order, slot, 0, 1);
            by.extend(cite(self.range(Gadget::Order, &(narrowed + &flag * (1 << bits)), bits), shift));
            self.lemmas.push(Lemma::Sign { value: value.clone(), flag: flag.clone(), bits: bits + shift, by });
            flag
        };
        self.signs.entry(value.clone()).or_insert(flag).clone()
    }

    /// Kept until the end, since of `i + 1 < n`, `i + 2 < n` and so on only the last needs a check.
    fn assert_sign(&mut self, value: Linear, negative: bool) {
        let Linear { terms, constant } = if negative { -value - 1 } else { value };
        self.orders.entry(terms).and_modify(|least| *least = constant.min(*least)).or_insert(constant);
    }

    pub fn settle_orders(&mut self) {
        for value in std::mem::take(&mut self.orders).into_iter().map(|(terms, constant)| Linear { terms, constant }) {
            if self.bounds(&value).0 >= 0 {
                continue;
            }
            let (narrowed, shift, mut by) = self.narrowed(&value);
            let (min, max) = self.bounds(&narrowed);
            self.failed |= max < 0;
            if min < 0 && max >= 0 {
                let bits = self.smaller_check(&narrowed, self.check_size(max), false);
                by.extend(cite(self.range(Gadget::Order, &narrowed, bits), shift));
            }
            self.lemmas.push(Lemma::Order { value, by });
        }
    }
}
