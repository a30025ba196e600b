//! Encodes the opened nodes of a trie again, from the leaves up.

use alloy_primitives::{B256, keccak256};
use alloy_rlp::{EMPTY_STRING_CODE, Encodable, Header};
use alloy_trie::EMPTY_ROOT_HASH;

use super::edit::Node;
use super::encoded::{HASH_CODE, Link};
use super::path::{self, KEY_NIBBLES};

/// Enough for the RLP header of a node of any size.
const HEADER_ROOM: usize = 9;

pub fn root(node: &Node) -> B256 {
    let mut link = Vec::with_capacity(1024);
    push_link(node, 0, &mut link);
    match link.as_slice() {
        [EMPTY_STRING_CODE] => EMPTY_ROOT_HASH,
        [HASH_CODE, hash @ ..] => B256::from_slice(hash),
        inline => keccak256(inline),
    }
}

/// Appends what stands for `node` in its parent. The node is encoded at the end of `out` and then gives way to its
/// link, so one buffer serves the whole trie: the guest's allocator never frees.
fn push_link(node: &Node, depth: usize, out: &mut Vec<u8>) {
    let start = out.len();
    // A large branch has a header of three bytes, and Keccak copies whatever does not start on a word.
    let payload_start = (start + HEADER_ROOM).next_multiple_of(4) + 3;
    match node {
        Node::Unopened(Link::Empty) => return out.push(EMPTY_STRING_CODE),
        Node::Unopened(Link::Hash(hash)) => return push_hash(hash, out),
        Node::Unopened(Link::Inline(inline)) => return out.extend_from_slice(inline),
        Node::Leaf(leaf) => {
            out.resize(payload_start, 0);
            path::encode(&leaf.key, depth..KEY_NIBBLES, &mut [0; 33]).encode(out);
            leaf.value.encode(out);
        }
        Node::Extension(extension) => {
            out.resize(payload_start, 0);
            path::encode(&extension.key, depth..extension.end, &mut [0; 33]).encode(out);
            push_link(&extension.child, extension.end, out);
        }
        Node::Branch(children) => {
            out.resize(payload_start, 0);
            children.iter().for_each(|child| push_link(child, depth + 1, out));
            out.push(EMPTY_STRING_CODE);
        }
    }

    let header = Header { list: true, payload_length: out.len() - payload_start };
    let node_start = payload_start - header.length();
    header.encode(&mut &mut out[node_start..]);
    if out.len() - node_start < 32 {
        out.drain(start..node_start);
    } else {
        let hash = keccak256(&out[node_start..]);
        out.truncate(start);
        push_hash(&hash, out);
    }
}

fn push_hash(hash: &B256, out: &mut Vec<u8>) {
    out.push(HASH_CODE);
    out.extend_from_slice(hash.as_slice());
}
