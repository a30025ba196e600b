//! Why a file cannot be converted, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot read it: {0}")]
    Read(io::Error),
    #[error("it is a folder. Name the files in it instead.")]
    Folder,
    #[error("cannot unpack it: {0}. Copy or save it again.")]
    Gzip(io::Error),
    #[error("it is empty. Check that the node answers, and save its reply again.")]
    Empty,
    #[error("it is cut short. Save the reply again.")]
    CutShort,
    #[error(
        "it is not JSON ({error}), and starts with {start:?}. Save the body of the node's reply, and nothing else."
    )]
    NotJson { error: serde_json::Error, start: String },
    #[error(
        "the node replied with the error {0}. Ask a node that serves the `debug` methods and still has the block's \
         state, such as reth with `--http.api eth,debug`."
    )]
    Rpc(String),
    #[error("the node returned nothing, so it does not have the block. Check the number, and that the node is synced.")]
    NoResult,
    #[error(
        "it holds neither a raw block nor a witness. Save the replies to debug_getRawBlock and debug_executionWitness."
    )]
    Unknown,
    #[error("it is from chain {0}, and the guest verifies only mainnet, chain 1")]
    Chain(String),
    #[error("`{field}` is not hex: {error}. Save the reply again.")]
    Hex { field: String, error: hex::FromHexError },
    #[error("the witness's `{0}` is not a list of hex strings. Save the witness from a recent reth.")]
    NotHexList(&'static str),
    #[error("the block's RLP is malformed ({0}). Save the reply to debug_getRawBlock.")]
    BlockRlp(alloy_rlp::Error),
    #[error("a header in the witness is malformed ({0}). Save the reply to debug_executionWitness again.")]
    HeaderRlp(alloy_rlp::Error),
    #[error("the witness has no headers, and the parent's is needed. Save the witness from a recent reth.")]
    NoHeaders,
    #[error("its `{0}` is not that of its block. Save the block again.")]
    Mislabelled(&'static str),
    #[error("no file holds the witness of block {0}. Add the reply to debug_executionWitness for {0:#x}.")]
    NoWitness(u64),
    #[error("no file holds block {0}, which this witness is for. Add the reply to debug_getRawBlock for {0:#x}.")]
    NoBlock(u64),
    #[error("the files hold different blocks or witnesses for block {0}. Give one of each.")]
    Conflict(u64),
    #[error("it holds {0} blocks where one is expected")]
    NotOneBlock(usize),
}

impl Problem {
    pub(super) fn in_file(self, path: &Path) -> Error {
        Error { path: path.into(), problem: self }
    }
}
