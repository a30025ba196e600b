//! The loops that touch every cell, in vector lanes.

use std::array::from_fn;

use openvm_stark_sdk::config::baby_bear_poseidon2::{D_EF, EF, F};
use p3_field::{BasedVectorSpace, PackedField, PackedFieldPow2, PackedValue, PrimeCharacteristicRing};
use rayon::prelude::*;

use crate::{LANES, Packed};

/// Cells that stay in the first cache while several loops go over them.
pub const CHUNK: usize = 1 << 10;

#[inline(always)]
pub fn transpose(mut square: [Packed; LANES]) -> [Packed; LANES] {
    #[inline(always)]
    fn swap_corners<const SIDE: usize>(square: &mut [Packed; LANES]) {
        for pair in 0..if SIDE < LANES { LANES / 2 } else { 0 } {
            let upper = pair / SIDE * 2 * SIDE + pair % SIDE;
            (square[upper], square[upper + SIDE]) = square[upper].interleave(square[upper + SIDE], SIDE);
        }
    }
    const { assert!(LANES <= 16) };
    swap_corners::<1>(&mut square);
    swap_corners::<2>(&mut square);
    swap_corners::<4>(&mut square);
    swap_corners::<8>(&mut square);
    square
}

/// Up to `len` cells from `start` on: as many as there are.
pub fn window(cells: &[F], start: usize, len: usize) -> &[F] {
    &cells[start.min(cells.len())..(start + len).min(cells.len())]
}

/// Adds the weighted sum of four terms to `sums`. A term that is too short goes on with zeros.
///
/// Four products share one modular reduction, which is most of a product's cost.
pub fn add_weighted(sums: &mut [F], weights: [F; 4], terms: [&[F]; 4]) {
    let shared = terms.iter().map(|term| term.len()).fold(sums.len(), usize::min) / LANES * LANES;
    let (head, rest) = sums.split_at_mut(shared);
    let vectors = terms.map(|term| Packed::pack_slice(&term[..shared]));
    for (index, sum) in Packed::pack_slice_mut(head).iter_mut().enumerate() {
        *sum += Packed::packed_linear_combination::<4>(&weights, &vectors.map(|term| term[index]));
    }
    for (weight, term) in weights.into_iter().zip(terms) {
        let (vectors, cells) = Packed::pack_slice_with_suffix(window(term, shared, rest.len()));
        let (vector_sums, cell_sums) = rest.split_at_mut(vectors.len() * LANES);
        Packed::pack_slice_mut(vector_sums).iter_mut().zip(vectors).for_each(|(sum, &vector)| *sum += vector * weight);
        cell_sums.iter_mut().zip(cells).for_each(|(sum, &cell)| *sum += cell * weight);
    }
}

/// The weighted sum of `columns`, which go on with zeros up to `len`.
pub fn combine(columns: &[&[F]], weights: &[EF], len: usize) -> Vec<EF> {
    let mut combined = EF::zero_vec(len);
    combined.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, combined)| {
        let mut sums = [[F::ZERO; CHUNK]; D_EF];
        for (columns, weights) in columns.chunks(4).zip(weights.chunks(4)) {
            let terms = from_fn(|term| window(columns.get(term).unwrap_or(&&[][..]), chunk * CHUNK, CHUNK));
            for (part, sums) in sums.iter_mut().enumerate() {
                let weights = from_fn(|term| weights.get(term).map_or(F::ZERO, |weight| parts(weight)[part]));
                add_weighted(&mut sums[..combined.len()], weights, terms);
            }
        }
        for (index, sum) in combined.iter_mut().enumerate() {
            *sum = EF::from_basis_coefficients_fn(|part| sums[part][index]);
        }
    });
    combined
}

fn parts(value: &EF) -> &[F] {
    value.as_basis_coefficients_slice()
}

/// Extension field elements as four columns of base field elements, one after the other.
pub fn into_parts(values: &[EF]) -> Vec<F> {
    (0..D_EF).flat_map(|part| values.iter().map(move |value| parts(value)[part])).collect()
}

/// The sum of `cells` under as many weights, which [`into_parts`] has laid out.
pub fn weigh(cells: &[F], weights: &[F]) -> EF {
    let fours = Packed::pack_slice_with_suffix(cells).0.as_chunks::<4>().0;
    let done = fours.len() * 4 * LANES;
    EF::from_basis_coefficients_fn(|part| {
        let (head, tail) = weights[part * cells.len()..][..cells.len()].split_at(done);
        let pairs = fours.iter().zip(Packed::pack_slice(head).as_chunks::<4>().0);
        let lanes: Packed = pairs.map(|(cells, weights)| Packed::dot_product(cells, weights)).sum();
        let singles = cells[done..].iter().zip(tail).map(|(&cell, &weight)| cell * weight);
        lanes.as_slice().iter().copied().chain(singles).sum::<F>()
    })
}
