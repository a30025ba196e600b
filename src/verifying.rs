//! `verify` and `commit`.

use std::path::Path;

use optiprof_program::read_file;
use optiprof_prover::{Commitment, Proof};
use serde::Serialize;

use crate::guest::Guest;
use crate::{Error, Listener, Set, Vm, stored};

/// What a proof that was accepted says.
#[derive(Debug, Serialize)]
pub struct Verified {
    pub vm: Vm,
    pub aggregated: bool,
    /// The executable that the proof is of.
    pub app_exe_commit: Commitment,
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
        Guest::check_copy(&self.folder, &self.manifest.digests)?;
        let app_exe_commit = self.exe_commitment()?;
        let verify = |vm| {
            let public_values = match &proof {
                Proof::App(proof) => proof.verify(&self.app_key(vm)?, app_exe_commit)?,
                Proof::Aggregated(proof) => self.stark_key(vm, listener)?.verify(proof)?,
            };
            Ok(Verified { vm, aggregated: matches!(proof, Proof::Aggregated(_)), app_exe_commit, public_values })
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

    /// What a verifier contract is given. It leaves the keys of aggregated proofs in the set's folder.
    pub fn commitments(&self, vm: Vm, listener: Listener) -> Result<Commitments, Error> {
        let recursion = self.generate_recursion(&self.app_key(vm)?, listener)?;
        self.store_recursion(vm, &recursion)?;
        Ok(Commitments { app_exe_commit: self.exe_commitment()?, app_vm_commit: recursion.vm_commitment() })
    }
}
