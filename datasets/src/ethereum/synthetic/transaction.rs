//! Signs transactions, and works out their effects by Osaka's rules with no EVM.

use rand::Rng;
use sha2::{Digest, Sha256};

use super::key::{Key, Signature};
use super::recorder::Recorder;
use super::state::{Account, Address, State, Word, word};
use super::{BASE_FEE, rlp};
use crate::ethereum::block::keccak;

const CHAIN_ID: u64 = 1;
pub const GAS_LIMIT: u64 = 100_000;
pub const TIP: u64 = 1_000_000;
const BASE_GAS: u64 = 21_000;
const NEW_AUTHORITY_GAS: u64 = 25_000;

const LEGACY: u8 = 0;
const DYNAMIC_FEE: u8 = 2;
const SET_CODE: u8 = 4;
const AUTHORIZATION_MAGIC: u8 = 5;
const DELEGATION_PREFIX: [u8; 3] = [0xef, 1, 0];

/// The first and only transaction of its sender.
pub struct Transaction {
    sender: Key,
    to: Address,
    action: Action,
}

enum Action {
    Transfer { wei: u64 },
    Record { recorder: Recorder, data: Vec<u8>, answer: Word },
    Delegate { authority: Key },
}

pub struct Outcome {
    pub gas: u64,
    /// A recorder and the word that it logs.
    pub log: Option<(Address, Word)>,
}

impl Transaction {
    pub const KINDS: usize = 6;

    /// Also gives `before` what the transaction needs.
    pub fn random(rng: &mut impl Rng, kind: usize, before: &mut State) -> Self {
        let sender = std::iter::repeat_with(|| Key::random(rng)).find(|key| !before.contains_key(&key.address));
        let sender = sender.expect("the keys never end");
        before.insert(sender.address, Account { balance: rng.random_range(1 << 56..1 << 60), ..Account::default() });

        let action = Action::random(rng, kind);
        let Action::Record { recorder, answer, .. } = action else { return Self { sender, to: rng.random(), action } };
        if answer == [0; 32] || rng.random() {
            before.entry(recorder.address()).or_default().storage.insert(word(&sender.address), rng.random());
        }
        Self { sender, to: recorder.address(), action }
    }

    pub fn kind_byte(&self) -> u8 {
        match self.action {
            Action::Transfer { .. } => LEGACY,
            Action::Record { .. } => DYNAMIC_FEE,
            Action::Delegate { .. } => SET_CODE,
        }
    }

    pub fn signed(&self, rng: &mut impl Rng) -> Vec<u8> {
        let [chain, zero, tip, price, gas] = [CHAIN_ID, 0, TIP, BASE_FEE + TIP, GAS_LIMIT].map(rlp::number);
        let to = rlp::bytes(&self.to);
        let (data, authorizations) = match &self.action {
            Action::Transfer { wei } => {
                let fields = [zero.clone(), price, gas, to, rlp::number(*wei), rlp::bytes(&[])];
                let unsigned = rlp::list(&[&fields[..], &[chain, zero.clone(), zero]].concat());
                return with_signature(&fields, self.sender.sign(rng, &keccak(&unsigned)), 35 + 2 * CHAIN_ID);
            }
            Action::Record { data, .. } => (data.as_slice(), None),
            Action::Delegate { authority } => {
                let fields = [chain.clone(), rlp::bytes(&Recorder::Identity.address()), zero.clone()];
                (&[][..], Some(rlp::list(&[sign_typed(rng, authority, AUTHORIZATION_MAGIC, &fields)])))
            }
        };
        let mut fields = vec![chain, zero.clone(), tip, price, gas, to, zero, rlp::bytes(data), rlp::list(&[])];
        fields.extend(authorizations);
        typed(self.kind_byte(), sign_typed(rng, &self.sender, self.kind_byte(), &fields))
    }

    /// Leaves it to the caller to pay the tip out.
    pub fn apply(&self, state: &mut State) -> Outcome {
        let (mut outcome, mut sent) = (Outcome { gas: BASE_GAS, log: None }, 0);
        match &self.action {
            Action::Transfer { wei } => {
                sent = *wei;
                state.entry(self.to).or_default().balance += sent;
            }
            Action::Record { recorder, data, answer } => {
                let old = state.entry(self.to).or_default().storage.insert(word(&self.sender.address), *answer);
                let (spent, refund) = recorder.gas(data, &old.unwrap_or_default(), answer);
                let tokens: u64 = data.iter().map(|&byte| if byte == 0 { 1 } else { 4 }).sum();
                // EIP-7623 sets a floor by the call data. No refund here reaches its cap, a fifth of the gas.
                outcome = Outcome {
                    gas: BASE_GAS + (4 * tokens + spent - refund).max(10 * tokens),
                    log: Some((self.to, *answer)),
                };
            }
            Action::Delegate { authority } => {
                let code = [&DELEGATION_PREFIX[..], &Recorder::Identity.address()].concat();
                state.insert(authority.address, Account { nonce: 1, code, ..Account::default() });
                outcome.gas += NEW_AUTHORITY_GAS;
            }
        }
        let sender = state.entry(self.sender.address).or_default();
        sender.nonce += 1;
        sender.balance -= sent + outcome.gas * (BASE_FEE + TIP);
        outcome
    }
}

impl Action {
    fn random(rng: &mut impl Rng, kind: usize) -> Self {
        let data: Vec<u8> = (0..rng.random_range(32..200)).map(|_| rng.random()).collect();
        match kind {
            0 => Self::Transfer { wei: rng.random_range(1..1 << 50) },
            1 => Self::Record { recorder: Recorder::Identity, answer: word(&data[..32]), data },
            2 => Self::Record { recorder: Recorder::Sha256, answer: Sha256::digest(&data).into(), data },
            3 => {
                let (signer, hash) = (Key::random(rng), rng.random());
                let Signature { parity, r, s } = signer.sign(rng, &hash);
                let data = [hash, word(&[27 + parity]), r, s].concat();
                Self::Record { recorder: Recorder::Ecrecover, data, answer: word(&signer.address) }
            }
            // Clears a slot, which takes a key out of a trie.
            4 => Self::Record { recorder: Recorder::Identity, data: vec![0; 32], answer: [0; 32] },
            _ => Self::Delegate { authority: Key::random(rng) },
        }
    }
}

/// EIP-2718's form of a transaction or a receipt.
pub fn typed(kind: u8, payload: Vec<u8>) -> Vec<u8> {
    if kind == LEGACY { payload } else { [vec![kind], payload].concat() }
}

fn sign_typed(rng: &mut impl Rng, key: &Key, kind: u8, fields: &[Vec<u8>]) -> Vec<u8> {
    with_signature(fields, key.sign(rng, &keccak(&typed(kind, rlp::list(fields)))), 0)
}

fn with_signature(fields: &[Vec<u8>], Signature { parity, r, s }: Signature, parity_offset: u64) -> Vec<u8> {
    let signature = [rlp::number(parity_offset + u64::from(parity)), rlp::wide_number(&r), rlp::wide_number(&s)];
    rlp::list(&[fields, &signature].concat())
}
