//! A set's keys, loaded once for many proofs.

use std::time::{Duration, Instant};

use openvm_sdk::types::VersionedVmStarkProof;
use optiprof_program::digest;
use optiprof_prover::{Aggregated, AppKey, AppProof, Hashed, Recursion, Sizes, StockProver, Times};
use serde::Serialize;

use crate::cache::HASHED;
use crate::set::CHIPS;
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
}

/// A plain run of an input, which finds in a moment whatever would stop its proof.
#[derive(Clone, Copy)]
pub(crate) struct Trial<'a> {
    input: &'a Input,
    instructions: u64,
    elapsed: Duration,
}

impl Set {
    /// Loads the proving key and the commitment to the program. Deriving them, if they are not kept, takes seconds.
    pub fn prover(&self, vm: Vm, listener: Listener) -> Result<Prover<'_>, Error> {
        let (program, manifest) = (&self.guest()?.program, &self.manifest);
        vector_advice().into_iter().for_each(|advice| listener(Progress::Warning(advice)));
        self.announce_key(listener);
        let engine = match vm {
            Vm::Stock => Engine::Stock(StockProver::new(program, &manifest.parameters, &manifest.limits)?.into()),
            Vm::Optimised => Engine::Optimised(self.optimised_prover()?.into()),
        };
        Ok(Prover { max_instructions: DEFAULT_MAX_INSTRUCTIONS, set: self, engine, recursion: None })
    }

    pub(crate) fn announce_key(&self, listener: Listener) {
        listener(Progress::Allowance(self.manifest.limits.memory));
        listener(Progress::Stage(Stage::GeneratingKey, None));
    }

    pub(crate) fn optimised_prover(&self) -> Result<optiprof_prover::Prover<'_>, Error> {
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

    pub(crate) fn trial<'a>(&self, input: &'a Input, max_instructions: u64) -> Result<Trial<'a>, Error> {
        let (guest, started) = (self.guest()?, Instant::now());
        let instructions = guest.run(input, max_instructions)?.instructions;
        Ok(Trial { input, instructions, elapsed: started.elapsed() })
    }
}

impl Prover<'_> {
    /// Takes OpenVM's `StdIn`, or an [`Input`]. A run that fails is an error, and the prover serves on.
    pub fn prove(&mut self, input: impl Into<Input>, listener: Listener) -> Result<ProvedRun, Error> {
        self.prove_tried(self.set.trial(&input.into(), self.max_instructions)?, listener)
    }

    pub(crate) fn prove_tried(&mut self, trial: Trial, listener: Listener) -> Result<ProvedRun, Error> {
        let (Trial { input, instructions, .. }, set) = (trial, self.set);
        let advance = |done| listener(Progress::Advance(done));
        let (proof, elapsed, cpu, times) = match &mut self.engine {
            Engine::Stock(prover) => {
                listener(Progress::Stage(Stage::ProvingStock, Some(prover.segments(input)? as u64)));
                let (started, cpu) = (Instant::now(), cpu_time());
                (prover.prove(input, &advance)?, started.elapsed(), cpu_time() - cpu, None)
            }
            Engine::Optimised(prover) => {
                listener(Progress::Stage(Stage::Proving, Some(instructions)));
                let limits = set.manifest.limits.optimised_without(&set.without);
                let (started, cpu) = (Instant::now(), cpu_time());
                let proof = prover.prove(input, instructions, limits, &advance)?;
                // This prover needs the run's length, so the trial counts.
                let times = Times { execution: trial.elapsed + prover.times.execution, ..prover.times };
                (proof, trial.elapsed + started.elapsed(), trial.elapsed + cpu_time() - cpu, Some(times))
            }
        };
        listener(Progress::Stage(Stage::Verifying, None));
        let (exe, started) = (set.exe_commitment()?, Instant::now());
        let (public_values, verification) = (proof.verify(self.key(), exe)?, started.elapsed());
        let sizes = proof.sizes(self.key());
        Ok(ProvedRun { proof, public_values, instructions, sizes, elapsed, cpu, verification, times })
    }

    /// Turns one of this prover's proofs into one STARK. The first call derives the recursion's keys too.
    pub fn aggregate(&mut self, proof: AppProof, listener: Listener) -> Result<Aggregated, Error> {
        // The recursion would panic on a proof under another key.
        proof.verify(self.key(), self.set.exe_commitment()?)?;
        Ok(self.aggregate_verified(proof, listener)?.0)
    }

    /// Gives the result in the form that is stored too.
    pub(crate) fn aggregate_verified(
        &mut self,
        proof: AppProof,
        listener: Listener,
    ) -> Result<(Aggregated, VersionedVmStarkProof), Error> {
        let recursion = self.recursion(listener)?;
        listener(Progress::Stage(Stage::Aggregating, Some(recursion.steps(&proof) as u64)));
        let aggregated = recursion.aggregate(proof, &|proofs| listener(Progress::Advance(proofs)))?;
        let stored = aggregated.versioned()?;
        recursion.key.verify(&stored)?;
        Ok((aggregated, stored))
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
