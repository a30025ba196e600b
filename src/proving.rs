//! `prove`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use optiprof_prover::{Proof, Sizes};
use serde::Serialize;

use crate::aggregating::aggregate;
use crate::kept::Kept;
use crate::trial::Trial;
use crate::usage::peak_bytes;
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
    /// The CPU time of the whole process during `seconds`.
    pub cpu_seconds: f64,
    /// For OpenVM's verifier to accept the app proof.
    pub verification_seconds: f64,
    pub recursion_key_seconds: Option<f64>,
    pub aggregation_seconds: Option<f64>,
    /// Of the process.
    pub peak_bytes: u64,
    /// The same before aggregation.
    pub app_peak_bytes: u64,
    pub segments: usize,
    /// Those among them that an earlier call had proved. No time above has them.
    pub kept_segments: usize,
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
    ///
    /// With chips, it keeps its segments and leaves beside the file until then. After a kill it does only what is left.
    pub fn prove(&self, input: &Input, job: Job, listener: Listener) -> Result<Proved, Error> {
        let trial = self.trial(input, job.max_instructions)?;
        files::check_writable(job.output)?;
        let mut prover = self.prover(job.vm, listener)?;
        let kept = (job.vm == Vm::Optimised).then(|| Kept::beside(job.output, trial.id(self)));
        let (run, pieces) = prover.prove_tried(&trial, kept.as_ref(), listener)?;
        let ProvedRun { proof, public_values, instructions, sizes, elapsed, cpu, verification, times, kept_segments } =
            run;
        let (segments, app_peak_bytes) = (proof.segments(), peak_bytes());
        let (proof, recursion_key_seconds, aggregation_seconds) = if job.aggregate {
            let started = Instant::now();
            let recursion = prover.recursion(listener)?;
            self.store_recursion(job.vm, recursion)?;
            let (key_seconds, started) = (started.elapsed().as_secs_f64(), Instant::now());
            let (_, stored) = aggregate(recursion, pieces, kept.as_ref(), listener)?;
            (Proof::Aggregated(stored), Some(key_seconds), Some(started.elapsed().as_secs_f64()))
        } else {
            (Proof::App(proof), None, None)
        };
        files::write(job.output, &proof.to_bytes())?;
        kept.into_iter().for_each(Kept::clear);
        Ok(Proved {
            vm: job.vm,
            seconds: elapsed.as_secs_f64(),
            execution_seconds: times.map(|times| times.execution.as_secs_f64()),
            trace_seconds: times.map(|times| times.traces.as_secs_f64()),
            cpu_seconds: cpu.as_secs_f64(),
            verification_seconds: verification.as_secs_f64(),
            recursion_key_seconds,
            aggregation_seconds,
            peak_bytes: peak_bytes(),
            app_peak_bytes,
            segments,
            kept_segments,
            instructions,
            sizes,
            public_values,
            proof: job.output.to_owned(),
        })
    }

    /// Generates the traces that a proof with chips would have, and checks them without proving.
    pub fn dry_run(&self, input: &Input, max_instructions: u64, listener: Listener) -> Result<Rehearsed, Error> {
        let Trial { run, public_values, .. } = self.trial(input, max_instructions)?;
        let (mut prover, instructions) = (self.chip_prover(listener)?, run.instructions);
        listener(Progress::Stage(Stage::CheckingTraces, Some(instructions)));
        let started = Instant::now();
        let segments = prover.rehearse(run, |_| {}, &|done| listener(Progress::Advance(done)))?;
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
