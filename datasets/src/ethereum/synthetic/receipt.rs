//! Receipts and their Bloom filters.

use super::rlp;
use super::state::{Address, Word};
use super::transaction::typed;
use crate::ethereum::block::keccak;

/// Of a transaction that succeeded, and logged at most one word as both topic and data.
pub fn encode(kind: u8, gas_so_far: u64, log: Option<(Address, Word)>) -> Vec<u8> {
    let encoded_log = log
        .map(|(address, word)| rlp::list(&[rlp::bytes(&address), rlp::list(&[rlp::bytes(&word)]), rlp::bytes(&word)]));
    let bloom = rlp::bytes(&bloom(log.as_slice()));
    typed(kind, rlp::list(&[rlp::number(1), rlp::number(gas_so_far), bloom, rlp::list(encoded_log.as_slice())]))
}

pub fn bloom(logs: &[(Address, Word)]) -> [u8; 256] {
    let mut bloom = [0; 256];
    for hash in logs.iter().flat_map(|(address, topic)| [keccak(address), keccak(topic)]) {
        for pair in hash[..6].chunks(2) {
            let bit = usize::from(u16::from_be_bytes([pair[0], pair[1]]) % 2048);
            bloom[255 - bit / 8] |= 1 << (bit % 8);
        }
    }
    bloom
}
