//! The Fiat-Shamir transcript, with proofs of work that are searched for in lanes.

use openvm_stark_backend::FiatShamirTranscript;
use openvm_stark_sdk::config::baby_bear_poseidon2::{DIGEST_SIZE, Digest, DuplexSponge, F, poseidon2_perm};
use p3_baby_bear::Poseidon2BabyBear;
use p3_field::{PackedValue, PrimeCharacteristicRing, PrimeField32};
use p3_symmetric::Permutation;
use rayon::prelude::*;

use crate::{Config, LANES, Packed};

/// Candidates that the threads share at a time. Fewer would waste less work, and wait for each other more.
const CANDIDATES: usize = 1 << 14;

/// OpenVM's sponge. A proof of work is always the least one, so the same traces give the same proof.
#[derive(Clone)]
pub struct Transcript(DuplexSponge);

impl From<Poseidon2BabyBear<16>> for Transcript {
    fn from(permutation: Poseidon2BabyBear<16>) -> Self {
        Self(permutation.into())
    }
}

impl Default for Transcript {
    fn default() -> Self {
        poseidon2_perm().clone().into()
    }
}

impl Transcript {
    /// The least of the `LANES` candidates from `first` on, after which the next sample ends in `bits` zeros.
    fn witness_from(&self, first: usize, bits: usize) -> Option<F> {
        let candidates = Packed::from_fn(|lane| F::new((first + lane) as u32));
        let mut state = self.0.state().map(Packed::from);
        state[self.0.absorb_idx()] = candidates;
        // Whether or not the candidate fills the rate, one permutation comes before the sample.
        poseidon2_perm().permute_mut(&mut state);
        let passes = |sample: &F| sample.as_canonical_u32().trailing_zeros() as usize >= bits;
        state[DIGEST_SIZE - 1].as_slice().iter().position(passes).map(|lane| candidates.as_slice()[lane])
    }
}

impl FiatShamirTranscript<Config> for Transcript {
    fn observe(&mut self, value: F) {
        self.0.absorb(value);
    }

    fn sample(&mut self) -> F {
        self.0.squeeze()
    }

    fn observe_commit(&mut self, digest: Digest) {
        digest.into_iter().for_each(|value| self.observe(value));
    }

    fn grind(&mut self, bits: usize) -> F {
        if bits == 0 {
            return F::ZERO;
        }
        let least_in = |batch: usize| {
            let vectors = (0..CANDIDATES / LANES).into_par_iter().with_min_len(32);
            vectors.find_map_first(|vector| self.witness_from(batch + vector * LANES, bits))
        };
        let witness = (0..F::ORDER_U32 as usize).step_by(CANDIDATES).find_map(least_in);
        let witness = witness.expect("the parameters ask for less work than the field has elements");
        assert!(self.check_witness(bits, witness));
        witness
    }
}
