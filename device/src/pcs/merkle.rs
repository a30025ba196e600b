//! The Merkle tree over the Reed-Solomon codewords of some polynomials, and its openings.
//!
//! A leaf is the `2^k` rows that one query opens. The codewords are the largest thing in a proof, so they are never
//! whole in memory: they are hashed block by block, and the rows of a query are computed again.

use std::array::from_fn;

use itertools::Itertools;
use openvm_stark_backend::SystemParams;
use openvm_stark_backend::poly_common::horner_eval;
use openvm_stark_sdk::config::baby_bear_poseidon2::{DIGEST_SIZE, Digest, F, poseidon2_perm};
use p3_field::{PackedValue, PrimeCharacteristicRing, TwoAdicField};
use p3_matrix::dense::RowMajorMatrix;
use p3_symmetric::Permutation;
use p3_util::reverse_slice_index_bits;
use rayon::prelude::*;

use super::dft::{Tiles, descend, evaluate, point, reduce, remainders};
use crate::{LANES, Packed};

/// A block has at least so many rows, if the codeword does, to give every thread some.
const BLOCK_ROWS: usize = 1 << 16;
/// The points that one lane finishes by itself, unless a leaf has more. No machine has more lanes.
const SPAN: usize = 64;

/// A sponge in each lane. Its first half takes input, and is the digest.
type Sponge = [Packed; 2 * DIGEST_SIZE];

/// The digests of each level, from the leaves to the root.
pub type Tree = Vec<Vec<Digest>>;

#[derive(Clone, Copy)]
pub struct Code {
    pub log_rows: usize,
    pub k: usize,
}

impl Code {
    /// That of the stacked polynomials.
    pub fn of(params: &SystemParams) -> Self {
        Self { log_rows: params.log_stacked_height() + params.log_blowup, k: params.k_whir() }
    }

    pub fn commit(self, polynomials: &[&[F]]) -> Tree {
        let span = SPAN.max(1 << self.k);
        let hasher = Hasher::new(self.k, span);
        let (rows, tile_rows) = (1 << self.log_rows, span * LANES);
        let longest = polynomials.iter().map(|polynomial| polynomial.len()).max().unwrap_or_default();
        let block_rows = (longest.next_power_of_two() / 4).max(BLOCK_ROWS.min(rows)).max(tile_rows);
        let mut blocks = F::zero_vec(polynomials.len() * block_rows);
        let mut leaves = vec![Digest::default(); rows.max(block_rows) >> self.k];
        for (block, leaves) in leaves.chunks_mut(block_rows >> self.k).enumerate() {
            blocks.par_chunks_mut(block_rows).zip(polynomials).for_each(|(remainder, polynomial)| {
                reduce(polynomial, point(block), remainder);
                descend(Packed::pack_slice_mut(remainder), block, span / LANES);
            });
            let hash = |hasher: &mut Hasher, (tile, leaves): (usize, &mut [Digest])| {
                let columns = blocks.chunks(block_rows).map(|column| &column[tile * tile_rows..][..tile_rows]);
                hasher.absorb(block * block_rows / tile_rows + tile, columns);
                hasher.digest(leaves);
            };
            leaves.par_chunks_mut(tile_rows >> self.k).enumerate().for_each_init(|| hasher.clone(), hash);
        }
        leaves.truncate(rows >> self.k);
        reverse_slice_index_bits(&mut leaves);
        tree_over(leaves)
    }

    /// The codewords whole, side by side and in natural order.
    pub fn codewords(self, polynomials: &[&[F]]) -> RowMajorMatrix<F> {
        let (rows, width) = (1 << self.log_rows, polynomials.len());
        let mut cells = F::zero_vec(rows * width);
        for (column, polynomial) in polynomials.iter().enumerate() {
            let values = evaluate(polynomial, rows);
            cells.par_chunks_mut(width).zip(&values).for_each(|(row, &value)| row[column] = value);
        }
        RowMajorMatrix::new(cells, width)
    }

    /// The point at which a query gives a value of the folded polynomial.
    pub fn folded_point(self, query: usize) -> F {
        F::two_adic_generator(self.log_rows - self.k).exp_u64(query as u64)
    }

