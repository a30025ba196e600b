//! A prover of OpenVM's proof system for one configuration: BabyBear, its quartic extension and Poseidon2.
//!
//! It sends the messages that OpenVM's own prover would, so OpenVM's verifier checks its proofs and nothing here is
//! trusted. It differs in how it computes them: in vector lanes, and with few passes over memory.

mod engine;
mod pcs;
mod rap;
mod transcript;

pub use engine::Engine;
use openvm_cpu_backend::{CpuBackend, CpuProverError};
use openvm_stark_backend::FiatShamirTranscript;
use openvm_stark_backend::proof::{Proof, TraceVData};
use openvm_stark_backend::prover::{DeviceMultiStarkProvingKey, ProvingContext};
use openvm_stark_sdk::config::baby_bear_poseidon2::{BabyBearPoseidon2Config, Digest, F};
use p3_field::{Field, PackedValue, PrimeCharacteristicRing};
use p3_util::log2_strict_usize;
pub use pcs::{Leaves, MAX_KEPT_CELLS, commit_trace, leaves, recommit_trace};
pub use transcript::Transcript;

pub type Config = BabyBearPoseidon2Config;
pub type Backend = CpuBackend<Config>;
pub type ProvingKey = DeviceMultiStarkProvingKey<Backend>;
pub type Traces = ProvingContext<Backend>;
pub type Error = CpuProverError;

/// One base field element in each lane.
type Packed = <F as Field>::Packing;
const LANES: usize = Packed::WIDTH;

/// Proves that `traces` satisfy the AIRs of `key`, under the key's parameters.
pub fn prove(key: &ProvingKey, traces: Traces) -> Result<Proof<Config>, Error> {
    prove_in_steps(key, traces, MAX_KEPT_CELLS, &|| {})
}

/// As [`prove`]. `step` hears that the traces are committed to, and then that their constraints are proved.
pub fn prove_in_steps(
    key: &ProvingKey,
    traces: Traces,
    max_kept_cells: usize,
    step: &dyn Fn(),
) -> Result<Proof<Config>, Error> {
    let traces = traces.into_sorted();
    let (common_main_commit, committed) = pcs::commit(&key.params, &traces, max_kept_cells)?;
    step();

    let (mut trace_vdata, mut public_values) = (vec![None; key.per_air.len()], vec![Vec::new(); key.per_air.len()]);
    for (air, trace) in &traces.per_trace {
        let cached_commitments = trace.cached_mains.iter().map(|cached| cached.commitment).collect();
        trace_vdata[*air] = Some(TraceVData { log_height: log2_strict_usize(trace.height()), cached_commitments });
        public_values[*air].clone_from(&trace.public_values);
    }
    let transcript = &mut statement(key, common_main_commit, &trace_vdata, &public_values);

    let (gkr_proof, batch_constraint_proof, point) = rap::prove(transcript, key, &traces)?;
    step();
    let (stacking_proof, whir_proof) = pcs::open(transcript, key, traces, committed, &point)?;
    Ok(Proof {
        common_main_commit,
        trace_vdata,
        public_values,
        gkr_proof,
        batch_constraint_proof,
        stacking_proof,
        whir_proof,
    })
}

/// The transcript once it has taken in all that the verifier knows before the first challenge.
fn statement(key: &ProvingKey, root: Digest, shapes: &[Option<TraceVData<Config>>], publics: &[Vec<F>]) -> Transcript {
    let mut said = [key.vk_pre_hash, root].concat();
    for ((air, shape), publics) in key.per_air.iter().zip(shapes).zip(publics) {
        said.extend((!air.vk.is_required).then_some(F::from_bool(shape.is_some())));
        if let Some(shape) = shape {
            match &air.preprocessed_data {
                Some(preprocessed) => said.extend(preprocessed.commitment),
                None => said.push(F::from_usize(shape.log_height)),
            }
            said.extend(shape.cached_commitments.as_flattened());
        }
        said.extend(publics);
    }
    let mut transcript = Transcript::default();
    said.into_iter().for_each(|value| transcript.observe(value));
    transcript
}
