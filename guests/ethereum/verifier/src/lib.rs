//! Verifies an Ethereum mainnet block, from Paris to Osaka, with no state but the block's execution witness.

mod ancestors;
mod body;
mod error;
mod execution;
mod forks;
mod header;
pub mod input;
mod preimages;
mod state;
pub mod trie;

use alloy_consensus::TxEnvelope;
use alloy_primitives::B256;

use crate::ancestors::Ancestors;
pub use crate::error::Error;
use crate::error::ensure_equal;
use crate::input::Input;
use crate::state::WitnessState;

type Block = alloy_consensus::Block<TxEnvelope>;

/// The hash of the block in `input`, if it is a valid child of the parent that it names.
pub fn verify(input: &[u8]) -> Result<B256, Error> {
    let input = Input::parse(input)?;
    let (block, hash) = body::decode(input.block)?;
    let ancestors = Ancestors::link(&block.header, &input.headers)?;
    header::check(&block.header, &ancestors.parent)?;
    body::check(&block, input.block.len())?;

    let mut state = WitnessState::new(ancestors, &input.nodes, &input.codes);
    let changes = execution::execute(&block, &mut state)?;
    ensure_equal("state root", block.header.state_root, state.root_after(changes)?)?;
    Ok(hash)
}
