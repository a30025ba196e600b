//! Field elements in vector lanes, one for each row of a batch.

use optiprof_program::{F, P};
use p3_field::{Field, PackedFieldPow2, PackedValue, PrimeCharacteristicRing, PrimeField32};

pub type Packed = <F as Field>::Packing;
pub const LANES: usize = Packed::WIDTH;

/// Plonky3 stores `x` as `x * 2^32`, so a number that is taken for a stored form is too small by this factor.
const SCALE: F = F::new(((1 << 32) % P) as u32);
const LIMB_BITS: u32 = 30;

/// The element whose stored form is `number`, which is below the field's order.
#[inline(always)]
fn stored(number: u32) -> F {
    // SAFETY: `F` is a transparent `u32`, and every number below the order is an element.
    unsafe { std::mem::transmute(number) }
}

/// With products, where reducing each integer by itself would take a division.
#[inline(always)]
pub fn to_field(integers: &[i64; LANES]) -> Packed {
    let limb = |shift: u32, bias: i64| {
        Packed::from_fn(|lane| stored((integers[lane] >> shift).wrapping_add(bias) as u32 % (1 << LIMB_BITS)))
    };
    if integers.iter().fold(0, |any, integer| any | integer) >> LIMB_BITS == 0 {
        return limb(0, 0) * SCALE;
    }
    // The top limb is from -8 to 7.
    let (base, top) = (F::new(1 << LIMB_BITS), limb(2 * LIMB_BITS, 8) - stored(8));
    ((top * base + limb(LIMB_BITS, 0)) * base + limb(0, 0)) * SCALE
}

#[inline(always)]
pub fn to_integers(elements: Packed) -> [u32; LANES] {
    let scaled = elements * stored(1);
    std::array::from_fn(|lane| scaled.as_slice()[lane].to_unique_u32())
}

/// Replaces each element by its inverse, with 0 for 0. All share one exponentiation.
pub fn invert(elements: &mut [Packed]) {
    let choose = |test: Packed, zero: F, other: Packed| {
        Packed::from_fn(|lane| if test.as_slice()[lane].is_zero() { zero } else { other.as_slice()[lane] })
    };
    let (mut product, mut before) = (Packed::ONE, Vec::with_capacity(elements.len()));
    for &element in &*elements {
        before.push(product);
        product *= choose(element, F::ONE, element);
    }
    let mut inverse = if elements.is_empty() { product } else { product.exp_u64(P as u64 - 2) };
    for (element, before) in elements.iter_mut().zip(before).rev() {
        (*element, inverse) =
            (choose(*element, F::ZERO, inverse * before), inverse * choose(*element, F::ONE, *element));
    }
}

/// Writes the first lanes of `columns` as whole rows, as many as `rows` holds.
#[inline]
pub fn write_rows(columns: &[Packed], rows: &mut [F]) {
    let (squares, rest) = columns.as_chunks::<LANES>();
    for (index, square) in squares.iter().enumerate() {
        for (row, cells) in rows.chunks_exact_mut(columns.len()).zip(&transposed(*square)) {
            row[index * LANES..][..LANES].copy_from_slice(cells.as_slice());
        }
    }
    for (lane, row) in rows.chunks_exact_mut(columns.len()).enumerate() {
        let cells = row[squares.len() * LANES..].iter_mut();
        cells.zip(rest).for_each(|(cell, column)| *cell = column.as_slice()[lane]);
    }
}

#[inline(always)]
fn transposed(mut square: [Packed; LANES]) -> [Packed; LANES] {
    // Written out, so that each block's size is a constant.
    swap_blocks(&mut square, 1);
    swap_blocks(&mut square, 2);
    swap_blocks(&mut square, 4);
    swap_blocks(&mut square, 8);
    const { assert!(LANES <= 16) };
    square
}

#[inline(always)]
fn swap_blocks(square: &mut [Packed; LANES], size: usize) {
    for upper in 0..LANES {
        if size < LANES && upper & size == 0 {
            (square[upper], square[upper + size]) = square[upper].interleave(square[upper + size], size);
        }
    }
}
