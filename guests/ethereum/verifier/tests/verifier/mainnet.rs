//! Real blocks, from the folder that `OPTIPROF_BLOCKS` names.

use std::path::PathBuf;
use std::{env, fs};

use alloy_consensus::Header;
use alloy_primitives::keccak256;
use ethereum_verifier::input::Input;
use ethereum_verifier::{Error, verify};
use optiprof_datasets::ethereum::convert;

use crate::{refusal_with_changed, transactions};

/// The smallest first.
fn files() -> Vec<PathBuf> {
    let Some(folder) = env::var_os("OPTIPROF_BLOCKS") else {
        assert!(env::var_os("CI").is_none(), "set OPTIPROF_BLOCKS to a folder of mainnet blocks");
        eprintln!("skipped: OPTIPROF_BLOCKS is not set");
        return Vec::new();
    };
    let entries = fs::read_dir(&folder).unwrap_or_else(|error| panic!("OPTIPROF_BLOCKS is {folder:?}: {error}"));
    let paths = entries.map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.filter(|path| path.to_string_lossy().ends_with(".json.gz")).collect();
    assert!(!files.is_empty(), "{folder:?} holds no <number>.json.gz");
    files.sort_by_key(|path| fs::metadata(path).unwrap().len());
    files
}

#[test]
fn every_block_verifies() {
    for file in files() {
        let input = convert(&file).unwrap();
        let hash = verify(&input.bytes).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        assert_eq!(hash, input.hash);
    }
}

#[test]
fn a_changed_transaction_or_node_is_refused() {
    let Some(file) = files().into_iter().next() else { return };
    let bytes = convert(file).unwrap().bytes;
    let input = Input::parse(&bytes).unwrap();

    let error = refusal_with_changed(&bytes, transactions(input.block)[0]);
    assert!(matches!(error, Error::Mismatch { field: "transactions root", .. }), "{error}");

    let root = alloy_rlp::decode_exact::<Header>(input.headers[0]).unwrap().state_root;
    let error = refusal_with_changed(&bytes, input.nodes.iter().find(|node| keccak256(node) == root).unwrap());
    assert!(error.to_string().contains(&format!("lacks the trie node {root}")), "{error}");
}
