//! `record`, and the profile's folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use optiprof_profiler::{Profile, TABLES, record_each};
use optiprof_program::digest;
use serde::Serialize;

use crate::files::{self, DRAFT, Readers};
use crate::guest::Guest;
use crate::manifest::{self, FORMAT, ProfileManifest};
use crate::workspace::PROFILE;
use crate::{Error, Failure, Inputs, Listener, Progress, Stage, Workspace, stored};

const GIT_IGNORE: &str = ".gitignore";

#[derive(Debug, Serialize)]
pub struct Recorded {
    pub runs: usize,
    pub instructions: u64,
    pub windows: usize,
    /// Of running the inputs.
    pub seconds: f64,
    pub profile: PathBuf,
    /// These left nothing in the profile.
    pub failed: Vec<Failure>,
}

/// A profile with the guest that it is of.
pub(crate) struct Recording {
    pub guest: Guest,
    pub profile: Profile,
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
        let guest = Guest::load(elf, config, listener)?;
        self.check_ours()?;
        Ok(self.record_guest(guest, (elf, config), inputs, listener)?.1)
    }

    pub(crate) fn record_guest(
        &self,
        guest: Guest,
        sources: (&Path, Option<&Path>),
        inputs: &Inputs,
        listener: Listener,
    ) -> Result<(Recording, Recorded), Error> {
        listener(Progress::Stage(Stage::Recording, None));
        let (started, advance) = (Instant::now(), |instructions| listener(Progress::Advance(instructions)));
        let (profile, errors) =
            record_each(&guest.program, inputs.runs(), |run| inputs.load(run), inputs.max_instructions, advance);
        let failed =
            errors.into_iter().map(|(run, error)| Failure { name: inputs.name(run), error: error.to_string() });
        if profile.runs.is_empty() {
            return Err(Error::Inputs(failed.collect()));
        }
        let recorded = Recorded {
            runs: profile.runs.len(),
            instructions: profile.instructions(),
            windows: profile.windows.len(),
            seconds: started.elapsed().as_secs_f64(),
            profile: self.profile_folder(),
            failed: failed.collect(),
        };
        let recording = Recording { guest, profile };
        self.store(&recording, sources).map(|()| (recording, recorded))
    }

    fn store(
        &self,
        Recording { guest, profile }: &Recording,
        (elf, config): (&Path, Option<&Path>),
    ) -> Result<(), Error> {
        // JSON holds only Unicode.
        let absolute = |path: &Path| std::path::absolute(path).as_deref().unwrap_or(path).display().to_string().into();
        let tables = profile.to_tables();
        let tables = TABLES.into_iter().zip(tables.iter().map(Vec::as_slice));
        let manifest = manifest::to_bytes(&ProfileManifest {
            format: FORMAT,
            digests: guest.digests.clone(),
            guest_path: absolute(elf),
            config_path: config.map(absolute),
            tables: BTreeMap::from_iter(tables.clone().map(|(name, bytes)| (name.to_owned(), digest(bytes)))),
        });
        if !self.folder.join(GIT_IGNORE).exists() {
            files::write(&self.folder.join(GIT_IGNORE), format!("/{PROFILE}/\n{DRAFT}*\n").as_bytes())?;
        }
        // A list that the user keeps is left alone, so the profile also ignores itself, from its first file on.
        let mut contents: Vec<(_, &[u8])> = vec![(GIT_IGNORE, b"*\n"), (manifest::FILE, &manifest)];
        contents.extend(tables.chain(guest.copy()));
        files::replace_folder(&self.profile_folder(), Readers::Owner, &contents)
    }

    /// The stored profile, unless it is stale.
    pub(crate) fn recording(&self) -> Result<Recording, Error> {
        let (folder, _still) = (self.profile_folder(), files::hold_still(&self.folder));
        let manifest = self.fresh_profile()?.ok_or_else(|| Error::NoProfile(self.folder.clone()))?;
        let guest = Guest::load_copy(&folder, &manifest.digests)?;
        let mut tables: [Vec<u8>; TABLES.len()] = Default::default();
        for (bytes, name) in tables.iter_mut().zip(TABLES) {
            *bytes = match manifest.tables.get(name) {
                Some(digest) => stored::read_intact(&folder.join(name), stored::TABLE, digest)?,
                None => stored::read(&folder.join(name), stored::TABLE)?,
            };
        }
        let profile = Profile::from_tables(tables, &guest.program)
            .map_err(|error| stored::damaged(&folder.join(error.table))(error.reason))?;
        Ok(Recording { guest, profile })
    }
}
