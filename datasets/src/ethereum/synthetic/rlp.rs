//! RLP items of mixed types, built from the inside out.

use alloy_rlp::Header;

pub fn bytes(bytes: &[u8]) -> Vec<u8> {
    alloy_rlp::encode(bytes)
}

pub fn number(value: u64) -> Vec<u8> {
    alloy_rlp::encode(value)
}

/// A big-endian number of any width.
pub fn wide_number(digits: &[u8]) -> Vec<u8> {
    bytes(&digits[digits.iter().take_while(|&&digit| digit == 0).count()..])
}

/// A list of items that are encoded already.
pub fn list(items: &[Vec<u8>]) -> Vec<u8> {
    let (payload, mut out) = (items.concat(), Vec::new());
    Header { list: true, payload_length: payload.len() }.encode(&mut out);
    out.extend(payload);
    out
}
