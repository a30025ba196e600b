//! Lays the columns of traces end to end, as the coefficients of the polynomials that are committed to.
//!
//! Each `2^l_skip` cells of a column are the values of a polynomial on a subgroup. They are replaced by the subset sums
//! of its coefficients. After that, the column's value at `(z, x)` is that of its multilinear extension at
//! `(z, z^2, z^4, .., x)`, so the stack is all that an opening needs.

use std::array::from_fn;

use openvm_stark_backend::SystemParams;
use openvm_stark_backend::prover::error::StackedPcsError;
use openvm_stark_sdk::config::baby_bear_poseidon2::F;
use p3_field::{PackedValue, PrimeCharacteristicRing};
use p3_matrix::Matrix;
use p3_matrix::dense::RowMajorMatrix;
use p3_util::{log2_strict_usize, reverse_bits_len};
use rayon::prelude::*;

use super::dft::{butterflies, point};
use super::lanes::transpose;
use super::sumcheck::subset_sums;
use crate::{LANES, Packed};

// The piece of a trace that is transposed at a time.
const PIECE_COLUMNS: usize = 64;
const PIECE_ROWS: usize = 256;

pub struct Stack {
    pub cells: Vec<F>,
    log_stacked_height: usize,
    pub traces: Vec<Placed>,
}

#[derive(Clone, Copy)]
pub struct Placed {
    start: usize,
    pub width: usize,
    pub log_height: usize,
    /// Of a column in the stack. One of fewer than `2^l_skip` cells has zeros put between them.
    pub len: usize,
}

impl Stack {
    /// The traces are sorted by height, tallest first.
    pub fn new(params: &SystemParams, matrices: &[&RowMajorMatrix<F>]) -> Result<Self, StackedPcsError> {
        let (mut traces, mut start, log_stacked_height) = (Vec::new(), 0, params.log_stacked_height());
        for matrix in matrices {
            let log_height = log2_strict_usize(matrix.height());
            if log_height > log_stacked_height {
                return Err(StackedPcsError::LayoutHeightExceeded { log_height, log_stacked_height });
            }
            let len = 1 << log_height.max(params.l_skip);
            traces.push(Placed { start, width: matrix.width, log_height, len });
            start += matrix.width * len;
        }
        let mut cells = F::zero_vec(start);
        let (mut rest, mut bands) = (&mut cells[..], Vec::new());
        for (&matrix, placed) in matrices.iter().zip(&traces) {
            let own = rest.split_off_mut(..placed.width * placed.len).expect("the cells were counted");
            bands.extend(own.chunks_mut(PIECE_COLUMNS * placed.len).enumerate().map(|band| (matrix, placed, band)));
        }
        let skip = Skip::new(params.l_skip);
        bands.into_par_iter().for_each(|(matrix, placed, (band, cells))| {
            let source = Source { matrix, log_stride: params.l_skip.saturating_sub(placed.log_height), skip: &skip };
            source.copy(0, band * PIECE_COLUMNS, cells.chunks_mut(placed.len).collect());
        });
        Ok(Self { cells, log_stacked_height, traces })
    }

    pub fn columns(&self, trace: &Placed) -> Vec<&[F]> {
        self.cells[trace.start..][..trace.width * trace.len].chunks(trace.len).collect()
    }

    /// The last may be shorter than the others.
    pub fn polynomials(&self) -> Vec<&[F]> {
        self.cells.chunks(1 << self.log_stacked_height).collect()
    }
}

/// The map from `2^l_skip` values to their subset sums of coefficients.
struct Skip {
    twiddles: Vec<Packed>,
    /// Where the forward transform leaves each coefficient, times `2^l_skip`.
    positions: Vec<usize>,
    scale: Packed,
}

impl Skip {
    fn new(l_skip: usize) -> Self {
        let len = 1 << l_skip;
        Self {
            twiddles: (0..len / 2).map(|block| point(2 * block).into()).collect(),
            positions: (0..len).map(|power| reverse_bits_len((len - power) % len, l_skip)).collect(),
            scale: F::ONE.div_2exp_u64(l_skip as u64).into(),
        }
    }

    /// `values` are spoiled.
    fn apply(&self, values: &mut [Packed], sums: &mut [Packed]) {
        butterflies(values, |_, block| self.twiddles[block]);
        sums.iter_mut().zip(&self.positions).for_each(|(sum, &position)| *sum = values[position] * self.scale);
        subset_sums(sums);
    }
}

struct Source<'a> {
    matrix: &'a RowMajorMatrix<F>,
    log_stride: usize,
    skip: &'a Skip,
}

impl Source<'_> {
    /// Lanes beyond the end of the row hold whatever follows it.
    #[inline]
    fn load(&self, row: usize, column: usize) -> Packed {
        if !row.is_multiple_of(1 << self.log_stride) {
            return Packed::ZERO;
        }
        let cells = &self.matrix.values[(row >> self.log_stride) * self.matrix.width + column..];
        match cells.get(..LANES) {
            Some(cells) => *Packed::from_slice(cells),
            None => Packed::from_fn(|lane| cells.get(lane).copied().unwrap_or_default()),
        }
    }

    /// Fills `columns` from the given row and column on.
    fn copy(&self, row: usize, column: usize, mut columns: Vec<&mut [F]>) {
        let (rows, block) = (columns[0].len(), self.skip.positions.len());
        if rows > PIECE_ROWS.max(block) {
            let (upper, lower) = columns.into_iter().map(|cells| cells.split_at_mut(rows / 2)).unzip();
            rayon::join(|| self.copy(row, column, upper), || self.copy(row + rows / 2, column, lower));
            return;
        }
        let (mut values, mut sums) = (Vec::with_capacity(rows), vec![Packed::ZERO; rows.max(LANES)]);
        // While a lane is still a column, the map needs no shuffles.
        for (group, columns) in columns.chunks_mut(LANES).enumerate() {
            values.clear();
            values.extend((row..row + rows).map(|row| self.load(row, column + group * LANES)));
            values
                .chunks_mut(block)
                .zip(sums.chunks_mut(block))
                .for_each(|(values, sums)| self.skip.apply(values, sums));
            for first in (0..rows).step_by(LANES) {
                for (cells, vector) in columns.iter_mut().zip(&transpose(from_fn(|row| sums[first + row]))) {
                    match cells.get_mut(first..first + LANES) {
                        Some(cells) => *Packed::from_slice_mut(cells) = *vector,
                        None => cells.copy_from_slice(&vector.as_slice()[..rows]),
                    }
                }
            }
        }
    }
}
