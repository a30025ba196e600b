//! Headers in Osaka's form, with no blobs and no requests.

use sha2::{Digest, Sha256};

use super::state::Address;
use super::{BASE_FEE, rlp};
use crate::ethereum::block::{Hash, keccak};

#[derive(Clone, Copy)]
pub struct Header {
    pub parent_hash: Hash,
    pub beneficiary: Address,
    pub state_root: Hash,
    pub transactions_root: Hash,
    pub receipts_root: Hash,
    pub withdrawals_root: Hash,
    pub bloom: [u8; 256],
    pub number: u64,
    pub gas_limit: u64,
    pub gas_used: u64,
    pub timestamp: u64,
}

impl Header {
    pub fn encode(&self) -> Vec<u8> {
        let (ommers_hash, requests_hash) = (keccak(&rlp::list(&[])), Sha256::digest([]));
        let (difficulty, blob_gas_used, excess_blob_gas) = (0, 0, 0);
        let (randomness, nonce, beacon_root) = ([0; 32], [0; 8], [0; 32]);
        rlp::list(&[
            rlp::bytes(&self.parent_hash),
            rlp::bytes(&ommers_hash),
            rlp::bytes(&self.beneficiary),
            rlp::bytes(&self.state_root),
            rlp::bytes(&self.transactions_root),
            rlp::bytes(&self.receipts_root),
            rlp::bytes(&self.bloom),
            rlp::number(difficulty),
            rlp::number(self.number),
            rlp::number(self.gas_limit),
            rlp::number(self.gas_used),
            rlp::number(self.timestamp),
            rlp::bytes(b"synthetic"),
            rlp::bytes(&randomness),
            rlp::bytes(&nonce),
            rlp::number(BASE_FEE),
            rlp::bytes(&self.withdrawals_root),
            rlp::number(blob_gas_used),
            rlp::number(excess_blob_gas),
            rlp::bytes(&beacon_root),
            rlp::bytes(&requests_hash),
        ])
    }
}
