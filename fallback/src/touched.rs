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
    /// The end of the last touched leaf of the guest's memory.
    pub memory_extent: usize,
    pub height: u32,
    pub address_height: u32,
}

impl Touched {
    pub fn new(config: &Config) -> Self {
        let dimensions = config.system().memory_config.memory_dimensions();
        let (height, address_height) = (dimensions.overall_height() as u32, dimensions.address_height as u32);
        Self { nodes: FxHashSet::default(), leaves: 0, memory_extent: 0, height, address_height }
    }

    pub fn leaf(&self, space: Space, pointer: u32) -> u64 {
        (1 << self.height) + ((space as u64 - 1) << self.address_height) + u64::from(pointer / LEAF_BYTES)
    }

    #[inline]
    pub fn add(&mut self, space: Space, pointer: u32) {
        let mut node = self.leaf(space, pointer);
        if self.nodes.insert(node) {
            self.leaves += 1;
            if space == Space::Memory {
                self.memory_extent = self.memory_extent.max((pointer + 1).next_multiple_of(LEAF_BYTES) as usize);
            }
            while node > 1 && self.nodes.insert(node / 2) {
                node /= 2;
            }
        }
    }

    /// The rows of the boundary and Merkle AIRs: each node is opened before the segment and after it.
    pub fn rows(&self) -> [u64; 2] {
        [2 * self.leaves, 2 * (self.nodes.len() as u64 - self.leaves)]
    }
}
