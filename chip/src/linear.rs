//! Linear expressions of slots, over the integers.

use std::ops::{Add, Mul, Neg, Sub};

use optiprof_program::P;
use serde::{Deserialize, Serialize};

use smallvec::{SmallVec, smallvec};

use crate::Slot;

/// Most expressions are short, and the compiler makes millions.
pub type Terms = SmallVec<[(Slot, i64); 3]>;

/// The terms are sorted by slot and none has a zero coefficient, so equal expressions compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "(Vec<(Slot, i64)>, i64)", into = "(Vec<(Slot, i64)>, i64)")]
pub struct Linear {
    pub terms: Terms,
    pub constant: i64,
}

impl Linear {
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn coefficient(&self, slot: Slot) -> i64 {
        self.terms.binary_search_by_key(&slot, |term| term.0).map_or(0, |index| self.terms[index].1)
    }

    /// Applies `change` to every coefficient and to the constant.
    pub fn map(&self, change: impl Fn(i64) -> i64) -> Self {
        let terms = self.terms.iter().map(|&(slot, coefficient)| (slot, change(coefficient)));
        Self { terms: terms.filter(|term| term.1 != 0).collect(), constant: change(self.constant) }
    }

    /// The same element of the field, with the coefficients nearest to zero.
    pub fn in_field(&self) -> Self {
        self.map(|coefficient| (coefficient + P / 2).rem_euclid(P) - P / 2)
    }

    /// Wraps around, which only happens on a row that has already failed its guard.
    #[inline(always)]
    pub fn evaluate(&self, value: impl Fn(Slot) -> i64) -> i64 {
        let add =
            |sum: i64, &(slot, coefficient): &(Slot, i64)| sum.wrapping_add(value(slot).wrapping_mul(coefficient));
        self.terms.iter().fold(self.constant, add)
    }

    /// Wraps around only on values far larger than any gadget's, and then the row fails its proof.
    pub fn evaluate_in_field(&self, value: impl Fn(Slot) -> i64) -> i64 {
        let add = |sum: i64, &(slot, factor): &(Slot, i64)| sum.wrapping_add(value(slot).wrapping_mul(factor)) % P;
        self.terms.iter().fold(self.constant, add).rem_euclid(P)
    }
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Self { terms: Terms::new(), constant }
    }
}

impl From<Slot> for Linear {
    fn from(slot: Slot) -> Self {
        Self { terms: smallvec![(slot, 1)], constant: 0 }
    }
}

impl From<&Linear> for Linear {
    fn from(linear: &Linear) -> Self {
        linear.clone()
    }
}

impl From<(Vec<(Slot, i64)>, i64)> for Linear {
    fn from((terms, constant): (Vec<(Slot, i64)>, i64)) -> Self {
        Self { terms: terms.into(), constant }
    }
}

impl From<Linear> for (Vec<(Slot, i64)>, i64) {
    fn from(linear: Linear) -> Self {
        (linear.terms.into_vec(), linear.constant)
    }
}

impl<R: Into<Linear>> Add<R> for Linear {
    type Output = Linear;

    fn add(mut self, other: R) -> Linear {
        let other = other.into();
        self.constant += other.constant;
        let are_apart = self.terms.last().zip(other.terms.first()).is_none_or(|(last, first)| last.0 < first.0);
        self.terms.extend_from_slice(&other.terms);
        if are_apart {
            return self;
        }
        self.terms.sort_by_key(|term| term.0);
        self.terms.dedup_by(|later, earlier| {
            let same = later.0 == earlier.0;
            earlier.1 += if same { later.1 } else { 0 };
            same
        });
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

impl<R: Into<Linear>> Add<R> for &Linear {
    type Output = Linear;

    fn add(self, other: R) -> Linear {
        self.clone() + other
    }
}

impl<R: Into<Linear>> Sub<R> for Linear {
    type Output = Linear;

    fn sub(self, other: R) -> Linear {
        self + -other.into()
    }
}

impl<R: Into<Linear>> Sub<R> for &Linear {
    type Output = Linear;

    fn sub(self, other: R) -> Linear {
        self.clone() - other
    }
}

impl Mul<i64> for &Linear {
    type Output = Linear;

    fn mul(self, factor: i64) -> Linear {
        self.map(|coefficient| coefficient * factor)
    }
}

impl Mul<i64> for Linear {
    type Output = Linear;

    fn mul(self, factor: i64) -> Linear {
        &self * factor
    }
}

impl Neg for Linear {
    type Output = Linear;

    fn neg(self) -> Linear {
        self * -1
    }
}

impl std::iter::Sum for Linear {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
