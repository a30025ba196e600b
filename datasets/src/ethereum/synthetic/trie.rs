//! Builds a whole Merkle Patricia trie from its entries. It shares nothing with the guest's, which edits one.

use super::rlp;
use crate::ethereum::block::{Hash, keccak};

/// A key's nibbles and its value.
type Entry = (Vec<u8>, Vec<u8>);

/// Adds to `nodes` every node that is named by its hash. No key may start with another.
pub fn root(entries: impl IntoIterator<Item = (impl AsRef<[u8]>, Vec<u8>)>, nodes: &mut Vec<Vec<u8>>) -> Hash {
    let nibbles = |key: &[u8]| key.iter().flat_map(|byte| [byte >> 4, byte & 0xf]).collect();
    let mut entries: Vec<Entry> = entries.into_iter().map(|(key, value)| (nibbles(key.as_ref()), value)).collect();
    entries.sort();
    let root = node(&entries, 0, nodes);
    let hash = keccak(&root);
    nodes.extend((!entries.is_empty()).then_some(root));
    hash
}

/// The root of a list of transactions, receipts or withdrawals.
pub fn list_root(items: &[Vec<u8>]) -> Hash {
    root((0..).map(rlp::number).zip(items.iter().cloned()), &mut Vec::new())
}

fn node(entries: &[Entry], depth: usize, nodes: &mut Vec<Vec<u8>>) -> Vec<u8> {
    let (first, last) = match entries {
        [] => return rlp::bytes(&[]),
        [(key, value)] => return rlp::list(&[path(&key[depth..], true), rlp::bytes(value)]),
        [(first, _), .., (last, _)] => (first, last),
    };
    let fork = first.iter().zip(last).take_while(|(left, right)| left == right).count();
    if fork > depth {
        return rlp::list(&[path(&first[depth..fork], false), link(entries, fork, nodes)]);
    }
    let below = |nibble: u8| entries.partition_point(|(key, _)| key[depth] < nibble);
    // No key has a 17th kind of nibble, which leaves the branch's value empty.
    let links: Vec<_> = (0..17).map(|n| link(&entries[below(n)..below(n + 1)], depth + 1, nodes)).collect();
    rlp::list(&links)
}

fn link(entries: &[Entry], depth: usize, nodes: &mut Vec<Vec<u8>>) -> Vec<u8> {
    let node = node(entries, depth, nodes);
    if node.len() < 32 {
        return node;
    }
    let hash = keccak(&node);
    nodes.push(node);
    rlp::bytes(&hash)
}

fn path(nibbles: &[u8], is_leaf: bool) -> Vec<u8> {
    let flag = 2 * u8::from(is_leaf);
    let prefix = if nibbles.len() % 2 == 1 { vec![flag + 1] } else { vec![flag, 0] };
    rlp::bytes(&[&prefix, nibbles].concat().chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect::<Vec<_>>())
}
