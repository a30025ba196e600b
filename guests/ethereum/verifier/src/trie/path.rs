//! Paths as ranges of a key's nibbles, and their hex-prefix encoding.
//!
//! A node keeps a whole key rather than its own part of it, so it can move up or down the trie unchanged.

use core::ops::Range;

use alloy_primitives::B256;

use crate::Error;

pub const KEY_NIBBLES: usize = 64;
const ODD_FLAG: u8 = 0x10;
const LEAF_FLAG: u8 = 0x20;

pub fn nibble(bytes: &impl AsRef<[u8]>, index: usize) -> usize {
    let byte = bytes.as_ref()[index / 2];
    usize::from(if index.is_multiple_of(2) { byte >> 4 } else { byte & 0xf })
}

pub fn set_nibble(bytes: &mut [u8], index: usize, value: usize) {
    let (byte, value) = (&mut bytes[index / 2], value as u8);
    *byte = if index.is_multiple_of(2) { *byte & 0xf | value << 4 } else { *byte & 0xf0 | value };
}

pub fn first_difference(left: &B256, right: &B256, mut range: Range<usize>) -> Option<usize> {
    range.find(|&index| nibble(left, index) != nibble(right, index))
}

pub struct Path {
    pub key: B256,
    pub end: usize,
    pub is_leaf: bool,
}

/// Lays an encoded path over `key`, from the nibble `start`.
pub fn decode(encoded: &[u8], mut key: B256, start: usize) -> Result<Path, Error> {
    let flags = *encoded.first().ok_or(Error::MalformedNode)?;
    let skipped = if flags & ODD_FLAG == 0 { 2 } else { 1 };
    let (end, is_leaf) = (start + 2 * encoded.len() - skipped, flags & LEAF_FLAG != 0);
    let fits = if is_leaf { end == KEY_NIBBLES } else { start < end && end < KEY_NIBBLES };
    if !fits {
        return Err(Error::MalformedNode);
    }
    copy_nibbles(encoded, skipped, &mut key.0, start..end);
    Ok(Path { key, end, is_leaf })
}

pub fn encode<'b>(key: &B256, range: Range<usize>, buffer: &'b mut [u8; 33]) -> &'b [u8] {
    let is_odd = range.len() % 2 == 1;
    let skipped = if is_odd { 1 } else { 2 };
    buffer[0] = if is_odd { ODD_FLAG } else { 0 } | if range.end == KEY_NIBBLES { LEAF_FLAG } else { 0 };
    copy_nibbles(&key.0, range.start, buffer, skipped..skipped + range.len());
    &buffer[..1 + range.len() / 2]
}

fn copy_nibbles(source: &[u8], mut from: usize, target: &mut [u8], mut to: Range<usize>) {
    // A leaf's path, the only long kind, ends on a byte's end on both sides, so all but its first nibble go as bytes.
    while !to.is_empty() && !(from | to.start | to.end).is_multiple_of(2) {
        set_nibble(target, to.start, nibble(&source, from));
        (from, to.start) = (from + 1, to.start + 1);
    }
    target[to.start / 2..to.end / 2].copy_from_slice(&source[from / 2..][..to.len() / 2]);
}
