//! The guest's input: the block, then the witness's lists of headers, codes and trie nodes.
//!
//! A list is a count and that many items. An item is a length and that many bytes, padded with zeros to a multiple of
//! four, so that Keccak can absorb it where it lies. Counts and lengths are little-endian words.

use crate::Error;

#[derive(Clone, Debug)]
pub struct Input<'a> {
    pub block: &'a [u8],
    /// The parent first, then its parent, and so on.
    pub headers: Vec<&'a [u8]>,
    pub codes: Vec<&'a [u8]>,
    pub nodes: Vec<&'a [u8]>,
}

impl<'a> Input<'a> {
    pub fn parse(mut bytes: &'a [u8]) -> Result<Self, Error> {
        let mut parts = || {
            let rest = &mut bytes;
            Some(Self { block: item(rest)?, headers: list(rest)?, codes: list(rest)?, nodes: list(rest)? })
        };
        parts().filter(|_| bytes.is_empty()).ok_or(Error::Input)
    }
}

fn list<'a>(rest: &mut &'a [u8]) -> Option<Vec<&'a [u8]>> {
    (0..word(rest)?).map(|_| item(rest)).collect()
}

fn item<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = word(rest)?;
    Some(&rest.split_off(..length.checked_next_multiple_of(4)?)?[..length])
}

fn word(rest: &mut &[u8]) -> Option<usize> {
    let (word, tail) = rest.split_first_chunk()?;
    *rest = tail;
    Some(u32::from_le_bytes(*word) as usize)
}
