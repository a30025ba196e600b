//! The cheapest way to cover a stretch of blocks with paths. The synthesizer plans with the same code.

use optiprof_program::BlockId;

/// Paths by their blocks. Several may have the same blocks, and one may have several runs of blocks.
#[derive(Default)]
pub struct Paths {
    /// The node that each block starts, by block id.
    roots: Vec<Option<u32>>,
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Node {
    paths: Vec<u32>,
    children: Vec<(BlockId, u32)>,
}

impl Paths {
    pub fn add(&mut self, blocks: &[BlockId], path: usize) {
        let first = blocks[0].0 as usize;
        self.roots.resize(self.roots.len().max(first + 1), None);
        let mut node = self.roots[first].unwrap_or_else(|| self.new_node());
        self.roots[first] = Some(node);
        for &block in &blocks[1..] {
            node = self.child(node, block).unwrap_or_else(|| {
                let child = self.new_node();
                self.nodes[node as usize].children.push((block, child));
                child
            });
        }
        self.nodes[node as usize].paths.push(path as u32);
    }

    fn new_node(&mut self) -> u32 {
        self.nodes.push(Node::default());
        self.nodes.len() as u32 - 1
    }

    #[inline(always)]
    fn child(&self, node: u32, block: BlockId) -> Option<u32> {
        self.nodes[node as usize].children.iter().find(|child| child.0 == block).map(|child| child.1)
    }

    /// Calls `found` with the id and length of each path that `blocks` starts with, shortest first.
    #[inline(always)]
    pub fn matches(&self, blocks: &[BlockId], mut found: impl FnMut(usize, usize)) {
        let (mut next, mut length) = (self.roots.get(blocks[0].0 as usize).copied().flatten(), 1);
        while let Some(node) = next {
            self.nodes[node as usize].paths.iter().for_each(|&path| found(path as usize, length));
            next = blocks.get(length).and_then(|&block| self.child(node, block));
            length += 1;
        }
    }

    /// For each position, and for the end, the least cost of the blocks from there on.
    pub fn costs_to_go(&self, blocks: &[BlockId], path_costs: &[f32], stock_costs: &[f32]) -> Vec<f64> {
        let mut to_go = vec![0.0; blocks.len() + 1];
        for position in (0..blocks.len()).rev() {
            let mut least = f64::from(stock_costs[blocks[position].0 as usize]) + to_go[position + 1];
            self.matches(&blocks[position..], |path, length| {
                least = least.min(f64::from(path_costs[path]) + to_go[position + length]);
            });
            to_go[position] = least;
        }
        to_go
    }

    /// The paths that beat the stock chips at the start of `blocks`, best first. In a tie the longer
    /// comes first, and then the one with the lower id.
    pub fn rank(
        &self,
        blocks: &[BlockId],
        to_go: &[f64],
        path_costs: &[f32],
        stock_cost: f32,
        ranked: &mut Vec<Choice>,
    ) {
        ranked.clear();
        self.matches(blocks, |path, length| {
            let total = f64::from(path_costs[path]) + to_go[length];
            if total < f64::from(stock_cost) + to_go[1] {
                ranked.push(Choice { path, length, total });
            }
        });
        ranked.sort_unstable_by(|a, b| a.total.total_cmp(&b.total).then((b.length, a.path).cmp(&(a.length, b.path))));
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub path: usize,
    /// In blocks.
    pub length: usize,
    /// With everything after it.
    pub total: f64,
}
