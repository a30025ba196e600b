//! Flags for "less" and "equal".

use std::collections::HashMap;

use optiprof_chip::{Citation, Number, Slot};

use super::Words;
use crate::algebra::{Expr, Poly, WORD};
use crate::{Checked, require};

#[derive(Default)]
pub struct Memo {
    /// The flag that says whether an expression is negative.
    flags: HashMap<Expr, Expr>,
    /// The least that a sum of terms can be.
    floors: HashMap<Vec<(Slot, i128)>, i128>,
    /// Taken to be at least zero. No range depends on what a word means, so showing it later is not circular.
    owed: Vec<Expr>,
}

impl Words<'_> {
    pub(super) fn sign(&mut self, value: Expr, flag: Expr, bits: u32, by: &[Citation]) -> Checked {
        require(bits < 64 && self.integers.is_bit(&flag), "a sign may be no bit")?;
        let [min, max] = self.integers.bounds_given(&Expr::weighted([(&value, 1), (&flag, 1 << bits)]), by)?;
        require(0 <= min && max < 1 << bits, "a flag may not be the sign")?;
        self.signs.flags.insert(value, flag);
        Ok(())
    }

    pub(super) fn order(&mut self, value: Expr, by: &[Citation]) -> Checked {
        require(self.integers.bounds_given(&value, by)?[0] >= 0, "a value may be negative")?;
        self.signs.floors.insert(value.terms, -value.constant);
        Ok(())
    }

    pub(super) fn settle_signs(&self) -> Checked {
        self.signs.owed.iter().try_for_each(|value| {
            let ordered = self.signs.floors.get(&value.terms).is_some_and(|floor| floor + value.constant >= 0);
            require(ordered || self.integers.is_within(value, [0, i128::MAX]), "nothing enforces a comparison")
        })
    }

    /// Shows that the flag is 1 if the value is negative, and otherwise 0.
    fn is_sign(&mut self, flag: &Expr, value: Expr) -> Checked {
        match flag.as_constant() {
            Some(0) => self.signs.owed.push(value),
            Some(1) => self.signs.owed.push(&Expr::from(-1) - &value),
            _ if self.signs.flags.get(&value) == Some(flag) => {}
            _ if self.integers.always([flag, &value], |[flag, value]| flag == (value < 0).into()) => {}
            _ => return Err("no lemma gives a sign"),
        }
        Ok(())
    }

    /// Shows that the word, read as signed or not, is `value + 2^32 * wrapped`.
    fn number(&mut self, word: Slot, signed: bool, number: &Number) -> Checked<[Expr; 2]> {
        let (value, wrapped) = (Expr::read(&number.value)?, Expr::read(&number.wrapped)?);
        require(value.is_congruent(&self.residue(word)?), "a comparison is of another word")?;
        if signed {
            let from_top_bit = || {
                let bytes = self.bytes(word)?;
                Checked::Ok(&Expr::from_bytes(&bytes) - &(&self.parts(&bytes[3], 7)?[1] * WORD))
            };
            let fits = self.integers.is_within(&value, [-WORD / 2, WORD / 2 - 1]);
            require(wrapped.is(0) && (fits || from_top_bit().as_ref() == Ok(&value)), "a signed word is misread")?;
        } else {
            require(self.integers.is_within(&value, [-WORD, WORD - 1]), "an unsigned word is misread")?;
            self.is_sign(&wrapped, value.clone())?;
        }
        Ok([value, wrapped])
    }

    pub(super) fn less(
        &mut self,
        signed: bool,
        words: [Slot; 2],
        numbers: &[Number; 2],
        weight: i128,
        flag: &Expr,
    ) -> Checked {
        let [a, a_wrapped] = self.number(words[0], signed, &numbers[0])?;
        let [b, b_wrapped] = self.number(words[1], signed, &numbers[1])?;
        // Where one of the two has wrapped, any weight above their distance orders them as 2^32 does.
        let outweighs = weight < WORD && self.integers.is_within(&(&a - &b), [1 - weight, weight - 1]);
        require(weight == WORD || outweighs, "a comparison gives a wrapped word too little weight")?;
        self.is_sign(flag, Expr::weighted([(&a, 1), (&b, -1), (&a_wrapped, weight), (&b_wrapped, -weight)]))
    }

    pub(super) fn equal(
        &mut self,
        [a, b]: [Slot; 2],
        difference: Option<Expr>,
        inverse: Option<Slot>,
        flag: &Expr,
    ) -> Checked {
        // The words are equal just if every part is zero, and just if `whole` is.
        let parts = match difference {
            Some(difference) => {
                let is_theirs = difference.is_congruent(&(&self.residue(a)? - &self.residue(b)?));
                require(is_theirs && self.integers.is_exact(&difference), "the difference is not the words'")?;
                vec![difference]
            }
            None => self.bytes(a)?.iter().zip(&self.bytes(b)?).map(|(a, b)| a - b).collect(),
        };
        let (whole, integers) = (Expr::from_bytes(&parts), &self.integers);
        let is_never_zero = |part| integers.bounds(part).is_ok_and(|[min, max]| min > 0 || max < 0);
        if (flag.is(0) && parts.iter().any(is_never_zero))
            || integers.always([flag, &whole], |[flag, whole]| flag == (whole == 0).into())
        {
            return Ok(());
        }
        let clears = |part: &Expr| integers.is_exact(part) && integers.row.is_zero(&Poly::new(0.into(), flag, part));
        let cleared = parts.chunks(2).all(|half| clears(&Expr::from_bytes(half)) || half.iter().all(clears));
        require(cleared, "unequal words may pass for equal")?;
        let inverse = inverse.map_or(0.into(), Expr::from);
        require(integers.row.is_zero(&Poly::new(flag + -1, &whole, &inverse)), "equal words may pass for unequal")?;
        self.integers.learn(flag, [0, 1])
    }
}
