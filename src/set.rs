//! One chip set, with everything that proving and verifying need of it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use openvm_sdk::config::AppConfig;
use openvm_sdk_config::SdkVmConfig;
use optiprof_chip::ChipSet;
use optiprof_program::SizeLimit;
use optiprof_prover::{AppKey, Commitment, Speedup};

use crate::guest::Guest;
use crate::manifest::{self, SetManifest};
use crate::{Error, Listener, Vm, Workspace, stored};

/// Earlier formats hold planned costs in the weights of OpenVM's device.
const FIRST_WITH_OUR_WEIGHTS: u32 = 3;

pub(crate) const CHIPS: &str = "chips.json";
pub(crate) const APP_KEY: &str = "app.vk";

/// One set of chips for a guest, with its keys.
///
/// Its files are read when they are first needed, so a verifier needs only the manifest and the key.
pub struct Set {
    pub(crate) folder: PathBuf,
    pub(crate) manifest: SetManifest,
    /// A set that was published on its own has none.
    pub(crate) workspace: Option<Workspace>,
    guest: OnceLock<Guest>,
    chips: OnceLock<ChipSet>,
    pub(crate) exe_commitment: OnceLock<Commitment>,
    pub(crate) without: Vec<Speedup>,
}

fn once<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T, Error>) -> Result<&T, Error> {
    match cell.get() {
        Some(value) => Ok(value),
        None => load().map(|value| cell.get_or_init(|| value)),
    }
}

impl Set {
    pub(crate) fn new(folder: PathBuf, manifest: SetManifest) -> Self {
        let exe_commitment = manifest.exe_commitment.map(OnceLock::from).unwrap_or_default();
        let (guest, chips, without) = Default::default();
        Self { folder, manifest, workspace: None, guest, chips, exe_commitment, without }
    }

    pub(crate) fn within(self, workspace: &Workspace) -> Self {
        Self { workspace: Some(workspace.clone()), ..self }
    }

    /// Of a guest that has no chips yet.
    pub(crate) fn of_guest(folder: PathBuf, manifest: SetManifest, guest: Guest) -> Self {
        Self { guest: guest.into(), ..Self::new(folder, manifest) }
    }

    /// Verifies and checks against this guest, whatever the set says that it is for. Without a configuration, the
    /// set's own is used.
    pub fn for_guest(self, elf: &Path, config: Option<&Path>, listener: Listener) -> Result<Self, Error> {
        let guest = match config {
            Some(_) => Guest::load(elf, config, listener)?,
            None => Guest::load_beside(elf, &self.folder, &self.manifest.digests)?,
        };
        // The workspace's caches are for the set's own guest.
        let workspace = self.workspace.filter(|_| guest.digests == self.manifest.digests);
        Ok(Self { workspace, guest: guest.into(), chips: OnceLock::new(), exe_commitment: OnceLock::new(), ..self })
    }

    /// Proves and measures with these turned off. The stock prover has none of them.
    pub fn without(self, speedups: &[Speedup]) -> Self {
        Self { without: speedups.to_vec(), ..self }
    }

    /// The name of its folder, which `--set` takes.
    pub fn id(&self) -> &str {
        &self.manifest.id
    }

    /// It holds the keys, and is what to publish.
    pub fn folder(&self) -> &Path {
        &self.folder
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

    /// The circuits, as plain data.
    pub fn chips(&self) -> Result<&ChipSet, Error> {
        once(&self.chips, || {
            let (guest, chips) = rayon::join(|| self.guest(), || self.unchecked_chips());
            let mut chips = guest.and(chips)?;
            self.fits_guest(&chips)?;
            if self.manifest.format < FIRST_WITH_OUR_WEIGHTS {
                chips.plan_again();
            }
            Ok(chips)
        })
    }

    pub(crate) fn unchecked_chips(&self) -> Result<ChipSet, Error> {
        self.parse(CHIPS, stored::CHIPS, &self.manifest.chips_digest, |bytes| serde_json::from_slice(bytes))
    }

    pub(crate) fn fits_guest(&self, chips: &ChipSet) -> Result<(), Error> {
        let misfit = |(chip, reason)| stored::damaged(&self.folder.join(CHIPS))(format!("in chip {chip}, {reason}"));
        chips.wellformed(&self.guest()?.program).map_err(misfit)
    }

    /// Every verifier must hold a proof to this, as well as to the key.
    pub fn exe_commitment(&self) -> Result<Commitment, Error> {
        let compute = || Ok(optiprof_prover::exe_commitment(&self.guest()?.program, &self.manifest.parameters)?);
        once(&self.exe_commitment, compute).copied()
    }

    /// The guest's configuration with the set's proof parameters, as OpenVM's `Sdk::new` takes it.
    pub fn app_config(&self) -> Result<AppConfig<SdkVmConfig>, Error> {
        Ok(AppConfig::new(self.guest()?.program.config.app.app_vm_config.clone(), self.manifest.parameters.clone()))
    }

    /// The digest of the key, which only a set that can be proved has.
    pub(crate) fn key_digest(&self) -> Result<&str, Error> {
        self.manifest.key_digest.as_deref().ok_or(Error::Unbounded)
    }

    /// The verifying key of app proofs. Its field is OpenVM's `AppVerifyingKey`.
    pub fn app_key(&self, vm: Vm) -> Result<AppKey, Error> {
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