    /// For each query, its `2^k` rows.
    pub fn rows(self, polynomials: &[&[F]], queries: &[usize]) -> Vec<Vec<Vec<F>>> {
        let constants = queries.iter().map(|&query| self.folded_point(query)).collect_vec();
        let columns: Vec<_> =
            polynomials.par_iter().map(|column| remainders(column, 1 << self.k, &constants)).collect();
        let rows_of = |(index, &query): (usize, &usize)| {
            let first = F::two_adic_generator(self.log_rows).exp_u64(query as u64);
            let row = |x: F| columns.iter().map(|column| horner_eval::<F, F, F>(&column[index], x)).collect();
            F::two_adic_generator(self.k).shifted_powers(first).take(1 << self.k).map(row).collect()
        };
        queries.par_iter().enumerate().map(rows_of).collect()
    }
}

pub fn tree_over(leaves: Vec<Digest>) -> Tree {
    std::iter::successors(Some(leaves), |level| (level.len() > 1).then(|| parents(level))).collect()
}

pub fn root(tree: &Tree) -> Digest {
    tree[tree.len() - 1][0]
}

pub fn paths(tree: &Tree, queries: &[usize]) -> Vec<Vec<Digest>> {
    let path = |query: &usize| (0..tree.len() - 1).map(|level| tree[level][(query >> level) ^ 1]).collect();
    queries.iter().map(path).collect()
}

fn lane_digest(sponge: &Sponge, lane: usize) -> Digest {
    from_fn(|index| sponge[index].as_slice()[lane])
}

fn parents(level: &[Digest]) -> Vec<Digest> {
    let mut parents = vec![Digest::default(); level.len() / 2];
    parents.par_chunks_mut(LANES).zip(level.par_chunks(2 * LANES)).with_min_len(16).for_each(|(parents, children)| {
        let mut sponge = Sponge::default();
        for (lane, pair) in children.chunks(2).enumerate() {
            sponge.iter_mut().zip(pair.as_flattened()).for_each(|(vector, &cell)| vector.as_slice_mut()[lane] = cell);
        }
        poseidon2_perm().permute_mut(&mut sponge);
        parents.iter_mut().enumerate().for_each(|(lane, parent)| *parent = lane_digest(&sponge, lane));
    });
    parents
}

/// Hashes tiles of the codewords. A lane has whole leaves, so the hashing within a leaf needs no shuffles.
#[derive(Clone)]
struct Hasher {
    k: usize,
    tiles: Tiles,
    values: Vec<Packed>,
    /// One for each row of a lane.
    sponges: Vec<Sponge>,
}

impl Hasher {
    fn new(k: usize, span: usize) -> Self {
        Self { k, tiles: Tiles::new(span), values: vec![Packed::ZERO; span], sponges: vec![Sponge::default(); span] }
    }

    /// A column holds one remainder for each lane.
    fn absorb<'a>(&mut self, tile: usize, columns: impl ExactSizeIterator<Item = &'a [F]>) {
        self.tiles.move_to(tile);
        self.sponges.fill(Sponge::default());
        let width = columns.len();
        for (column, remainders) in columns.enumerate() {
            self.tiles.evaluate(Packed::pack_slice(remainders), &mut self.values);
            self.sponges.iter_mut().zip(&self.values).for_each(|(sponge, &value)| sponge[column % DIGEST_SIZE] = value);
            if (column + 1) % DIGEST_SIZE == 0 || column + 1 == width {
                self.sponges.iter_mut().for_each(|sponge| poseidon2_perm().permute_mut(sponge));
            }
        }
    }

    /// Compresses the rows' digests into the leaves. In bit-reversed order, siblings lie half a leaf apart.
    fn digest(&mut self, leaves: &mut [Digest]) {
        let leaves_a_lane = leaves.len() / LANES;
        for (leaf, sponges) in self.sponges.chunks_mut(1 << self.k).enumerate() {
            for half in (0..self.k).rev().map(|level| 1 << level) {
                let (left, right) = sponges.split_at_mut(half);
                for (left, right) in left.iter_mut().zip(right) {
                    left[DIGEST_SIZE..].copy_from_slice(&right[..DIGEST_SIZE]);
                    poseidon2_perm().permute_mut(left);
                }
            }
            (0..LANES).for_each(|lane| leaves[lane * leaves_a_lane + leaf] = lane_digest(&sponges[0], lane));
        }
    }
}
