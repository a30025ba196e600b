//! Counts the rows of OpenVM's Poseidon2 AIR, which proves each distinct input once, without hashing.
//!
//! Equal subtrees have equal hashes, so a number for each distinct subtree stands in for its hash.

use optiprof_program::Space;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::touched::{LEAF_BYTES, Touched};

/// The distinct inputs that opening the touched nodes takes, in the memory `before` a segment and `after` it.
/// Each holds the bytes of every [`Space`], and may leave out zeros at the end.
pub fn distinct_hashes(touched: &Touched, before: [&[u8]; 3], after: [&[u8]; 3]) -> u64 {
    let mut counter = Counter { touched, subtrees: FxHashMap::default(), opened: FxHashSet::default() };
    for memory in [before, after] {
        counter.subtree(memory, 1, touched.height);
    }
    counter.opened.len() as u64
}

struct Counter<'a> {
    touched: &'a Touched,
    /// By height and children, or for a leaf its bytes.
    subtrees: FxHashMap<(u32, u64, u64), u64>,
    opened: FxHashSet<(u32, u64, u64)>,
}

impl Counter<'_> {
    /// The subtree's number, which is 0 for any that holds only zeros.
    fn subtree(&mut self, memory: [&[u8]; 3], node: u64, height: u32) -> u64 {
        let first_leaf = (node << height) - (1 << self.touched.height);
        let (space, index) =
            (first_leaf >> self.touched.address_height, first_leaf % (1 << self.touched.address_height));
        let bytes = memory.get(space as usize).and_then(|bytes| bytes.get((index * u64::from(LEAF_BYTES)) as usize..));
        let (bytes, is_touched) = (bytes.unwrap_or_default(), self.touched.nodes.contains(&node));
        let spans_spaces = height > self.touched.address_height && (space as usize) < Space::ALL.len();
        if bytes.is_empty() && !is_touched && !spans_spaces {
            return 0;
        }
        let key = match height {
            0 => (0, bytes.iter().take(LEAF_BYTES as usize).rfold(0, |word, &byte| word << 8 | u64::from(byte)), 0),
            _ => (height, self.subtree(memory, 2 * node, height - 1), self.subtree(memory, 2 * node + 1, height - 1)),
        };
        if is_touched {
            self.opened.insert(key);
        }
        let next = self.subtrees.len() as u64 + 1;
        if key == (height, 0, 0) { 0 } else { *self.subtrees.entry(key).or_insert(next) }
    }
}
