//! The part of OpenVM's memory tree that a segment has touched.

use openvm_circuit::system::memory::online::PagedVec;
use optiprof_program::{Config, Instruction, Reg, Space};

/// The cells in a leaf of the tree.
pub const LEAF_BYTES: u32 = 8;

/// The leaves that are not zero, in order, with their bytes.
pub type Image = Vec<(usize, [u8; LEAF_BYTES as usize])>;

/// The leaf that starts these bytes. A space may end within it.
#[inline]
pub fn leaf_word(bytes: &[u8]) -> u64 {
    let short = || bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes.first_chunk().map_or_else(short, |&leaf| u64::from_le_bytes(leaf))
}

/// Nodes are numbered from 1 at the root, and the children of `n` are `2n` and `2n + 1`.
#[derive(Clone, Copy, Debug)]
pub struct Tree {
    pub height: u32,
    pub address_height: u32,
}

impl Tree {
    pub fn new(config: &Config) -> Self {
        let dimensions = config.system().memory_config.memory_dimensions();
        Self { height: dimensions.overall_height() as u32, address_height: dimensions.address_height as u32 }
    }

    #[inline(always)]
    pub fn leaf(self, space: Space, pointer: u32) -> usize {
        (1 << self.height) + ((space as usize - 1) << self.address_height) + (pointer / LEAF_BYTES) as usize
    }

    /// The index of a leaf's space in [`Space::ALL`], and its first pointer.
    pub fn place(self, leaf: usize) -> (usize, usize) {
        let (space, label) = self.labels(leaf);
        (space, label * LEAF_BYTES as usize)
    }

    /// Where a node is among those of its height: its space or run of spaces, and its place within that.
    pub fn labels(self, node: usize) -> (usize, usize) {
        let (depth, index) = (node.ilog2(), node - (1 << node.ilog2()));
        let address_bits = depth.saturating_sub(self.height - self.address_height);
        (index >> address_bits, index % (1 << address_bits))
    }

    /// Of a memory with these bytes in each [`Space`], and zeros after them.
    pub fn image(self, memory: [&[u8]; 3]) -> Image {
        let leaves = Space::ALL.into_iter().zip(memory).flat_map(|(space, bytes)| {
            let words = bytes.chunks(LEAF_BYTES as usize).map(leaf_word);
            (self.leaf(space, 0)..).zip(words).filter(|&(_, word)| word != 0)
        });
        leaves.map(|(leaf, word)| (leaf, word.to_le_bytes())).collect()
    }

    /// Past the number of every node over a [`Space`].
    pub fn end(self) -> usize {
        (1 << self.height) + (Space::ALL.len() << self.address_height)
    }
}

/// Nodes of the tree, each with all its ancestors.
#[derive(Clone, Debug)]
struct Paths {
    /// A bit for each node.
    marks: PagedVec<u64, 512>,
    nodes: u64,
}

impl Paths {
    #[inline(always)]
    fn has(&self, node: usize) -> bool {
        self.marks.get(node / 64) >> (node % 64) & 1 == 1
    }

    /// Returns how many nodes are new, from the leaf up.
    #[inline(never)]
    fn add(&mut self, leaf: usize) -> u32 {
        let mut added = 0;
        while leaf >> added > 0 && !self.has(leaf >> added) {
            let node = leaf >> added;
            self.marks.set(node / 64, self.marks.get(node / 64) | 1 << (node % 64));
            added += 1;
        }
        self.nodes += u64::from(added);
        added
    }
}

#[derive(Clone, Debug)]
pub struct Touched {
    pub tree: Tree,
    opened: Paths,
    /// Those that may have changed. Outside the guest's memory, all that are opened.
    written: Paths,
    /// A bit for each register that was added, since most accesses are to those.
    registers: u32,
    pub leaves: Vec<usize>,
    /// The guest's memory is zero from here on.
    pub memory_extent: usize,
    /// The first leaf from which it was zero when the segment began, and how many touched nodes lie wholly past that.
    first_fresh_leaf: usize,
    fresh_nodes: u64,
}

impl Touched {
    pub fn new(config: &Config, memory_extent: usize) -> Self {
        let tree = Tree::new(config);
        let empty = Paths { marks: PagedVec::new(tree.end().div_ceil(64)), nodes: 0 };
        Self {
            tree,
            opened: empty.clone(),
            written: empty,
            registers: 0,
            leaves: Vec::new(),
            memory_extent,
            first_fresh_leaf: tree.leaf(Space::Memory, 0) + memory_extent.div_ceil(LEAF_BYTES as usize),
            fresh_nodes: 0,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, space: Space, pointer: u32) {
        if !self.opened.has(self.tree.leaf(space, pointer)) {
            self.add_leaf(space, pointer);
        }
    }

    /// A word that has been added is given another value, or may be.
    #[inline(always)]
    pub fn write(&mut self, space: Space, pointer: u32) {
        let leaf = self.tree.leaf(space, pointer);
        if !self.written.has(leaf) {
            self.written.add(leaf);
        }
    }

    /// It grows whenever the rows of memory's AIRs may have.
    #[inline(always)]
    pub fn size(&self) -> u64 {
        self.opened.nodes + self.written.nodes
    }

    /// Those that the stock chip of the instruction touches.
    #[inline(always)]
    pub fn add_registers(&mut self, instruction: Instruction) {
        let [rs1, rs2, rd] = instruction.registers();
        let bit = |register: Option<Reg>| register.map_or(0, |register| 1 << register.index());
        let bits = bit(rs1) | bit(rs2) | bit(rd);
        if bits & !self.registers != 0 {
            self.add_new_registers(bits);
        }
    }

    #[cold]
    fn add_new_registers(&mut self, bits: u32) {
        self.registers |= bits;
        (0..32)
            .filter(|index| bits >> index & 1 == 1)
            .for_each(|index| self.add(Space::Registers, Reg(index).pointer()));
    }

    fn add_leaf(&mut self, space: Space, pointer: u32) {
        let leaf = self.tree.leaf(space, pointer);
        let added = self.opened.add(leaf);
        self.leaves.push(leaf);
        if space == Space::Memory {
            let is_fresh = |height: &u32| leaf >> height << height >= self.first_fresh_leaf;
            self.fresh_nodes += (0..added).filter(is_fresh).count() as u64;
            self.memory_extent = self.memory_extent.max((pointer + 1).next_multiple_of(LEAF_BYTES) as usize);
        } else {
            self.write(space, pointer);
        }
    }

    /// At least the rows of the Poseidon2 AIR: one for each node before the segment, and another for one that is
    /// written. Nodes that were zero share one row for each height.
    pub fn most_hashes(&self) -> u64 {
        self.size() - self.fresh_nodes + u64::from(self.tree.height)
    }

    /// The rows of the boundary and Merkle AIRs: each node is opened before the segment and after it.
    pub fn rows(&self) -> [u64; 2] {
        let leaves = self.leaves.len() as u64;
        [2 * leaves, 2 * (self.opened.nodes - leaves)]
    }
}
