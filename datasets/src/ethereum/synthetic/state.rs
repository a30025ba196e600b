//! The whole state of a made-up chain.

use std::collections::BTreeMap;

use super::{rlp, trie};
use crate::ethereum::block::{Hash, keccak};

pub type Address = [u8; 20];
pub type Word = [u8; 32];
pub type State = BTreeMap<Address, Account>;

#[derive(Clone, Default)]
pub struct Account {
    pub nonce: u64,
    pub balance: u64,
    pub code: Vec<u8>,
    pub storage: BTreeMap<Word, Word>,
}

/// Pads on the left.
pub fn word(bytes: &[u8]) -> Word {
    let mut word = [0; 32];
    word[32 - bytes.len()..].copy_from_slice(bytes);
    word
}

/// Adds the nodes of every trie to `nodes`.
pub fn root(state: &State, nodes: &mut Vec<Vec<u8>>) -> Hash {
    let accounts: Vec<_> = state.iter().map(|(address, account)| (keccak(address), encode(account, nodes))).collect();
    trie::root(accounts, nodes)
}

fn encode(account: &Account, nodes: &mut Vec<Vec<u8>>) -> Vec<u8> {
    let set = account.storage.iter().filter(|(_, value)| **value != [0; 32]);
    let storage_root = trie::root(set.map(|(slot, value)| (keccak(slot), rlp::wide_number(value))), nodes);
    let code_hash = keccak(&account.code);
    rlp::list(&[
        rlp::number(account.nonce),
        rlp::number(account.balance),
        rlp::bytes(&storage_root),
        rlp::bytes(&code_hash),
    ])
}
