//! Arithmetic on sixteen field elements at once, whatever the width of the machine's vectors.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

use openvm_stark_sdk::config::baby_bear_poseidon2::{EF, F};
use p3_field::extension::BinomiallyExtendable;
use p3_field::{BasedVectorSpace, PackedField, PackedFieldPow2, PackedValue, PrimeCharacteristicRing};

use crate::Packed;

pub const LOG_LANES: usize = 4;
pub const LANES: usize = 1 << LOG_LANES;
const PACKS: usize = LANES / Packed::WIDTH;
/// The fourth power of the element that generates the extension.
const WRAP: F = <F as BinomiallyExtendable<4>>::W;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes([Packed; PACKS]);

/// The coefficients of sixteen extension elements, or else 64 base elements. Only products tell the two apart.
#[derive(Clone, Copy)]
pub struct Quad(pub [Lanes; 4]);

/// An extension element, ready to multiply by: its upper three coefficients times `WRAP`, then all four.
#[derive(Clone, Copy)]
pub struct Factor([F; 7]);

macro_rules! elementwise {
    ($type:ident, $trait:ident, $method:ident) => {
        impl $trait for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for index in 0..self.0.len() {
                    self.0[index] = self.0[index].$method(other.0[index]);
                }
                self
            }
        }
    };
}

elementwise!(Lanes, Add, add);
elementwise!(Lanes, Sub, sub);
elementwise!(Lanes, Mul, mul);
elementwise!(Quad, Add, add);
elementwise!(Quad, Sub, sub);

/// An array of four, written out, since the compiler does not reliably inline a closure as large as a product.
macro_rules! four {
    ($index:ident => $value:expr) => {
        [four!(@ $index 0, $value), four!(@ $index 1, $value), four!(@ $index 2, $value), four!(@ $index 3, $value)]
    };
    (@ $index:ident $at:literal, $value:expr) => {{
        let $index: usize = $at;
        $value
    }};
}
pub(super) use four;

/// The butterflies on sixteen rows, written out: for each gap, each row that is the lower of a pair so far apart.
macro_rules! stages {
    ($gap:ident in [$($gaps:literal),*] below $size:expr, $low:ident => $butterfly:expr) => {$(
        let $gap: usize = $gaps;
        if $gap < $size {
            four!(pair => { let $low = pair + pair / $gap * $gap; $butterfly });
            four!(pair => { let $low = pair + 4 + (pair + 4) / $gap * $gap; $butterfly });
        }
    )*};
}
pub(super) use stages;

impl Lanes {
    pub const ZERO: Self = Self([Packed::ZERO; PACKS]);

    #[inline(always)]
    pub fn splat(value: F) -> Self {
        Self([value.into(); PACKS])
    }

    #[inline(always)]
    pub fn load(values: &[F; LANES]) -> Self {
        Self(from_fn(|pack| Packed::pack_slice(values)[pack]))
    }

    pub fn lane(&self, lane: usize) -> F {
        Packed::unpack_slice(&self.0)[lane]
    }

    /// A sum of products that are reduced together.
    #[inline(always)]
    fn dot(left: [Self; 4], right: [Self; 4]) -> Self {
        let mut sum = Self::ZERO;
        for pack in 0..PACKS {
            sum.0[pack] = Packed::dot_product(&four!(at => left[at].0[pack]), &four!(at => right[at].0[pack]));
        }
        sum
    }

    /// As `dot`, with the same factors in all lanes.
    #[inline(always)]
    pub fn combine<const N: usize>(values: [Self; N], factors: [F; N]) -> Self {
        let mut sum = Self::ZERO;
        for pack in 0..PACKS {
            let values: [Packed; N] = from_fn(|at| values[at].0[pack]);
            sum.0[pack] = Packed::packed_linear_combination::<N>(&factors, &values);
        }
        sum
    }

    /// Exchanges the bit of value `bit` in a lane's number with the choice between the two vectors.
    #[inline(always)]
    fn interleave(mut self, mut other: Self, bit: usize) -> [Self; 2] {
        for pack in 0..PACKS {
            if bit < Packed::WIDTH {
                (self.0[pack], other.0[pack]) = self.0[pack].interleave(other.0[pack], bit);
            } else if pack & (bit / Packed::WIDTH) != 0 {
                std::mem::swap(&mut self.0[pack], &mut other.0[pack - bit / Packed::WIDTH]);
            }
        }
        [self, other]
    }
}

