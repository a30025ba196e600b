//! A profile-guided compiler that makes OpenVM proofs cheaper.
//!
//! A [`Workspace`] is the folder that holds a guest's profile and chip sets. [`Workspace::record`] and
//! [`Workspace::synthesize`] fill it, and a [`Set`] from it measures, proves, verifies and checks itself.

mod checking;
mod derivations;
mod error;
mod figures;
mod files;
mod guest;
mod inputs;
mod manifest;
mod progress;
mod proving;
mod recording;
mod recursion;
mod set;
mod stored;
mod synthesis;
mod tune;
mod verifying;
mod workspace;

pub use checking::{Checked, Published, Rejected};
pub use error::Error;
pub use figures::{Factors, Figures, InputFigures, Split, Summary};
pub use inputs::{Failure, Inputs};
pub use optiprof_program::{DEFAULT_MAX_INSTRUCTIONS, Input, InputFormat};
pub use optiprof_prover::{Commitment, DEFAULT_MEMORY_GIB, Part, Parts, Proof, Sizes, Speedup};
pub use optiprof_synthesizer::{Options, Technique};
pub use progress::{Listener, Progress, Stage};
pub use proving::{Job, Proved, Vm};
pub use recording::Recorded;
pub use set::Set;
pub use synthesis::{Settings, Synthesized};
pub use tune::{Race, Tuned};
pub use verifying::{Commitments, Verified};
pub use workspace::Workspace;
