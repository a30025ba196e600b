//! Finds every path that starts at each position of a stretch of blocks, in one pass from its end.
//!
//! It is the automaton of Aho and Corasick for the reversed paths, so the time does not grow with their length.

use optiprof_program::BlockId;

/// Node 0 is the empty string, and no child. No path is found at entry 0 either.
const NONE: u32 = 0;

/// Paths by their blocks. Several may have the same blocks.
pub struct Paths {
    /// The node of each single block, by block id.
    roots: Vec<u32>,
    nodes: Vec<Node>,
    /// Path `n` has entry `n + 1`.
    entries: Vec<Entry>,
}

/// The blocks that some path ends with. A child has one more block before them.
#[derive(Clone, Copy, Default)]
struct Node {
    first_block: u32,
    child: u32,
    sibling: u32,
    /// The longest other node that this one starts with.
    shorter: u32,
    found: Found,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    length: u32,
    next: Found,
}

/// The paths that start at one position.
#[derive(Clone, Copy, Debug, Default)]
pub struct Found(u32);

impl Paths {
    /// They are numbered in order.
    pub fn new(paths: &[impl AsRef<[BlockId]>]) -> Self {
        let blocks = paths.iter().flat_map(AsRef::as_ref).map(|block| block.0 as usize + 1).max().unwrap_or_default();
        let mut own = Self { roots: vec![NONE; blocks], nodes: vec![Node::default()], entries: Vec::new() };
        own.entries.resize(paths.len() + 1, Entry::default());
        // All paths grow a block at a time, so that every shorter node is complete before it is needed.
        let mut growing: Vec<_> = paths.iter().map(AsRef::as_ref).zip(1..).map(|path| (path.0, path.1, NONE)).collect();
        for length in 1.. {
            growing.retain_mut(|(blocks, entry, node)| {
                let Some(&block) = blocks.split_off_last() else { return false };
                *node = own.extend(*node, block);
                if blocks.is_empty() {
                    let next = std::mem::replace(&mut own.nodes[*node as usize].found, Found(*entry));
                    own.entries[*entry as usize] = Entry { length, next };
                }
                true
            });
            if growing.is_empty() {
                break;
            }
        }
        own
    }

    fn extend(&mut self, parent: u32, block: BlockId) -> u32 {
        let (mut node, new) = (self.child(parent, block), self.nodes.len() as u32);
        if node == NONE {
            let shorter = if parent == NONE { NONE } else { self.step(self.nodes[parent as usize].shorter, block) };
            let first =
                if parent == NONE { &mut self.roots[block.0 as usize] } else { &mut self.nodes[parent as usize].child };
            let (sibling, found) = (std::mem::replace(first, new), self.nodes[shorter as usize].found);
            self.nodes.push(Node { first_block: block.0, child: NONE, sibling, shorter, found });
            node = new;
        }
        node
    }

    #[inline(always)]
    fn child(&self, node: u32, block: BlockId) -> u32 {
        if node == NONE {
            return self.roots.get(block.0 as usize).copied().unwrap_or(NONE);
        }
        let mut child = self.nodes[node as usize].child;
        while child != NONE && self.nodes[child as usize].first_block != block.0 {
            child = self.nodes[child as usize].sibling;
        }
        child
    }

    /// The longest node that the block and then `node` start with.
    #[inline(always)]
    fn step(&self, mut node: u32, block: BlockId) -> u32 {
        loop {
            match self.child(node, block) {
                NONE if node != NONE => node = self.nodes[node as usize].shorter,
                child => return child,
            }
        }
    }

    /// What starts at each position, from the last to the first.
    #[inline]
    pub fn scan(&self, blocks: &[BlockId]) -> impl Iterator<Item = Found> {
        blocks.iter().rev().scan(NONE, |node, &block| {
            *node = self.step(*node, block);
            Some(self.nodes[*node as usize].found)
        })
    }

    /// The number and the length of each, longest first.
    #[inline(always)]
    pub fn list(&self, mut found: Found) -> impl Iterator<Item = (usize, usize)> {
        std::iter::from_fn(move || {
            let path = (found.0 as usize).checked_sub(1)?;
            let Entry { length, next } = self.entries[path + 1];
            found = next;
            Some((path, length as usize))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every string of up to `most` blocks of two kinds.
    fn strings(most: u32) -> impl Iterator<Item = Vec<BlockId>> {
        (2u32..2 << most).map(|bits| (0..bits.ilog2()).map(|bit| BlockId(bits >> bit & 1)).collect())
    }

    #[test]
    fn it_finds_just_the_paths_that_start_at_each_position() {
        for step in 1..8 {
            let all: Vec<_> = strings(5).step_by(step).chain(strings(2).skip(step)).collect();
            let paths = Paths::new(&all);
            for text in strings(8) {
                for (position, found) in (0..text.len()).rev().zip(paths.scan(&text)) {
                    let mut listed: Vec<_> = paths.list(found).collect();
                    listed.sort_unstable();
                    let starting = all.iter().enumerate().filter(|(_, path)| text[position..].starts_with(path));
                    assert_eq!(listed, Vec::from_iter(starting.map(|(number, path)| (number, path.len()))));
                }
            }
        }
    }
}
