//! Counts the rows of OpenVM's Poseidon2 AIR, which proves each distinct input once, without Poseidon2.
//!
//! Equal subtrees have equal hashes, so a cheap fingerprint of 64 bits stands in for each. The tree is kept from one
//! segment to the next, so a segment takes time by what it touched, and not by the size of memory.

use openvm_circuit::system::memory::online::{PAGE_SIZE, PagedVec};
use rustc_hash::FxHashSet;

use crate::touched::{Image, Touched, Tree, leaf_word};

pub struct Hashes {
    tree: Tree,
    /// By node. A leaf has its bytes, and any subtree of zeros has 0.
    fingerprints: PagedVec<u64, PAGE_SIZE>,
    distinct: FxHashSet<u64>,
}

impl Hashes {
    pub fn new(tree: Tree, image: &Image) -> Self {
        let mut fingerprints = PagedVec::new(tree.end());
        image.iter().for_each(|&(leaf, bytes)| fingerprints.set(leaf, u64::from_le_bytes(bytes)));
        let mut hashes = Self { tree, fingerprints, distinct: FxHashSet::default() };
        hashes.update_ancestors(image.iter().map(|&(leaf, _)| leaf).collect());
        hashes
    }

    /// Moves on to the `memory` that a segment left, which has the bytes of every [`Space`]. Returns how many
    /// distinct inputs it takes to open the touched nodes before the segment and after it.
    pub fn advance(&mut self, touched: &Touched, memory: [&[u8]; 3]) -> u64 {
        let mut leaves = touched.leaves.clone();
        leaves.sort_unstable();
        let tree = self.tree;
        let inputs = self.update(&leaves, |_, leaf| {
            let (space, pointer) = tree.place(leaf);
            leaf_word(&memory[space][pointer..])
        });
        inputs + self.update_ancestors(leaves)
    }

    /// The leaves are in order.
    fn update_ancestors(&mut self, mut nodes: Vec<usize>) -> u64 {
        let mut inputs = 0;
        for height in 1..=self.tree.height {
            nodes.iter_mut().for_each(|node| *node /= 2);
            nodes.dedup();
            inputs += self.update(&nodes, |hashes, node| {
                combine(height, [2 * node, 2 * node + 1].map(|child| hashes.fingerprints.get(child)))
            });
        }
        inputs
    }

    /// Returns how many distinct fingerprints these nodes of one height had and have.
    fn update(&mut self, nodes: &[usize], fingerprint: impl Fn(&Self, usize) -> u64) -> u64 {
        self.distinct.clear();
        self.distinct.shrink_to(2 * nodes.len());
        for &node in nodes {
            let (old, new) = (self.fingerprints.get(node), fingerprint(self, node));
            self.fingerprints.set(node, new);
            self.distinct.extend([old, new]);
        }
        self.distinct.len() as u64
    }
}

/// The height goes in, or a value on the left and then the right would equal one on the right and then the left.
fn combine(height: u32, [left, right]: [u64; 2]) -> u64 {
    let mix = |value: u64| {
        let value = (value ^ (value >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
        let value = (value ^ (value >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
        value ^ (value >> 32)
    };
    if left | right == 0 { 0 } else { mix(mix(left ^ mix(height.into())).wrapping_add(right)) }
}
