//! The recursion's keys, which take long to derive and so are kept in a set's folder.

use std::path::PathBuf;

use optiprof_program::without_panic;
use optiprof_prover::{AppKey, Recursion, StarkKey};

use crate::{Error, Listener, Progress, Set, Stage, Vm, files, stored};

impl Set {
    /// Leaves the verifier's part of the recursion's keys in the set's folder.
    pub(crate) fn store_recursion(&self, vm: Vm, recursion: &Recursion) -> Result<(), Error> {
        let mut contents = self.stark_key_files(vm).into_iter().zip(recursion.key.to_bytes());
        contents.try_for_each(|(path, bytes)| files::write(&path, &bytes))
    }

    pub(crate) fn generate_recursion(&self, key: &AppKey, listener: Listener) -> Result<Recursion, Error> {
        listener(Progress::Stage(Stage::GeneratingRecursionKeys, None));
        let exe = self.exe_commitment()?;
        Ok(without_panic(|| Recursion::new(key, exe, &self.manifest.limits))
            .map_err(optiprof_prover::Error::Mismatch)?)
    }

    fn stark_key_files(&self, vm: Vm) -> [PathBuf; 2] {
        ["agg.vk", if vm == Vm::Stock { "stock.baseline.json" } else { "baseline.json" }]
            .map(|name| self.folder.join(name))
    }

    fn damaged_stark_key(&self, vm: Vm, file: usize, reason: &str) -> Error {
        Error::DamagedRecursionKey { path: self.stark_key_files(vm)[file].clone(), reason: reason.to_owned() }
    }

    /// What is stored is for the executable that the manifest names, and no use for another.
    pub(crate) fn has_stark_key(&self, vm: Vm) -> Result<bool, Error> {
        let own = self.exe_commitment()?;
        let is_stated = self.manifest.exe_commitment.is_none_or(|stated| stated == own);
        Ok(is_stated && self.stark_key_files(vm).iter().all(|file| file.exists()))
    }

    /// `verify` would trust such a baseline as soon as another command had written the key beside it.
    pub(crate) fn refuse_lone_baseline(&self, vm: Vm) -> Result<(), Error> {
        let [key, baseline] = self.stark_key_files(vm);
        if baseline.exists() && !key.exists() { Err(self.damaged_stark_key(vm, 1, "it has no agg.vk")) } else { Ok(()) }
    }

    /// The verifying key of aggregated proofs. Its field is OpenVM's `VmStarkVerifyingKey`.
    pub fn stark_key(&self, vm: Vm, listener: Listener) -> Result<StarkKey, Error> {
        let app = self.app_key(vm)?;
        if !self.has_stark_key(vm)? {
            return Ok(self.generate_recursion(&app, listener)?.key);
        }
        let key = self.stored_stark_key(vm)?;
        if key.belongs_to(&app, self.exe_commitment()?) {
            Ok(key)
        } else {
            Err(self.damaged_stark_key(vm, 1, "it belongs to another set"))
        }
    }

    fn stored_stark_key(&self, vm: Vm) -> Result<StarkKey, Error> {
        let [key, baseline] = self.stark_key_files(vm).map(|file| stored::read(&file, stored::KEY));
        StarkKey::from_bytes([&key?, &baseline?]).map_err(|(file, reason)| self.damaged_stark_key(vm, file, &reason))
    }

    /// Derives the recursion's keys again, if any are stored, and refuses stored ones that differ.
    pub(crate) fn check_stored_stark_key(&self, vm: Vm, listener: Listener) -> Result<(), Error> {
        if !self.has_stark_key(vm)? {
            return Ok(());
        }
        self.compare_stored_stark_key(vm, &self.generate_recursion(&self.app_key(vm)?, listener)?)
    }

    pub(crate) fn compare_stored_stark_key(&self, vm: Vm, derived: &Recursion) -> Result<(), Error> {
        let stored = self.has_stark_key(vm)?.then(|| self.stored_stark_key(vm)).transpose()?;
        let stored = stored.iter().flat_map(StarkKey::to_bytes);
        let differing = stored.zip(derived.key.to_bytes()).position(|(stored, derived)| stored != derived);
        differing.map_or(Ok(()), |file| Err(self.damaged_stark_key(vm, file, "it is not what the set's key gives")))
    }
}
