//! Proofs in OpenVM's formats, checked by OpenVM's verifiers.

use openvm_circuit::arch::ContinuationVmProof;
use openvm_sdk::OPENVM_VERSION;
use openvm_sdk::prover::verify_app_proof_with_expected_exe_commit;
use openvm_sdk::types::VersionedVmStarkProof;
use optiprof_program::{F, without_panic};
use p3_field::PrimeField32;

use crate::{AppKey, Commitment, Engine, Error, Protocol, Sizes};

/// One STARK for each segment.
#[derive(Clone)]
pub struct AppProof(pub ContinuationVmProof<Protocol>);

/// Either kind, as a file holds it.
pub enum Proof {
    App(AppProof),
    /// One STARK for the whole run.
    Aggregated(VersionedVmStarkProof),
}

impl Proof {
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::App(proof) => bitcode::serialize(&proof.0).expect("a proof is plain data"),
            Self::Aggregated(proof) => serde_json::to_vec(proof).expect("a proof is plain data"),
        }
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        match serde_json::from_slice::<VersionedVmStarkProof>(bytes) {
            Ok(proof) if proof.version == format!("v{OPENVM_VERSION}") => Ok(Self::Aggregated(proof)),
            Ok(VersionedVmStarkProof { version, .. }) => {
                Err(Error::Rejected(format!("it is of OpenVM {version:?}, and this optiprof has v{OPENVM_VERSION}")))
            }
            Err(_) => bitcode::deserialize(bytes)
                .map(|proof| Self::App(AppProof(proof)))
                .map_err(|_| Error::Rejected("the file is damaged, or is not a proof".to_owned())),
        }
    }
}

impl AppProof {
    pub fn segments(&self) -> usize {
        self.0.per_segment.len()
    }

    /// Returns the public values. A key alone does not say which executable ran, so its commitment is checked too.
    pub fn verify(&self, key: &AppKey, exe: Commitment) -> Result<Vec<u8>, Error> {
        verified(|| {
            verify_app_proof_with_expected_exe_commit::<Engine>(&key.0, &self.0, Some(exe.into()))
                .map_err(|error| error.to_string())?;
            Ok(self.0.user_public_values.public_values.clone())
        })
    }

    /// What the proof commits to, padding included.
    pub fn sizes(&self, key: &AppKey) -> Sizes {
        self.0.per_segment.iter().map(|segment| segment_sizes(segment, key)).sum()
    }
}

pub(crate) fn segment_sizes(segment: &openvm_stark_backend::proof::Proof<Protocol>, key: &AppKey) -> Sizes {
    let traces = segment.trace_vdata.iter().enumerate();
    key.sizes(traces.filter_map(|(air, trace)| Some((air, 1 << trace.as_ref()?.log_height))))
}

/// Runs a verifier that returns the public values. OpenVM's verifiers panic on some malformed proofs.
pub(crate) fn verified(verifier: impl FnOnce() -> Result<Vec<F>, String>) -> Result<Vec<u8>, Error> {
    let values = without_panic(verifier).unwrap_or_else(|_| Err("it is malformed".to_owned()));
    let byte = |value: F| u8::try_from(value.as_canonical_u32()).map_err(|_| "a public value is not a byte".to_owned());
    values.and_then(|values| values.into_iter().map(byte).collect()).map_err(Error::Rejected)
}
