//! One chip set, with everything that proving and verifying need of it.

use std::path::PathBuf;
use std::sync::OnceLock;

use optiprof_chip::ChipSet;
use optiprof_program::SizeLimit;
use optiprof_prover::{AppKey, Commitment};

use crate::guest::Guest;
use crate::manifest::{self, SetManifest};
use crate::{Error, Vm, stored};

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

    /// Of a guest that has no chips yet.
    pub(crate) fn of_guest(folder: PathBuf, manifest: SetManifest, guest: Guest) -> Self {
        Self { guest: guest.into(), ..Self::new(folder, manifest) }
    }

    pub fn id(&self) -> &str {
        &self.manifest.id
    }

    pub(crate) fn guest(&self) -> Result<&Guest, Error> {
        once(&self.guest, || {
            let guest = Guest::load_copy(&self.folder, &self.manifest.digests)?;
            if self.manifest.limits.optimised.clock > 1 << guest.program.config.bounds().clock_bits {
                return Err(stored::damaged(&self.folder.join(manifest::FILE))("its segments outrun the VM's clock"));
            }
            Ok(guest)
        })
    }

    pub fn chips(&self) -> Result<&ChipSet, Error> {
        once(&self.chips, || {
            self.parse(CHIPS, stored::CHIPS, &self.manifest.chips_digest, |bytes| serde_json::from_slice(bytes))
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
            Vm::Optimised => self.parse(APP_KEY, stored::KEY, self.key_digest()?, AppKey::from_bytes)?,
            Vm::Stock => AppKey::generate(&self.guest()?.program, &self.manifest.parameters, &ChipSet::default())?,
        })
    }

    /// Reads one of the set's files, which must have the digest that the manifest gives it.
    fn parse<T, E: ToString>(
        &self,
        name: &str,
        limit: SizeLimit,
        digest: &str,
        parse: impl FnOnce(&[u8]) -> Result<T, E>,
    ) -> Result<T, Error> {
        let path = self.folder.join(name);
        parse(&stored::read_intact(&path, limit, digest)?).map_err(stored::damaged(&path))
    }
}
