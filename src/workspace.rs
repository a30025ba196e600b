//! The folder that holds a guest's profile and chip sets.

use std::path::{Path, PathBuf};

use optiprof_profiler::TABLES;
use optiprof_program::digest;

use crate::guest::{Guest, parse_config};
use crate::manifest::{self, PROFILE_FORMAT, ProfileManifest, SET_FORMAT, SetManifest};
use crate::set::{APP_KEY, CHIPS};
use crate::{Error, Set, Settings, Shard, Vm, files, stored};

pub(crate) const PROFILE: &str = "profile";

/// The folder that holds a guest's profile and chip sets: `--dir`.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub folder: PathBuf,
}

impl Workspace {
    /// Nothing is read or written yet.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub(crate) fn profile_folder(&self) -> PathBuf {
        self.folder.join(PROFILE)
    }

    pub(crate) fn sets_folder(&self) -> PathBuf {
        self.folder.join("sets")
    }

    /// The folder is one set's own, as it is published.
    pub(crate) fn is_one_set(&self) -> bool {
        let has = |name| self.folder.join(name).exists();
        has(manifest::FILE) && (has(APP_KEY) || has(CHIPS)) && !self.sets_folder().exists()
    }

    /// Where a proof goes unless it is sent elsewhere.
    pub fn proof_path(&self, vm: Vm, aggregated: bool) -> PathBuf {
        let vm = if vm == Vm::Stock { "stock" } else { "optimised" };
        self.folder.join(format!("{vm}.{}.proof", if aggregated { "stark" } else { "app" }))
    }

    /// Where a shard goes unless it is sent elsewhere.
    pub fn shard_path(&self, Shard { index, count }: Shard) -> PathBuf {
        self.folder.join(format!("{index}-of-{count}.shard"))
    }

    /// Refuses a folder in which someone else's files, or a later optiprof's, have the names that this one writes.
    pub(crate) fn check_ours(&self) -> Result<(), Error> {
        if self.is_one_set() {
            return Err(Error::IsSet(self.folder.clone()));
        }
        let (profile, _still) = (self.profile_folder(), files::hold_still(&self.folder));
        // A manifest that cannot be read is known by what lies beside it.
        let check = |(folder, format): (&Path, u32), replaced: PathBuf, looks_ours: bool| match manifest::read(
            folder, format,
        ) {
            Err(error @ (Error::LaterFormat { .. } | Error::Foreign(_))) => Err(error),
            Ok(None) | Err(_) if replaced.exists() && !looks_ours => Err(Error::Foreign(replaced)),
            _ => Ok(()),
        };
        check((&profile, PROFILE_FORMAT), profile.clone(), TABLES.iter().any(|table| profile.join(table).exists()))?;
        check((&self.folder, SET_FORMAT), self.folder.join(manifest::FILE), self.sets_folder().exists())
    }

    /// The profile's manifest, once the files that it was recorded from are found unchanged or gone.
    pub(crate) fn fresh_profile(&self) -> Result<Option<ProfileManifest>, Error> {
        let Some(manifest) = ProfileManifest::load(&self.profile_folder())? else { return Ok(None) };
        let ProfileManifest { guest_path, config_path, digests, .. } = &manifest;
        // These paths may name any file, so nothing of what it holds is ever shown.
        if guest_path.is_file() && digest(&stored::read(guest_path, stored::ELF)?) != digests.program {
            return Err(Error::SourceChanged(manifest.guest_path));
        }
        if let Some(path) = config_path.as_ref().filter(|path| path.is_file())
            && !parse_config(&stored::read(path, stored::CONFIG)?).is_ok_and(|config| config.digest() == digests.config)
        {
            return Err(Error::SourceChanged(path.clone()));
        }
        Ok(Some(manifest))
    }

    /// The set with this id, whatever has been recorded since, or else the current one, unless it is stale.
    pub fn set(&self, id: Option<&str>) -> Result<Set, Error> {
        if self.is_one_set()
            && let Some(manifest) = SetManifest::load(&self.folder)?
            && id.is_none_or(|id| id == manifest.id)
        {
            return Ok(Set::new(self.folder.clone(), manifest));
        }
        let Some(id) = id else { return self.current_set() };
        let folder = self.sets_folder().join(id);
        match SetManifest::load(&folder)? {
            Some(manifest) => Ok(Set::new(folder, manifest).within(self)),
            None if folder.is_dir() => Err(Error::Missing(folder.join(manifest::FILE))),
            None => Err(Error::NoSuchSet { id: id.to_owned(), sets: self.sets_folder() }),
        }
    }

    fn current_set(&self) -> Result<Set, Error> {
        let _still = files::hold_still(&self.folder);
        let id = match (self.fresh_profile()?, SetManifest::load(&self.folder)?) {
            (Some(recorded), Some(current)) if current.digests != recorded.digests => return Err(Error::StaleChips),
            (_, Some(current)) => current.id,
            (Some(_), None) => return Err(Error::NoChips(self.folder.clone())),
            (None, None) => return Err(Error::NoProfile(self.folder.clone())),
        };
        let set = self.set(Some(&id))?;
        if set.id() != id {
            return Err(stored::damaged(&set.folder.join(manifest::FILE))("it belongs to another set"));
        }
        Ok(set)
    }

    /// As [`Self::set`], but before there are chips, the profiled guest with its own parameters, for the stock VM.
    pub fn set_or_guest(&self, id: Option<&str>) -> Result<Set, Error> {
        let _still = files::hold_still(&self.folder);
        let (set, folder) = (self.set(id), self.profile_folder());
        let Err(Error::NoChips(_)) = set else { return set };
        let Some(recorded) = self.fresh_profile()? else { return set };
        let guest = Guest::load_copy(&folder, &recorded.digests)?;
        Ok(Set::of_guest(folder, SetManifest::new(&guest, &Settings::default())?, guest))
    }
}
