//! `record` and `merge-profiles`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use optiprof_profiler::{Profile, record_each};
use serde::Serialize;

use crate::guest::Guest;
use crate::profiles::{Recording, Sources};
use crate::workspace::PROFILE;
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

fn check_weight(weight: u32) -> Result<(), Error> {
    let refusal = || Error::Usage(format!("--weight is a whole number from 1 to {MAX_WEIGHT}, and not {weight}"));
    (1..=MAX_WEIGHT).contains(&weight).then_some(()).ok_or_else(refusal)
}

impl Workspace {
    /// Runs the guest on the inputs and replaces the profile, unless every one of them fails. Chip sets stay.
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
        let earlier = addition.append.then(|| {
            let _still = files::hold_still(&self.folder);
            self.profile_to_extend(&guest)
        });
        let known = earlier.transpose()?.unwrap_or_default().digests();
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

    /// Adds other profiles of the same guest to this one, with their weights times `weight`. Each is a `--dir` folder,
    /// or the `profile` folder of one. If one cannot be added, none is.
    pub fn merge_profiles(&self, folders: &[PathBuf], weight: u32, listener: Listener) -> Result<Recorded, Error> {
        check_weight(weight)?;
        self.check_ours()?;
        let (started, mut others) = (Instant::now(), folders.iter().map(|folder| load_other(folder)));
        let nothing = || Error::Usage("there is no profile to merge. Name their folders".to_owned());
        let Recording { guest, profile } = others.next().ok_or_else(nothing)??;
        let (mut known, sources) = {
            let _still = files::hold_still(&self.folder);
            (self.profile_to_extend(&guest)?.digests(), Sources::stored(&self.profile_folder())?)
        };
        let of_the_guest = others.zip(&folders[1..]).map(|(other, folder)| match other? {
            other if other.guest.digests == guest.digests => Ok(other.profile),
            _ => Err(Error::OtherGuest([folder.clone(), folders[0].clone()].map(|path| path.display().to_string()))),
        });
        let mut merged = Profile::default();
        for (profile, folder) in [Ok(profile)].into_iter().chain(of_the_guest).zip(folders) {
            let profile = profile?;
            let repeated = profile.runs_among(&known);
            let warn = |what: String| listener(Progress::Warning(format!("{}: {what}", folder.display())));
            if repeated == profile.runs.len() {
                warn("all its inputs are in the profile already, so it is left out".to_owned());
                continue;
            } else if repeated > 0 {
                warn(format!("{repeated} of its inputs were in the profile already, and now count again"));
            }
            known.extend(profile.digests());
            merged.merge(profile, 1)?;
        }
        Ok(self.add(Recording { guest, profile: merged }, sources, Addition { append: true, weight }, started)?.1)
    }

    /// Returns the whole profile, as it is then stored.
    fn add(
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

fn load_other(folder: &Path) -> Result<Recording, Error> {
    let inner = folder.join(PROFILE);
    let _still = files::hold_still(folder);
    let is_profile = |folder: &&Path| folder.join(optiprof_profiler::TABLES[0]).exists();
    let found = [inner.as_path(), folder].into_iter().find(is_profile).map(Recording::load).transpose()?.flatten();
    found.ok_or_else(|| {
        Error::Usage(format!("{} holds no profile. Name a folder that `optiprof record` wrote", folder.display()))
    })
}
