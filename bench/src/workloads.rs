//! What is measured, and the targets.

use std::path::Path;

use anyhow::Result;
use optiprof_datasets::Guest;

/// In millions.
pub const MIN_INSTRUCTIONS: f64 = 10.0;
/// In millions of instructions a second, on one core.
pub const MIN_RECORD_RATE: f64 = 20.0;
pub const MAX_SYNTHESIZE_SECONDS: f64 = 20.0;
/// Of the time of `synthesize`.
pub const MAX_CHECK_SHARE: f64 = 0.25;
/// Any proof may take this many times as long as stock, or else this many seconds longer.
pub const MAX_SLOWDOWN: [f64; 2] = [1.05, 1.0];
pub const MAX_PEAK_GIB: f64 = 12.0;

/// The sizes of the training inputs, in hundredths of the test input's. Their seeds count from `TRAIN_SEED`.
const TRAIN_SIZES: [usize; 6] = [10, 20, 30, 40, 50, 60];
const TRAIN_SEED: u64 = 100;
const SHORT_BYTES: usize = 100;
const TEST_SEED: u64 = 2025;

pub struct Workload {
    pub guest: Guest,
    test_bytes: usize,
    pub riscv_cells: f64,
    /// The least gain in RISC-V cells over `--no-optimism`, and over `--no-superblocks`.
    pub ablation: Option<f64>,
    pub speedup: f64,
    pub hit_rate: f64,
}

const BRANCHY: Workload = Workload {
    guest: Guest::Json,
    test_bytes: 0,
    riscv_cells: 7.0,
    ablation: Some(1.25),
    speedup: 3.5,
    hit_rate: 0.93,
};

pub const WORKLOADS: [Workload; 4] = [
    Workload { guest: Guest::Json, test_bytes: 250_000, ..BRANCHY },
    Workload { guest: Guest::Regex, test_bytes: 400_000, ..BRANCHY },
    Workload { guest: Guest::Sort, test_bytes: 300_000, ..BRANCHY },
    Workload {
        guest: Guest::Sha256,
        test_bytes: 200_000,
        riscv_cells: 14.0,
        ablation: None,
        speedup: 6.0,
        hit_rate: 0.99,
    },
];

impl Workload {
    /// Writes the folder `train` and the files `test` and `short`.
    pub fn write_inputs(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir(folder.join("train"))?;
        for (size, seed) in TRAIN_SIZES.into_iter().zip(TRAIN_SEED..) {
            std::fs::write(
                folder.join(format!("train/{seed}")),
                self.guest.generate(self.test_bytes * size / 100, seed),
            )?;
        }
        std::fs::write(folder.join("short"), self.guest.generate(SHORT_BYTES, TEST_SEED))?;
        Ok(std::fs::write(folder.join("test"), self.guest.generate(self.test_bytes, TEST_SEED))?)
    }
}
