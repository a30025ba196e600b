//! Reads a node's RLP in place.

use alloy_primitives::B256;
use alloy_rlp::{EMPTY_LIST_CODE, EMPTY_STRING_CODE, Header};
use alloy_trie::EMPTY_ROOT_HASH;

use super::path::{self, KEY_NIBBLES, Path};
use crate::Error;

/// The first byte of the RLP of a hash.
pub const HASH_CODE: u8 = EMPTY_STRING_CODE + 32;

/// How a node names a child.
#[derive(Clone, Copy)]
pub enum Link<'a> {
    Empty,
    Hash(&'a B256),
    /// A node of under 32 bytes stands in its parent.
    Inline(&'a [u8]),
}

impl<'a> Link<'a> {
    pub fn root(hash: &'a B256) -> Self {
        if *hash == EMPTY_ROOT_HASH { Self::Empty } else { Self::Hash(hash) }
    }

    fn take(rest: &mut &'a [u8]) -> Result<Self, Error> {
        let link = match rest.first().copied().unwrap_or_default() {
            EMPTY_STRING_CODE => rest.split_off_first().map(|_| Self::Empty),
            HASH_CODE => rest.split_off(..33).and_then(|item| item[1..].try_into().ok()).map(Self::Hash),
            code @ EMPTY_LIST_CODE..0xdf => rest.split_off(..=usize::from(code - EMPTY_LIST_CODE)).map(Self::Inline),
            _ => None,
        };
        // `ok_or` would build and drop an error for every link.
        let Some(link) = link else { return Err(Error::MalformedNode) };
        Ok(link)
    }
}

/// The links of a branch that are yet to be read. With keys of one length, a branch has no value.
pub struct Children<'a>(&'a [u8]);

impl<'a> Children<'a> {
    pub fn take(&mut self) -> Result<Link<'a>, Error> {
        Link::take(&mut self.0)
    }

    pub fn get(mut self, index: usize) -> Result<Link<'a>, Error> {
        for _ in 0..index {
            self.take()?;
        }
        self.take()
    }
}

pub enum Encoded<'a> {
    Leaf { key: B256, value: &'a [u8] },
    Extension { key: B256, end: usize, child: Link<'a> },
    Branch(Children<'a>),
}

impl<'a> Encoded<'a> {
    /// Reads the node that the first `depth` nibbles of `key` lead to. Its own key is `key` with its path laid over.
    pub fn parse(mut node: &'a [u8], key: &B256, depth: usize) -> Result<Self, Error> {
        let items = Header::decode_bytes(&mut node, true)?;
        let mut rest = items;
        for _ in 0..2 {
            let length = Header::decode(&mut rest)?.payload_length;
            rest = &rest[length..];
        }
        if !rest.is_empty() {
            return if depth < KEY_NIBBLES { Ok(Self::Branch(Children(items))) } else { Err(Error::MalformedNode) };
        }
        rest = items;
        let Path { key, end, is_leaf } = path::decode(Header::decode_bytes(&mut rest, false)?, *key, depth)?;
        if is_leaf {
            Ok(Self::Leaf { key, value: Header::decode_bytes(&mut rest, false)? })
        } else {
            Ok(Self::Extension { key, end, child: Link::take(&mut rest)? })
        }
    }
}
