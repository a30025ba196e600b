//! A system in the course of one bench. It is installed when it is first needed.

use std::fs;
use std::path::Path;

use anyhow::Result;
use optiprof_datasets::Guest;
use tempfile::TempDir;

use super::run::{Outcome, Run};
use super::systems::{System, Systems};
use crate::process;

/// Its messages are random bytes, and no committed input has it.
const MESSAGE_SEED: u64 = 2026;

pub struct Contender<'a> {
    pub system: &'a System,
    systems: &'a Systems,
    optiprof: Option<&'a Path>,
    scratch: TempDir,
    /// The seconds that `prepare` took, or why the system cannot run.
    readiness: Option<Result<f64, String>>,
}

impl<'a> Contender<'a> {
    pub fn new(systems: &'a Systems, system: &'a System, optiprof: Option<&'a Path>) -> Result<Self> {
        Ok(Self { system, systems, optiprof, scratch: TempDir::new()?, readiness: None })
    }

    /// Fills in a blank row.
    pub fn attempt(&mut self, run: Run) -> Result<Run> {
        let System { run: adapter, reason, max_bytes, .. } = self.system;
        let Some(adapter) = adapter.as_ref().filter(|_| max_bytes.is_none_or(|most| run.bytes <= most)) else {
            return Ok(run.without_proof(Outcome::NotRun, reason.clone().unwrap_or_default()));
        };
        let readiness = self.readiness.take().map_or_else(|| self.get_ready(), Ok)?;
        let prepared_seconds = match self.readiness.insert(readiness) {
            Ok(seconds) => *seconds,
            Err(reason) => return Ok(run.without_proof(Outcome::NotRun, reason.clone())),
        };
        let message = Guest::Sha256.generate(run.bytes as usize, MESSAGE_SEED);
        let file = self.scratch.path().join("message");
        fs::write(&file, &message)?;
        let mut command = self.systems.shell(adapter, self.optiprof, self.scratch.path());
        run.measure(command.env("MESSAGE", file), &message, prepared_seconds)
    }

    fn get_ready(&self) -> Result<Result<f64, String>> {
        let mut seconds = [0.0; 2];
        let steps = [("install", &self.system.install), ("prepare", &self.system.prepare)];
        for ((step, script), seconds) in steps.into_iter().zip(&mut seconds) {
            let Some(script) = script else { continue };
            eprintln!("{}: {step}", self.system.name);
            let ran = process::run(&mut self.systems.shell(script, self.optiprof, self.scratch.path()), |_| false)?;
            if !ran.status.success() {
                eprint!("{}", ran.stderr);
                return Ok(Err(format!("its `{step}` ended with {}", ran.status)));
            }
            *seconds = ran.seconds;
        }
        Ok(Ok(seconds[1]))
    }
}
