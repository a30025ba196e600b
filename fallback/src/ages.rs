//! How long ago the memory that a run touches was last touched. That gives the size of memory's commitment for a
//! segment of any intervals of the run.

use std::collections::VecDeque;

use openvm_circuit::system::memory::online::{PAGE_SIZE, PagedVec};
use optiprof_program::{Program, Space};

use crate::grid::Grid;
use crate::touched::{LEAF_BYTES, Tree};

/// The most intervals that one plan looks at, so older is as good as never.
pub const WINDOW: usize = 512;

/// Counts of nodes of the memory tree.
#[derive(Clone, Copy, Default)]
pub struct Nodes {
    pub leaves: u32,
    pub inner: u32,
    /// Leaves and inner nodes that no earlier instruction has written, and that were zero at the start.
    pub fresh: u32,
    pub written: u32,
}

pub struct Ages {
    tree: Tree,
    /// By node, the last intervals that touched it and wrote it, counted from 1.
    stamps: PagedVec<[u32; 2], PAGE_SIZE>,
    now: u32,
    /// The first leaf from which memory was zero at the start.
    first_fresh_leaf: usize,
    grid: Grid,
    /// The instruction at which the next interval begins.
    next: u64,
    /// For each interval that has not been taken, its nodes by their age.
    counts: VecDeque<Vec<Nodes>>,
}

impl std::ops::AddAssign for Nodes {
    fn add_assign(&mut self, other: Self) {
        self.leaves += other.leaves;
        self.inner += other.inner;
        self.fresh += other.fresh;
        self.written += other.written;
    }
}

impl Nodes {
    /// Poseidon2's rows if no two nodes were alike: one before the segment, and one after it for a node that is written.
    pub fn hashes(self) -> u32 {
        self.leaves + self.inner - self.fresh + self.written
    }
}

impl Ages {
    /// The guest's memory is zero from `memory_extent` on.
    pub fn new(program: &Program, memory_extent: usize, grid: Grid) -> Self {
        let tree = Tree::new(&program.config);
        let first_fresh_leaf = tree.leaf(Space::Memory, 0) + memory_extent.div_ceil(LEAF_BYTES as usize);
        Self {
            tree,
            stamps: PagedVec::new(tree.end()),
            now: 0,
            first_fresh_leaf,
            grid,
            next: 0,
            counts: VecDeque::new(),
        }
    }

    /// What follows happens with this many instructions behind it.
    #[inline]
    pub fn advance(&mut self, instructions: u64) {
        while self.next <= instructions {
            self.now += 1;
            self.next = self.grid.start(self.now.into());
            self.counts.push_back(vec![Nodes::default(); WINDOW + 1]);
        }
    }

    #[inline(always)]
    pub fn touch(&mut self, space: Space, pointer: u32, writes: bool) {
        let leaf = self.tree.leaf(space, pointer);
        if self.stamps.get(leaf)[usize::from(writes)] != self.now {
            self.climb(leaf, writes);
        }
    }

    fn climb(&mut self, leaf: usize, writes: bool) {
        let (now, Some(counts)) = (self.now, self.counts.back_mut()) else { return };
        let age = |stamp: u32| if stamp == 0 { WINDOW } else { WINDOW.min((now - stamp) as usize) };
        for height in 0..=self.tree.height {
            let node = leaf >> height;
            let stamps @ [touched, written] = self.stamps.get(node);
            if stamps[usize::from(writes)] == now {
                break;
            }
            // What this interval has seen already goes under age 0, which no segment counts.
            let nodes = &mut counts[age(touched)];
            *(if height == 0 { &mut nodes.leaves } else { &mut nodes.inner }) += 1;
            nodes.fresh += u32::from(written == 0 && node << height >= self.first_fresh_leaf);
            counts[age(written)].written += u32::from(writes);
            self.stamps.set(node, [now, if writes { now } else { written }]);
        }
    }

    /// Of the oldest interval left: entry `n` is what it adds to a segment that began `n` intervals before it.
    pub fn take(&mut self) -> Vec<Nodes> {
        let mut counts = self.counts.pop_front().unwrap_or_else(|| vec![Nodes::default(); WINDOW + 1]);
        for age in (1..WINDOW).rev() {
            let older = counts[age + 1];
            counts[age] += older;
        }
        counts.split_off(1)
    }
}
