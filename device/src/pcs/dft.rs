//! Evaluates polynomials on two-adic subgroups, by taking remainders.
//!
//! The points stand in bit-reversed order, so each subgroup is a prefix of the next. Then block `i` of `n` points holds
//! the roots of `x^n - point(i)`, and its halves those of `x^(n/2) - point(2i)` and of `x^(n/2) + point(2i)`.

use std::array::from_fn;
use std::sync::LazyLock;

use itertools::Itertools;
use openvm_stark_sdk::config::baby_bear_poseidon2::F;
use p3_field::{PrimeCharacteristicRing, TwoAdicField};
use p3_util::log2_strict_usize;
use rayon::prelude::*;

use super::lanes::{CHUNK, add_weighted, window};
use crate::Packed;

const LOW_BITS: usize = 12;
/// Fewer vectors than this are not worth sharing between threads.
const SERIAL_VECTORS: usize = 1 << 12;

/// The factors of a point that the low and the high bits of its position give.
static POINTS: LazyLock<[Vec<F>; 2]> = LazyLock::new(|| {
    [0..LOW_BITS, LOW_BITS..F::TWO_ADICITY].map(|bits| {
        bits.map(|bit| F::two_adic_generator(bit + 1))
            .fold(vec![F::ONE], |points, root| points.iter().copied().chain(points.iter().map(|&x| x * root)).collect())
    })
});

/// The points of positions that share no bit multiply to the point of their sum.
#[inline]
pub fn point(position: usize) -> F {
    let [low, high] = &*POINTS;
    low[position % (1 << LOW_BITS)] * high[position >> LOW_BITS]
}

/// Turns coefficients into values, in each lane. `twiddle(blocks, i)` splits the `i`th of `blocks` equal blocks.
#[inline(always)]
pub fn butterflies(values: &mut [Packed], twiddle: impl Fn(usize, usize) -> Packed) {
    for level in 0..values.len().trailing_zeros() {
        let half = values.len() >> (level + 1);
        for block in 0..1 << level {
            let twiddle = twiddle(1 << level, block);
            let (low, high) = values[2 * half * block..][..2 * half].split_at_mut(half);
            for (low, high) in low.iter_mut().zip(high) {
                let product = *high * twiddle;
                (*low, *high) = (*low + product, *low - product);
            }
        }
    }
}

/// Splits the remainder for `block` into those for its `WAYS` parts, in one pass.
fn split<const WAYS: usize>(remainder: &mut [Packed], block: usize) -> usize {
    let twiddles: [Packed; WAYS] = from_fn(|node| match node.checked_ilog2() {
        Some(level) => point(2 * ((block << level) + node - (1 << level))).into(),
        None => Packed::ZERO,
    });
    let len = remainder.len() / WAYS;
    for index in 0..len {
        let mut values: [Packed; WAYS] = from_fn(|way| remainder[way * len + index]);
        butterflies(&mut values, |blocks, block| twiddles[blocks + block]);
        values.into_iter().enumerate().for_each(|(way, value)| remainder[way * len + index] = value);
    }
    WAYS
}

/// Splits the remainder for `block` until the parts are `vectors` long. Depth comes first, for the caches' sake.
pub fn descend(remainder: &mut [Packed], block: usize, vectors: usize) {
    let levels = remainder.len().trailing_zeros() - vectors.trailing_zeros();
    let ways = match levels % 3 {
        0 if levels == 0 => return,
        0 => split::<8>(remainder, block),
        1 => split::<2>(remainder, block),
        _ => split::<4>(remainder, block),
    };
    let len = remainder.len() >> log2_strict_usize(ways);
    let go_on = |(way, part): (usize, &mut [Packed])| descend(part, block * ways + way, vectors);
    if len >= SERIAL_VECTORS {
        remainder.par_chunks_mut(len).enumerate().for_each(go_on);
    } else if len > vectors {
        remainder.chunks_mut(len).enumerate().for_each(go_on);
    }
}

/// Writes `polynomial` modulo `x^n - constant`, where `n` is the length of `remainder`, at least a quarter of its own.
pub fn reduce(polynomial: &[F], constant: F, remainder: &mut [F]) {
    let (n, weights) = (remainder.len(), from_fn(|power| constant.exp_u64(power as u64)));
    assert!(polynomial.len() <= 4 * n);
    remainder.par_chunks_mut(4 * CHUNK).enumerate().for_each(|(chunk, sums)| {
        sums.fill(F::ZERO);
        add_weighted(sums, weights, from_fn(|term| window(polynomial, term * n + chunk * 4 * CHUNK, sums.len())));
    });
}

/// `polynomial` modulo `x^n - constant`, for each of `constants`.
///
/// `x^n - c` divides `x^2n - c^2`, so constants from a small subgroup share their longer remainders, and most of the work.
pub fn remainders(polynomial: &[F], n: usize, constants: &[F]) -> Vec<Vec<F>> {
    let len = (polynomial.len().next_power_of_two() / 4).max(n);
    let groups = (0..constants.len()).map(|index| (constants[index].exp_u64((len / n) as u64), index));
    let groups = groups.sorted().collect_vec();
    let finish = |remainder: &mut Vec<F>, group: &[(F, usize)]| {
        reduce(polynomial, group[0].0, remainder);
        let constants = group.iter().map(|&(_, index)| constants[index]).collect_vec();
        if len == n { vec![remainder.clone(); group.len()] } else { remainders(remainder, n, &constants) }
    };
    // Taking the groups in turn keeps one remainder of each length alive.
    let mut remainder = F::zero_vec(len);
    let found = groups.chunk_by(|a, b| a.0 == b.0).flat_map(|group| finish(&mut remainder, group));
    groups.iter().map(|&(_, index)| index).zip(found).sorted_by_key(|pair| pair.0).map(|pair| pair.1).collect()
}
