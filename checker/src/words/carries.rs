//! Sums of carries, borrows and high halves of products.
//!
//! Such a word times 2^32 is an exact result less the word that it wraps to. Over a chain of additions the words in
//! between cancel, so they need no cells. Here a word's slot stands for its unsigned value, and is never a cell.

use std::collections::HashMap;

use optiprof_chip::{Carry, Chain, MAX_TERMS, Slot, Step};
use optiprof_program::AluOp::{Add, Mul, Mulhu, Sltu, Sub};

use super::Words;
use crate::algebra::{Expr, Poly, WORD};
use crate::{Checked, require};

/// The most that a word may count in a sum.
const MAX_TIMES: u64 = 1 << 16;

/// The integer that each sum of carries is.
pub type Memo = HashMap<Expr, Expr>;

fn is_small(words: &Expr) -> Checked {
    let is_small = words.terms.len() <= MAX_TERMS && words.terms.iter().all(|term| term.1.abs() <= MAX_TIMES.into());
    require(is_small, "a sum of words is oversized")
}

fn sum_of(carries: &[Carry]) -> Checked<Expr> {
    let are_small = carries.len() <= MAX_TERMS && carries.iter().all(|own| own.times.unsigned_abs() <= MAX_TIMES);
    require(are_small, "a sum of words is oversized")?;
    Ok(Expr::new(carries.iter().map(|carry| (carry.word, carry.times.into())).collect(), 0))
}

/// Puts `parts` in the word's place.
fn replace(words: &Expr, word: Slot, parts: &Expr) -> Checked<Expr> {
    let times = words.terms.iter().find(|term| term.0 == word).map_or(0, |term| term.1);
    let replaced = Expr::weighted([(words, 1), (&word.into(), -times), (parts, times)]);
    is_small(&replaced).map(|()| replaced)
}

impl Words<'_> {
    /// 2^32 times the sum of the carries.
    fn overflow(&self, carries: &[Carry]) -> Checked<Poly> {
        sum_of(carries)?;
        let (mut words, mut overflow) = (Vec::new(), Poly::default());
        for &Carry { word, wrapped, times } in carries {
            let times = i128::from(times);
            match (self.step(word)?, self.step(wrapped)?) {
                (&Step::Alu(Sltu, sum, part), &Step::Alu(Add, a, b)) if sum == wrapped && [a, b].contains(&part) => {
                    words.extend([(a, times), (b, times), (wrapped, -times)])
                }
                (&Step::Alu(Sltu, a, b), other) if *other == Step::Alu(Sub, a, b) => {
                    words.extend([(a, -times), (b, times), (wrapped, times)])
                }
                (&Step::Alu(Mulhu, a, b), other) if *other == Step::Alu(Mul, a, b) => {
                    overflow.products.push([&Expr::from(a) * times, b.into()]);
                    words.push((wrapped, -times));
                }
                _ => return Err("a word is not the carry that it is taken for"),
            }
        }
        self.integers.row.spend(words.len())?;
        Ok(Poly { linear: Expr::new(words, 0), ..overflow })
    }

    /// The words that add up to the chain's, modulo 2^32.
    fn leaves(&self, chain: &Chain) -> Checked<Expr> {
        chain.sums.iter().try_fold(chain.word.into(), |words: Expr, &sum| {
            self.integers.row.spend(words.terms.len() + 1)?;
            match *self.step(sum)? {
                Step::Alu(op @ (Add | Sub), a, b) => {
                    replace(&words, sum, &Expr::new(vec![(a, 1), (b, if op == Add { 1 } else { -1 })], 0))
                }
                _ => Err("the step is no sum"),
            }
        })
    }

    /// The most that the terms which count upwards add up to.
    fn most(&self, words: &Expr) -> Checked<i128> {
        words.terms.iter().filter(|term| term.1 > 0).try_fold(0, |sum, &(word, times)| {
            let most = match (self.step(word)?, self.bytes(word)) {
                (Step::Alu(Sltu, ..), _) => 1,
                (_, Ok(bytes)) => self.integers.bounds(&Expr::from_bytes(&bytes))?[1],
                _ => WORD - 1,
            };
            Ok(sum + times * most)
        })
    }

    /// As [`Self::leaves`], once they are shown to add up to less than 2^32, and so to the word itself.
    fn exact_leaves(&self, chain: &Chain) -> Checked<Expr> {
        let (leaves, overflow) = (self.leaves(chain)?, self.overflow(&chain.carries)?);
        let products =
            overflow.products.iter().map(|[a, b]| Ok(self.most(a)? * self.most(b)?)).sum::<Checked<i128>>()?;
        let most =
            (products + self.most(&overflow.linear)?) / WORD + self.most(&(&leaves - &sum_of(&chain.carries)?))?;
        let counts_upwards =
            leaves.terms.iter().all(|term| term.1 > 0) && chain.carries.iter().all(|own| own.times > 0);
        require(counts_upwards && most < WORD, "a sum may wrap").map(|()| leaves)
    }

    fn in_cells(&self, words: &Expr, value: impl Fn(Slot) -> Checked<Expr>) -> Checked<Expr> {
        let values = words.terms.iter().map(|term| value(term.0)).collect::<Checked<Vec<_>>>()?;
        self.integers.row.spend(values.iter().map(|value| value.terms.len() + 1).sum())?;
        Ok(Expr::weighted(values.iter().zip(words.terms.iter().map(|term| term.1))))
    }

    /// `words` in cells: the carries by an earlier lemma, and each other word by `value`.
    fn with_carries(&self, words: &Expr, carries: &[Carry], value: impl Fn(Slot) -> Checked<Expr>) -> Checked<Expr> {
        let (carries, none) = (sum_of(carries)?, Expr::default());
        let known = if carries == none { Some(&none) } else { self.carries.get(&carries) };
        let known = known.ok_or("no lemma gives a sum of carries")?;
        Ok(Expr::weighted([(&self.in_cells(&(words - &carries), value)?, 1), (known, 1)]))
    }

    pub(super) fn chain(&mut self, chain: &Chain) -> Checked {
        let residue = self.with_carries(&self.leaves(chain)?, &chain.carries, |word| self.residue(word))?;
        self.set_residue(chain.word, &residue)
    }

    pub(super) fn sum_of_carries(
        &mut self,
        [carries, earlier]: [&[Carry]; 2],
        exact: &[Chain],
        value: Expr,
        by: &[(usize, i64)],
    ) -> Checked {
        let Poly { linear, products, .. } = self.overflow(carries)?;
        let words =
            exact.iter().try_fold(linear, |words, chain| replace(&words, chain.word, &self.exact_leaves(chain)?))?;
        let number = |word: Slot| Ok(Expr::from_bytes(&self.bytes(word)?));
        let products = products.iter().map(|[a, b]| Ok([self.in_cells(a, number)?, self.in_cells(b, number)?]));
        let linear = &self.with_carries(&words, earlier, number)? - &(&value * WORD);
        // Only a cell with a range is an integer.
        self.integers.bounds(&value)?;
        self.integers.follows(Poly { products: products.collect::<Checked<_>>()?, ..linear.into() }, by)?;
        self.carries.insert(sum_of(carries)?, value);
        Ok(())
    }
}
