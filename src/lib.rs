//! A profile-guided compiler that makes OpenVM proofs cheaper.
//!
//! | Type | Its job |
//! | --- | --- |
//! | [`Workspace`] | The folder of a guest's profile and chip sets. It records and synthesizes. |
//! | [`Set`] | One chip set. It measures, verifies, checks and explains itself. |
//! | [`Prover`] | A set's keys, loaded once for many proofs. It proves and aggregates. |
//! | [`Input`], [`Inputs`] | One run's input and several, from files or from OpenVM's `StdIn`. |
//!
//! ```no_run
//! use openvm_sdk::StdIn;
//! use optiprof::{Inputs, Settings, Vm, Workspace};
//!
//! # fn main() -> Result<(), optiprof::Error> {
//! let (workspace, silence) = (Workspace::new("optiprof"), &|_| {});
//! let typical = Inputs::from_iter([StdIn::from_bytes(b"one"), StdIn::from_bytes(b"another")]);
//! workspace.record("guest.elf".as_ref(), None, &typical, silence)?;
//! workspace.synthesize(&Settings::default(), silence)?;
//!
//! let set = workspace.set(None)?;
//! let mut prover = set.prover(Vm::Optimised, silence)?;
//! let run = prover.prove(StdIn::from_bytes(b"a third"), silence)?;
//! let aggregated = prover.aggregate(run.proof, silence)?;
//! # Ok(())
//! # }
//! ```
//!
//! A host needs the compiler flags and the allocator that `docs/library.md` lists, or it proves slowly.

mod aggregating;
mod cache;
mod checking;
mod derivations;
mod error;
mod explaining;
mod figures;
mod files;
mod guest;
mod inputs;
mod joining;
mod kept;
mod listing;
mod manifest;
mod measured;
mod merging;
mod package;
mod profiles;
mod progress;
mod prover;
mod proving;
mod recording;
mod recursion;
mod reporting;
mod roll_call;
mod set;
mod shard;
mod sharding;
mod slurm;
mod stored;
mod synthesis;
mod trial;
mod tune;
mod usage;
mod vectors;
mod verifying;
mod workspace;

pub use checking::{Checked, Published, Rejected};
pub use error::Error;
pub use figures::{Factors, Figures, InputFigures, Split, Summary};
pub use inputs::{Failure, Inputs, save_input};
pub use joining::{Merged, Shards};
pub use listing::Listed;
pub use optiprof_explainer::{Basis, ChipDrift, Drift, Explanation, Ladder, Subject};
pub use optiprof_profiler::MAX_WEIGHT;
pub use optiprof_program::{DEFAULT_MAX_INSTRUCTIONS, Input, InputFormat};
pub use optiprof_prover::{
    Aggregated, AppKey, AppProof, Commitment, DEFAULT_MEMORY_GIB, Part, Parts, Proof, Sizes, Speedup, StarkKey,
};
pub use optiprof_synthesizer::{Options, Technique};
pub use package::{GuestFiles, Target};
pub use progress::{Listener, Progress, Stage};
pub use prover::{ProvedRun, Prover, Vm};
pub use proving::{Job, Proved, Rehearsed};
pub use recording::{Addition, Recorded};
pub use reporting::Reported;
pub use set::Set;
pub use shard::{MAX_SHARDS, Shard};
pub use sharding::ProvedShard;
pub use slurm::{Cluster, Submission};
pub use synthesis::{Settings, Synthesized};
pub use tune::{Race, Tuned};
pub use vectors::vector_advice;
pub use verifying::{Commitments, Verified};
pub use workspace::Workspace;
