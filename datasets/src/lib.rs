//! Seeded inputs for the example guests. The seed decides an input's shape as well as its contents.

pub mod ethereum;
mod json;
pub mod signatures;
mod text;

use std::io::Read;

use clap::ValueEnum;
use flate2::Compression;
use flate2::read::ZlibEncoder;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Guest {
    Counter,
    Crc,
    Divide,
    Ecrecover,
    Ethereum,
    Inflate,
    Json,
    Keccak,
    Matmul,
    Regex,
    Sort,
    Sha256,
    Sha256Extension,
    U256,
}

impl Guest {
    pub fn name(self) -> String {
        self.to_possible_value().expect("no guest is hidden").get_name().to_owned()
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Inflate => "zz",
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
            Self::Inflate => zlib(rng, bytes, seed),
            Self::Ecrecover => {
                (0..bytes / signatures::RECORD_BYTES).flat_map(|_| signatures::signed(rng).record).collect()
            }
            Self::Sort | Self::Matmul => words(rng, bytes / 4, seed).into_iter().flat_map(u32::to_le_bytes).collect(),
            Self::U256 => (0..bytes / 32).flat_map(|_| wide_word(rng, seed)).collect(),
            Self::Divide => (0..bytes).map(|_| rng.random_range(1..=255)).collect(),
            Self::Keccak | Self::Sha256 if seed % 2 == 1 => text::prose(rng, bytes).into_bytes(),
            Self::Counter | Self::Crc | Self::Keccak | Self::Sha256 | Self::Sha256Extension => {
                (0..bytes).map(|_| rng.random()).collect()
            }
        }
    }

    /// The sizes of the committed inputs: those to train on, then those to test on.
    pub fn committed_sizes(self) -> [&'static [usize]; 2] {
        match self {
            Self::Counter | Self::Divide => [&[60, 110, 150, 170, 190, 199], &[90, 180]],
            Self::Crc | Self::Sha256Extension => [&[], &[]],
            Self::Ecrecover => [&[97, 97], &[97]],
            Self::Inflate => [&[1_000, 2_500, 4_000], &[2_000]],
            Self::Keccak => [&[700, 1_501, 3_000], &[1_100]],
            Self::Matmul => [&[2_000, 4_500, 7_000], &[3_200]],
            Self::U256 => [&[640, 1_280, 1_920], &[960]],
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

/// Uniform. With an even seed one word in eight is shorter, as amounts are.
fn wide_word(rng: &mut ChaCha8Rng, seed: u64) -> [u8; 32] {
    let length = if seed.is_multiple_of(2) && rng.random_ratio(1, 8) { rng.random_range(1..32) } else { 32 };
    std::array::from_fn(|index| if index < length { rng.random() } else { 0 })
}

/// Prose or JSON, at one of three levels of compression. Either shrinks to about a third.
fn zlib(rng: &mut ChaCha8Rng, bytes: usize, seed: u64) -> Vec<u8> {
    let plain = if seed % 2 == 1 { text::prose(rng, 3 * bytes) } else { json::document(rng, 3 * bytes, seed) };
    let (level, mut packed) = (Compression::new([6, 9, 3][seed as usize % 3]), Vec::new());
    ZlibEncoder::new(plain.as_bytes(), level).read_to_end(&mut packed).expect("memory can be read");
    packed
}
