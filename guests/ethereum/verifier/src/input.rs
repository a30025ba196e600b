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
        let rest = &mut bytes;
        let input = Self { block: item(rest)?, headers: list(rest)?, codes: list(rest)?, nodes: list(rest)? };
        if rest.is_empty() { Ok(input) } else { Err(Error::Input) }
    }
}

fn list<'a>(rest: &mut &'a [u8]) -> Result<Vec<&'a [u8]>, Error> {
    (0..word(rest)?).map(|_| item(rest)).collect()
}

fn item<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], Error> {
    let length = word(rest)?;
    let padded = length.checked_next_multiple_of(4).and_then(|padded| rest.split_off(..padded));
    Ok(&padded.ok_or(Error::Input)?[..length])
}

fn word(rest: &mut &[u8]) -> Result<usize, Error> {
    let (word, tail) = rest.split_first_chunk().ok_or(Error::Input)?;
    *rest = tail;
    Ok(u32::from_le_bytes(*word) as usize)
}
