//! One chip set, with everything that proving and verifying need of it.

use std::path::PathBuf;
use std::sync::OnceLock;

use optiprof_chip::ChipSet;
use optiprof_program::digest;
use optiprof_prover::{AppKey, Commitment};

use crate::guest::Guest;
use crate::manifest::SetManifest;
use crate::{Error, Vm, files};

pub(crate) const CHIPS: &str = "chips.json";
pub(crate) const APP_KEY: &str = "app.vk";

/// Its files are read when they are first needed, so a verifier needs only the manifest and the key.
pub struct Set {
    pub(crate) folder: PathBuf,
    pub(crate) manifest: SetManifest,
    guest: OnceLock<Guest>,
    chips: OnceLock<ChipSet>,
}

fn once<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T, Error>) -> Result<&T, Error> {
    match cell.get() {
        Some(value) => Ok(value),
        None => load().map(|value| cell.get_or_init(|| value)),
    }
}

impl Set {
    pub(crate) fn new(folder: PathBuf, manifest: SetManifest) -> Self {
        Self { folder, manifest, guest: OnceLock::new(), chips: OnceLock::new() }
    }

    pub fn id(&self) -> &str {
        &self.manifest.id
    }

    pub(crate) fn guest(&self) -> Result<&Guest, Error> {
        once(&self.guest, || Guest::load_copy(&self.folder, &self.manifest.digests))
    }

    pub fn chips(&self) -> Result<&ChipSet, Error> {
        once(&self.chips, || {
            serde_json::from_slice(&self.intact(CHIPS, &self.manifest.chips_digest)?)
                .map_err(files::damaged(&self.folder.join(CHIPS)))
        })
    }

    pub(crate) fn exe_commitment(&self) -> Result<Commitment, Error> {
        let compute = || Ok(optiprof_prover::exe_commitment(&self.guest()?.program, &self.manifest.parameters)?);
        self.manifest.exe_commitment.map_or_else(compute, Ok)
    }

    /// The digest of the key, which only a set that can be proved has.
    pub(crate) fn key_digest(&self) -> Result<&str, Error> {
        self.manifest.key_digest.as_deref().ok_or(Error::Unbounded)
    }

    pub(crate) fn app_key(&self, vm: Vm) -> Result<AppKey, Error> {
        Ok(match vm {
            Vm::Optimised => AppKey::from_bytes(&self.intact(APP_KEY, self.key_digest()?)?)?,
            Vm::Stock => AppKey::generate(&self.guest()?.program, &self.manifest.parameters, &ChipSet::default())?,
        })
    }

    fn intact(&self, name: &str, expected: &str) -> Result<Vec<u8>, Error> {
        let path = self.folder.join(name);
        let bytes = files::read(&path)?;
        if digest(&bytes) == expected {
            Ok(bytes)
        } else {
            Err(files::damaged(&path)("it does not match the manifest"))
        }
    }
}
