//! Proves and verifies with fused chips, on OpenVM as it is published.

mod aggregate;
mod air;
mod execute;
mod hashed;
mod keys;
mod limits;
mod measure;
mod memory;
mod outline;
mod pieces;
mod proof;
mod prove;
mod rehearsal;
mod sizes;
mod speedup;
mod stock;
mod tables;
mod trace;
mod vm;

pub use aggregate::{Aggregated, Recursion, StarkKey};
pub use hashed::Hashed;
pub use keys::{AppKey, Commitment, Parameters, commit_exe, exe_commitment, parameters_with_height};
pub use limits::{DEFAULT_MEMORY_GIB, SegmentLimits, check_parameters};
pub use measure::{Measurement, Meter};
use openvm_stark_sdk::config::baby_bear_poseidon2::{BabyBearPoseidon2Config, BabyBearPoseidon2CpuEngine};
pub use optiprof_device::Leaves;
use optiprof_program::RunError;
pub use pieces::{Piece, Pieces};
pub use proof::{AppProof, Proof};
pub use prove::{Prover, Run, Times};
pub use sizes::{Part, Parts, Sizes};
pub use speedup::Speedup;
pub use stock::StockProver;
pub use vm::Room;

type Protocol = BabyBearPoseidon2Config;
/// Named, since a host's `cuda` feature changes OpenVM's default.
type Engine = BabyBearPoseidon2CpuEngine;
type Backend = openvm_cpu_backend::CpuBackend<Protocol>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error("the proof parameters give {bits:.1} bits of security, and 100 are required. Use OpenVM's defaults")]
    Insecure { bits: f64 },
    #[error("the program or a lookup table needs {rows} rows. Raise --log-stacked-height to at least {}", rows.next_power_of_two().ilog2())]
    TooLow { rows: u64 },
    #[error(
        "a proof at this height needs --max-memory of at least {gib} GiB. Raise that, or lower --log-stacked-height"
    )]
    TooLittleMemory { gib: u64 },
    #[error("the proof parameters do not suit the VM: {0}. Use OpenVM's defaults for both")]
    Mismatch(String),
    #[error("in segment {segment}, {fault}. A proof would not verify. Please report it, and use --stock meanwhile")]
    Unsatisfied { segment: usize, fault: String },
    #[error("OpenVM failed: {0}")]
    OpenVm(String),
    #[error("the proof does not verify: {0}")]
    Rejected(String),
}

/// OpenVM's errors are many generic types, and callers can only show them.
fn openvm(error: impl std::fmt::Display) -> Error {
    Error::OpenVm(error.to_string())
}
