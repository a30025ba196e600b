//! Proves SHA-256's compressions with Plonky3's `p3-sha256-air` and `p3-uni-stark`.
//!
//! This is a weaker statement than a proof of a preimage. Each row is one compression, and nothing chains a row to the
//! next: the trace gets one row for each block of the padded message, with chaining values computed outside the proof.
//! The AIR has no public values either, so the digest is read from the proved trace's row of the last block, and the
//! verifier never sees it.
//!
//! The circuit's size is counted in trace cells, with the rows that fill the height up to a power of two.

mod config;
mod trace;

use adapter::{Answer, timed};
use anyhow::{Result, anyhow};
use p3_sha256_air::Sha256Air;
use p3_uni_stark::Proof;

use crate::config::Config;
use crate::trace::Trace;

fn main() -> Result<()> {
    adapter::main(answer)
}

fn answer(message: &[u8]) -> Result<Answer> {
    let (config, setup) = timed(config::new);
    let ((digest, cells, proof), proving) = timed(|| {
        let trace = Trace::of(message);
        (trace.digest(), trace.cells.values.len(), prove(&config, trace))
    });
    let proof = proof?;
    let (verdict, verifying) = timed(|| verify(&config, &proof));
    verdict?;
    Ok(Answer {
        setup_seconds: setup.seconds,
        prove: proving,
        verify_seconds: verifying.seconds,
        circuit_size: cells as u64,
        proof_bytes: postcard::to_allocvec(&proof)?.len() as u64,
        digest,
    })
}

fn prove(config: &Config, trace: Trace) -> Result<Proof<Config>> {
    p3_uni_stark::prove(config, &Sha256Air, trace.cells, &[]).map_err(|error| anyhow!("cannot prove: {error:?}"))
}

fn verify(config: &Config, proof: &Proof<Config>) -> Result<()> {
    p3_uni_stark::verify(config, &Sha256Air, proof, &[])
        .map_err(|error| anyhow!("the verifier refused the proof: {error:?}"))
}

#[cfg(test)]
mod tests {
    use p3_field::PrimeCharacteristicRing;
    use p3_sha256_air::NUM_SHA256_COLS;
    use sha2::{Digest, Sha256};

    use super::*;
    use crate::config::Val;

    #[test]
    fn the_proved_digest_is_sha256() {
        // Two blocks fill their trace, and three leave a row over.
        for bytes in [64, 128] {
            let message: Vec<u8> = (0..bytes).collect();
            assert_eq!(answer(&message).unwrap().digest, <[u8; 32]>::from(Sha256::digest(&message)));
        }
    }

    #[test]
    #[cfg_attr(debug_assertions, should_panic(expected = "constraints not satisfied"))]
    fn a_changed_cell_is_refused() {
        let config = config::new();
        let mut trace = Trace::of(&[7; 64]);
        let honest_digest = trace.digest();
        let output_bit = &mut trace.cells.values[2 * NUM_SHA256_COLS - 1];
        *output_bit = Val::ONE - *output_bit;
        assert_ne!(trace.digest(), honest_digest);
        assert!(verify(&config, &prove(&config, trace).unwrap()).is_err());
    }
}
