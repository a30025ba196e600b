//! The folder that holds a guest's profile and chip sets.

use std::path::{Path, PathBuf};
use std::time::Instant;

use optiprof_profiler::Profile;
use optiprof_program::digest;
use optiprof_prover::{AppKey, SegmentLimits, exe_commitment, free_airs, parameters_with_height};
use serde::Serialize;

use crate::guest::{Guest, load_config};
use crate::manifest::{self, FORMAT, ProfileManifest, SetManifest};
use crate::{DEFAULT_MEMORY_GIB, Error, Inputs, Listener, Options, Progress, Set, Vm, files, set};

pub struct Workspace {
    pub folder: PathBuf,
}

/// How chips are made, and how they will be proved.
#[derive(Clone, Debug)]
pub struct Settings {
    pub options: Options,
    /// In place of the configuration's proof parameters. It changes the executable's commitment.
    pub log_stacked_height: Option<usize>,
    /// Segments are sized to be proved in this much memory.
    pub memory_gib: u32,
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

#[derive(Debug, Serialize)]
pub struct Synthesized {
    pub set: String,
    pub chips: usize,
    pub columns: usize,
    pub messages: usize,
    pub facts: usize,
    pub unbounded: bool,
    pub seconds: f64,
    pub folder: PathBuf,
}

impl Default for Settings {
    fn default() -> Self {
        Self { options: Options::default(), log_stacked_height: None, memory_gib: DEFAULT_MEMORY_GIB }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), Error> {
        let refusal = match *self {
            Self { options: Options { min_hit, .. }, .. } if !(0.0..=1.0).contains(&min_hit) => {
                format!("--min-hit is a share from 0 to 1, such as 0.95, and not {min_hit}")
            }
            Self { log_stacked_height: Some(height @ (..19 | 25..)), .. } => {
                format!("--log-stacked-height must be from 19 to 24, and not {height}")
            }
            Self { memory_gib: gib @ (..4 | 1025..), .. } => {
                format!("--max-memory must be from 4 to 1024 GiB, and not {gib}")
            }
            _ => return Ok(()),
        };
        Err(Error::Usage(refusal))
    }
}

impl Workspace {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    fn profile_folder(&self) -> PathBuf {
        self.folder.join("profile")
    }

    fn sets_folder(&self) -> PathBuf {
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
        listener(Progress::Stage("recording", None));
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
    fn check_ours(&self) -> Result<(), Error> {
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
    fn fresh_profile(&self) -> Result<Option<ProfileManifest>, Error> {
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

    /// Compiles the profile into a new chip set and makes that the current one. Earlier sets stay.
    pub fn synthesize(&self, settings: &Settings, listener: Listener) -> Result<Synthesized, Error> {
        settings.check()?;
        self.check_ours()?;
        let started = Instant::now();
        let recorded = self.fresh_profile()?.ok_or_else(|| Error::NoProfile(self.folder.clone()))?;
        let guest = Guest::load_copy(&self.profile_folder(), &recorded.digests)?;
        let (program, profile) = (&guest.program, Profile::load(&self.profile_folder())?);
        let parameters = settings
            .log_stacked_height
            .map_or_else(|| program.config.app.system_params.clone(), parameters_with_height);
        let options = Options {
            max_chips: settings.options.max_chips.min(free_airs(&program.config)?),
            ..settings.options.clone()
        };

        listener(Progress::Stage("choosing chips", Some(optiprof_synthesizer::PROGRESS_STEPS as u64)));
        let chips = optiprof_synthesizer::synthesize(program, &profile, &options, &|| listener(Progress::Advance(1)));
        listener(Progress::Stage("generating the key", None));
        let (key, exe_commitment) = match options.unbounded {
            true => (None, None),
            false => (
                Some(AppKey::generate(program, &parameters, &chips)?.to_bytes()),
                Some(exe_commitment(program, &parameters)?),
            ),
        };

        let chips_file = serde_json::to_vec(&chips).expect("chips are plain data");
        let mut manifest = SetManifest {
            format: FORMAT,
            id: String::new(),
            digests: recorded.digests,
            chips_digest: digest(&chips_file),
            key_digest: key.as_deref().map(digest),
            exe_commitment,
            limits: SegmentLimits::new(&program.config, &parameters, settings.memory_gib),
            options,
            parameters,
        };
        manifest.id = digest(&serde_json::to_vec(&manifest).expect("a manifest is plain data"))[..12].to_owned();
        let folder = self.sets_folder().join(&manifest.id);
        files::replace_folder(&folder, |folder| {
            guest.save_copy(folder)?;
            files::write(&folder.join(set::CHIPS), &chips_file)?;
            key.iter().try_for_each(|key| files::write(&folder.join(set::APP_KEY), key))?;
            files::write_json(&folder.join(manifest::FILE), &manifest)
        })?;
        files::write_json(&self.folder.join(manifest::FILE), &manifest)?;
        Ok(Synthesized {
            set: manifest.id,
            chips: chips.chips.len(),
            columns: chips.chips.iter().map(|chip| chip.circuit.columns.len()).sum(),
            messages: chips.chips.iter().map(|chip| chip.circuit.messages.len()).sum(),
            facts: chips.chips.iter().map(|chip| chip.facts().count()).sum(),
            unbounded: manifest.options.unbounded,
            seconds: started.elapsed().as_secs_f64(),
            folder,
        })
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
}
