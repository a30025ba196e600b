//! Arithmetic on numbers of several words: carries, borrows and high halves of products, taken together.
//!
//! Each of those, times 2^32, is an exact result less the word that it wraps to. Sums of them wait until they are
//! needed, and by then the partial sums cancel. Only the last word of a column gets bytes, and its own carry serves all.
//!
//! Sound: nothing is asserted here that is not a ripple's or a product's. The sum of the carries is a linear
//! combination of those equations, which hold over the integers.

use std::collections::BTreeMap;

use optiprof_chip::{Carry, Chain, Lemma, Linear, MAX_COEFFICIENT, Slot, Step};
use optiprof_program::AluOp::{Add, Mulhu, Sltu, Sub};

use super::{Lowering, join, modulo_word};

/// The carries that one sum may wait with, which keeps its equations from wrapping.
const MAX_CARRIES: u32 = 24;
/// How many carries may wait on each other, which bounds the recursion.
const MAX_DEPTH: u32 = 16;
/// The most times that one word may count in a sum that is opened.
const MAX_TIMES: i64 = 32;
const WORD: i128 = 1 << 32;

/// Of a word that has nothing to stand for it yet.
#[derive(Clone, Copy, Default)]
pub struct Waiting {
    carries: u32,
    depth: u32,
}

/// A sum of the unsigned values of words, and of products of two.
#[derive(Default)]
struct Words {
    single: Linear,
    products: Vec<([Slot; 2], i64)>,
}

