//! Proves SHA-256 with Halo2 and KZG. The message is private; its digest and its length are public.
//!
//! The circuit's size is counted in advice cells: advice columns times the table's 2^k rows.

mod circuit;
mod kzg;

use adapter::{Answer, timed};
use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::circuit::Statement;
use crate::kzg::Keys;

fn main() -> Result<()> {
    adapter::main(answer)
}

fn answer(message: &[u8]) -> Result<Answer> {
    let (keys, setup) = timed(|| Keys::generate(message.len()));
    let keys = keys.context("cannot generate the keys")?;
    // Halo2 takes the public inputs before it assigns the witness, so the claim comes from outside the circuit.
    let statement = Statement::new(Sha256::digest(message).into(), message.len());
    let (proof, prove) = timed(|| keys.prove(message, &statement));
    let proof = proof.context("cannot prove")?;
    let (verdict, verify) = timed(|| keys.verify(&proof, &statement));
    verdict.context("the verifier refused the proof")?;
    Ok(Answer {
        setup_seconds: setup.seconds,
        prove,
        verify_seconds: verify.seconds,
        circuit_size: keys.table.advice_cells(),
        proof_bytes: proof.len() as u64,
        digest: statement.digest(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proved_digest_is_sha256() {
        let message: Vec<u8> = (0..64).collect();
        assert_eq!(answer(&message).unwrap().digest, <[u8; 32]>::from(Sha256::digest(&message)));
    }

    #[test]
    fn another_digest_is_refused() {
        let keys = Keys::generate(3).unwrap();
        let [honest, other] = [b"abc", b"abd"].map(|message| Statement::new(Sha256::digest(message).into(), 3));
        let proof = keys.prove(b"abc", &honest).unwrap();
        assert!(keys.verify(&proof, &honest).is_ok());
        assert!(keys.verify(&proof, &other).is_err());
        // The transcript alone explains that refusal. This one needs the copy constraints.
        assert!(keys.verify(&keys.prove(b"abc", &other).unwrap(), &other).is_err());
    }
}
