//! Seeded inputs for the example guests. The seed decides an input's shape as well as its contents.

pub mod ethereum;
mod json;
mod text;

use clap::ValueEnum;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Guest {
    Counter,
    Divide,
    Ethereum,
    Json,
    Regex,
    Sort,
    Sha256,
}

impl Guest {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Regex => "txt",
            _ => "bin",
        }
    }

    /// An input of about `bytes` bytes.
    pub fn generate(self, bytes: usize, seed: u64) -> Vec<u8> {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        match self {
            Self::Ethereum => ethereum::synthetic_block(rng, bytes).input().bytes,
            Self::Json => json::document(rng, bytes, seed).into_bytes(),
            Self::Regex => text::prose(rng, bytes).into_bytes(),
            Self::Sort => words(rng, bytes / 4, seed).into_iter().flat_map(u32::to_le_bytes).collect(),
            Self::Divide => (0..bytes).map(|_| rng.random_range(1..=255)).collect(),
            Self::Sha256 if seed % 2 == 1 => text::prose(rng, bytes).into_bytes(),
            Self::Counter | Self::Sha256 => (0..bytes).map(|_| rng.random()).collect(),
        }
    }

    /// The sizes of the committed inputs: those to train on, then those to test on.
    pub fn committed_sizes(self) -> [&'static [usize]; 2] {
        match self {
            Self::Counter | Self::Divide => [&[60, 110, 150, 170, 190, 199], &[90, 180]],
            Self::Ethereum => [&[5_000, 6_000, 7_000], &[5_500]],
            Self::Json => [&[6_000, 14_000, 22_000, 30_000, 40_000, 9_000], &[12_000, 45_000]],
            Self::Regex => [&[6_000, 30_000, 70_000, 140_000], &[20_000, 110_000]],
            Self::Sort => [&[4_000, 12_000, 20_000, 32_000, 40_000, 8_000], &[10_000, 48_000]],
            Self::Sha256 => [&[3_000, 9_001, 17_030, 26_000], &[5_500, 32_000]],
        }
    }
}

/// Uniform, uniform in a smaller range with repeats, or spread over many magnitudes.
fn words(rng: &mut ChaCha8Rng, count: usize, seed: u64) -> Vec<u32> {
    let word = |_| match seed % 3 {
        0 => rng.random(),
        1 => rng.random_range(0..=4 * count as u32),
        _ => rng.random::<u32>() >> rng.random_range(0..16),
    };
    (0..count).map(word).collect()
}
