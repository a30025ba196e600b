//! Blocks and witnesses, read just far enough to pair them. Whether they are valid is for the guest to say.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use alloy_rlp::{Decodable, PayloadView};
use tiny_keccak::{Hasher, Keccak};

use super::Problem;

const PARENT_HASH_FIELD: usize = 0;
const NUMBER_FIELD: usize = 8;

pub type Hash = [u8; 32];

pub fn keccak(bytes: &[u8]) -> Hash {
    let (mut hasher, mut hash) = (Keccak::v256(), [0; 32]);
    hasher.update(bytes);
    hasher.finalize(&mut hash);
    hash
}

pub struct Header {
    pub rlp: Vec<u8>,
    pub hash: Hash,
    pub parent_hash: Hash,
    pub number: u64,
}

impl Header {
    fn parse(rlp: &[u8]) -> alloy_rlp::Result<Self> {
        let fields = items(rlp)?;
        let field = |index: usize| fields.get(index).copied().ok_or(alloy_rlp::Error::InputTooShort);
        let parent_hash = Hash::decode(&mut field(PARENT_HASH_FIELD)?)?;
        Ok(Self { rlp: rlp.to_vec(), hash: keccak(rlp), parent_hash, number: u64::decode(&mut field(NUMBER_FIELD)?)? })
    }
}

pub struct Block {
    pub rlp: Vec<u8>,
    pub header: Header,
}

impl Block {
    pub fn parse(rlp: Vec<u8>) -> Result<Self, Problem> {
        let header = items(&rlp).and_then(|parts| Header::parse(parts.first().ok_or(alloy_rlp::Error::InputTooShort)?));
        Ok(Self { header: header.map_err(Problem::BlockRlp)?, rlp })
    }
}

/// Nodes list a witness's parts in any order. Here they have one, so that a block always gives the same input.
pub struct Witness {
    /// The parent, then as many of its ancestors as follow without a gap.
    pub headers: Vec<Header>,
    pub codes: BTreeSet<Vec<u8>>,
    pub nodes: BTreeSet<Vec<u8>>,
}

impl Witness {
    pub fn parse(headers: &[Vec<u8>], codes: Vec<Vec<u8>>, nodes: Vec<Vec<u8>>) -> Result<Self, Problem> {
        let parsed: Result<Vec<_>, _> = headers.iter().map(|rlp| Header::parse(rlp)).collect();
        let mut headers = parsed.map_err(Problem::HeaderRlp)?;
        headers.sort_by_key(|header| Reverse(header.number));
        headers.dedup_by(|older, kept| older.hash != kept.parent_hash);
        if headers.is_empty() {
            return Err(Problem::NoHeaders);
        }
        Ok(Self { headers, codes: codes.into_iter().collect(), nodes: nodes.into_iter().collect() })
    }

    pub fn is_for(&self, block: &Block) -> bool {
        self.headers[0].hash == block.header.parent_hash
    }

    pub fn block_number(&self) -> u64 {
        self.headers[0].number.saturating_add(1)
    }
}

fn items(mut list: &[u8]) -> alloy_rlp::Result<Vec<&[u8]>> {
    match alloy_rlp::Header::decode_raw(&mut list)? {
        PayloadView::List(items) if list.is_empty() => Ok(items),
        PayloadView::List(_) => Err(alloy_rlp::Error::UnexpectedLength),
        PayloadView::String(_) => Err(alloy_rlp::Error::UnexpectedString),
    }
}
