//! The traces of OpenVM's three AIRs that commit to memory.
//!
//! OpenVM hashes all of memory anew for each segment, one node at a time. Here the tree is kept from one segment to
//! the next, and the nodes of one height are hashed together.

mod poseidon;
mod tree;

use std::borrow::BorrowMut;

use openvm_circuit::system::TouchedMemory;
use openvm_circuit::system::memory::merkle::MemoryMerkleCols;
use openvm_circuit::system::memory::persistent::PersistentBoundaryCols;
use openvm_stark_backend::prover::AirProvingContext;
use optiprof_fallback::{Layout, Tree};
use optiprof_program::{F, Space};
use p3_field::{Field, PrimeCharacteristicRing, PrimeField32};
use p3_matrix::dense::RowMajorMatrix;
use poseidon::{Digest, Preimage};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tree::Level;
pub use tree::MemoryTree;

use crate::Backend;

/// Of the row for a node before the segment, and of that for the node after it.
const DIRECTIONS: [F; 2] = [F::ONE, F::NEG_ONE];

/// Moves the tree past a segment that left these words, which are in order. Returns the traces with their AIRs.
pub fn traces(
    tree: &mut MemoryTree,
    touched: &TouchedMemory<F>,
    layout: &Layout,
) -> Vec<(usize, AirProvingContext<Backend>)> {
    let (shape, mut leaves, mut timestamps) = (tree.shape, Vec::new(), Vec::new());
    for &((space, pointer), word) in touched {
        let leaf = shape.leaf(Space::ALL[space as usize - 1], pointer);
        if leaves.last().is_none_or(|&(last, _)| last != leaf) {
            leaves.push((leaf, tree.bytes(leaf)));
            timestamps.push([F::ZERO; 2]);
        }
        let (last, half) = (leaves.len() - 1, pointer as usize / 4 % 2);
        leaves[last].1.as_chunks_mut().0[half] = word.values.map(|byte| byte.as_canonical_u32() as u8);
        timestamps[last][half] = F::from_u32(word.timestamp);
    }
    // The roots need rows even if nothing was touched.
    if leaves.is_empty() {
        let leaf = shape.leaf(Space::Registers, 0);
        (leaves, timestamps) = (vec![(leaf, tree.bytes(leaf))], vec![[F::ZERO; 2]]);
    }
    let levels = tree.update(&leaves);

    let width = |air: usize| layout.airs[air].columns as usize;
    let ((preimages, counts), (boundary, merkle)) = rayon::join(
        || distinct(&levels),
        || {
            (
                boundary(shape, &levels[0], &timestamps, width(layout.boundary)),
                merkle(shape, &levels, width(layout.merkle)),
            )
        },
    );
    let roots = levels[shape.height as usize].digests.as_flattened().to_vec();
    drop(levels);
    let mut traces = vec![
        (layout.boundary, AirProvingContext::simple_no_pis(boundary)),
        (layout.merkle, AirProvingContext::simple(merkle, roots)),
    ];
    let own = layout.share_hashes(counts.len() as u64)[0] as usize;
    let spare = layout.spare_hasher.filter(|_| own < counts.len()).map(|spare| (spare, own..counts.len()));
    for (air, rows) in [(layout.hasher, 0..own)].into_iter().chain(spare) {
        let trace = tree.poseidon.trace(&preimages[rows.clone()], &counts[rows], width(air));
        traces.push((air, AirProvingContext::simple_no_pis(trace)));
    }
    traces
}

/// Each preimage once, with how often it is hashed.
fn distinct(levels: &[Level]) -> (Vec<Preimage>, Vec<u32>) {
    let (mut preimages, mut counts) = (Vec::new(), Vec::new());
    for level in levels {
        let mut rows = FxHashMap::<&Digest, u32>::with_capacity_and_hasher(level.nodes.len(), Default::default());
        for (preimage, digest) in level.preimages.iter().zip(&level.digests) {
            let row = *rows.entry(digest).or_insert(counts.len() as u32) as usize;
            if row == counts.len() {
                preimages.push(*preimage);
                counts.push(0);
            }
            counts[row] += 1;
        }
    }
    (preimages, counts)
}

fn boundary(shape: Tree, leaves: &Level, timestamps: &[[F; 2]], width: usize) -> RowMajorMatrix<F> {
    let mut cells = F::zero_vec(leaves.digests.len().next_power_of_two() * width);
    cells.par_chunks_mut(width).zip(&leaves.digests).enumerate().for_each(|(index, (row, &hash))| {
        let (space, label) = shape.labels(leaves.nodes[index / 2]);
        *row.borrow_mut() = PersistentBoundaryCols {
            expand_direction: DIRECTIONS[index % 2],
            address_space: F::from_usize(space + 1),
            leaf_label: F::from_usize(label),
            values: leaves.preimages[index][0],
            hash,
            timestamps: [[F::ZERO; 2], timestamps[index / 2]][index % 2],
        };
    });
    RowMajorMatrix::new(cells, width)
}

/// The AIR wants the root first, and then each height in turn.
fn merkle(shape: Tree, levels: &[Level], width: usize) -> RowMajorMatrix<F> {
    let rows: usize = levels[1..].iter().map(|level| level.digests.len()).sum();
    let mut cells = F::zero_vec(rows.next_power_of_two() * width);
    let mut rest = &mut cells[..];
    for (height, level) in levels.iter().enumerate().skip(1).rev() {
        let rows;
        (rows, rest) = rest.split_at_mut(level.digests.len() * width);
        let (parent_height, parent_height_inv) = (F::from_usize(height), F::from_usize(height).inverse());
        rows.par_chunks_mut(width).enumerate().with_min_len(1 << 10).for_each(|(index, row)| {
            let (space, label) = shape.labels(level.nodes[index / 2]);
            // A child that was not touched has no rows, so the row after takes back what the row before says of it.
            let [left, right] = level.touched_children[index / 2].map(|touched| index % 2 == 1 && !touched);
            *row.borrow_mut() = MemoryMerkleCols {
                expand_direction: DIRECTIONS[index % 2],
                height_section: F::from_bool(height > shape.address_height as usize),
                parent_height,
                parent_height_inv,
                is_root: F::from_bool(height == shape.height as usize),
                parent_as_label: F::from_usize(space),
                parent_address_label: F::from_usize(label),
                parent_hash: level.digests[index],
                left_child_hash: level.preimages[index][0],
                right_child_hash: level.preimages[index][1],
                left_direction_different: F::from_bool(left),
                right_direction_different: F::from_bool(right),
            };
        });
    }
    RowMajorMatrix::new(cells, width)
}
