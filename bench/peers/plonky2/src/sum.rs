//! Linear combinations that cost nothing until their value is needed, so that their constants merge.

use std::ops::{Add, Mul, Sub};

use plonky2::field::types::Field;
use plonky2::iop::target::Target;

use crate::{Builder, F};

#[derive(Clone, Default)]
pub struct Sum {
    constant: F,
    terms: Vec<(F, Target)>,
}

impl Sum {
    pub fn as_constant(&self) -> Option<F> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// One arithmetic operation a term.
    pub fn wire(&self, builder: &mut Builder) -> Target {
        let (one, constant) = (builder.one(), builder.constant(self.constant));
        self.terms.iter().fold(constant, |total, &(weight, term)| builder.arithmetic(weight, F::ONE, term, one, total))
    }
}

impl From<F> for Sum {
    fn from(constant: F) -> Self {
        Self { constant, terms: Vec::new() }
    }
}

impl From<u32> for Sum {
    fn from(constant: u32) -> Self {
        F::from_canonical_u32(constant).into()
    }
}

impl From<Target> for Sum {
    fn from(wire: Target) -> Self {
        Self { constant: F::ZERO, terms: vec![(F::ONE, wire)] }
    }
}

impl Add for Sum {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.constant += other.constant;
        self.terms.extend(other.terms);
        self
    }
}

impl Sub for Sum {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * F::NEG_ONE
    }
}

impl Mul<F> for Sum {
    type Output = Self;

    fn mul(mut self, factor: F) -> Self {
        self.constant *= factor;
        self.terms.iter_mut().for_each(|(weight, _)| *weight *= factor);
        self
    }
}
