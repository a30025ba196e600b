//! SHA-256 in arkworks: its published gadget, proved with Groth16 on BN254.

mod circuit;
mod groth16;

use adapter::{Answer, timed};
use anyhow::Result;
use ark_serialize::CanonicalSerialize;

use crate::groth16::Setup;

fn main() -> Result<()> {
    adapter::main(answer)
}

fn answer(message: &[u8]) -> Result<Answer> {
    let (setup, setting_up) = timed(|| Setup::new(message.len()));
    let setup = setup?;
    let (proved, proving) = timed(|| setup.prove(message));
    let (proof, public_inputs) = proved?;
    let (verdict, verifying) = timed(|| setup.verify(&proof, &public_inputs));
    verdict?;
    Ok(Answer {
        setup_seconds: setting_up.seconds,
        prove: proving,
        verify_seconds: verifying.seconds,
        circuit_size: setup.constraints as u64,
        proof_bytes: proof.compressed_size() as u64,
        digest: circuit::digest(&public_inputs),
    })
}

#[cfg(test)]
mod tests {
    use ark_bn254::Fr;
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn a_proof_holds_for_the_true_digest_and_no_other() -> Result<()> {
        let message = b"a short message";
        let setup = Setup::new(message.len())?;
        let (proof, public_inputs) = setup.prove(message)?;
        setup.verify(&proof, &public_inputs)?;
        assert_eq!(circuit::digest(&public_inputs), <[u8; 32]>::from(Sha256::digest(message)));

        for half in 0..public_inputs.len() {
            let mut other = public_inputs.clone();
            other[half] += Fr::from(1);
            assert!(setup.verify(&proof, &other).is_err());
        }
        Ok(())
    }
}
