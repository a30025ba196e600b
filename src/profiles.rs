//! The profile's folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use optiprof_profiler::{Profile, TABLES};
use optiprof_program::{Program, digest};

use crate::files::{self, DRAFT, GIT_IGNORE, Readers};
use crate::guest::Guest;
use crate::manifest::{self, PROFILE_FORMAT, ProfileManifest};
use crate::workspace::PROFILE;
use crate::{Addition, Error, Workspace, stored};

/// A profile with the guest that it is of.
pub struct Recording {
    pub guest: Guest,
    pub profile: Profile,
}

/// Where a guest and its configuration came from, so that a rebuild is noticed.
#[derive(Default)]
pub struct Sources(PathBuf, Option<PathBuf>);

impl Sources {
    pub fn new(elf: &Path, config: Option<&Path>) -> Self {
        Self(stored::absolute(elf), config.map(stored::absolute))
    }

    /// With no profile they name nothing, since another machine's paths mean nothing here.
    pub fn stored(folder: &Path) -> Result<Self, Error> {
        Ok(ProfileManifest::load(folder)?
            .map(|manifest| Self(manifest.guest_path, manifest.config_path))
            .unwrap_or_default())
    }
}

impl Recording {
    /// The profile in `folder`, if there is one, whatever has become of its sources.
    pub fn load(folder: &Path) -> Result<Option<Self>, Error> {
        ProfileManifest::load(folder)?.map(|manifest| Self::with(folder, &manifest)).transpose()
    }

    fn with(folder: &Path, manifest: &ProfileManifest) -> Result<Self, Error> {
        let guest = Guest::load_copy(folder, &manifest.digests)?;
        Ok(Self { profile: read_tables(folder, manifest, &guest.program)?, guest })
    }
}

fn read_tables(folder: &Path, manifest: &ProfileManifest, program: &Program) -> Result<Profile, Error> {
    let mut tables: [Vec<u8>; TABLES.len()] = Default::default();
    for (bytes, name) in tables.iter_mut().zip(TABLES) {
        *bytes = match manifest.tables.get(name) {
            Some(digest) => stored::read_intact(&folder.join(name), stored::TABLE, digest)?,
            None => stored::read(&folder.join(name), stored::TABLE)?,
        };
    }
    Profile::from_tables(tables, program).map_err(|error| stored::damaged(&folder.join(error.table))(error.reason))
}

impl Workspace {
    /// The stored profile, unless it is stale.
    pub(crate) fn recording(&self) -> Result<Recording, Error> {
        let _still = files::hold_still(&self.folder);
        let manifest = self.fresh_profile()?.ok_or_else(|| Error::NoProfile(self.folder.clone()))?;
        Recording::with(&self.profile_folder(), &manifest)
    }

    /// The digests of the profile's inputs, as far as it can be read.
    pub(crate) fn profiled(&self) -> BTreeSet<String> {
        let table = stored::read(&self.profile_folder().join(TABLES[0]), stored::TABLE).ok();
        table
            .and_then(|table| Profile::runs_in(table).ok())
            .into_iter()
            .flatten()
            .filter_map(|run| run.digest)
            .collect()
    }

    /// The stored profile, if there is one and it is of this guest. The caller holds the folder still.
    pub(crate) fn profile_of(&self, guest: &Guest) -> Result<Option<Profile>, Error> {
        let folder = self.profile_folder();
        let manifest = ProfileManifest::load(&folder)?.filter(|manifest| manifest.digests == guest.digests);
        manifest.map(|manifest| read_tables(&folder, &manifest, &guest.program)).transpose()
    }

    /// What new runs of this guest are added to: with `append` the stored profile, and otherwise an empty one.
    pub(crate) fn profile_to_extend(&self, guest: &Guest, append: bool) -> Result<Profile, Error> {
        let folder = self.profile_folder();
        if !append {
            let stored = ProfileManifest::load(&folder).ok().flatten();
            let is_precious = stored.is_some_and(|stored| stored.grown && stored.digests == guest.digests);
            return if is_precious { Err(Error::Grown(folder)) } else { Ok(Profile::default()) };
        }
        match self.profile_of(guest)? {
            None if folder.join(manifest::FILE).exists() => {
                Err(Error::OtherGuest([folder.display().to_string(), "the runs to be added".to_owned()]))
            }
            None if folder.exists() => Err(Error::Missing(folder.join(manifest::FILE))),
            profile => Ok(profile.unwrap_or_default()),
        }
    }

    /// Returns the whole profile, and how many of its runs are new. What it extends is read under the lock, so that
    /// no other command's runs are lost.
    pub(crate) fn store_profile(
        &self,
        new: Recording,
        sources: Sources,
        addition: Addition,
    ) -> Result<(Recording, usize), Error> {
        let Recording { guest, profile: added } = new;
        if !self.folder.join(GIT_IGNORE).exists() {
            files::write(&self.folder.join(GIT_IGNORE), format!("/{PROFILE}/\n{DRAFT}*\n").as_bytes())?;
        }
        let lock = files::Lock::beside(&self.profile_folder())?;
        let mut profile = self.profile_to_extend(&guest, addition.append)?;
        let before = profile.runs.len();
        // Another command may have added the same inputs meanwhile.
        if added.runs_among(&profile.digests()) < added.runs.len() {
            profile.merge(added, addition.weight)?;
        }
        let new_runs = profile.runs.len() - before;
        let tables = profile.to_tables();
        let tables = TABLES.into_iter().zip(tables.iter().map(Vec::as_slice));
        let manifest = manifest::to_bytes(&ProfileManifest {
            format: PROFILE_FORMAT,
            digests: guest.digests.clone(),
            guest_path: sources.0,
            config_path: sources.1,
            grown: before > 0,
            tables: BTreeMap::from_iter(tables.clone().map(|(name, bytes)| (name.to_owned(), digest(bytes)))),
        });
        let contents = [(manifest::FILE, &manifest[..])].into_iter().chain(tables).chain(guest.copy());
        lock.replace_folder(Readers::Owner, &Vec::from_iter(contents))?;
        Ok((Recording { guest, profile }, new_runs))
    }
}
