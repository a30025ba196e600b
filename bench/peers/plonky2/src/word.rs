//! 32-bit words, and SHA-256's functions of them.
//!
//! A bit `b` is kept as its sign `1 - 2b`, which makes xor a product. A gate's operation is `c·x·y + d·z`, so the last
//! product of a function also packs the result into a word, and no function's bits get wires of their own.

use std::array::from_fn;

use plonky2::field::types::{Field, PrimeField64};
use plonky2::iop::target::Target;

use crate::sum::Sum;
use crate::{Builder, F};

/// Enough for a sum of eight words. All splits use it, since each kind of gate is evaluated on every row.
const SUM_BITS: usize = 35;

/// Least significant first.
type Signs = [Target; 32];

#[derive(Clone, Copy)]
pub struct Word {
    pub wire: Target,
    pub signs: Signs,
    constant: Option<u32>,
}

impl Word {
    pub fn constant(builder: &mut Builder, value: u32) -> Self {
        let signs = from_fn(|bit| if value >> bit & 1 == 0 { builder.one() } else { builder.neg_one() });
        Self { wire: builder.constant(F::from_canonical_u32(value)), signs, constant: Some(value) }
    }

    /// The sum modulo 2^32.
    pub fn wrapping(builder: &mut Builder, sum: Sum) -> Self {
        if let Some(value) = sum.as_constant() {
            return Self::constant(builder, value.to_canonical_u64() as u32);
        }
        let (one, whole) = (builder.one(), sum.wire(builder));
        let bits = builder.split_le_base::<2>(whole, SUM_BITS);
        let carry = |bit: usize| Sum::from(bits[bit]) * F::from_canonical_u64(1 << bit);
        let wire = (32..SUM_BITS).map(carry).fold(Sum::from(whole), |rest, carry| rest - carry).wire(builder);
        Self { wire, signs: from_fn(|bit| builder.arithmetic(-F::TWO, F::ONE, bits[bit], one, one)), constant: None }
    }

    pub fn value(&self) -> Sum {
        self.constant.map_or(self.wire.into(), Sum::from)
    }

    pub fn rotated(&self, by: usize) -> Signs {
        from_fn(|bit| self.signs[(bit + by) % 32])
    }

    pub fn shifted(&self, builder: &mut Builder, by: usize) -> Signs {
        let zero_bit = builder.one();
        from_fn(|bit| self.signs.get(bit + by).copied().unwrap_or(zero_bit))
    }
}

/// The value of `x ^ y`, in one operation a bit.
fn xor(builder: &mut Builder, x: Signs, y: Signs) -> Sum {
    let pairs = x.into_iter().zip(y).rev();
    // Left to the builder, each partial sum of constants would take up half a row.
    let known = pairs.clone().try_fold(F::ZERO, |high, (x, y)| {
        Some(high.double() + builder.target_as_constant(x)? * builder.target_as_constant(y)?)
    });
    let packed_signs = known.map(Sum::from).unwrap_or_else(|| {
        let zero = builder.zero();
        pairs.fold(zero, |high, (x, y)| builder.arithmetic(F::ONE, F::TWO, x, y, high)).into()
    });
    (Sum::from(u32::MAX) - packed_signs) * F::inverse_2exp(1)
}

/// The value of `x ^ y ^ z`, in two operations a bit, or one if the builder has seen `x` and `y` together before.
pub fn xor3(builder: &mut Builder, x: Signs, y: Signs, z: Signs) -> Sum {
    let first_two = from_fn(|bit| builder.mul(x[bit], y[bit]));
    xor(builder, first_two, z)
}

/// For bits, `2·ch(e, f, g) = f + g + (e ^ g) - (e ^ f)`.
pub fn choice(builder: &mut Builder, e: &Word, f: &Word, g: &Word) -> Sum {
    (f.value() + g.value() + xor(builder, e.signs, g.signs) - xor(builder, e.signs, f.signs)) * F::inverse_2exp(1)
}

/// For bits, `2·maj(x, y, z) = x + y + z - (x ^ y ^ z)`.
pub fn majority(builder: &mut Builder, x: &Word, y: &Word, z: &Word) -> Sum {
    (x.value() + y.value() + z.value() - xor3(builder, x.signs, y.signs, z.signs)) * F::inverse_2exp(1)
}
