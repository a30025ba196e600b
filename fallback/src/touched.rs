//! The part of OpenVM's memory tree that a segment has touched.

use optiprof_program::{Config, Space};
use rustc_hash::FxHashSet;

/// The cells in a leaf of the tree.
pub const LEAF_BYTES: u32 = 8;

/// Nodes are numbered from 1 at the root, and the children of `n` are `2n` and `2n + 1`.
#[derive(Clone, Debug)]
pub struct Touched {
    pub nodes: FxHashSet<u64>,
    pub leaves: u64,
    /// The guest's memory is zero from here on.
    pub memory_extent: usize,
    /// The first leaf from which it was zero when the segment began, and how many touched nodes lie wholly past that.
    first_fresh_leaf: u64,
    fresh_nodes: u64,
    pub height: u32,
    pub address_height: u32,
}

impl Touched {
    pub fn new(config: &Config, memory_extent: usize) -> Self {
        let dimensions = config.system().memory_config.memory_dimensions();
        let (height, address_height) = (dimensions.overall_height() as u32, dimensions.address_height as u32);
        let first_fresh_leaf =
            (1 << height) + (1 << address_height) + memory_extent.div_ceil(LEAF_BYTES as usize) as u64;
        Self {
            nodes: FxHashSet::default(),
            leaves: 0,
            memory_extent,
            first_fresh_leaf,
            fresh_nodes: 0,
            height,
            address_height,
        }
    }

    fn leaf(&self, space: Space, pointer: u32) -> u64 {
        (1 << self.height) + ((space as u64 - 1) << self.address_height) + u64::from(pointer / LEAF_BYTES)
    }

    #[inline]
    pub fn add(&mut self, space: Space, pointer: u32) {
        let (leaf, mut height) = (self.leaf(space, pointer), 0);
        while height <= self.height && self.nodes.insert(leaf >> height) {
            self.fresh_nodes += u64::from(space == Space::Memory && leaf >> height << height >= self.first_fresh_leaf);
            height += 1;
        }
        if height > 0 {
            self.leaves += 1;
            if space == Space::Memory {
                self.memory_extent = self.memory_extent.max((pointer + 1).next_multiple_of(LEAF_BYTES) as usize);
            }
        }
    }

    /// At least the rows of the Poseidon2 AIR. Nodes that were zero share one row for each height.
    pub fn most_hashes(&self) -> u64 {
        2 * self.nodes.len() as u64 - self.fresh_nodes + u64::from(self.height)
    }

    /// The rows of the boundary and Merkle AIRs: each node is opened before the segment and after it.
    pub fn rows(&self) -> [u64; 2] {
        [2 * self.leaves, 2 * (self.nodes.len() as u64 - self.leaves)]
    }
}
