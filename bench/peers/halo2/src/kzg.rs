//! Halo2's prover and verifier with KZG commitments on BN254, opened by SHPLONK.

use halo2_axiom::halo2curves::bn256::{Bn256, G1Affine};
use halo2_axiom::plonk::{Error, ProvingKey, create_proof, keygen_pk2, verify_proof};
use halo2_axiom::poly::kzg::commitment::{KZGCommitmentScheme, ParamsKZG};
use halo2_axiom::poly::kzg::multiopen::{ProverSHPLONK, VerifierSHPLONK};
use halo2_axiom::poly::kzg::strategy::SingleStrategy;
use halo2_axiom::transcript::{Blake2bRead, Blake2bWrite, Challenge255, TranscriptReadBuffer, TranscriptWriterBuffer};
use rand_core::OsRng;

use crate::circuit::{Preimage, Statement, Table};

type Scheme = KZGCommitmentScheme<Bn256>;

pub struct Keys {
    pub table: Table,
    parameters: ParamsKZG<Bn256>,
    proving_key: ProvingKey<G1Affine>,
}

impl Keys {
    /// Draws the parameters' secret locally, where a deployment would load the result of a ceremony.
    pub fn generate(message_bytes: usize) -> Result<Self, Error> {
        let table = Table::fitting(message_bytes);
        let parameters = ParamsKZG::setup(table.k, OsRng);
        // Both keys in one pass. The circuit has no selectors to compress.
        let proving_key = keygen_pk2(&parameters, &Preimage::blank(message_bytes), false)?;
        Ok(Self { table, parameters, proving_key })
    }

    pub fn prove(&self, message: &[u8], statement: &Statement) -> Result<Vec<u8>, Error> {
        let mut transcript = Blake2bWrite::<_, _, Challenge255<_>>::init(Vec::new());
        create_proof::<Scheme, ProverSHPLONK<_>, _, _, _, _>(
            &self.parameters,
            &self.proving_key,
            &[Preimage { message: message.to_vec() }],
            &[&[&statement.0]],
            OsRng,
            &mut transcript,
        )?;
        Ok(transcript.finalize())
    }

    pub fn verify(&self, proof: &[u8], statement: &Statement) -> Result<(), Error> {
        verify_proof::<Scheme, VerifierSHPLONK<_>, _, _, _>(
            &self.parameters,
            self.proving_key.get_vk(),
            SingleStrategy::new(&self.parameters),
            &[&[&statement.0]],
            &mut Blake2bRead::<_, _, Challenge255<_>>::init(proof),
        )
    }
}
