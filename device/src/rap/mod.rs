//! Reduces the constraints and interactions of all AIRs to claims about their columns at one point.
//!
//! `leaves` evaluates every message as a fraction, and `gkr` proves that they cancel. `batch` then runs one sumcheck
//! over the `term`s of all AIRs. Both evaluate an AIR's `graph` through `program`s, in `lanes`.

mod air;
mod batch;
mod columns;
mod compile;
mod coset;
mod eq;
mod gate;
mod gkr;
mod graph;
mod lanes;
mod leaves;
mod page;
mod prefetch;
mod program;
mod rounds;
mod term;

use air::Air;
use lanes::LOG_LANES;
use leaves::Leaves;
use openvm_cpu_backend::logup_zerocheck::prove_zerocheck_and_logup;
use openvm_stark_backend::proof::{BatchConstraintProof, GkrProof};
use openvm_stark_backend::{FiatShamirTranscript, calculate_n_logup};
use openvm_stark_sdk::config::baby_bear_poseidon2::EF;
use p3_field::PrimeCharacteristicRing;
use term::Challenges;

use crate::{Config, Error, ProvingKey, Traces, Transcript};

/// The two parts of the proof, and the point.
type Reduction = (GkrProof<Config>, BatchConstraintProof<Config>, Vec<EF>);

/// `traces` are sorted by height, tallest first.
pub fn prove(transcript: &mut Transcript, key: &ProvingKey, traces: &Traces) -> Result<Reduction, Error> {
    // Groups must tile a block in fours, as they do under all of OpenVM's own parameters.
    let log_group = key.params.l_skip;
    if !(2..=LOG_LANES).contains(&log_group) {
        return Ok(prove_zerocheck_and_logup(transcript, key, traces)?);
    }
    let airs = air::airs(key, traces);

    let logup_pow_witness = transcript.grind(key.params.logup.pow_bits);
    let (alpha, beta) = (transcript.sample_ext(), transcript.sample_ext());
    let mut gkr_proof =
        GkrProof { logup_pow_witness, q0_claim: EF::ONE, claims_per_layer: Vec::new(), sumcheck_polys: Vec::new() };
    let mut leaf_point = Vec::new();
    if let Some(fractions @ 1..) = airs.last().map(|air| air.fractions.end) {
        let variables = log_group + calculate_n_logup(log_group, fractions as u64);
        leaf_point = gkr::prove(transcript, &mut gkr_proof, &Leaves::new(&airs, alpha, beta), variables)?;
    }

    let mut row_point = leaf_point.clone();
    row_point.resize_with(log_group + airs.first().map_or(0, Air::variables), || transcript.sample_ext());
    let challenges = Challenges { beta, lambda: transcript.sample_ext(), leaf_point };
    let (batch_proof, point) = batch::prove(transcript, &airs, &challenges, &row_point, &key.params);
    Ok((gkr_proof, batch_proof, point))
}
