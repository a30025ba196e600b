//! A block that is valid by mainnet's rules, on a made-up parent. Its roots are worked out without revm or alloy's
//! types, so that the guest is tested against a second opinion.

mod header;
pub(crate) mod key;
mod receipt;
mod recorder;
mod rlp;
mod state;
mod transaction;
mod trie;

use rand::Rng;

use self::header::Header;
use self::recorder::Recorder;
use self::state::{Account, State};
use self::transaction::{GAS_LIMIT, TIP, Transaction};
use super::BlockInput;
use super::block::{Block, Witness, keccak};

const PARENT_NUMBER: u64 = 24_200_000;
/// In Osaka, after both changes to its blob parameters.
const PARENT_TIMESTAMP: u64 = 1_768_000_000;
const BASE_FEE: u64 = 1_000_000_000;
const WEI_PER_GWEI: u64 = 1_000_000_000;
/// The queues of EIP-7002 and EIP-7251, which every block calls. Here they stop at once.
const REQUEST_CONTRACTS: [&str; 2] =
    ["00000961ef480eb55e80d19ad83579a64c007002", "0000bbddc7ce488642fb579f8b00f3a590007251"];

const BYTES_WITHOUT_TRANSACTIONS: usize = 2200;
const BYTES_PER_TRANSACTION: usize = 420;
/// Keeps the block under Osaka's limit on size.
const MAX_TRANSACTIONS: usize = 20_000;

/// In the parts that a node would return.
#[derive(Clone)]
pub struct SyntheticBlock {
    pub block: Vec<u8>,
    pub headers: Vec<Vec<u8>>,
    pub codes: Vec<Vec<u8>>,
    pub nodes: Vec<Vec<u8>>,
}

impl SyntheticBlock {
    /// Panics if the block or the headers were changed into something malformed.
    pub fn input(self) -> BlockInput {
        let witness = Witness::parse(&self.headers, self.codes, self.nodes).expect("well-formed headers");
        BlockInput::new(&Block::parse(self.block).expect("a well-formed block"), &witness)
    }
}

/// A block whose input has about `bytes` bytes, with at least one transaction of each kind and one withdrawal.
pub fn synthetic_block(rng: &mut impl Rng, bytes: usize) -> SyntheticBlock {
    let count = bytes.saturating_sub(BYTES_WITHOUT_TRANSACTIONS) / BYTES_PER_TRANSACTION;
    let mut state = contracts();
    let transactions: Vec<_> = (0..count.clamp(Transaction::KINDS, MAX_TRANSACTIONS))
        .map(|index| Transaction::random(rng, index % Transaction::KINDS, &mut state))
        .collect();

    let codes = state.values().map(|account| account.code.clone()).filter(|code| !code.is_empty()).collect();
    let mut nodes = Vec::new();
    // A parent that is half full leaves the base fee as it is.
    let gas_target = GAS_LIMIT * transactions.len() as u64;
    let parent = Header {
        parent_hash: rng.random(),
        beneficiary: rng.random(),
        state_root: state::root(&state, &mut nodes),
        transactions_root: rng.random(),
        receipts_root: rng.random(),
        withdrawals_root: rng.random(),
        bloom: [0; 256],
        number: PARENT_NUMBER,
        gas_limit: 2 * gas_target,
        gas_used: gas_target,
        timestamp: PARENT_TIMESTAMP,
    };
    SyntheticBlock { block: child(rng, &parent, state, &transactions), headers: vec![parent.encode()], codes, nodes }
}

fn contracts() -> State {
    let contract = |code| Account { nonce: 1, code, ..Account::default() };
    let queues = REQUEST_CONTRACTS.map(|address| (hex::FromHex::from_hex(address).expect("an address"), vec![0]));
    let recorders = Recorder::ALL.map(|recorder| (recorder.address(), recorder.code()));
    queues.into_iter().chain(recorders).map(|(address, code)| (address, contract(code))).collect()
}

fn child(rng: &mut impl Rng, parent: &Header, mut state: State, transactions: &[Transaction]) -> Vec<u8> {
    let (mut gas_used, mut receipts, mut logs) = (0, Vec::new(), Vec::new());
    for transaction in transactions {
        let outcome = transaction.apply(&mut state);
        gas_used += outcome.gas;
        receipts.push(receipt::encode(transaction.kind_byte(), gas_used, outcome.log));
        logs.extend(outcome.log);
    }
    state.entry(parent.beneficiary).or_default().balance += gas_used * TIP;

    let (payee, gwei) = (rng.random(), rng.random_range(1..100_000_000));
    state.entry(payee).or_default().balance += gwei * WEI_PER_GWEI;
    let withdrawals = [rlp::list(&[rlp::number(0), rlp::number(0), rlp::bytes(&payee), rlp::number(gwei)])];

    let signed: Vec<_> = transactions.iter().map(|transaction| transaction.signed(rng)).collect();
    let header = Header {
        parent_hash: keccak(&parent.encode()),
        state_root: state::root(&state, &mut Vec::new()),
        transactions_root: trie::list_root(&signed),
        receipts_root: trie::list_root(&receipts),
        withdrawals_root: trie::list_root(&withdrawals),
        bloom: receipt::bloom(&logs),
        number: parent.number + 1,
        gas_used,
        timestamp: parent.timestamp + 12,
        ..*parent
    };
    // In a block, a typed transaction is a string, and a legacy one is the list that it is.
    let in_block = |bytes: Vec<u8>| if bytes[0] < alloy_rlp::EMPTY_LIST_CODE { rlp::bytes(&bytes) } else { bytes };
    let body: Vec<_> = signed.into_iter().map(in_block).collect();
    rlp::list(&[header.encode(), rlp::list(&body), rlp::list(&[]), rlp::list(&withdrawals)])
}
