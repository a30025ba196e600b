//! Finds the witness's nodes and codes by their hashes, so that a changed one is as good as missing.

use core::hash::{Hash, Hasher};

use alloy_primitives::map::HashMap;
use alloy_primitives::{B256, keccak256};

#[derive(Debug)]
pub struct Preimages<'a>(HashMap<Digest, &'a [u8]>);

impl<'a> Preimages<'a> {
    pub fn new(items: &[&'a [u8]]) -> Self {
        Self(items.iter().map(|&item| (Digest(keccak256(item)), item)).collect())
    }

    pub fn get(&self, hash: &B256) -> Option<&'a [u8]> {
        self.0.get(&Digest(*hash)).copied()
    }
}

/// Aligned, so that it moves by words.
#[derive(Debug, PartialEq, Eq)]
#[repr(align(4))]
struct Digest(B256);

/// One word of a digest is random enough for a table, and hashing all eight costs a tenth of a block's instructions.
impl Hash for Digest {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let [a, b, c, d, ..] = self.0.0;
        hasher.write_u32(u32::from_le_bytes([a, b, c, d]));
    }
}
