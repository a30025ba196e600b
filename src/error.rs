use std::io;
use std::path::PathBuf;

use optiprof_program::RunError;

use crate::Failure;

/// Its message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Program(#[from] optiprof_program::Error),
    #[error("{}: {cause}", path.display())]
    Unusable { path: PathBuf, cause: optiprof_program::Error },
    #[error("{}", .0.iter().map(|failure| failure.error.as_str()).collect::<Vec<_>>().join("\n"))]
    Inputs(Vec<Failure>),
    #[error(transparent)]
    Prover(#[from] optiprof_prover::Error),
    #[error(transparent)]
    Weight(#[from] optiprof_profiler::TooHeavy),
    #[error(transparent)]
    Unknown(#[from] optiprof_explainer::Unknown),
    #[error("{} and {} are of different builds or configurations of the guest. Record both with the same ELF and openvm.toml, or start a new profile with `optiprof record` and no --append", .0[0], .0[1])]
    OtherGuest([String; 2]),
    #[error("{} has grown by --append or by merging, and this would replace it. Use `optiprof record --append`, or another --dir, or delete it", .0.display())]
    Grown(PathBuf),
    #[error("on {name}: {cause}")]
    Run { name: String, cause: RunError },
    #[error("cannot write {}: {cause}. Check the path, its permissions and the free space", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("the folder {} has no profile. Run `optiprof record --input PATH`, or go to where you ran it, or name its folder with --dir", .0.display())]
    NoProfile(PathBuf),
    #[error("the folder {} has no chips. Run `optiprof synthesize`, or name another folder with --dir", .0.display())]
    NoChips(PathBuf),
    #[error("there is no chip set {id:?} in {}. Run `optiprof sets` to list them", sets.display())]
    NoSuchSet { id: String, sets: PathBuf },
    #[error("{} has changed since it was profiled, so the profile and chips are for another build. Run `optiprof record` and `optiprof synthesize` again, or name a set of the earlier build with --set", .0.display())]
    SourceChanged(PathBuf),
    #[error(
        "the chips were made for another build or configuration of the guest than the profile. Run `optiprof synthesize` again, or name the earlier set with --set"
    )]
    StaleChips,
    #[error("{} is damaged: {reason}. Restore it, or run `optiprof record` and `optiprof synthesize` again", path.display())]
    Damaged { path: PathBuf, reason: String },
    #[error("{} is damaged: {reason}. Restore it, or delete it and run `optiprof commit`", path.display())]
    DamagedRecursionKey { path: PathBuf, reason: String },
    #[error("{} is missing, or is not a regular file. Restore it, or run `optiprof record` and `optiprof synthesize` again", .0.display())]
    Missing(PathBuf),
    #[error("{} has format {found}, which a later optiprof wrote. Upgrade optiprof", path.display())]
    LaterFormat { path: PathBuf, found: u64 },
    #[error("{} is not optiprof's. Move it, or name another folder with --dir", .0.display())]
    Foreign(PathBuf),
    #[error("the chips were made with --unbounded, so they can only be measured. Run `optiprof synthesize` without it")]
    Unbounded,
    #[error("{} is one chip set, which cannot be changed. Name another folder with --dir", .0.display())]
    IsSet(PathBuf),
    #[error(
        "the set fails its check: {0}. If the guest, key and commitment are the ones that you meant, do not use it"
    )]
    Refuted(String),
    /// All that is wrong with them.
    #[error("{}", .0.join("\n"))]
    Shards(Vec<String>),
    #[error("{0}")]
    Slurm(String),
    #[error("interrupted, so the jobs are cancelled. The same command goes on from the segments that are finished")]
    Interrupted,
    #[error("{0}")]
    Usage(String),
}

impl Error {
    /// Whether a proof was read and found wanting, rather than something else going wrong.
    pub fn is_rejection(&self) -> bool {
        matches!(self, Self::Prover(optiprof_prover::Error::Rejected(_)))
    }
}
