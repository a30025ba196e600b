//! The polynomial commitment: traces are stacked, encoded and hashed, and later opened at one point.

mod dft;
mod lanes;
mod merkle;
mod reduction;
mod stack;
mod sumcheck;
mod whir;

use std::sync::Arc;

use merkle::{Code, Tree};
use openvm_cpu_backend::merkle::CpuMerkleTree;
use openvm_stark_backend::SystemParams;
use openvm_stark_backend::proof::{StackingProof, WhirProof};
use openvm_stark_backend::prover::stacked_pcs::stacked_matrix;
use openvm_stark_backend::prover::{ColMajorMatrix, CommittedTraceData, ProverBackend};
use openvm_stark_sdk::config::baby_bear_poseidon2::{Digest, EF, F};
use p3_matrix::dense::RowMajorMatrix;
use stack::Stack;

use crate::{Backend, Config, Error, ProvingKey, Traces, Transcript};

/// A larger stack is made again for the opening, which takes 2% of a proof's time, so that LogUp has its memory.
pub const MAX_KEPT_CELLS: usize = 1 << 27;

pub struct Committed {
    stack: Option<Stack>,
    tree: Tree,
}

/// One of the commitments that a proof opens.
struct Commitment<'a> {
    stack: Stack,
    tree: &'a Tree,
    /// For each of its traces, whether the AIR reads the next row.
    rotated: Vec<bool>,
}

/// Commits to the common main traces, which are sorted by height, tallest first.
pub fn commit(params: &SystemParams, traces: &Traces, max_kept_cells: usize) -> Result<(Digest, Committed), Error> {
    let stack = main_stack(params, traces)?;
    let tree = Code::of(params).commit(&stack.polynomials());
    Ok((merkle::root(&tree), Committed { stack: (stack.cells.len() <= max_kept_cells).then_some(stack), tree }))
}

fn main_stack(params: &SystemParams, traces: &Traces) -> Result<Stack, Error> {
    Ok(Stack::new(params, &Vec::from_iter(traces.common_main_traces().map(|(_, matrix)| matrix)))?)
}

/// Commits to one preprocessed or cached trace. The result is the same as that of OpenVM's device, which can open it too.
pub fn commit_trace(params: &SystemParams, trace: RowMajorMatrix<F>) -> Result<CommittedTraceData<Backend>, Error> {
    recommit_trace(params, trace, None)
}

/// The lowest level of a commitment's Merkle tree. Hashing it is nearly all the work of committing.
pub type Leaves = Vec<Digest>;

pub fn leaves(committed: &CommittedTraceData<Backend>) -> Leaves {
    committed.data.tree.digest_layers()[0].clone()
}

/// As [`commit_trace`], with the `leaves` of an earlier commitment to this trace, if there are any and their number is
/// right. Wrong ones give proofs that do not verify.
pub fn recommit_trace(
    params: &SystemParams,
    trace: RowMajorMatrix<F>,
    leaves: Option<Leaves>,
) -> Result<CommittedTraceData<Backend>, Error> {
    let (stack, code) = (Stack::new(params, &[&trace])?, Code::of(params));
    let leaves = leaves.filter(|leaves| leaves.len() << code.k == 1 << code.log_rows);
    let tree = leaves.map_or_else(|| code.commit(&stack.polynomials()), merkle::tree_over);
    let commitment = merkle::root(&tree);
    let (matrix, layout) = stacked_matrix(params.l_skip, params.n_stack, &[&ColMajorMatrix::from_row_major(&trace)])?;
    // SAFETY: `tree` has the shape of the whole tree over these codewords, with `2^k` rows to a leaf.
    let tree = unsafe { CpuMerkleTree::from_raw_parts(code.codewords(&stack.polynomials()), tree, 1 << code.k) };
    let data = <Backend as ProverBackend>::PcsData::new(layout, matrix, tree);
    Ok(CommittedTraceData { commitment, trace, data: Arc::new(data) })
}

/// Proves the values that all columns have at `point`. `main` is the commitment to the common main traces.
pub fn open(
    transcript: &mut Transcript,
    key: &ProvingKey,
    traces: Traces,
    main: Committed,
    point: &[EF],
) -> Result<(StackingProof<Config>, WhirProof<Config>), Error> {
    let rotates = |air: usize| key.per_air[air].vk.params.need_rot;
    let stack = main.stack.map_or_else(|| main_stack(&key.params, &traces), Ok)?;
    // The main traces are freed here.
    let cached: Vec<_> = traces.into_iter().map(|(air, trace)| (air, trace.cached_mains)).collect();
    let rotated = cached.iter().map(|(air, _)| rotates(*air)).collect();
    let mut commitments = vec![Commitment { stack, tree: &main.tree, rotated }];
    for (air, cached) in &cached {
        for side in key.per_air[*air].preprocessed_data.iter().chain(cached) {
            let stack = Stack::new(&key.params, &[&side.trace])?;
            commitments.push(Commitment { stack, tree: side.data.tree.digest_layers(), rotated: vec![rotates(*air)] });
        }
    }
    let (stacking, point) = reduction::prove(transcript, &key.params, &commitments, point);
    Ok((stacking, whir::prove(transcript, &key.params, &commitments, &point)))
}
