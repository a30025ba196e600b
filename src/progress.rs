//! What a long job tells whoever waits for it.

/// Hears of progress, from any thread.
pub type Listener<'a> = &'a (dyn Fn(Progress) + Sync);

/// News of a long job.
#[derive(Clone, Debug)]
pub enum Progress {
    /// A stage begins, with its amount of work if that is known.
    Stage(Stage, Option<u64>),
    /// The stage has turned out to have this much more.
    MoreWork(u64),
    /// This much of it is done.
    Advance(u64),
    /// A proof begins that is sized for this many bytes. An allocator that keeps freed memory should heed it.
    Allowance(u64),
    /// Something that is probably a mistake, and does not stop the job.
    Warning(String),
    /// Something worth knowing before a long wait.
    Note(String),
}

/// A part of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    TryingInputs,
    Recording,
    ChoosingChips,
    CheckingChips,
    GeneratingKey,
    Measuring,
    Proving,
    ProvingStock,
    Verifying,
    GeneratingRecursionKeys,
    Aggregating,
    CheckingTraces,
    Sharing,
    OnSlurm,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::TryingInputs => "trying the inputs",
            Self::Recording => "recording",
            Self::ChoosingChips => "choosing chips",
            Self::CheckingChips => "checking the chips",
            Self::GeneratingKey => "generating the key",
            Self::Measuring => "measuring",
            Self::Proving => "proving",
            Self::ProvingStock => "proving with stock OpenVM",
            Self::Verifying => "verifying",
            Self::GeneratingRecursionKeys => "generating the recursion's keys",
            Self::Aggregating => "aggregating",
            Self::CheckingTraces => "checking constraints and buses",
            Self::Sharing => "cutting the run into shards",
            Self::OnSlurm => "waiting for Slurm's jobs",
        }
    }
}
