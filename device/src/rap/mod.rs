//! Reduces the constraints and interactions of all AIRs to claims about their columns at one point.

use openvm_cpu_backend::logup_zerocheck::prove_zerocheck_and_logup;
use openvm_stark_backend::proof::{BatchConstraintProof, GkrProof};
use openvm_stark_sdk::config::baby_bear_poseidon2::EF;

use crate::{Config, Error, ProvingKey, Traces, Transcript};

/// `traces` are sorted by height, tallest first. Returns the two parts of the proof, and the point.
pub fn prove(
    transcript: &mut Transcript,
    key: &ProvingKey,
    traces: &Traces,
) -> Result<(GkrProof<Config>, BatchConstraintProof<Config>, Vec<EF>), Error> {
    Ok(prove_zerocheck_and_logup(transcript, key, traces)?)
}
