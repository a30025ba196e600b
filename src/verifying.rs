//! `verify` and `commit`.

use std::path::Path;

use optiprof_program::read_file;
use optiprof_prover::{Commitment, Proof};
use serde::Serialize;

use crate::guest::Guest;
use crate::{Error, Listener, Set, Vm, stored};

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
        let verdict = verify(Vm::Optimised).or_else(|error: Error| match error {
            Error::Unbounded => verify(Vm::Stock),
            _ if error.is_rejection() => verify(Vm::Stock).map_err(|stock| match stock {
                // A verifier who has no guest to make the stock VM's key from was given this key alone.
                Error::Missing(_) => error,
                _ if stock.is_rejection() => error,
                _ => stock,
            }),
            _ => Err(error),
        });
        // No digest covers the recursion's keys, so they are ruled out before the proof is blamed.
        if matches!((&proof, &verdict), (Proof::Aggregated(_), Err(error)) if error.is_rejection()) {
            [Vm::Optimised, Vm::Stock].into_iter().try_for_each(|vm| self.check_stored_stark_key(vm, listener))?;
        }
        verdict
    }

    pub fn commitments(&self, vm: Vm, listener: Listener) -> Result<Commitments, Error> {
        let recursion = self.recursion(vm, &self.app_key(vm)?, listener)?;
        Ok(Commitments { app_exe_commit: self.exe_commitment()?, app_vm_commit: recursion.vm_commitment() })
    }
}
