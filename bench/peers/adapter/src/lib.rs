//! What the adapters in Rust share: the message that they are given, their clock, and the JSON that they print.

mod constants;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use cpu_time::ProcessTime;
use serde::Serialize;

pub use constants::{INITIAL, ROUNDS};

/// SHA-256 compresses this many bytes at a time.
pub const BLOCK_BYTES: usize = 64;

/// What one stage took.
#[derive(Clone, Copy, Serialize)]
pub struct Took {
    pub seconds: f64,
    pub cpu_seconds: f64,
}

/// What an adapter prints, once its system's verifier has accepted the proof.
#[derive(Serialize)]
pub struct Answer {
    /// Whatever depends on the message's length and not on its bytes.
    pub setup_seconds: f64,
    /// With witness generation.
    pub prove: Took,
    pub verify_seconds: f64,
    /// In the unit that `systems.toml` names.
    pub circuit_size: u64,
    pub proof_bytes: u64,
    /// As the proof states it. The bench compares it with the sha2 crate's.
    #[serde(with = "hex")]
    pub digest: [u8; 32],
}

pub fn timed<T>(stage: impl FnOnce() -> T) -> (T, Took) {
    let (wall, cpu) = (Instant::now(), ProcessTime::now());
    let result = stage();
    (result, Took { seconds: wall.elapsed().as_secs_f64(), cpu_seconds: cpu.elapsed().as_secs_f64() })
}

/// Proves the message in the file that the last argument names, and prints the answer.
pub fn main(prove: impl FnOnce(&[u8]) -> Result<Answer>) -> Result<()> {
    let file = std::env::args_os().skip(1).next_back().context("name the file that holds the message")?;
    let message = std::fs::read(&file).with_context(|| format!("cannot read {}", Path::new(&file).display()))?;
    println!("{}", serde_json::to_string(&prove(&message)?)?);
    Ok(())
}

/// The message with SHA-256's padding, as the words of each block.
pub fn blocks(message: &[u8]) -> Vec<[u32; 16]> {
    let mut padded = [message, &[0x80]].concat();
    padded.resize((padded.len() + 8).next_multiple_of(BLOCK_BYTES) - 8, 0);
    padded.extend((8 * message.len() as u64).to_be_bytes());
    let words: Vec<_> = padded.as_chunks().0.iter().copied().map(u32::from_be_bytes).collect();
    words.as_chunks().0.to_vec()
}

/// The digest that a final state stands for.
pub fn digest(state: [u32; 8]) -> [u8; 32] {
    std::array::from_fn(|index| state[index / 4].to_be_bytes()[index % 4])
}
