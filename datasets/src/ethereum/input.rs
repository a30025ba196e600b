//! The guest's input, in the format that `docs/ethereum.md` gives.

use super::block::{Block, Witness};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockInput {
    pub number: u64,
    /// What the guest reveals if the block is valid.
    pub hash: [u8; 32],
    pub bytes: Vec<u8>,
}

impl BlockInput {
    pub(super) fn new(block: &Block, witness: &Witness) -> Self {
        let mut bytes = Vec::new();
        push_item(&mut bytes, &block.rlp);
        push_list(&mut bytes, witness.headers.iter().map(|header| &header.rlp));
        push_list(&mut bytes, witness.codes.iter());
        push_list(&mut bytes, witness.nodes.iter());
        Self { number: block.header.number, hash: block.header.hash, bytes }
    }
}

fn push_list<'a>(out: &mut Vec<u8>, items: impl ExactSizeIterator<Item = &'a Vec<u8>>) {
    out.extend((items.len() as u32).to_le_bytes());
    items.for_each(|item| push_item(out, item));
}

fn push_item(out: &mut Vec<u8>, item: &[u8]) {
    out.extend((item.len() as u32).to_le_bytes());
    out.extend(item);
    out.resize(out.len().next_multiple_of(4), 0);
}
