//! The gates of the tree that sums LogUp's fractions, sixteen at a time.

use std::iter::Sum;
use std::ops::Add;

use openvm_stark_sdk::config::baby_bear_poseidon2::EF;

use super::lanes::{Factor, Lanes, Quad};

/// Holds the two fractions that it adds: `p0 / q0` and `p1 / q1`.
#[derive(Clone, Copy)]
pub struct Gate {
    pub p0: Quad,
    pub q0: Quad,
    pub p1: Quad,
    pub q1: Quad,
}

/// A quadratic in one variable, short of its linear coefficient.
#[derive(Clone, Copy)]
pub struct Ends {
    pub constant: Quad,
    pub leading: Quad,
}

impl Gate {
    pub const ZERO: Self = Self { p0: Quad::ZERO, q0: Quad::ZERO, p1: Quad::ZERO, q1: Quad::ZERO };

    /// Adds two zeros.
    #[inline(always)]
    pub fn padding(denominator: EF) -> Self {
        Self { p0: Quad::ZERO, q0: Quad::splat(denominator), p1: Quad::ZERO, q1: Quad::splat(denominator) }
    }

    #[inline(always)]
    pub fn over_leaves(first: (Lanes, Quad), second: (Lanes, Quad)) -> Self {
        let [p0, p1] = Quad::from_base(first.0).split(Quad::from_base(second.0), 0);
        let [q0, q1] = first.1.split(second.1, 0);
        Self { p0, q0, p1, q1 }
    }

    /// The same gates. Shows the compiler that numerators at the `BOTTOM` are in the base field.
    #[inline(always)]
    pub fn narrowed<const BOTTOM: bool>(&self) -> Self {
        if BOTTOM {
            Self { p0: Quad::from_base(self.p0.0[0]), p1: Quad::from_base(self.p1.0[0]), ..*self }
        } else {
            *self
        }
    }

    /// The gates that take these gates' sums.
    #[inline(always)]
    pub fn parent(&self, next: &Self, splits: usize) -> Self {
        let [p0, p1] = self.numerator().split(next.numerator(), splits);
        let [q0, q1] = (self.q0 * self.q1).split(next.q0 * next.q1, splits);
        Self { p0, q0, p1, q1 }
    }

    #[inline(always)]
    fn numerator(&self) -> Quad {
        self.p0 * self.q1 + self.p1 * self.q0
    }

    /// Adds `lambda` to the sum, whose numerator then is the old one plus `lambda` times the denominator.
    #[inline(always)]
    pub fn batched(self, lambda: &Factor) -> Self {
        Self { p0: self.p0 + self.q0 * lambda, ..self }
    }

    #[inline(always)]
    pub fn fold(&self, next: &Self, splits: usize, challenge: &Factor) -> Self {
        Self {
            p0: self.p0.fold(next.p0, splits, challenge),
            q0: self.q0.fold(next.q0, splits, challenge),
            p1: self.p1.fold(next.p1, splits, challenge),
            q1: self.q1.fold(next.q1, splits, challenge),
        }
    }

    /// The leading coefficient of `ends` once the gates are batched, which costs half as much alone.
    #[inline(always)]
    pub fn leading(&self, next: &Self, splits: usize, lambda: &Factor) -> Quad {
        let slopes = Self {
            p0: self.p0.slope(next.p0, splits),
            q0: self.q0.slope(next.q0, splits),
            p1: self.p1.slope(next.p1, splits),
            q1: self.q1.slope(next.q1, splits),
        };
        slopes.batched(lambda).numerator()
    }

    /// The sum's numerator as a polynomial in the first variable, times `weight`.
    #[inline(always)]
    pub fn ends(&self, next: &Self, splits: usize, weight: &Factor) -> Ends {
        let [p0, q1] = [self.p0.split(next.p0, splits), self.q1.split(next.q1, splits)];
        let (constant, leading) = (p0[0] * q1[0], (p0[1] - p0[0]) * (q1[1] - q1[0]));
        let [p1, q0] = [self.p1.split(next.p1, splits), self.q0.split(next.q0, splits)];
        let (constant, leading) = (constant + p1[0] * q0[0], leading + (p1[1] - p1[0]) * (q0[1] - q0[0]));
        Ends { constant: constant * weight, leading: leading * weight }
    }
}

impl Ends {
    pub const ZERO: Self = Self { constant: Quad::ZERO, leading: Quad::ZERO };
}

impl Add for Ends {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { constant: self.constant + other.constant, leading: self.leading + other.leading }
    }
}

impl Sum for Ends {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Self::add)
    }
}
