//! Decodes a block and checks that its body is the one that its header commits to.

use alloy_consensus::proofs::calculate_transaction_root;
use alloy_consensus::{Transaction, TxEnvelope};
use alloy_hardforks::mainnet::MAINNET_OSAKA_TIMESTAMP;
use alloy_primitives::B256;

use crate::Block;
use crate::error::{Error, ensure, ensure_equal};
use crate::forks::blob_params;

/// EIP-7934.
const MAX_OSAKA_BLOCK_BYTES: usize = 8 << 20;

/// The block and its hash.
pub fn decode(mut encoded: &[u8]) -> Result<(Block, B256), Error> {
    let sealed = Block::decode_sealed(&mut encoded)?;
    if encoded.is_empty() { Ok(sealed.into_parts()) } else { Err(alloy_rlp::Error::UnexpectedLength.into()) }
}

pub fn check(Block { header, body }: &Block, encoded_bytes: usize) -> Result<(), Error> {
    let fits = header.timestamp < MAINNET_OSAKA_TIMESTAMP || encoded_bytes <= MAX_OSAKA_BLOCK_BYTES;
    ensure(fits, "it has at most 8 MiB")?;
    ensure(body.ommers.is_empty(), "it has no ommers")?;
    ensure(!body.transactions.iter().any(carries_blobs), "its transactions come without their blobs")?;
    ensure_equal("transactions root", header.transactions_root, calculate_transaction_root(&body.transactions))?;
    ensure_equal("withdrawals root", header.withdrawals_root, body.calculate_withdrawals_root())?;

    let params = blob_params(header.timestamp);
    let blob_gas: u64 = body.transactions.iter().filter_map(Transaction::blob_gas_used).sum();
    ensure(blob_gas <= params.map_or(0, |params| params.max_blob_gas_per_block()), "its blobs fit its fork's limit")?;
    ensure_equal("blob gas used", header.blob_gas_used, params.map(|_| blob_gas))
}

/// alloy also decodes the form in which blob transactions are gossiped.
fn carries_blobs(transaction: &TxEnvelope) -> bool {
    transaction.as_eip4844().is_some_and(|signed| signed.tx().sidecar().is_some())
}
