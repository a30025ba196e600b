//! `verify` and `commit`.

use std::path::{Path, PathBuf};

use optiprof_program::read_file;
use optiprof_prover::{AppKey, Commitment, Proof, Recursion, StarkKey};
use serde::Serialize;

use crate::{Error, Listener, Progress, Set, Stage, Vm, files, stored};

#[derive(Debug, Serialize)]
pub struct Verified {
    pub vm: Vm,
    pub aggregated: bool,
    #[serde(with = "hex")]
    pub public_values: Vec<u8>,
}

/// In the form of OpenVM's `AppExecutionCommit`.
#[derive(Debug, Serialize)]
pub struct Commitments {
    pub app_exe_commit: Commitment,
    pub app_vm_commit: Commitment,
}

impl Set {
    /// Accepts a proof of the set's executable, made with its chips or with none, aggregated or not.
    pub fn verify(&self, path: &Path, listener: Listener) -> Result<Verified, Error> {
        let proof = Proof::from_bytes(&read_file(path, stored::PROOF)?)?;
        let verify = |vm| {
            let public_values = match &proof {
                Proof::App(proof) => proof.verify(&self.app_key(vm)?, self.exe_commitment()?)?,
                Proof::Aggregated(proof) => self.stark_key(vm, listener)?.verify(proof)?,
            };
            Ok(Verified { vm, aggregated: matches!(proof, Proof::Aggregated(_)), public_values })
        };
        let mut rejections = Vec::new();
        for vm in [Vm::Optimised, Vm::Stock] {
            match verify(vm) {
                Err(Error::Unbounded) => {}
                // The stock key is derived from the guest, which a verifier need not have.
                Err(Error::Missing(_)) if !rejections.is_empty() => {}
                Err(error) if error.is_rejection() => rejections.push((vm, error)),
                verdict => return verdict,
            }
        }
        // No digest covers the recursion's keys, so they are ruled out before the proof is blamed.
        if matches!(proof, Proof::Aggregated(_)) {
            rejections.iter().try_for_each(|&(vm, _)| self.check_stored_stark_key(vm, listener))?;
        }
        Err(rejections.remove(0).1)
    }

    pub fn commitments(&self, vm: Vm, listener: Listener) -> Result<Commitments, Error> {
        let recursion = self.recursion(vm, &self.app_key(vm)?, listener)?;
        Ok(Commitments { app_exe_commit: self.exe_commitment()?, app_vm_commit: recursion.vm_commitment() })
    }

    /// Generates the recursion's keys, and leaves the verifier's part of them in the set's folder.
    pub(crate) fn recursion(&self, vm: Vm, key: &AppKey, listener: Listener) -> Result<Recursion, Error> {
        let recursion = self.generate_recursion(key, listener)?;
        self.stark_key_files(vm)
            .iter()
            .zip(recursion.key.to_bytes())
            .try_for_each(|(path, bytes)| files::write(path, &bytes))?;
        Ok(recursion)
    }

    fn generate_recursion(&self, key: &AppKey, listener: Listener) -> Result<Recursion, Error> {
        listener(Progress::Stage(Stage::GeneratingRecursionKeys, None));
        Ok(Recursion::new(key, self.exe_commitment()?, &self.manifest.limits))
    }

    fn stark_key_files(&self, vm: Vm) -> [PathBuf; 2] {
        ["agg.vk", if vm == Vm::Stock { "stock.baseline.json" } else { "baseline.json" }]
            .map(|name| self.folder.join(name))
    }

    fn damaged_stark_key(&self, vm: Vm, file: usize, reason: &str) -> Error {
        Error::DamagedRecursionKey { path: self.stark_key_files(vm)[file].clone(), reason: reason.to_owned() }
    }

    fn stark_key(&self, vm: Vm, listener: Listener) -> Result<StarkKey, Error> {
        let generate = || Ok(self.generate_recursion(&self.app_key(vm)?, listener)?.key);
        self.stored_stark_key(vm)?.map_or_else(generate, Ok)
    }

    fn stored_stark_key(&self, vm: Vm) -> Result<Option<StarkKey>, Error> {
        let [key, baseline] = self.stark_key_files(vm);
        if !(key.exists() && baseline.exists()) {
            return Ok(None);
        }
        let key = StarkKey::from_bytes([&stored::read(&key, stored::KEY)?, &stored::read(&baseline, stored::KEY)?])
            .map_err(|(file, reason)| self.damaged_stark_key(vm, file, &reason))?;
        if key.belongs_to(&self.app_key(vm)?, self.exe_commitment()?) {
            Ok(Some(key))
        } else {
            Err(self.damaged_stark_key(vm, 1, "it belongs to another set"))
        }
    }

    /// Derives the recursion's keys again, if any are stored, and refuses stored ones that differ.
    pub(crate) fn check_stored_stark_key(&self, vm: Vm, listener: Listener) -> Result<(), Error> {
        let Some(stored) = self.stored_stark_key(vm)?.map(|key| key.to_bytes()) else { return Ok(()) };
        let derived = self.generate_recursion(&self.app_key(vm)?, listener)?.key.to_bytes();
        let differing = stored.iter().zip(&derived).position(|(stored, derived)| stored != derived);
        differing.map_or(Ok(()), |file| Err(self.damaged_stark_key(vm, file, "it is not what the set's key gives")))
    }
}
