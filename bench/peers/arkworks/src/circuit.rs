//! The statement: a private message hashes to a public digest.

use ark_bn254::Fr;
use ark_crypto_primitives::crh::sha256::constraints::Sha256Gadget;
use ark_ff::{BigInteger, PrimeField};
use ark_r1cs_std::fields::fp::FpVar;
use ark_r1cs_std::prelude::*;
use ark_relations::gr1cs::{ConstraintSynthesizer, ConstraintSystemRef, SynthesisError};

/// A digest does not fit in one field element, so it is public as two little-endian halves.
const HALF_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub struct Preimage<'a>(pub &'a [u8]);

impl ConstraintSynthesizer<Fr> for Preimage<'_> {
    fn generate_constraints(self, system: ConstraintSystemRef<Fr>) -> Result<(), SynthesisError> {
        let message = UInt8::new_witness_vec(system.clone(), self.0)?;
        for half in Sha256Gadget::digest(&message)?.0.chunks(HALF_BYTES) {
            let computed = Boolean::le_bits_to_fp(&half.to_bits_le()?)?;
            FpVar::new_input(system.clone(), || computed.value())?.enforce_equal(&computed)?;
        }
        Ok(())
    }
}

/// The digest that the public inputs state.
pub fn digest(public_inputs: &[Fr]) -> [u8; 32] {
    std::array::from_fn(|index| public_inputs[index / HALF_BYTES].into_bigint().to_bytes_le()[index % HALF_BYTES])
}
