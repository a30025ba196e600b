//! `prove`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use optiprof_program::Outcome;
use optiprof_prover::{Proof, Sizes};
use serde::Serialize;

use crate::{Error, Input, Listener, Progress, ProvedRun, Set, Stage, Vm, files};

/// What [`Set::prove`] is to make.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    pub vm: Vm,
    /// Whether to go on from the segments' proofs to one STARK.
    pub aggregate: bool,
    pub max_instructions: u64,
    pub output: &'a Path,
}

/// A proof that has been written.
#[derive(Debug, Serialize)]
pub struct Proved {
    pub vm: Vm,
    /// From input to app proof, with execution and trace generation, without key generation.
    pub seconds: f64,
    /// Of those, in running the guest and its guards. Most of this overlaps proving. The stock prover does not say.
    pub execution_seconds: Option<f64>,
    /// And in generating traces.
    pub trace_seconds: Option<f64>,
    pub aggregation_seconds: Option<f64>,
    /// Of the process.
    pub peak_bytes: u64,
    /// The same before aggregation.
    pub app_peak_bytes: u64,
    pub segments: usize,
    pub instructions: u64,
    #[serde(flatten)]
    pub sizes: Sizes,
    #[serde(with = "hex")]
    pub public_values: Vec<u8>,
    pub proof: PathBuf,
}

/// A run whose traces meet every constraint and balance every bus.
#[derive(Debug, Serialize)]
pub struct Rehearsed {
    pub seconds: f64,
    pub peak_bytes: u64,
    pub segments: usize,
    pub instructions: u64,
    #[serde(flatten)]
    pub sizes: Sizes,
    #[serde(with = "hex")]
    pub public_values: Vec<u8>,
}

impl Set {
    /// Proves one run into a file, once OpenVM's verifier has accepted the proof. For many runs, see [`Self::prover`].
    pub fn prove(&self, input: &Input, job: Job, listener: Listener) -> Result<Proved, Error> {
        let trial = self.trial(input, job.max_instructions)?;
        files::check_writable(job.output)?;
        let mut prover = self.prover(job.vm, listener)?;
        let ProvedRun { proof, public_values, instructions, sizes, elapsed, times } =
            prover.prove_tried(trial, listener)?;
        let (segments, app_peak_bytes) = (proof.segments(), peak_bytes());
        let (proof, aggregation_seconds) = if job.aggregate {
            self.store_recursion(job.vm, prover.recursion(listener)?)?;
            let started = Instant::now();
            (Proof::Aggregated(prover.aggregate(proof, listener)?.versioned()?), Some(started.elapsed().as_secs_f64()))
        } else {
            (Proof::App(proof), None)
        };
        files::write(job.output, &proof.to_bytes())?;
        Ok(Proved {
            vm: job.vm,
            seconds: elapsed.as_secs_f64(),
            execution_seconds: times.map(|times| times.execution.as_secs_f64()),
            trace_seconds: times.map(|times| times.traces.as_secs_f64()),
            aggregation_seconds,
            peak_bytes: peak_bytes(),
            app_peak_bytes,
            segments,
            instructions,
            sizes,
            public_values,
            proof: job.output.to_owned(),
        })
    }

    /// Generates the traces that a proof with chips would have, and checks them without proving.
    pub fn dry_run(&self, input: &Input, max_instructions: u64, listener: Listener) -> Result<Rehearsed, Error> {
        let Outcome { instructions, public_values } = self.guest()?.run(input, max_instructions)?;
        listener(Progress::Allowance(self.manifest.limits.memory));
        listener(Progress::Stage(Stage::GeneratingKey, None));
        let mut prover = self.optimised_prover()?;
        listener(Progress::Stage(Stage::CheckingTraces, Some(instructions)));
        let (started, limits) = (Instant::now(), self.manifest.limits.optimised_without(&self.without));
        let segments =
            prover.rehearse(input, instructions, limits, &|done| listener(Progress::Advance(done)), |_| {})?;
        Ok(Rehearsed {
            seconds: started.elapsed().as_secs_f64(),
            peak_bytes: peak_bytes(),
            segments: segments.len(),
            instructions,
            sizes: segments.into_iter().sum(),
            public_values,
        })
    }
}

fn peak_bytes() -> u64 {
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    getrusage(UsageWho::RUSAGE_SELF).map_or(0, |usage| usage.max_rss() as u64 * unit)
}
