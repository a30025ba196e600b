//! The STARK's configuration: KoalaBear, Merkle trees of Keccak, and FRI at rate 1/2.

use p3_challenger::{HashChallenger, SerializingChallenger32};
use p3_commit::ExtensionMmcs;
use p3_dft::Radix2DitParallel;
use p3_field::extension::BinomialExtensionField;
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_keccak::{Keccak256Hash, KeccakF, VECTOR_LEN};
use p3_koala_bear::KoalaBear;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{CompressionFunctionFromHasher, PaddingFreeSponge, SerializingHasher};
use p3_uni_stark::StarkConfig;

pub type Val = KoalaBear;
type Challenge = BinomialExtensionField<Val, 4>;
type Sponge = PaddingFreeSponge<KeccakF, 25, 17, 4>;
type NodeHash = CompressionFunctionFromHasher<Sponge, 2, 4>;
type Tree = MerkleTreeMmcs<[Val; VECTOR_LEN], [u64; VECTOR_LEN], SerializingHasher<Sponge>, NodeHash, 2, 4>;
type Pcs = TwoAdicFriPcs<Val, Radix2DitParallel<Val>, Tree, ExtensionMmcs<Val, Challenge, Tree>>;
type Challenger = SerializingChallenger32<Val, HashChallenger<u8, Keccak256Hash, 32>>;
pub type Config = StarkConfig<Pcs, Challenge, Challenger>;

pub const LOG_BLOWUP: usize = 1;
/// With the preset's 16 bits of grinding, the fewest that Plonky3's own estimate rates at 100 conjectured bits.
const QUERIES: usize = 87;
const MERKLE_CAP_HEIGHT: usize = 3;

pub fn new() -> Config {
    let sponge = Sponge::new(KeccakF);
    let tree = Tree::new(SerializingHasher::new(sponge), NodeHash::new(sponge), MERKLE_CAP_HEIGHT);
    let pcs = Pcs::new(Radix2DitParallel::default(), tree.clone(), fri(ExtensionMmcs::new(tree)));
    Config::new(pcs, Challenger::from_hasher(Vec::new(), Keccak256Hash))
}

fn fri<Commitment>(commitment: Commitment) -> FriParameters<Commitment> {
    FriParameters {
        log_blowup: LOG_BLOWUP,
        num_queries: QUERIES,
        ..FriParameters::new_benchmark_high_arity(commitment)
    }
}

#[cfg(test)]
mod tests {
    use p3_field::coset::TwoAdicMultiplicativeCoset;
    use p3_field::{Field, PrimeCharacteristicRing};
    use p3_sha256_air::Sha256Air;
    use p3_uni_stark::{AirLayout, ConjecturedSecurity, OpeningShape, StarkSecurityParams};

    use super::*;

    const COLLISION_BITS: usize = 128;
    const ROWS_IN_A_CONSTRAINT: usize = 1;

    #[test]
    fn the_shortest_and_the_tallest_trace_have_100_conjectured_bits() {
        for log_rows in [1, 11] {
            let parameters = StarkSecurityParams::from_air::<Val, Challenge, _>(
                fri(()).security_regime(),
                &Sha256Air,
                AirLayout::from_air::<Val>(&Sha256Air),
                TwoAdicMultiplicativeCoset::new(Val::ONE, log_rows).unwrap(),
                Challenge::bits(),
                COLLISION_BITS,
                ROWS_IN_A_CONSTRAINT,
                OpeningShape::new(),
                fri(()).grinding_sites(),
            );
            assert_eq!(ConjecturedSecurity::compute_from_params(&parameters, log_rows).security_bits, 100);
        }
    }
}
