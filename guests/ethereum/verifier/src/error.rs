//! Why a block is refused.

use core::fmt::Debug;

use alloy_evm::block::BlockExecutionError;
use alloy_primitives::B256;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the input is not a block with its witness, as `optiprof-datasets ethereum` writes them")]
    Input,
    #[error("the block or its witness holds bad RLP: {0}")]
    Rlp(#[from] alloy_rlp::Error),
    #[error("the witness lacks the header of block {0}")]
    MissingHeader(u64),
    #[error("the witness lacks the trie node {0}")]
    MissingNode(B256),
    #[error("the witness lacks the code {0}")]
    MissingCode(B256),
    #[error("the witness holds a trie node that is malformed")]
    MalformedNode,
    #[error("the block breaks the rule that {0}")]
    Rule(&'static str),
    #[error("the header's {field} is {claimed} but should be {expected}")]
    Mismatch { field: &'static str, claimed: String, expected: String },
    #[error("transaction {0} has an invalid signature")]
    Signature(usize),
    #[error("execution failed: {0}")]
    Execution(#[from] BlockExecutionError),
}

impl revm::database_interface::DBErrorMarker for Error {}

pub fn ensure(holds: bool, rule: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Rule(rule)) }
}

pub fn ensure_equal<T: PartialEq + Debug>(field: &'static str, claimed: T, expected: T) -> Result<(), Error> {
    if claimed == expected {
        return Ok(());
    }
    Err(Error::Mismatch { field, claimed: format!("{claimed:?}"), expected: format!("{expected:?}") })
}
