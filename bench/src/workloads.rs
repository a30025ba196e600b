//! What is measured, and the targets.

use std::fs;
use std::path::Path;

use anyhow::Result;
use optiprof_datasets::{Guest, signatures};

use crate::figure::Target::{self, AtLeast};

/// The sizes of the training inputs, in hundredths of the test input's. Their seeds count from `TRAIN_SEED`.
const TRAIN_SIZES: [usize; 6] = [10, 20, 30, 40, 50, 60];
const TRAIN_SEED: u64 = 100;
const TEST_SEED: u64 = 2025;
/// For the guests that [`WORKLOADS`] lacks. It is the size of a committed input.
const USUAL_BYTES_WITHOUT_TARGETS: usize = 5_500;

#[derive(Clone, Copy)]
pub struct Workload {
    pub guest: Guest,
    pub test_bytes: usize,
    pub short_bytes: usize,
    pub speedup: Target,
    pub riscv_cells: Target,
    /// The gain in RISC-V cells over `--no-optimism`, and over `--no-superblocks`.
    pub ablation: Target,
    pub hit_rate: Target,
}

/// Each test input takes just over 20 million instructions.
pub const WORKLOADS: [Workload; 9] = [
    Workload {
        riscv_cells: AtLeast(14.0),
        hit_rate: AtLeast(0.99),
        ..Workload::new(Guest::Sha256, 325_000).time(23.0)
    },
    Workload::new(Guest::Keccak, 159_000).time(23.0),
    Workload::new(Guest::Regex, 570_000).time(7.0).cells(12.0).branchy(),
    Workload::new(Guest::Sort, 460_000).time(7.0).cells(12.0).branchy(),
    Workload::new(Guest::Json, 310_000).time(5.0).cells(12.0).branchy(),
    Workload::new(Guest::Inflate, 150_000).time(5.0).cells(12.0),
    Workload::new(Guest::U256, 110_000).time(6.0).cells(10.0),
    Workload::new(Guest::Matmul, 96_000).time(6.0).cells(10.0),
    // A signature takes over 11 million, so the short run has none.
    Workload { short_bytes: 0, ..Workload::new(Guest::Ecrecover, 2 * signatures::RECORD_BYTES).time(5.0).cells(10.0) },
];

impl Workload {
    /// With no targets.
    pub const fn new(guest: Guest, test_bytes: usize) -> Self {
        let none = Target::None;
        Self { guest, test_bytes, short_bytes: 100, speedup: none, riscv_cells: none, ablation: none, hit_rate: none }
    }

    const fn time(self, factor: f64) -> Self {
        Self { speedup: AtLeast(factor), ..self }
    }

    const fn cells(self, factor: f64) -> Self {
        Self { riscv_cells: AtLeast(factor), ..self }
    }

    const fn branchy(self) -> Self {
        Self { ablation: AtLeast(1.25), hit_rate: AtLeast(0.93), ..self }
    }

    pub fn of(guest: Guest) -> Option<Self> {
        WORKLOADS.into_iter().find(|workload| workload.guest == guest)
    }

    /// With inputs of so many hundredths of the guest's usual size.
    pub fn scaled(guest: Guest, hundredths: usize) -> Self {
        let usual = Self::of(guest).map_or(USUAL_BYTES_WITHOUT_TARGETS, |workload| workload.test_bytes);
        Self::new(guest, (usual * hundredths / 100).max(signatures::RECORD_BYTES))
    }

    /// Writes the folder `train` and the file `test`.
    pub fn write_inputs(&self, folder: &Path) -> Result<()> {
        fs::create_dir(folder.join("train"))?;
        for (size, seed) in TRAIN_SIZES.into_iter().zip(TRAIN_SEED..) {
            // Less than one signature would train nothing.
            let bytes = (self.test_bytes * size / 100).max(signatures::RECORD_BYTES);
            fs::write(folder.join(format!("train/{seed}")), self.guest.generate(bytes, seed))?;
        }
        self.write_unprofiled(&folder.join("test"), self.test_bytes)
    }

    pub fn write_unprofiled(&self, file: &Path, bytes: usize) -> Result<()> {
        Ok(fs::write(file, self.guest.generate(bytes, TEST_SEED))?)
    }
}
