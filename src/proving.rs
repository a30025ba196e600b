//! `prove`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use optiprof_program::digest;
use optiprof_prover::{Proof, Prover, Sizes, StockProver};
use serde::Serialize;

use crate::set::CHIPS;
use crate::{Error, Input, Listener, Progress, Set, Stage, files, stored};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Vm {
    Optimised,
    /// OpenVM's own SDK prover, with the set's parameters.
    Stock,
}

#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    pub vm: Vm,
    /// Whether to go on from the segments' proofs to one STARK.
    pub aggregate: bool,
    pub max_instructions: u64,
    pub output: &'a Path,
}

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

impl Set {
    /// Writes a proof only once OpenVM's verifier has accepted it.
    pub fn prove(&self, input: &Input, job: Job, listener: Listener) -> Result<Proved, Error> {
        let (guest, manifest) = (self.guest()?, &self.manifest);
        let started = Instant::now();
        let instructions = guest.run(input, job.max_instructions)?.instructions;
        let rehearsal = started.elapsed();
        files::check_writable(job.output)?;

        listener(Progress::Allowance(manifest.limits.memory));
        listener(Progress::Stage(Stage::GeneratingKey, None));
        let (proof, key, elapsed, times) = match job.vm {
            Vm::Stock => {
                let mut prover = StockProver::new(&guest.program, &manifest.parameters, &manifest.limits)?;
                listener(Progress::Stage(Stage::ProvingStock, None));
                let started = Instant::now();
                (prover.prove(input)?, prover.key, started.elapsed(), None)
            }
            Vm::Optimised => {
                let expected = self.key_digest()?;
                let mut prover = Prover::new(&guest.program, &manifest.parameters, self.chips()?)?;
                prover.without = &self.without;
                if digest(&prover.key.to_bytes()) != expected {
                    return Err(stored::damaged(&self.folder.join(CHIPS))("its chips do not give the set's key"));
                }
                listener(Progress::Stage(Stage::Proving, Some(instructions)));
                let (started, advance) = (Instant::now(), |proved| listener(Progress::Advance(proved)));
                (
                    prover.prove(input, instructions, manifest.limits.optimised_without(&self.without), &advance)?,
                    prover.key,
                    rehearsal + started.elapsed(),
                    Some(prover.times),
                )
            }
        };
        listener(Progress::Stage(Stage::Verifying, None));
        let (public_values, segments, sizes) =
            (proof.verify(&key, self.exe_commitment()?)?, proof.segments(), proof.sizes(&key));
        let app_peak_bytes = peak_bytes();

        let (proof, aggregation_seconds) = if job.aggregate {
            let recursion = self.recursion(job.vm, &key, listener)?;
            listener(Progress::Stage(Stage::Aggregating, None));
            let started = Instant::now();
            let (proof, seconds) = (recursion.aggregate(proof)?, started.elapsed().as_secs_f64());
            recursion.key.verify(&proof)?;
            (Proof::Aggregated(proof), Some(seconds))
        } else {
            (Proof::App(proof), None)
        };
        files::write(job.output, &proof.to_bytes())?;
        let (seconds, proof) = (elapsed.as_secs_f64(), job.output.to_owned());
        Ok(Proved {
            vm: job.vm,
            seconds,
            execution_seconds: times.map(|times| (rehearsal + times.execution).as_secs_f64()),
            trace_seconds: times.map(|times| times.traces.as_secs_f64()),
            aggregation_seconds,
            peak_bytes: peak_bytes(),
            app_peak_bytes,
            segments,
            instructions,
            sizes,
            public_values,
            proof,
        })
    }
}

fn peak_bytes() -> u64 {
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    getrusage(UsageWho::RUSAGE_SELF).map_or(0, |usage| usage.max_rss() as u64 * unit)
}
