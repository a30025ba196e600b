//! Groth16's three stages for the circuit.

use anyhow::{Context, Result, ensure};
use ark_bn254::{Bn254, Fr};
use ark_ff::UniformRand;
use ark_groth16::{Groth16, PreparedVerifyingKey, Proof, ProvingKey, prepare_verifying_key};
use ark_relations::gr1cs::{
    ConstraintSynthesizer, ConstraintSystem, ConstraintSystemRef, Matrix, OptimizationGoal, R1CS_PREDICATE_LABEL,
    SynthesisMode,
};
use ark_std::rand::thread_rng;

use crate::circuit::Preimage;

/// All that depends only on the message's length.
pub struct Setup {
    proving_key: ProvingKey<Bn254>,
    verifying_key: PreparedVerifyingKey<Bn254>,
    /// Kept because `Groth16::prove` would build them again for each proof, which no other system is charged for.
    matrices: Vec<Matrix<Fr>>,
    pub constraints: usize,
}

impl Setup {
    pub fn new(message_bytes: usize) -> Result<Self> {
        let blank = Preimage(&vec![0; message_bytes]);
        let proving_key = Groth16::<Bn254>::generate_random_parameters_with_reduction(blank, &mut thread_rng())?;
        let verifying_key = prepare_verifying_key(&proving_key.vk);
        let system = synthesize(blank, SynthesisMode::Setup)?;
        system.finalize();
        let matrices = system.to_matrices()?.remove(R1CS_PREDICATE_LABEL).context("the circuit has no R1CS")?;
        Ok(Self { proving_key, verifying_key, matrices, constraints: system.num_constraints() })
    }

    /// Generates the witness, and gives the proof with its public inputs.
    pub fn prove(&self, message: &[u8]) -> Result<(Proof<Bn254>, Vec<Fr>)> {
        let witness_only = SynthesisMode::Prove { construct_matrices: false, generate_lc_assignments: false };
        let system = synthesize(Preimage(message), witness_only)?;
        let instance = system.instance_assignment()?;
        let proof = Groth16::<Bn254>::create_proof_with_reduction_and_matrices(
            &self.proving_key,
            Fr::rand(&mut thread_rng()),
            Fr::rand(&mut thread_rng()),
            &self.matrices,
            instance.len(),
            self.constraints,
            &[instance.as_slice(), &system.witness_assignment()?].concat(),
        )?;
        // The instance starts with the constant one, which the verifier supplies itself.
        Ok((proof, instance[1..].to_vec()))
    }

    pub fn verify(&self, proof: &Proof<Bn254>, public_inputs: &[Fr]) -> Result<()> {
        ensure!(Groth16::<Bn254>::verify_proof(&self.verifying_key, proof, public_inputs)?, "the proof was refused");
        Ok(())
    }
}

fn synthesize(circuit: Preimage, mode: SynthesisMode) -> Result<ConstraintSystemRef<Fr>> {
    let system = ConstraintSystem::new_ref();
    // The key generator's goal: with another, the matrices would not be those of the key.
    system.set_optimization_goal(OptimizationGoal::Constraints);
    system.set_mode(mode);
    circuit.generate_constraints(system.clone())?;
    Ok(system)
}
