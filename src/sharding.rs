//! `prove --shard`.

use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;

use crate::aggregating::add_leaves;
use crate::kept::Kept;
use crate::shard::{self, Header};
use crate::usage::{cpu_time, peak_bytes};
use crate::{Error, Input, Job, Listener, Progress, Set, Shard, Sizes, Stage, Vm, files};

/// A shard that has been written.
#[derive(Debug, Serialize)]
pub struct ProvedShard {
    pub shard: Shard,
    /// How many of the run's instructions come before its own.
    pub first_instruction: u64,
    pub instructions: u64,
    pub segments: usize,
    /// Those among them that were proved before.
    pub kept_segments: usize,
    pub leaves: usize,
    #[serde(flatten)]
    pub sizes: Sizes,
    /// From input to file, with the keys.
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_bytes: u64,
    /// Of the whole run. No shard proves them alone.
    #[serde(with = "hex")]
    pub public_values: Vec<u8>,
    pub file: PathBuf,
}

impl Set {
    /// Proves one share of a run into a file, for [`Self::merge`]. With [`Job::aggregate`] that has its leaf proofs too.
    ///
    /// The shares follow from the set, the input and their number alone. What an earlier call has proved is not proved again.
    pub fn prove_shard(&self, input: &Input, shard: Shard, job: Job, listener: Listener) -> Result<ProvedShard, Error> {
        let (started, cpu, shard) = (Instant::now(), cpu_time(), shard.checked()?);
        self.check_shardable(job)?;
        let trial = self.trial(input, job.max_instructions)?;
        files::check_writable(job.output)?;
        let mut prover = self.chip_prover(listener)?;
        listener(Progress::Stage(Stage::Sharing, None));
        let cuts = prover.cuts(trial.run, shard.count as usize)?;
        let span = cuts[shard.index as usize]..cuts[shard.index as usize + 1];

        let run = trial.id(self);
        let kept = Kept::beside(job.output, run.clone());
        let mut pieces = kept.load();
        pieces.append(kept.read(job.output).unwrap_or_default());
        let done = trial.fill(&mut prover, &span, &mut pieces, Some(&kept), listener)?;
        listener(Progress::Stage(Stage::Verifying, None));
        let mut new = pieces.segments.iter().filter(|segment| !done.contains(&segment.instructions));
        if !new.all(|segment| segment.is_segment_under(&prover.key)) {
            return Err(optiprof_prover::Error::Rejected("OpenVM's verifier refuses a segment".to_owned()).into());
        }
        let sizes = pieces.sizes(&prover.key);
        // Leaves from an earlier try would make `merge` aggregate.
        pieces.leaves.retain(|_| job.aggregate);
        pieces.fit_leaves();
        if job.aggregate && pieces.bare_segments().next().is_some() {
            let key = prover.key.clone();
            drop(prover);
            add_leaves(&self.generate_recursion(&key, listener)?, &mut pieces, Some(&kept), |_| 0, listener)?;
        }
        shard::write(job.output, &Header { run, shard: Some(shard), span: span.clone() }, &pieces)?;
        kept.clear();
        Ok(ProvedShard {
            shard,
            first_instruction: span.start,
            instructions: span.end - span.start,
            segments: pieces.segments.len(),
            kept_segments: done.len(),
            leaves: pieces.leaves.len(),
            sizes,
            seconds: started.elapsed().as_secs_f64(),
            cpu_seconds: (cpu_time() - cpu).as_secs_f64(),
            peak_bytes: peak_bytes(),
            public_values: trial.public_values,
            file: job.output.to_owned(),
        })
    }

    pub(crate) fn check_shardable(&self, job: Job) -> Result<(), Error> {
        if job.vm == Vm::Stock || !self.without.is_empty() {
            return Err(Error::Usage(
                "shards are proved with the set's chips and all of the prover's techniques".to_owned(),
            ));
        }
        self.key_digest().map(drop)
    }
}
