//! A message as rows of `p3-sha256-air`, and the digest that those rows hold.

use std::borrow::Borrow;

use p3_field::PrimeField32;
use p3_matrix::dense::RowMajorMatrix;
use p3_sha256_air::{BLOCK_WORDS, INPUT_WORDS, NUM_SHA256_COLS, SHA256_IV, Sha256Cols, generate_trace_rows};

use crate::config::{LOG_BLOWUP, Val};

pub struct Trace {
    pub cells: RowMajorMatrix<Val>,
    /// The rows after these compress zeros, to make the height a power of two.
    message_rows: usize,
}

impl Trace {
    pub fn of(message: &[u8]) -> Self {
        let mut inputs = compression_inputs(message);
        let message_rows = inputs.len();
        inputs.resize(message_rows.next_power_of_two(), [0; INPUT_WORDS]);
        Self { cells: generate_trace_rows(inputs, LOG_BLOWUP), message_rows }
    }

    /// The output of the last block's row.
    pub fn digest(&self) -> [u8; 32] {
        let row: &Sha256Cols<Val> =
            self.cells.values[(self.message_rows - 1) * NUM_SHA256_COLS..][..NUM_SHA256_COLS].borrow();
        adapter::digest(row.h_out.map(|bits| (0..).zip(bits).map(|(place, bit)| bit.as_canonical_u32() << place).sum()))
    }
}

/// Each block of the padded message, followed by the chaining value that it starts from.
fn compression_inputs(message: &[u8]) -> Vec<[u32; INPUT_WORDS]> {
    let mut state = SHA256_IV;
    let mut inputs = Vec::new();
    for block in adapter::blocks(message) {
        inputs.push(std::array::from_fn(|index| match index.checked_sub(BLOCK_WORDS) {
            None => block[index],
            Some(state_index) => state[state_index],
        }));
        sha2::compress256(&mut state, &[block.into_iter().flat_map(u32::to_be_bytes).collect()]);
    }
    inputs
}
