//! The folder that holds a guest's profile and chip sets.

use std::path::{Path, PathBuf};
use std::time::Instant;

use optiprof_program::digest;
use serde::Serialize;

use crate::guest::{Guest, load_config};
use crate::manifest::{self, FORMAT, ProfileManifest, SetManifest};
use crate::{Error, Inputs, Listener, Progress, Set, Settings, Stage, Vm, files};

pub struct Workspace {
    pub folder: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct Recorded {
    pub runs: usize,
    pub instructions: u64,
    pub windows: usize,
    /// Of running the inputs.
    pub seconds: f64,
    pub profile: PathBuf,
}

impl Workspace {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub(crate) fn profile_folder(&self) -> PathBuf {
        self.folder.join("profile")
    }

    pub(crate) fn sets_folder(&self) -> PathBuf {
        self.folder.join("sets")
    }

    /// Where a proof goes unless it is sent elsewhere.
    pub fn proof_path(&self, vm: Vm, aggregated: bool) -> PathBuf {
        let vm = if vm == Vm::Stock { "stock" } else { "optimised" };
        self.folder.join(format!("{vm}.{}.proof", if aggregated { "stark" } else { "app" }))
    }

    /// Runs the guest on the inputs and replaces the profile. Chip sets stay.
    pub fn record(
        &self,
        elf: &Path,
        config: Option<&Path>,
        inputs: &Inputs,
        listener: Listener,
    ) -> Result<Recorded, Error> {
        let (guest, folder) = (Guest::load(elf, config)?, self.profile_folder());
        self.check_ours()?;
        listener(Progress::Stage(Stage::Recording, None));
        let (started, advance) = (Instant::now(), |instructions| listener(Progress::Advance(instructions)));
        let profile = optiprof_profiler::record(
            &guest.program,
            inputs.runs(),
            |run| inputs.load(run),
            inputs.max_instructions,
            advance,
        )?;
        let seconds = started.elapsed().as_secs_f64();
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let manifest = ProfileManifest {
            format: FORMAT,
            digests: guest.digests.clone(),
            guest_path: absolute(elf),
            config_path: config.map(absolute),
        };
        files::replace_folder(&folder, |folder| {
            profile.save(folder)?;
            guest.save_copy(folder)?;
            files::write_json(&folder.join(manifest::FILE), &manifest)
        })?;
        Ok(Recorded {
            runs: profile.runs.len(),
            instructions: profile.instructions(),
            windows: profile.windows.len(),
            seconds,
            profile: folder,
        })
    }

    /// Refuses a folder in which someone else's files have the names that optiprof writes.
    pub(crate) fn check_ours(&self) -> Result<(), Error> {
        let names_digests = |folder: &Path| {
            let manifest =
                files::read(&folder.join(manifest::FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            manifest.is_some_and(|manifest: serde_json::Value| manifest.get("digests").is_some())
        };
        let (profile, current) = (self.profile_folder(), self.folder.join(manifest::FILE));
        if profile.exists() && !names_digests(&profile) && !profile.join("cells.parquet").exists() {
            Err(Error::Foreign(profile))
        } else if current.exists() && !names_digests(&self.folder) && !self.sets_folder().exists() {
            Err(Error::Foreign(current))
        } else {
            Ok(())
        }
    }

    /// The profile's manifest, once the files that it was recorded from are found unchanged or gone.
    pub(crate) fn fresh_profile(&self) -> Result<Option<ProfileManifest>, Error> {
        let Some(manifest) = manifest::load::<ProfileManifest>(&self.profile_folder())? else { return Ok(None) };
        if manifest.guest_path.is_file() && digest(&files::read(&manifest.guest_path)?) != manifest.digests.program {
            return Err(Error::SourceChanged(manifest.guest_path));
        }
        match &manifest.config_path {
            Some(path) if path.is_file() && load_config(path)?.digest() != manifest.digests.config => {
                Err(Error::SourceChanged(path.clone()))
            }
            _ => Ok(Some(manifest)),
        }
    }

    /// The set with this id, whatever has been recorded since, or else the current one, unless it is stale.
    pub fn set(&self, id: Option<&str>) -> Result<Set, Error> {
        let current = || {
            let recorded = self.fresh_profile()?;
            match (manifest::load::<SetManifest>(&self.folder)?, recorded) {
                (Some(set), Some(recorded)) if set.digests != recorded.digests => Err(Error::StaleChips),
                (Some(set), _) => Ok(set.id),
                (None, Some(_)) => Err(Error::NoChips(self.folder.clone())),
                (None, None) => Err(Error::NoProfile(self.folder.clone())),
            }
        };
        let id = id.map_or_else(current, |id| Ok(id.to_owned()))?;
        let folder = self.sets_folder().join(&id);
        let manifest = manifest::load(&folder)?.ok_or(Error::NoSuchSet { id, sets: self.sets_folder() })?;
        Ok(Set::new(folder, manifest))
    }

    /// As [`Self::set`], but before there are chips, the profiled guest with its own parameters, for the stock VM.
    pub fn set_or_guest(&self, id: Option<&str>) -> Result<Set, Error> {
        let (set, folder) = (self.set(id), self.profile_folder());
        let (Err(Error::NoChips(_)), Ok(Some(recorded))) = (&set, self.fresh_profile()) else { return set };
        let config = Guest::load_copy(&folder, &recorded.digests)?.program.config;
        let manifest = SetManifest::new(recorded.digests, &config, &Settings::default())?;
        Ok(Set::new(folder, manifest))
    }
}
