//! `record`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use optiprof_profiler::record_each;
use serde::Serialize;

use crate::guest::Guest;
use crate::profiles::{Recording, Sources};
use crate::{Error, Failure, Input, Inputs, Listener, MAX_WEIGHT, Progress, Stage, Workspace, files};

/// How new runs join the profile.
#[derive(Clone, Copy, Debug)]
pub struct Addition {
    /// Whether the runs that the profile has stay in it.
    pub append: bool,
    /// Each new run counts as this many like it.
    pub weight: u32,
}

/// What was added to a profile.
#[derive(Debug, Serialize)]
pub struct Recorded {
    pub runs: usize,
    pub instructions: u64,
    /// Of the whole profile, as it is now.
    pub total_runs: usize,
    pub windows: usize,
    /// Of running the inputs, or of reading the profiles.
    pub seconds: f64,
    pub profile: PathBuf,
    /// These left nothing in the profile.
    pub failed: Vec<Failure>,
}

impl Default for Addition {
    fn default() -> Self {
        Self { append: false, weight: 1 }
    }
}

pub fn check_weight(weight: u32) -> Result<(), Error> {
    let refusal = || Error::Usage(format!("--weight is a whole number from 1 to {MAX_WEIGHT}, and not {weight}"));
    (1..=MAX_WEIGHT).contains(&weight).then_some(()).ok_or_else(refusal)
}

impl Workspace {
    /// Runs the guest on the inputs and replaces the profile, unless every one of them fails. Chip sets stay.
    /// A profile of the same guest that has been added to is not replaced.
    pub fn record(
        &self,
        elf: &Path,
        config: Option<&Path>,
        inputs: &Inputs,
        listener: Listener,
    ) -> Result<Recorded, Error> {
        self.record_as(elf, config, inputs, Addition::default(), listener)
    }

    /// As [`Self::record`], with a weight, or beside the runs that the profile has. Those are not recorded again.
    pub fn record_as(
        &self,
        elf: &Path,
        config: Option<&Path>,
        inputs: &Inputs,
        addition: Addition,
        listener: Listener,
    ) -> Result<Recorded, Error> {
        check_weight(addition.weight)?;
        let guest = Guest::load(elf, config, listener)?;
        self.check_ours()?;
        Ok(self.record_guest(guest, (elf, config), inputs, addition, listener)?.1)
    }

    pub(crate) fn record_guest(
        &self,
        guest: Guest,
        (elf, config): (&Path, Option<&Path>),
        inputs: &Inputs,
        addition: Addition,
        listener: Listener,
    ) -> Result<(Recording, Recorded), Error> {
        let known = {
            let _still = files::hold_still(&self.folder);
            self.profile_to_extend(&guest, addition.append)?.digests()
        };
        let is_new = |input: &Input| {
            let is_known = addition.append && known.contains(&input.digest());
            if is_known {
                listener(Progress::Warning(format!("{} is in the profile already, and keeps its weight", input.name)));
            }
            !is_known
        };
        listener(Progress::Stage(Stage::Recording, Some(inputs.runs() as u64)));
        let (started, advance) = (Instant::now(), |runs| listener(Progress::Advance(runs)));
        let load = |run| inputs.load(run).map(|input| Some(input).filter(is_new));
        let (profile, errors) = record_each(&guest.program, inputs.runs(), load, inputs.max_instructions, advance);
        let failed =
            errors.into_iter().map(|(run, error)| Failure { name: inputs.name(run), error: error.to_string() });
        let failed = Vec::from_iter(failed);
        if profile.runs.is_empty() && !failed.is_empty() {
            return Err(Error::Inputs(failed));
        }
        let (recording, recorded) =
            self.add(Recording { guest, profile }, Sources::new(elf, config), addition, started)?;
        Ok((recording, Recorded { failed, ..recorded }))
    }

    /// Returns the whole profile, as it is then stored.
    pub(crate) fn add(
        &self,
        new: Recording,
        sources: Sources,
        addition: Addition,
        started: Instant,
    ) -> Result<(Recording, Recorded), Error> {
        let seconds = started.elapsed().as_secs_f64();
        let (whole, runs) = self.store_profile(new, sources, addition)?;
        let instructions = whole.profile.runs.iter().rev().take(runs).map(|run| run.instructions).sum();
        let (total_runs, windows) = (whole.profile.runs.len(), whole.profile.windows.len());
        let profile = self.profile_folder();
        Ok((whole, Recorded { runs, instructions, total_runs, windows, seconds, profile, failed: Vec::new() }))
    }
}
