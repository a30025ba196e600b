//! Runs a block on revm, and checks what its header says of the outcome.

use std::borrow::Cow;

use alloy_consensus::proofs::calculate_receipt_root;
use alloy_consensus::transaction::{Recovered, SignerRecoverable};
use alloy_consensus::{Header, ReceiptEnvelope};
use alloy_eips::eip7685::Requests;
use alloy_evm::block::{BlockExecutionResult, BlockExecutor};
use alloy_evm::eth::receipt_builder::AlloyReceiptBuilder;
use alloy_evm::eth::spec::EthSpec;
use alloy_evm::eth::{EthBlockExecutionCtx, EthBlockExecutor};
use alloy_evm::{EthEvmFactory, EvmEnv, EvmFactory};
use alloy_primitives::{B256, Bloom};
use revm::database::states::bundle_state::BundleRetention;
use revm::database::{BundleState, State};

use crate::Block;
use crate::error::{Error, ensure_equal};
use crate::forks::blob_params;
use crate::state::WitnessState;

const MAINNET_CHAIN_ID: u64 = 1;

/// The accounts and storage slots that the block changes.
pub fn execute(Block { header, body }: &Block, witness: &mut WitnessState) -> Result<BundleState, Error> {
    let spec = EthSpec::mainnet();
    let mut state = State::builder().with_database(witness).with_bundle_update().build();
    let environment = EvmEnv::for_eth_block(header, &spec, MAINNET_CHAIN_ID, blob_params(header.timestamp));
    let context = EthBlockExecutionCtx {
        parent_hash: header.parent_hash,
        parent_beacon_block_root: header.parent_beacon_block_root,
        ommers: &[],
        withdrawals: body.withdrawals.as_ref().map(|withdrawals| Cow::Borrowed(withdrawals.as_slice())),
        extra_data: header.extra_data.clone(),
        tx_count_hint: Some(body.transactions.len()),
        slot_number: None,
    };
    let evm = EthEvmFactory::default().create_evm(&mut state, environment);
    let mut executor = EthBlockExecutor::new(evm, context, &spec, AlloyReceiptBuilder::default());

    executor.apply_pre_execution_changes()?;
    for (index, transaction) in body.transactions.iter().enumerate() {
        let sender = transaction.recover_signer().map_err(|_| Error::Signature(index))?;
        executor.execute_transaction(Recovered::new_unchecked(transaction, sender))?;
    }
    check_outcome(header, &executor.apply_post_execution_changes()?)?;

    state.merge_transitions(BundleRetention::PlainState);
    Ok(state.take_bundle())
}

fn check_outcome(header: &Header, outcome: &BlockExecutionResult<ReceiptEnvelope>) -> Result<(), Error> {
    ensure_equal("gas used", header.gas_used, outcome.gas_used)?;
    ensure_equal("receipts root", header.receipts_root, calculate_receipt_root(&outcome.receipts))?;
    let mut bloom = Bloom::ZERO;
    outcome.receipts.iter().for_each(|receipt| bloom.accrue_bloom(receipt.logs_bloom()));
    ensure_equal("logs bloom", header.logs_bloom, bloom)?;
    match header.requests_hash {
        Some(claimed) => ensure_equal("requests hash", claimed, requests_hash(&outcome.requests)),
        None => Ok(()),
    }
}

/// EIP-7685, for requests that the executor lists by type and without empty ones. alloy's own would hash in software.
fn requests_hash(requests: &Requests) -> B256 {
    let crypto = revm::precompile::crypto();
    let digests: Vec<_> = requests.iter().map(|request| crypto.sha256(request)).collect();
    crypto.sha256(digests.as_flattened()).into()
}
