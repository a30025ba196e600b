//! SHA-256 in Starky: Goldilocks, Poseidon, 90 queries, blow-up 2 and 10 bits of grinding, for 100 conjectured bits.
//! Starky does not blind, so the proof is not zero-knowledge.
//!
//! The crate has no SHA-256 table, so one is written here, with constraints of degree 3. It is sound because the first
//! row is fixed, and each row's words follow from the rows above and the message: words are made of checked bits, and
//! each equals a sum, far below the modulus, less a checked carry. A countdown fixes the height and the digest's row.
//!
//! SHA-256's padding is not constrained. The statement is that the prover knows this many blocks which take the
//! initial state to the digest.

mod columns;
mod constraints;
#[cfg(test)]
mod tests;
mod trace;

use adapter::{Answer, timed};
use anyhow::Result;
use plonky2::field::goldilocks_field::GoldilocksField;
use plonky2::field::polynomial::PolynomialValues;
use plonky2::field::types::PrimeField64;
use plonky2::plonk::config::PoseidonGoldilocksConfig;
use plonky2::util::timing::TimingTree;
use plonky2::util::transpose;
use starky::config::StarkConfig;
use starky::proof::StarkProofWithPublicInputs;

use constraints::Sha256Table;
use trace::Trace;

type F = GoldilocksField;
type Proof = StarkProofWithPublicInputs<F, PoseidonGoldilocksConfig, 2>;

fn main() -> Result<()> {
    adapter::main(prove)
}

fn prove(message: &[u8]) -> Result<Answer> {
    let blocks = adapter::blocks(message);
    let (table, setup) = timed(|| Sha256Table { blocks: blocks.len() });
    let (proof, prove) = timed(|| prove_trace(table, Trace::new(table, &blocks)));
    let proof = proof?;
    let proof_bytes = bincode::serialized_size(&proof)?;
    let state = std::array::from_fn(|index| proof.public_inputs[index].to_canonical_u64() as u32);
    let (verdict, verify) = timed(|| verify(table, proof));
    verdict?;
    Ok(Answer {
        setup_seconds: setup.seconds,
        prove,
        verify_seconds: verify.seconds,
        circuit_size: (table.height() * columns::WIDTH) as u64,
        proof_bytes,
        digest: adapter::digest(state),
    })
}

fn config() -> StarkConfig {
    let mut config = StarkConfig::standard_fast_config();
    config.fri_config.num_query_rounds = 90;
    config.fri_config.proof_of_work_bits = 10;
    config
}

fn prove_trace(table: Sha256Table, Trace { rows, digest }: Trace) -> Result<Proof> {
    let columns = transpose(&rows).into_iter().map(PolynomialValues::new).collect();
    drop(rows);
    starky::prover::prove(table, &config(), columns, &digest, None, &mut TimingTree::default())
}

fn verify(table: Sha256Table, proof: Proof) -> Result<()> {
    starky::verifier::verify_stark_proof(table, proof, &config(), None)
}
