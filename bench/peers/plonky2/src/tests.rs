use plonky2::field::types::Field;
use plonky2::iop::generator::generate_partial_witness;
use plonky2::iop::witness::{PartialWitness, WitnessWrite};
use sha2::{Digest, Sha256};

use crate::circuit::Circuit;
use crate::{F, prove};

#[test]
fn the_digest_is_sha256() {
    for length in [0, 3, 64, 70] {
        let message: Vec<u8> = (0..length).map(|index: u8| index.wrapping_mul(151) ^ 0xe5).collect();
        assert_eq!(prove(&message).unwrap().digest[..], Sha256::digest(&message)[..], "{length} bytes");
    }
}

#[test]
fn another_digest_is_refused() {
    let circuit = Circuit::new(3);
    let mut proof = circuit.data.prove(circuit.witness(b"abc").unwrap()).unwrap();
    circuit.data.verify(proof.clone()).unwrap();

    let mut other_message = circuit.witness(b"abd").unwrap();
    other_message.set_target_arr(&circuit.data.prover_only.public_inputs, &proof.public_inputs).unwrap();
    assert!(circuit.data.prove(other_message).is_err());

    proof.public_inputs[7] += F::ONE;
    assert!(circuit.data.verify(proof).is_err());
}

#[test]
fn a_word_that_is_too_wide_or_wrongly_padded_is_refused() {
    let circuit = Circuit::new(3);
    let accepts = |word| {
        let mut witness = PartialWitness::new();
        witness.set_target(circuit.message[0], F::from_canonical_u64(word)).unwrap();
        generate_partial_witness(witness, &circuit.data.prover_only, &circuit.data.common).is_ok()
    };
    assert!(accepts(0x6162_6380));
    assert!(!accepts(0x6162_6381));
    assert!(!accepts(0x1_6162_6380));
}
