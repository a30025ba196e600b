//! Chooses a byte by flags: `result = first + sum of flag * (option - first)`.
//!
//! Sound: the flags are 0 or 1 and at most one is 1, so the result is one of the options, and a byte like them.

use optiprof_chip::{Gadget, Linear, Slot};

use super::builder::Builder;
use super::byte::Home;
use super::{Bytes, Lowering};

impl Lowering<'_> {
    pub(super) fn select(&mut self, word: Slot, flag: Slot, yes: Slot, no: Slot) -> Bytes {
        let (flag, yes, no) = (self.low_byte(flag), self.bytes(yes), self.bytes(no));
        self.circuit.failed |= !self.circuit.is_within(&flag, 0, 1);
        std::array::from_fn(|index| {
            let (yes, no, home) = (&yes[index], &no[index], Some(Home::new(word, index)));
            if let Some(outcome) = flag.as_constant() {
                return if outcome == 1 { yes } else { no }.clone();
            }
            let key = [flag.clone(), yes.clone(), no.clone()];
            if let Some(result) = self.circuit.choices.get(&key) {
                return result.clone();
            }
            // The two halves of a swap add up to what went in.
            let result = match self.circuit.choices.get(&[flag.clone(), no.clone(), yes.clone()]) {
                Some(other) if yes != no => self.circuit.one_of(&[yes, no], yes + no - other, Vec::new(), home),
                _ => self.circuit.choose(no, &[(flag.clone(), yes.clone())], home),
            };
            self.circuit.choices.insert(key, result.clone());
            result
        })
    }

    pub(super) fn pick(&mut self, lane: Slot, options: [Slot; 4]) -> Linear {
        let view = self.lifted.view_of(lane);
        let flags = self.lane_flags(view).into_iter().zip(&self.lifted.views[view].lanes);
        let options: Vec<_> = flags.map(|(flag, &lane)| (flag, self.low_byte(options[lane as usize]))).collect();
        // The commonest option as the default makes the fewest products.
        let count = |option: &Linear| options.iter().filter(|other| other.1 == *option).count();
        let default = options.iter().rev().map(|option| &option.1).max_by_key(|option| count(option));
        self.circuit.choose(&default.cloned().unwrap_or_default(), &options, None)
    }
}

impl Builder {
    /// The option whose flag is 1, or `default` if none is.
    fn choose(&mut self, default: &Linear, flagged: &[(Linear, Linear)], home: Option<Home>) -> Linear {
        let (mut linear, mut products) = (default.clone(), Vec::new());
        for (flag, option) in flagged {
            let change = option - default;
            match change.as_constant() {
                Some(change) => linear = linear + flag * change,
                None => products.push([flag.clone(), change]),
            }
        }
        if products.is_empty() && self.is_within(&linear, 0, 255) {
            return linear;
        }
        let options: Vec<_> = flagged.iter().map(|(_, option)| option).chain([default]).collect();
        self.one_of(&options, linear, products, home)
    }

    /// A byte for `linear` plus the products, which is known to be one of `options`.
    fn one_of(
        &mut self,
        options: &[&Linear],
        linear: Linear,
        products: Vec<[Linear; 2]>,
        home: Option<Home>,
    ) -> Linear {
        let max = options.iter().map(|option| self.bounds(option).1).max().unwrap_or_default();
        let slot = self.compute(&linear, &products);
        let result = self.trusted_byte(slot, max, home);
        self.in_field(Gadget::Choice, linear - &result, products);
        result
    }
}