#[inline(always)]
pub fn transpose(square: &mut [Lanes; LANES]) {
    stages!(gap in [1, 2, 4, 8] below LANES, low => {
        [square[low], square[low + gap]] = square[low].interleave(square[low + gap], gap);
    });
}

impl Quad {
    pub const ZERO: Self = Self([Lanes::ZERO; 4]);

    #[inline(always)]
    pub fn splat(value: EF) -> Self {
        Self(four!(at => Lanes::splat(coefficients(&value)[at])))
    }

    #[inline(always)]
    pub fn from_base(values: Lanes) -> Self {
        Self([values, Lanes::ZERO, Lanes::ZERO, Lanes::ZERO])
    }

    pub fn from_lanes(values: [EF; LANES]) -> Self {
        Self(four!(at => Lanes::load(&values.map(|value| coefficients(&value)[at]))))
    }

    pub fn lane(&self, lane: usize) -> EF {
        EF::from_basis_coefficients_fn(|at| self.0[at].lane(lane))
    }

    /// The sum of some base vectors, each times its weight.
    #[inline(always)]
    pub fn weigh<const N: usize>(values: [Lanes; N], weights: [&Factor; N]) -> Self {
        Self(four!(at => Lanes::combine(values, weights.map(|weight| weight.0[3 + at]))))
    }

    /// Parts two neighbours in a table of a multilinear polynomial by its first variable: the values at 0, then at 1.
    ///
    /// The lanes span the table's first four variables. The fifth, which chose between the neighbours, takes over the
    /// lane bit that the first leaves. So after `splits` of these, variable `i` has bit `(splits + i) % 4`.
    #[inline(always)]
    pub fn split(self, next: Self, splits: usize) -> [Self; 2] {
        let parts = match splits % LOG_LANES {
            0 => four!(at => self.0[at].interleave(next.0[at], 1)),
            1 => four!(at => self.0[at].interleave(next.0[at], 2)),
            2 => four!(at => self.0[at].interleave(next.0[at], 4)),
            _ => four!(at => self.0[at].interleave(next.0[at], 8)),
        };
        [Self(four!(at => parts[at][0])), Self(four!(at => parts[at][1]))]
    }

    /// As `split`, but only the change from 0 to 1.
    #[inline(always)]
    pub fn slope(self, next: Self, splits: usize) -> Self {
        let [low, high] = self.split(next, splits);
        high - low
    }

    /// As `split`, but with the first variable bound to `challenge`.
    #[inline(always)]
    pub fn fold(self, next: Self, splits: usize, challenge: &Factor) -> Self {
        let [low, high] = self.split(next, splits);
        low + (high - low) * challenge
    }
}

impl Mul for Quad {
    type Output = Self;

    /// In the extension. Products with the same right side share work.
    #[inline(always)]
    fn mul(self, Self([b0, b1, b2, b3]): Self) -> Self {
        let wrap = Lanes::splat(WRAP);
        let factor = [b1 * wrap, b2 * wrap, b3 * wrap, b0, b1, b2, b3];
        Self(four!(at => Lanes::dot(self.0, four!(term => factor[3 + at - term]))))
    }
}

impl Mul<&Factor> for Quad {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: &Factor) -> Self {
        Self(four!(at => Lanes::combine(self.0, four!(term => factor.0[3 + at - term]))))
    }
}

impl From<EF> for Factor {
    #[inline(always)]
    fn from(value: EF) -> Self {
        let [b0, b1, b2, b3] = four!(at => coefficients(&value)[at]);
        Self([b1 * WRAP, b2 * WRAP, b3 * WRAP, b0, b1, b2, b3])
    }
}

/// In fours, the last filled up with zeros.
pub fn factors(values: &[EF]) -> Vec<[Factor; 4]> {
    values.chunks(4).map(|group| four!(at => group.get(at).copied().unwrap_or_default().into())).collect()
}

#[inline(always)]
fn coefficients(value: &EF) -> &[F] {
    value.as_basis_coefficients_slice()
}
