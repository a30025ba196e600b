//! The part of a trie that is being changed. Every method takes the node's depth, in nibbles.

use core::mem;

use alloy_primitives::B256;

use super::Nodes;
use super::encoded::{Encoded, Link};
use super::path::{KEY_NIBBLES, first_difference, nibble, set_nibble};
use crate::Error;

pub enum Node<'a> {
    Unopened(Link<'a>),
    Leaf(Box<Leaf<'a>>),
    Extension(Box<Extension<'a>>),
    Branch(Box<[Node<'a>; 16]>),
}

pub struct Leaf<'a> {
    pub key: B256,
    pub value: &'a [u8],
}

/// Leads along `key` to a branch at the depth `end`.
pub struct Extension<'a> {
    pub key: B256,
    pub end: usize,
    pub child: Node<'a>,
}

impl<'a> Node<'a> {
    const EMPTY: Self = Self::Unopened(Link::Empty);

    pub fn insert(&mut self, nodes: &Nodes<'a>, key: &B256, depth: usize, value: &'a [u8]) -> Result<(), Error> {
        self.open(nodes, key, depth)?;
        let fork = match self {
            Self::Unopened(_) => {
                *self = Self::Leaf(Box::new(Leaf { key: *key, value }));
                return Ok(());
            }
            Self::Branch(children) => return children[nibble(key, depth)].insert(nodes, key, depth + 1, value),
            Self::Leaf(leaf) if leaf.key == *key => {
                leaf.value = value;
                return Ok(());
            }
            Self::Leaf(leaf) => first_difference(&leaf.key, key, depth..KEY_NIBBLES).map(|at| (at, leaf.key)),
            Self::Extension(extension) => match first_difference(&extension.key, key, depth..extension.end) {
                Some(at) => Some((at, extension.key)),
                None => return extension.child.insert(nodes, key, extension.end, value),
            },
        };
        let (fork, old_key) = fork.ok_or(Error::MalformedNode)?;
        let mut children = Box::new([Self::EMPTY; 16]);
        children[nibble(key, fork)] = Self::Leaf(Box::new(Leaf { key: *key, value }));
        children[nibble(&old_key, fork)] = match self.take() {
            Self::Extension(extension) if extension.end == fork + 1 => extension.child,
            old => old,
        };
        *self = Self::Branch(children).lift(key, fork, depth);
        Ok(())
    }

    pub fn remove(&mut self, nodes: &Nodes<'a>, key: &B256, depth: usize) -> Result<(), Error> {
        self.open(nodes, key, depth)?;
        match self {
            Self::Leaf(leaf) if leaf.key == *key => *self = Self::EMPTY,
            Self::Extension(extension) if first_difference(&extension.key, key, depth..extension.end).is_none() => {
                extension.child.remove(nodes, key, extension.end)?;
                if !matches!(extension.child, Self::Branch(_)) {
                    *self = extension.child.take();
                }
            }
            Self::Branch(children) => {
                children[nibble(key, depth)].remove(nodes, key, depth + 1)?;
                let mut left = children.iter_mut().enumerate().filter(|(_, child)| !child.is_empty());
                if let (Some((index, survivor)), None) = (left.next(), left.next()) {
                    let mut survivor_key = *key;
                    set_nibble(&mut survivor_key.0, depth, index);
                    // What takes the branch's place depends on the survivor's kind, which its hash does not tell.
                    survivor.open(nodes, &survivor_key, depth + 1)?;
                    *self = survivor.take().lift(&survivor_key, depth + 1, depth);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Afterwards, only the empty node is unopened.
    fn open(&mut self, nodes: &Nodes<'a>, key: &B256, depth: usize) -> Result<(), Error> {
        let Self::Unopened(link) = *self else { return Ok(()) };
        let Some(node) = nodes.follow(link)? else { return Ok(()) };
        *self = match Encoded::parse(node, key, depth)? {
            Encoded::Leaf { key, value } => Self::Leaf(Box::new(Leaf { key, value })),
            Encoded::Extension { key, end, child } => {
                Self::Extension(Box::new(Extension { key, end, child: Self::Unopened(child) }))
            }
            Encoded::Branch(mut links) => {
                let mut children = Box::new([Self::EMPTY; 16]);
                for child in children.iter_mut() {
                    *child = Self::Unopened(links.take()?);
                }
                Self::Branch(children)
            }
        };
        Ok(())
    }

    /// Moves an opened node up along `key`. Only a branch has no path of its own to lengthen.
    fn lift(self, key: &B256, from: usize, to: usize) -> Self {
        match self {
            Self::Branch(_) if from > to => Self::Extension(Box::new(Extension { key: *key, end: from, child: self })),
            node => node,
        }
    }

    fn is_empty(&self) -> bool {
        matches!(self, Self::Unopened(Link::Empty))
    }

    fn take(&mut self) -> Self {
        mem::replace(self, Self::EMPTY)
    }
}
