//! A set's keys, loaded once for many proofs.

use std::time::{Duration, Instant};

use optiprof_program::digest;
use optiprof_prover::{Aggregated, AppKey, AppProof, Hashed, Pieces, Recursion, Run, Sizes, StockProver, Times};
use serde::Serialize;

use crate::aggregating::aggregate;
use crate::cache::HASHED;
use crate::kept::Kept;
use crate::set::CHIPS;
use crate::trial::Trial;
use crate::usage::cpu_time;
use crate::{DEFAULT_MAX_INSTRUCTIONS, Error, Input, Listener, Progress, Set, Stage, stored, vector_advice};

/// Which circuits prove a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Vm {
    /// The set's chips, beside the stock ones.
    Optimised,
    /// OpenVM's own SDK prover, with the set's parameters.
    Stock,
}

/// Proves runs of one guest, one after another. It returns only proofs that OpenVM's verifier has accepted.
pub struct Prover<'a> {
    /// A run that is longer is refused.
    pub max_instructions: u64,
    set: &'a Set,
    engine: Engine<'a>,
    /// Made when it is first needed.
    recursion: Option<Recursion>,
}

enum Engine<'a> {
    Optimised(Box<optiprof_prover::Prover<'a>>),
    Stock(Box<StockProver>),
}

/// An app proof, with what it says and what it took.
pub struct ProvedRun {
    /// Its field is OpenVM's `ContinuationVmProof`.
    pub proof: AppProof,
    pub public_values: Vec<u8>,
    pub instructions: u64,
    pub sizes: Sizes,
    /// From input to proof, without its verification.
    pub elapsed: Duration,
    /// That of the whole process in the meantime.
    pub(crate) cpu: Duration,
    pub(crate) verification: Duration,
    /// The stock prover does not say.
    pub(crate) times: Option<Times>,
    /// The segments that were proved before.
    pub(crate) kept_segments: usize,
}

impl Set {
    /// Loads the proving key and the commitment to the program. Deriving them, if they are not kept, takes seconds.
    pub fn prover(&self, vm: Vm, listener: Listener) -> Result<Prover<'_>, Error> {
        let engine = match vm {
            Vm::Stock => {
                let (program, manifest) = (&self.guest()?.program, &self.manifest);
                self.announce_key(listener);
                Engine::Stock(StockProver::new(program, &manifest.parameters, &manifest.limits)?.into())
            }
            Vm::Optimised => Engine::Optimised(self.chip_prover(listener)?.into()),
        };
        Ok(Prover { max_instructions: DEFAULT_MAX_INSTRUCTIONS, set: self, engine, recursion: None })
    }

    fn announce_key(&self, listener: Listener) {
        vector_advice().into_iter().for_each(|advice| listener(Progress::Warning(advice)));
        listener(Progress::Allowance(self.manifest.limits.memory));
        listener(Progress::Stage(Stage::GeneratingKey, None));
    }

    pub(crate) fn chip_prover(&self, listener: Listener) -> Result<optiprof_prover::Prover<'_>, Error> {
        self.announce_key(listener);
        let (expected, program, chips) = (self.key_digest()?, &self.guest()?.program, self.chips()?);
        // Hashes are kept only once these chips have given the set's key.
        let stored =
            HASHED.kept(self).and_then(|bytes| Hashed::from_bytes(&bytes).zip(self.app_key(Vm::Optimised).ok()));
        let restored =
            stored.and_then(|(hashed, key)| optiprof_prover::Prover::restore(program, chips, key, hashed).ok());
        let derive = || {
            let (prover, hashed) = optiprof_prover::Prover::hashing(program, &self.manifest.parameters, chips)?;
            if digest(&prover.key.to_bytes()) != expected {
                return Err(stored::damaged(&self.folder.join(CHIPS))("its chips do not give the set's key"));
            }
            self.keep_hashed(&hashed);
            Ok(prover)
        };
        let mut prover = restored.map_or_else(derive, Ok)?;
        prover.without = &self.without;
        Ok(prover)
    }

    /// Where they cannot be kept, each prover derives its key.
    pub(crate) fn keep_hashed(&self, hashed: &Hashed) {
        _ = HASHED.keep(self, || hashed.to_bytes());
    }
}

impl Prover<'_> {
    /// Takes OpenVM's `StdIn`, or an [`Input`]. A run that fails is an error, and the prover serves on.
    pub fn prove(&mut self, input: impl Into<Input>, listener: Listener) -> Result<ProvedRun, Error> {
        Ok(self.prove_tried(&self.set.trial(&input.into(), self.max_instructions)?, None, listener)?.0)
    }

    /// Gives the proof in pieces too, with any leaves that were kept.
    pub(crate) fn prove_tried(
        &mut self,
        trial: &Trial,
        kept: Option<&Kept>,
        listener: Listener,
    ) -> Result<(ProvedRun, Pieces), Error> {
        let (Run { input, instructions, .. }, mut kept_segments) = (trial.run, 0);
        let (pieces, elapsed, cpu, times) = match &mut self.engine {
            Engine::Stock(prover) => {
                listener(Progress::Stage(Stage::ProvingStock, Some(prover.segments(input)? as u64)));
                let (started, cpu) = (Instant::now(), cpu_time());
                let proof = prover.prove(input, &|done| listener(Progress::Advance(done)))?;
                (Pieces::of(proof), started.elapsed(), cpu_time() - cpu, None)
            }
            Engine::Optimised(prover) => {
                let (started, cpu, mut pieces) = (Instant::now(), cpu_time(), kept.map(Kept::load).unwrap_or_default());
                // This prover needs the run's length, so the trial counts.
                prover.times = Times { execution: trial.elapsed, ..Times::default() };
                kept_segments = trial.fill(prover, &(0..instructions), &mut pieces, kept, listener)?.len();
                (pieces, trial.elapsed + started.elapsed(), trial.elapsed + cpu_time() - cpu, Some(prover.times))
            }
        };
        listener(Progress::Stage(Stage::Verifying, None));
        let (proof, exe, started) = (pieces.app_proof()?, self.set.exe_commitment()?, Instant::now());
        let (public_values, verification) = (proof.verify(self.key(), exe)?, started.elapsed());
        let sizes = proof.sizes(self.key());
        let run =
            ProvedRun { proof, public_values, instructions, sizes, elapsed, cpu, verification, times, kept_segments };
        Ok((run, pieces))
    }

    /// Turns one of this prover's proofs into one STARK. The first call derives the recursion's keys too.
    pub fn aggregate(&mut self, proof: AppProof, listener: Listener) -> Result<Aggregated, Error> {
        // The recursion would panic on a proof under another key.
        proof.verify(self.key(), self.set.exe_commitment()?)?;
        Ok(aggregate(self.recursion(listener)?, Pieces::of(proof), None, listener)?.0)
    }

    pub(crate) fn recursion(&mut self, listener: Listener) -> Result<&Recursion, Error> {
        let recursion = self.recursion.take().map_or_else(|| self.set.generate_recursion(self.key(), listener), Ok)?;
        Ok(self.recursion.insert(recursion))
    }

    /// The verifying key of its app proofs.
    pub fn key(&self) -> &AppKey {
        match &self.engine {
            Engine::Optimised(prover) => &prover.key,
            Engine::Stock(prover) => &prover.key,
        }
    }
}
