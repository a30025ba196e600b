//! The chain of headers behind the block: it gives the state to start from, and the answers to `BLOCKHASH`.

use alloy_consensus::Header;
use alloy_primitives::{B256, keccak256};

use crate::Error;

#[derive(Debug)]
pub struct Ancestors {
    pub parent: Header,
    /// The parent's hash first.
    hashes: Vec<B256>,
}

impl Ancestors {
    /// Accepts each of `headers` only if the one before names it as its parent.
    pub fn link(child: &Header, headers: &[&[u8]]) -> Result<Self, Error> {
        let missing = |age: usize| Error::MissingHeader(child.number.saturating_sub(age as u64 + 1));
        let mut hashes = vec![child.parent_hash];
        let mut parent = None;
        for (age, encoded) in headers.iter().enumerate() {
            if keccak256(encoded) != hashes[age] {
                return Err(missing(age));
            }
            let header: Header = alloy_rlp::decode_exact(encoded)?;
            hashes.push(header.parent_hash);
            parent.get_or_insert(header);
        }
        Ok(Self { parent: parent.ok_or_else(|| missing(0))?, hashes })
    }

    pub fn hash(&self, number: u64) -> Result<B256, Error> {
        let age = self.parent.number.checked_sub(number).and_then(|age| usize::try_from(age).ok());
        age.and_then(|age| self.hashes.get(age)).copied().ok_or(Error::MissingHeader(number))
    }
}
