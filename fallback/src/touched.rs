//! The part of OpenVM's memory tree that a segment has touched.

use openvm_circuit::system::memory::online::PagedVec;
use optiprof_program::{Config, Instruction, Program, Reg, Space};

/// The cells in a leaf of the tree.
pub const LEAF_BYTES: u32 = 8;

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

    /// The leaves that are not zero when the program starts, in order.
    pub fn image(self, program: &Program) -> Vec<(usize, [u8; LEAF_BYTES as usize])> {
        let mut leaves: Vec<(_, [u8; _])> = Vec::new();
        for (&(space, pointer), &byte) in program.exe.init_memory.iter().filter(|(_, byte)| **byte != 0) {
            let leaf = self.leaf(Space::ALL[space as usize - 1], pointer);
            let (_, mut bytes) = leaves.pop_if(|last| last.0 == leaf).unwrap_or_default();
            bytes[(pointer % LEAF_BYTES) as usize] = byte;
            leaves.push((leaf, bytes));
        }
        leaves
    }

    /// Past the number of every node over a [`Space`].
    pub fn end(self) -> usize {
        (1 << self.height) + (Space::ALL.len() << self.address_height)
    }
}

#[derive(Clone, Debug)]
pub struct Touched {
    pub tree: Tree,
    /// A bit for each node.
    marks: PagedVec<u64, 512>,
    /// And one for each register that was added, since most accesses are to those.
    registers: u32,
    pub nodes: u64,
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
        Self {
            tree,
            marks: PagedVec::new(tree.end().div_ceil(64)),
            registers: 0,
            nodes: 0,
            leaves: Vec::new(),
            memory_extent,
            first_fresh_leaf: tree.leaf(Space::Memory, 0) + memory_extent.div_ceil(LEAF_BYTES as usize),
            fresh_nodes: 0,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, space: Space, pointer: u32) {
        if !self.has(self.tree.leaf(space, pointer)) {
            self.add_leaf(space, pointer);
        }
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

    #[inline(always)]
    fn has(&self, node: usize) -> bool {
        self.marks.get(node / 64) >> (node % 64) & 1 == 1
    }

    fn add_leaf(&mut self, space: Space, pointer: u32) {
        let leaf = self.tree.leaf(space, pointer);
        for height in 0..=self.tree.height {
            let node = leaf >> height;
            if self.has(node) {
                break;
            }
            self.marks.set(node / 64, self.marks.get(node / 64) | 1 << (node % 64));
            self.nodes += 1;
            self.fresh_nodes += u64::from(space == Space::Memory && node << height >= self.first_fresh_leaf);
        }
        self.leaves.push(leaf);
        if space == Space::Memory {
            self.memory_extent = self.memory_extent.max((pointer + 1).next_multiple_of(LEAF_BYTES) as usize);
        }
    }

    /// At least the rows of the Poseidon2 AIR. Nodes that were zero share one row for each height.
    pub fn most_hashes(&self) -> u64 {
        2 * self.nodes - self.fresh_nodes + u64::from(self.tree.height)
    }

    /// The rows of the boundary and Merkle AIRs: each node is opened before the segment and after it.
    pub fn rows(&self) -> [u64; 2] {
        let leaves = self.leaves.len() as u64;
        [2 * leaves, 2 * (self.nodes - leaves)]
    }
}
