//! Sparse Merkle Patricia tries with keys of 32 bytes.
//!
//! Reads walk the witness's nodes as they are encoded. Only the nodes on the way to a change are unpacked and hashed
//! again. A node that is needed and missing is an error, never a guess.

mod edit;
mod encoded;
mod hash;
mod path;

use alloy_primitives::B256;

use self::edit::Node;
use self::encoded::{Encoded, Link};
use self::path::nibble;
use crate::Error;
use crate::preimages::Preimages;

/// The nodes of any number of tries, by their hashes.
#[derive(Debug)]
pub struct Nodes<'a>(Preimages<'a>);

pub struct Change {
    pub key: B256,
    /// `None` removes the key.
    pub value: Option<Vec<u8>>,
}

impl<'a> Nodes<'a> {
    pub fn new(nodes: &[&'a [u8]]) -> Self {
        Self(Preimages::new(nodes))
    }

    pub fn get(&self, root: &'a B256, key: &B256) -> Result<Option<&'a [u8]>, Error> {
        let (mut link, mut depth) = (Link::root(root), 0);
        while let Some(node) = self.follow(link)? {
            (link, depth) = match Encoded::parse(node, key, depth)? {
                Encoded::Leaf { key: found, value } => return Ok((found == *key).then_some(value)),
                Encoded::Extension { key: found, .. } if found != *key => break,
                Encoded::Extension { end, child, .. } => (child, end),
                Encoded::Branch(children) => (children.get(nibble(key, depth))?, depth + 1),
            };
        }
        Ok(None)
    }

    /// The root of the trie at `root` once `changes`, whose keys differ, are made.
    pub fn root_after(&self, root: &B256, changes: &[Change]) -> Result<B256, Error> {
        if changes.is_empty() {
            return Ok(*root);
        }
        let mut trie = Node::Unopened(Link::root(root));
        // Writes go first. A removal could otherwise collapse a branch that a write fills again, and witnesses leave
        // out the sibling that this would need.
        for Change { key, value } in changes {
            if let Some(value) = value {
                trie.insert(self, key, 0, value)?;
            }
        }
        for change in changes.iter().filter(|change| change.value.is_none()) {
            trie.remove(self, &change.key, 0)?;
        }
        Ok(hash::root(&trie))
    }

    fn follow(&self, link: Link<'a>) -> Result<Option<&'a [u8]>, Error> {
        match link {
            Link::Empty => Ok(None),
            Link::Hash(hash) => self.0.get(hash).map(Some).ok_or_else(|| Error::MissingNode(*hash)),
            Link::Inline(node) => Ok(Some(node)),
        }
    }
}
