//! The verifier, run natively.

mod mainnet;
mod synthetic;
mod trie;

use ethereum_verifier::{Error, verify};

/// Why `input` is refused once the last byte of `part`, which lies within it, is changed.
fn refusal_with_changed(input: &[u8], part: &[u8]) -> Error {
    let mut changed = input.to_vec();
    changed[part.as_ptr_range().end.addr() - input.as_ptr().addr() - 1] ^= 1;
    verify(&changed).unwrap_err()
}

/// The transactions of an encoded block, where they lie.
fn transactions(block: &[u8]) -> Vec<&[u8]> {
    let items = |mut list| match alloy_rlp::Header::decode_raw(&mut list).unwrap() {
        alloy_rlp::PayloadView::List(items) => items,
        alloy_rlp::PayloadView::String(_) => panic!("not a list"),
    };
    items(items(block)[1])
}
