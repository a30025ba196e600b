//! The Merkle tree over memory, as of the last segment.

use openvm_circuit::system::memory::online::PagedVec;
use optiprof_fallback::{Image, Tree};
use optiprof_program::F;
use p3_field::PrimeCharacteristicRing;

use super::poseidon::{Digest, Poseidon, Preimage};

const PAGE: usize = 1 << 11;

pub struct MemoryTree {
    pub(super) shape: Tree,
    pub(super) poseidon: Poseidon,
    bytes: PagedVec<[u8; 8], PAGE>,
    /// By node. One that was never hashed is all zeros here, and stands over zeros.
    digests: PagedVec<Digest, PAGE>,
    /// Of a subtree of zeros, by its height.
    blanks: Vec<Digest>,
}

/// The touched nodes of one height, in order.
#[derive(Default)]
pub(super) struct Level {
    pub nodes: Vec<usize>,
    pub touched_children: Vec<[bool; 2]>,
    /// Two for each node: before and after.
    pub preimages: Vec<Preimage>,
    pub digests: Vec<Digest>,
}

impl MemoryTree {
    pub fn new(shape: Tree, image: &Image) -> Self {
        let poseidon = Poseidon::new();
        let mut blanks = poseidon.digests(&[Preimage::default()]);
        for below in 0..shape.height as usize {
            blanks.extend(poseidon.digests(&[[blanks[below]; 2]]));
        }
        let mut tree =
            Self { shape, poseidon, bytes: PagedVec::new(shape.end()), digests: PagedVec::new(shape.end()), blanks };
        tree.update(image);
        tree
    }

    /// From the root down to the roots of the address spaces.
    pub fn top(&self) -> Vec<Digest> {
        (1..2 << (self.shape.height - self.shape.address_height)).map(|node| self.digest(node)).collect()
    }

    pub(super) fn bytes(&self, leaf: usize) -> [u8; 8] {
        self.bytes.get(leaf)
    }

    fn digest(&self, node: usize) -> Digest {
        let digest = if node < self.shape.end() { self.digests.get(node) } else { Digest::default() };
        if digest == Digest::default() { self.blanks[(self.shape.height - node.ilog2()) as usize] } else { digest }
    }

    /// Gives these leaves, which are in order, their new bytes. Returns what changed at each height, from the leaves up.
    pub(super) fn update(&mut self, leaves: &[(usize, [u8; 8])]) -> Vec<Level> {
        let (mut level, elements) = (Level::default(), std::array::from_fn::<_, 256, _>(F::from_usize));
        let preimage = |bytes: [u8; 8]| [bytes.map(|byte| elements[usize::from(byte)]), Digest::default()];
        for &(leaf, bytes) in leaves {
            level.nodes.push(leaf);
            level.preimages.extend([self.bytes.get(leaf), bytes].map(preimage));
            self.bytes.set(leaf, bytes);
        }
        let mut levels = vec![self.hash(level)];
        for below in 0..self.shape.height as usize {
            let level = self.parents(&levels[below]);
            levels.push(self.hash(level));
        }
        levels
    }

    fn parents(&self, children: &Level) -> Level {
        let (mut level, mut pairs) = (Level::default(), children.digests.as_chunks::<2>().0.iter());
        level.preimages.reserve(children.digests.len() / 2);
        for siblings in children.nodes.chunk_by(|left, right| left / 2 == right / 2) {
            let nodes = [siblings[0] & !1, siblings[0] | 1];
            let touched = nodes.map(|node| siblings.contains(&node));
            let [left, right] = [0, 1].map(|side| {
                let pair = touched[side].then(|| pairs.next()).flatten();
                pair.copied().unwrap_or_else(|| [self.digest(nodes[side]); 2])
            });
            level.nodes.push(nodes[0] / 2);
            level.touched_children.push(touched);
            level.preimages.extend([[left[0], right[0]], [left[1], right[1]]]);
        }
        level
    }

    fn hash(&mut self, level: Level) -> Level {
        let after: Vec<_> = level.preimages.iter().skip(1).step_by(2).copied().collect();
        let mut digests = Vec::with_capacity(level.preimages.len());
        for (&node, digest) in level.nodes.iter().zip(self.poseidon.digests(&after)) {
            digests.extend([self.digest(node), digest]);
            self.digests.set(node, digest);
        }
        Level { digests, ..level }
    }
}
