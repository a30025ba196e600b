//! Evaluates polynomials on two-adic subgroups, by taking remainders.
//!
//! The points stand in bit-reversed order, so each subgroup is a prefix of the next. Then block `i` of `n` points holds
//! the roots of `x^n - point(i)`, and its halves those of `x^(n/2) - point(2i)` and of `x^(n/2) + point(2i)`.

use std::array::from_fn;
use std::sync::LazyLock;

use itertools::Itertools;
use openvm_stark_sdk::config::baby_bear_poseidon2::F;
use p3_field::{PackedValue, PrimeCharacteristicRing, TwoAdicField};
use p3_util::reverse_slice_index_bits;
use rayon::prelude::*;

use super::lanes::{CHUNK, add_weighted, transpose, window};
use crate::{LANES, Packed};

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

/// Splits each of `2^depth` blocks in halves, if they have any.
#[inline(always)]
fn level(values: &mut [Packed], depth: u32, twiddle: impl Fn(usize) -> Packed) {
    let half = values.len() >> (depth + 1);
    for pair in 0..if half > 0 { values.len() / 2 } else { 0 } {
        let block = pair >> half.trailing_zeros();
        let low = pair + block * half;
        let (even, product) = (values[low], values[low + half] * twiddle(block));
        (values[low], values[low + half]) = (even + product, even - product);
    }
}

/// Turns coefficients into values, in each lane. `twiddle(blocks, i)` splits the `i`th of `blocks` equal blocks.
#[inline(always)]
pub fn butterflies(values: &mut [Packed], twiddle: impl Fn(usize, usize) -> Packed) {
    for depth in 0..values.len().trailing_zeros() {
        level(values, depth, |block| twiddle(1 << depth, block));
    }
}

/// Splits the remainder for `block` into those for its `WAYS` parts, in one pass.
fn split<const WAYS: usize>(remainder: &mut [Packed], block: usize) -> usize {
    let mut twiddles = [F::ZERO; WAYS];
    for (node, twiddle) in twiddles.iter_mut().enumerate().skip(1) {
        *twiddle = point(2 * ((block << node.ilog2()) + node - (1 << node.ilog2())));
    }
    let len = remainder.len() / WAYS;
    let mut values = [Packed::ZERO; WAYS];
    for index in 0..len {
        for way in 0..WAYS {
            values[way] = remainder[way * len + index];
        }
        // Written out, since the compiler keeps the values in registers only if each level's loop is of constant length.
        level(&mut values, 0, |block| twiddles[1 + block].into());
        level(&mut values, 1, |block| twiddles[2 + block].into());
        level(&mut values, 2, |block| twiddles[4 + block].into());
        for way in 0..WAYS {
            remainder[way * len + index] = values[way];
        }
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
    let len = remainder.len() / ways;
    let go_on = |(way, part): (usize, &mut [Packed])| descend(part, block * ways + way, vectors);
    if len >= SERIAL_VECTORS {
        remainder.par_chunks_mut(len).enumerate().for_each(go_on);
    } else if len > vectors {
        remainder.chunks_mut(len).enumerate().for_each(go_on);
    }
}

/// The values on the subgroup of `rows` points, in natural order.
pub fn evaluate(polynomial: &[F], rows: usize) -> Vec<F> {
    let block_rows = polynomial.len().next_power_of_two().max(LANES * LANES);
    let mut values = F::zero_vec(rows.max(block_rows));
    values.par_chunks_mut(block_rows).enumerate().for_each(|(block, values)| {
        values[..polynomial.len()].copy_from_slice(polynomial);
        descend(Packed::pack_slice_mut(values), block, 1);
    });
    let tiles = Tiles::new(LANES);
    let squares = Packed::pack_slice_mut(&mut values).as_chunks_mut::<LANES>().0.par_iter_mut().enumerate();
    squares.for_each_init(
        || tiles.clone(),
        |tiles, (tile, square)| {
            tiles.move_to(tile);
            let mut values = [Packed::ZERO; LANES];
            tiles.evaluate(square, &mut values);
            *square = transpose(values);
        },
    );
    values.truncate(rows);
    reverse_slice_index_bits(&mut values);
    values
}

/// Finishes a transform in tiles that give each lane `span` neighbouring points, so that lanes need nothing from others.
#[derive(Clone)]
pub struct Tiles {
    /// The twiddles of the first tile. Those that split `blocks` blocks begin at index `blocks - 1`.
    first: Vec<Packed>,
    current: Vec<Packed>,
}

impl Tiles {
    /// `span` is at least `LANES`.
    pub fn new(span: usize) -> Self {
        let twiddle = |depth: u32, block: usize| Packed::from_fn(|lane| point(2 * ((lane << depth) + block)));
        let first =
            (0..span.ilog2()).flat_map(|depth| (0..1 << depth).map(move |block| twiddle(depth, block))).collect_vec();
        Self { current: first.clone(), first }
    }

    pub fn move_to(&mut self, tile: usize) {
        for blocks in (0..self.first.len().trailing_ones()).map(|depth| 1 << depth) {
            let shift = point(2 * tile * LANES * blocks);
            (blocks - 1..2 * blocks - 1).for_each(|index| self.current[index] = self.first[index] * shift);
        }
    }

    /// `remainders` are those of the lanes, one after the other.
    pub fn evaluate(&self, remainders: &[Packed], values: &mut [Packed]) {
        let squares = values.len() / LANES;
        for (square, values) in values.as_chunks_mut().0.iter_mut().enumerate() {
            *values = transpose(from_fn(|lane| remainders[lane * squares + square]));
        }
        butterflies(values, |blocks, block| self.current[blocks - 1 + block]);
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