impl Lowering<'_> {
    /// Whether the word is a carry, or a sum with some, and is left until it is needed.
    pub(super) fn postpone(&mut self, slot: Slot) -> bool {
        let Step::Alu(op, a, b) = self.lifted.evidence.steps[slot.index()] else { return false };
        let [a, b] =
            [a, b].map(|word| self.waiting.get(&word).copied().filter(|_| !self.is_lowered(word)).unwrap_or_default());
        let own = match op {
            _ if self.plan.wrapped.contains_key(&slot) => Waiting { carries: 1, depth: a.depth.max(b.depth) + 1 },
            Add | Sub => Waiting { carries: a.carries + b.carries, depth: a.depth.max(b.depth) },
            _ => return false,
        };
        let waits = (1..=MAX_CARRIES).contains(&own.carries);
        if waits {
            self.waiting.insert(slot, own);
            if own.depth > MAX_DEPTH {
                self.resolve(slot);
            }
        }
        waits
    }

    /// Gives a word that waited its residue.
    pub(super) fn resolve(&mut self, word: Slot) {
        let (chain, rest) = self.chain(word, |slot| !self.is_lowered(slot) && self.waiting.contains_key(&slot));
        let carried = modulo_word(&self.sum_of_carries(&chain.carries, 0));
        rest.terms.iter().for_each(|term| self.ensure_residue(term.0));
        let residue = rest.terms.iter().map(|&(leaf, times)| self.multiple(leaf, times)).sum::<Linear>() + carried;
        self.circuit.lemmas.push(Lemma::Chain(chain));
        self.keep_residue(word, residue);
    }

    /// Takes the word apart wherever it is `open`, into carries and other words.
    fn chain(&self, word: Slot, open: impl Fn(Slot) -> bool) -> (Chain, Linear) {
        let (mut chain, mut rest) = (Chain { word, sums: Vec::new(), carries: Vec::new() }, Linear::default());
        let mut pending = BTreeMap::from([(word, 1_i64)]);
        while let Some((slot, times)) = pending.pop_last() {
            match (&self.lifted.evidence.steps[slot.index()], self.plan.wrapped.get(&slot)) {
                _ if times == 0 => {}
                (_, Some(&wrapped)) if open(slot) => chain.carries.push(Carry { word: slot, wrapped, times }),
                (&Step::Alu(op @ (Add | Sub), a, b), _) if open(slot) && times.abs() <= MAX_TIMES => {
                    chain.sums.push(slot);
                    *pending.entry(a).or_default() += times;
                    *pending.entry(b).or_default() += if op == Add { times } else { -times };
                }
                _ => rest = rest + Linear::from(slot) * times,
            }
        }
        (chain, rest)
    }

    /// 2^32 times the sum of the carries.
    fn overflow(&self, carries: &[Carry]) -> Words {
        let (mut words, steps) = (Words::default(), &self.lifted.evidence.steps);
        for &Carry { word, wrapped, times } in carries {
            let excess = match (&steps[word.index()], &steps[wrapped.index()]) {
                (&Step::Alu(Mulhu, a, b), _) => {
                    words.products.push(([a, b], times));
                    -Linear::from(wrapped)
                }
                (_, &Step::Alu(Add, a, b)) => Linear::from(a) + b - wrapped,
                (_, &Step::Alu(_, a, b)) => Linear::from(wrapped) - a + b,
                _ => unreachable!("a carry is of a sum, a difference or a product"),
            };
            words.single = words.single + excess * times;
        }
        words
    }

    fn most(&self, word: Slot) -> i128 {
        match (&self.lifted.evidence.steps[word.index()], &self.bytes[word.index()]) {
            (Step::Alu(Sltu, ..), _) => 1,
            (_, Some(bytes)) => self.circuit.bounds(&join(bytes)).1.into(),
            _ => WORD - 1,
        }
    }

    /// The parts of a sum that has no bytes, if they cannot reach 2^32.
    fn exact_parts(&self, word: Slot) -> Option<(Chain, Linear)> {
        let steps = &self.lifted.evidence.steps;
        let is_open = |slot: Slot| {
            self.bytes[slot.index()].is_none()
                && !matches!(steps[slot.index()], Step::Alu(Sub, ..))
                && crate::lift::per_site(steps, slot).is_none()
        };
        let (chain, rest) = self.chain(word, is_open);
        let Words { single, products } = self.overflow(&chain.carries);
        let most = |words: &Linear| {
            words.terms.iter().map(|&(word, times)| i128::from(times.max(0)) * self.most(word)).sum::<i128>()
        };
        let products = products.iter().map(|&([a, b], times)| i128::from(times) * self.most(a) * self.most(b));
        let fits = (most(&single) + products.sum::<i128>()) / WORD + most(&rest) < WORD;
        (fits && !chain.sums.is_empty()).then_some((chain, rest))
    }

    /// The integer that the carries add up to.
    fn sum_of_carries(&mut self, carries: &[Carry], depth: u32) -> Linear {
        let key = as_words(carries);
        if let Some(known) = self.carried.get(&key).cloned().or(key.as_constant().map(Linear::from)) {
            return known;
        }
        let (Words { mut single, products }, mut exact) = (self.overflow(carries), Vec::new());
        for (word, _) in single.terms.clone().into_iter().rev() {
            if let Some((chain, rest)) = self.exact_parts(word) {
                single = &single + (rest + as_words(&chain.carries) - word) * single.coefficient(word);
                exact.push(chain);
            }
        }
        let as_carry = |&(word, times): &(Slot, i64)| {
            let wrapped = *self.plan.wrapped.get(&word).filter(|_| self.bytes[word.index()].is_none())?;
            (depth < MAX_DEPTH && times.abs() <= MAX_TIMES).then_some(Carry { word, wrapped, times })
        };
        let earlier: Vec<_> = single.terms.iter().filter_map(as_carry).collect();
        let (mut low, single) = (self.sum_of_carries(&earlier, depth + 1), single - as_words(&earlier));
        let (mut high, mut by) = (Linear::default(), Vec::new());
        for &(word, times) in &single.terms {
            low = low + join(&self.bytes(word)) * times;
        }
        for (factors, times) in products {
            let ([lower, upper], cited) = self.halves_of_product(factors);
            (low, high) = (low + lower * times, high + upper * times);
            by.extend(cited.into_iter().map(|cited| (cited.relation, times << cited.shift)));
        }
        let value = high + self.circuit.exact_quotient(low, &mut by);
        self.circuit.failed |= value != value.map(|number| number % MAX_COEFFICIENT as i64);
        let (carries, known) = (carries.to_vec(), value.clone());
        self.circuit.lemmas.push(Lemma::Carries { carries, exact, earlier, value, by });
        self.carried.entry(key).insert_entry(known).get().clone()
    }
}

fn as_words(carries: &[Carry]) -> Linear {
    carries.iter().map(|carry| Linear::from(carry.word) * carry.times).sum()
}
