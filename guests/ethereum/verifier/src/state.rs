//! The parent's state, as far as the witness proves it, and the root that the block's changes lead to.

use alloy_primitives::map::AddressMap;
use alloy_primitives::{Address, B256, Bytes, U256, keccak256};
use alloy_trie::{EMPTY_ROOT_HASH, KECCAK_EMPTY, TrieAccount};
use revm::Database;
use revm::database::{BundleAccount, BundleState};
use revm::state::{AccountInfo, Bytecode};

use crate::Error;
use crate::ancestors::Ancestors;
use crate::preimages::Preimages;
use crate::trie::{Change, Nodes};

#[derive(Debug)]
pub struct WitnessState<'a> {
    ancestors: Ancestors,
    nodes: Nodes<'a>,
    codes: Preimages<'a>,
    /// Of the accounts read so far.
    storage_roots: AddressMap<B256>,
}

impl<'a> WitnessState<'a> {
    pub fn new(ancestors: Ancestors, nodes: &[&'a [u8]], codes: &[&'a [u8]]) -> Self {
        Self { ancestors, nodes: Nodes::new(nodes), codes: Preimages::new(codes), storage_roots: AddressMap::default() }
    }

    pub fn root_after(&mut self, changes: BundleState) -> Result<B256, Error> {
        let mut accounts = Vec::with_capacity(changes.state.len());
        for (&address, account) in &changes.state {
            let value = match &account.info {
                Some(info) => {
                    let storage_root = self.storage_root_after(address, account)?;
                    Some(alloy_rlp::encode(TrieAccount::new(info.nonce, info.balance, storage_root, info.code_hash)))
                }
                None => None,
            };
            accounts.push(Change { key: keccak256(address), value });
        }
        self.nodes.root_after(&self.ancestors.parent.state_root, &accounts)
    }

    fn storage_root_after(&mut self, address: Address, account: &BundleAccount) -> Result<B256, Error> {
        let wiped = account.was_destroyed();
        let root = if wiped { EMPTY_ROOT_HASH } else { self.storage_root(address)? };
        let changed = account.storage.iter().filter(|(_, slot)| wiped || slot.is_changed());
        let slots = changed.map(|(index, slot)| Change {
            key: slot_key(index),
            value: (!slot.present_value.is_zero()).then(|| alloy_rlp::encode(slot.present_value)),
        });
        self.nodes.root_after(&root, &slots.collect::<Vec<_>>())
    }

    fn account(&mut self, address: Address) -> Result<Option<TrieAccount>, Error> {
        let encoded = self.nodes.get(&self.ancestors.parent.state_root, &keccak256(address))?;
        let account: Option<TrieAccount> = encoded.map(alloy_rlp::decode_exact).transpose()?;
        self.storage_roots.insert(address, account.as_ref().map_or(EMPTY_ROOT_HASH, |account| account.storage_root));
        Ok(account)
    }

    fn storage_root(&mut self, address: Address) -> Result<B256, Error> {
        match self.storage_roots.get(&address) {
            Some(&root) => Ok(root),
            None => Ok(self.account(address)?.map_or(EMPTY_ROOT_HASH, |account| account.storage_root)),
        }
    }
}

fn slot_key(index: &U256) -> B256 {
    keccak256(index.to_be_bytes::<32>())
}

impl Database for WitnessState<'_> {
    type Error = Error;

    fn basic(&mut self, address: Address) -> Result<Option<AccountInfo>, Error> {
        Ok(self.account(address)?.map(|TrieAccount { nonce, balance, code_hash, .. }| AccountInfo {
            balance,
            nonce,
            code_hash,
            account_id: None,
            code: None,
        }))
    }

    fn code_by_hash(&mut self, hash: B256) -> Result<Bytecode, Error> {
        if hash == KECCAK_EMPTY {
            return Ok(Bytecode::default());
        }
        let code = Bytes::copy_from_slice(self.codes.get(&hash).ok_or(Error::MissingCode(hash))?);
        // Code that only starts like a delegation of EIP-7702 is ordinary code.
        Ok(Bytecode::new_raw_checked(code.clone()).unwrap_or_else(|_| Bytecode::new_legacy(code)))
    }

    fn storage(&mut self, address: Address, index: U256) -> Result<U256, Error> {
        let root = self.storage_root(address)?;
        Ok(self.nodes.get(&root, &slot_key(&index))?.map_or(Ok(U256::ZERO), alloy_rlp::decode_exact)?)
    }

    fn block_hash(&mut self, number: u64) -> Result<B256, Error> {
        self.ancestors.hash(number)
    }
}
