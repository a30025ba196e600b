//! The SHA-256 circuit of `zkevm-hashes`, with its result tied to public inputs.

use halo2_axiom::circuit::{Layouter, SimpleFloorPlanner};
use halo2_axiom::halo2curves::bn256::Fr;
use halo2_axiom::halo2curves::ff::{Field, PrimeField};
use halo2_axiom::plonk::{Circuit, Column, ConstraintSystem, Error, Instance};
use zkevm_hashes::sha256::vanilla::columns::Sha256CircuitConfig;
use zkevm_hashes::sha256::vanilla::param::SHA256_NUM_ROWS;
use zkevm_hashes::sha256::vanilla::util::get_num_sha2_blocks;

const HALF_DIGEST_BYTES: usize = 16;

/// The instance column: the digest's two halves, the message's length, and a 1 for "the last block ends the message".
///
/// The gates leave the output of any other block free, so without that 1 a prover could claim any digest.
pub struct Statement(pub [Fr; 4]);

impl Statement {
    pub fn new(digest: [u8; 32], message_bytes: usize) -> Self {
        let half = |index: usize| Fr::from_u128(u128::from_be_bytes(digest.as_chunks().0[index]));
        Self([half(0), half(1), Fr::from(message_bytes as u64), Fr::ONE])
    }

    pub fn digest(&self) -> [u8; 32] {
        // A field element's bytes are little-endian, and a digest's are big-endian.
        std::array::from_fn(|index| {
            self.0[index / HALF_DIGEST_BYTES].to_repr()[HALF_DIGEST_BYTES - 1 - index % HALF_DIGEST_BYTES]
        })
    }
}

/// The smallest table that holds a message.
pub struct Table {
    /// The table has 2^k rows.
    pub k: u32,
    pub advice_columns: usize,
}

impl Table {
    pub fn fitting(message_bytes: usize) -> Self {
        let mut system = ConstraintSystem::default();
        Preimage::configure(&mut system);
        // The bottom rows hold the blinding values, and one above them closes the permutation argument.
        let reserved_rows = system.blinding_factors() + 1;
        let rows = get_num_sha2_blocks(message_bytes) * SHA256_NUM_ROWS + reserved_rows;
        Self { k: rows.next_power_of_two().ilog2(), advice_columns: system.num_advice_columns() }
    }

    pub fn advice_cells(&self) -> u64 {
        (self.advice_columns as u64) << self.k
    }
}

pub struct Preimage {
    pub message: Vec<u8>,
}

impl Preimage {
    /// Lays out the same table as any message of this length.
    pub fn blank(message_bytes: usize) -> Self {
        Self { message: vec![0; message_bytes] }
    }
}

impl Circuit<Fr> for Preimage {
    type Config = (Sha256CircuitConfig<Fr>, Column<Instance>);
    type FloorPlanner = SimpleFloorPlanner;
    type Params = ();

    fn without_witnesses(&self) -> Self {
        Self::blank(self.message.len())
    }

    fn configure(system: &mut ConstraintSystem<Fr>) -> Self::Config {
        let sha256 = Sha256CircuitConfig::new(system);
        // The library keeps this column private and closed to copies. It is the last one that it allocates, and key
        // generation fails if that ever changes.
        let is_final = system.advice_queries().iter().map(|&(column, _)| column).max_by_key(Column::index);
        system.enable_equality(is_final.expect("the gates read advice columns"));
        let statement = system.instance_column();
        system.enable_equality(statement);
        (sha256, statement)
    }

    fn synthesize(&self, (sha256, statement): Self::Config, mut layouter: impl Layouter<Fr>) -> Result<(), Error> {
        let blocks = layouter.assign_region(
            || "SHA-256",
            |mut region| Ok(sha256.multi_sha256(&mut region, vec![self.message.clone()], None)),
        )?;
        let last = blocks.last().ok_or(Error::Synthesis)?;
        let public =
            [last.output().hi().cell(), last.output().lo().cell(), last.length().cell(), last.is_final().cell()];
        for (row, cell) in public.into_iter().enumerate() {
            layouter.constrain_instance(cell, statement, row);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use halo2_axiom::dev::MockProver;
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn every_benchmarked_length_gets_the_smallest_table() {
        let ks: Vec<_> = (6..=16).map(|log_bytes| Table::fitting(1 << log_bytes).k).collect();
        assert_eq!(ks, [8, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17]);
    }

    #[test]
    fn every_public_input_is_tied_to_the_circuit() {
        let circuit = Preimage { message: b"abc".to_vec() };
        let honest = Statement::new(Sha256::digest(b"abc").into(), 3).0;
        let holds = |inputs: [Fr; 4]| {
            MockProver::run(Table::fitting(3).k, &circuit, vec![inputs.to_vec()]).unwrap().verify().is_ok()
        };
        assert!(holds(honest));
        for row in 0..honest.len() {
            let mut changed = honest;
            changed[row] -= Fr::ONE;
            assert!(!holds(changed), "public input {row} is free");
        }
    }
}
