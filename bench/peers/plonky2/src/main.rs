//! SHA-256 in Plonky2: Goldilocks, Poseidon, and `standard_recursion_config` (28 queries, blow-up 8, 16 bits of
//! grinding), for 100 conjectured bits. That configuration does not blind, so the proof is not zero-knowledge.
//!
//! The crate has no SHA-256 gadget, so the circuit is written here, from the library's arithmetic and base-sum gates.
//! It is sound because the message's words are its only free wires. Every word is a constant or comes out of a
//! base-sum gate, which allows one set of bits for a sum below 2^35; no sum reaches that, let alone the modulus; and
//! all other wires are arithmetic on those bits. The initial state and the padding are constants of the circuit.

mod circuit;
mod sum;
#[cfg(test)]
mod tests;
mod word;

use adapter::{Answer, timed};
use anyhow::Result;
use plonky2::field::goldilocks_field::GoldilocksField;
use plonky2::field::types::PrimeField64;
use plonky2::plonk::circuit_builder::CircuitBuilder;

use circuit::Circuit;

type F = GoldilocksField;
type Builder = CircuitBuilder<F, 2>;

fn main() -> Result<()> {
    adapter::main(prove)
}

fn prove(message: &[u8]) -> Result<Answer> {
    let (circuit, setup) = timed(|| Circuit::new(message.len()));
    let (proof, prove) = timed(|| circuit.data.prove(circuit.witness(message)?));
    let proof = proof?;
    let proof_bytes = proof.to_bytes().len() as u64;
    let state = std::array::from_fn(|index| proof.public_inputs[index].to_canonical_u64() as u32);
    let (verdict, verify) = timed(|| circuit.data.verify(proof));
    verdict?;
    Ok(Answer {
        setup_seconds: setup.seconds,
        prove,
        verify_seconds: verify.seconds,
        circuit_size: circuit.rows_before_padding() as u64,
        proof_bytes,
        digest: adapter::digest(state),
    })
}
