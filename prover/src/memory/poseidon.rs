//! Poseidon2 in vector lanes, for memory's tree and for the rows of OpenVM's AIR that proves its hashes.

use openvm_circuit::arch::vm_poseidon2_config;
use optiprof_chip::lanes::{self, LANES, Packed};
use optiprof_program::F;
use p3_baby_bear::GenericPoseidon2LinearLayersBabyBear as Layers;
use p3_field::{PackedValue, PrimeCharacteristicRing};
use p3_matrix::dense::RowMajorMatrix;
use p3_poseidon2::GenericPoseidon2LinearLayers;
use rayon::prelude::*;

pub type Digest = [F; 8];
/// Two children, or a leaf's bytes and zeros.
pub type Preimage = [Digest; 2];

/// Of the AIR for a degree of 7, which has no columns for cubes.
const NARROW_WIDTH: usize = 159;
/// Batches that a thread takes at a time.
const BATCHES: usize = 16;

pub struct Poseidon {
    /// The round constants: of the full rounds before and after, and of the partial rounds between.
    full: [[[F; 16]; 4]; 2],
    partial: [F; 13],
}

impl Poseidon {
    pub fn new() -> Self {
        let constants = vm_poseidon2_config::<F>().constants;
        let full = [constants.beginning_full_round_constants, constants.ending_full_round_constants];
        Self { full, partial: constants.partial_round_constants }
    }

    pub fn digests(&self, preimages: &[Preimage]) -> Vec<Digest> {
        let mut digests = vec![Digest::default(); preimages.len()];
        let batches = digests.par_chunks_mut(LANES).zip(preimages.par_chunks(LANES));
        batches.with_min_len(BATCHES).for_each(|(digests, preimages)| {
            let state = self.permute(packed(preimages), false, |_| {});
            lanes::write_rows(&state[..8], digests.as_flattened_mut());
        });
        digests
    }

    /// A row for each preimage, which answers so many lookups. Padding rows hash zeros and answer none.
    pub fn trace(&self, preimages: &[Preimage], counts: &[u32], width: usize) -> RowMajorMatrix<F> {
        let mut cells = F::zero_vec(preimages.len().next_power_of_two() * width);
        let batches = cells.par_chunks_mut(LANES * width).enumerate().with_min_len(BATCHES);
        batches.for_each_init(Vec::new, |columns, (batch, rows)| {
            let first = preimages.len().min(batch * LANES);
            let state = packed(&preimages[first..]);
            columns.clear();
            columns.push(Packed::ONE);
            columns.extend(state);
            _ = self.permute(state, width > NARROW_WIDTH, |cells| columns.extend_from_slice(cells));
            columns.push(Packed::from_fn(|lane| counts.get(first + lane).map_or(F::ZERO, |&count| F::from_u32(count))));
            lanes::write_rows(columns, rows);
        });
        RowMajorMatrix::new(cells, width)
    }

    /// `note` gets what the AIR holds of each round: the cubes inside its S-boxes if it has those, and then the whole
    /// state after a full round, or the one S-box's result in a partial round.
    #[inline(always)]
    fn permute(&self, mut state: [Packed; 16], has_cubes: bool, mut note: impl FnMut(&[Packed])) -> [Packed; 16] {
        Layers::external_linear_layer(&mut state);
        for (half, rounds) in self.full.iter().enumerate() {
            for constants in rounds {
                let cubes: [_; 16] = std::array::from_fn(|index| seventh_power(&mut state[index], constants[index]));
                Layers::external_linear_layer(&mut state);
                note(if has_cubes { &cubes } else { &[] });
                note(&state);
            }
            for &constant in if half == 0 { &self.partial[..] } else { &[] } {
                let cube = seventh_power(&mut state[0], constant);
                note(&[cube, state[0]][usize::from(!has_cubes)..]);
                Layers::internal_linear_layer(&mut state);
            }
        }
        state
    }
}

/// Of the cell plus the constant. Returns the cube of that.
#[inline(always)]
fn seventh_power(cell: &mut Packed, constant: F) -> Packed {
    let sum = *cell + constant;
    let cube = sum.cube();
    *cell = cube.square() * sum;
    cube
}

/// The first preimages, one in each lane, and zeros where there are too few.
fn packed(preimages: &[Preimage]) -> [Packed; 16] {
    let mut state = [Packed::ZERO; 16];
    for (lane, preimage) in preimages.iter().take(LANES).enumerate() {
        state.iter_mut().zip(preimage.as_flattened()).for_each(|(lanes, &cell)| lanes.as_slice_mut()[lane] = cell);
    }
    state
}
