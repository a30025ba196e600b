//! Proves seeded systems of AIRs with OpenVM's device and with ours, and holds the proofs equal.

mod airs;
mod expressions;

use std::sync::Arc;

use airs::{ACCOUNTS, Ledger, Sample};
use openvm_stark_backend::interaction::LogUpSecurityParameters;
use openvm_stark_backend::prover::{AirProvingContext, CommittedTraceData, DeviceDataTransporter, TraceCommitter};
use openvm_stark_backend::{AirRef, StarkEngine, SystemParams, WhirProximityStrategy};
use openvm_stark_sdk::config::baby_bear_poseidon2::{BabyBearPoseidon2CpuEngine, F};
use optiprof_device::{Config, Traces, Transcript, prove_in_steps};
use p3_field::PrimeCharacteristicRing;
use p3_matrix::dense::RowMajorMatrix;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// OpenVM's prover, with our transcript so that it finds the same proofs of work.
type Stock = BabyBearPoseidon2CpuEngine<Transcript>;

fn parameters(l_skip: usize, n_stack: usize, log_blowup: usize, k: usize, degree: usize) -> SystemParams {
    let logup = LogUpSecurityParameters { max_interaction_count: 1 << 30, log_max_message_length: 7, pow_bits: 3 };
    let proximity = WhirProximityStrategy::UniqueDecoding;
    SystemParams::new(log_blowup, l_skip, n_stack, 4096, k, 2, 5, proximity, 16, logup, degree, 6, k)
}

/// The samples that are `present`, and the ledger if any of them pays.
fn traces(stock: &Stock, samples: &[Sample], present: &[bool], mut rng: ChaCha8Rng) -> Traces {
    let (mut per_trace, mut ledger) = (Vec::new(), [F::ZERO; ACCOUNTS]);
    let commit = |trace: &RowMajorMatrix<F>| {
        let (commitment, data) = stock.device().commit(&[trace]).unwrap();
        CommittedTraceData { commitment, trace: trace.clone(), data: Arc::new(data) }
    };
    for (air, sample) in samples.iter().enumerate().filter(|(air, _)| present[*air]) {
        let (trace, public_values) = sample.fill(&mut rng, &mut ledger);
        per_trace.push((air, AirProvingContext::new(sample.cached.iter().map(commit).collect(), trace, public_values)));
    }
    if ledger != [F::ZERO; ACCOUNTS] {
        let rows = (0..ACCOUNTS).flat_map(|account| [F::from_usize(account), ledger[account]]);
        per_trace.push((samples.len(), AirProvingContext::simple_no_pis(RowMajorMatrix::new(rows.collect(), 2))));
    }
    Traces::new(per_trace)
}

fn check(parameters: &SystemParams, samples: &[Sample], present: &[bool], rng: ChaCha8Rng) {
    let stock = Stock::new(parameters.clone());
    let mut airs: Vec<_> = samples.iter().map(|sample| Arc::new(sample.clone()) as AirRef<Config>).collect();
    airs.push(Arc::new(Ledger));
    let (key, verifying_key) = stock.keygen(&airs);
    let key = stock.device().transport_pk_to_device(&key);
    let theirs = stock.prove(&key, traces(&stock, samples, present, rng.clone())).unwrap();
    // Half of the cases make their stack again for the opening, as a large segment does.
    let max_kept_cells = if rng.clone().random() { usize::MAX } else { 0 };
    let ours = prove_in_steps(&key, traces(&stock, samples, present, rng), max_kept_cells, &|| {}).unwrap();

    let heights: Vec<_> = samples.iter().map(|sample| sample.height).collect();
    let case = format!("heights {heights:?}, present {present:?}, {parameters:?}");
    assert!(ours.common_main_commit == theirs.common_main_commit, "commitments differ: {case}");
    assert!(ours.gkr_proof == theirs.gkr_proof, "GKR proofs differ: {case}");
    assert!(ours.batch_constraint_proof == theirs.batch_constraint_proof, "zerochecks differ: {case}");
    assert!(ours.stacking_proof == theirs.stacking_proof, "stacking proofs differ: {case}");
    assert!(ours.whir_proof == theirs.whir_proof, "WHIR proofs differ: {case}");
    assert!(ours == theirs, "statements differ: {case}");
    stock.verify(&verifying_key, &ours).unwrap_or_else(|error| panic!("{error}: {case}"));
}

/// One AIR for each of `log_heights`. The first is present, and most of the others.
fn check_heights(parameters: &SystemParams, log_heights: &[usize], seed: u64) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let degree = parameters.max_constraint_degree;
    let samples: Vec<_> = log_heights.iter().map(|&log_height| Sample::random(&mut rng, log_height, degree)).collect();
    let present: Vec<_> = (0..samples.len()).map(|air| air == 0 || rng.random_bool(0.85)).collect();
    check(parameters, &samples, &present, rng);
}

fn check_mixtures(parameters: &SystemParams, seeds: u64) {
    for seed in 0..seeds {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let tallest = parameters.log_stacked_height().min(12);
        let log_heights: Vec<_> = (0..rng.random_range(2..9)).map(|_| rng.random_range(0..=tallest)).collect();
        check_heights(parameters, &log_heights, seed);
    }
}

#[test]
fn one_air_of_each_height() {
    for log_height in 0..=10 {
        (0..3).for_each(|seed| check_heights(&parameters(4, 6, 1, 4, 3), &[log_height], 3 * log_height as u64 + seed));
    }
}

#[test]
fn all_heights_together() {
    check_heights(&parameters(4, 9, 1, 4, 3), &Vec::from_iter((0..=13).rev()), 0);
}

#[test]
fn mixtures_under_parameters_like_the_default() {
    check_mixtures(&parameters(4, 8, 1, 4, 3), 10);
}

#[test]
fn traces_that_fill_little_of_the_stack() {
    check_heights(&parameters(4, 13, 1, 4, 3), &[9, 7, 5, 2], 1);
}

#[test]
fn mixtures_under_parameters_like_the_recursions() {
    check_mixtures(&parameters(4, 7, 2, 4, 4), 3);
    check_mixtures(&parameters(2, 9, 3, 4, 4), 3);
}

#[test]
fn mixtures_under_unusual_parameters() {
    for (l_skip, n_stack, log_blowup, k) in [(0, 8, 1, 1), (1, 3, 2, 2), (3, 7, 1, 3), (6, 5, 1, 5), (5, 0, 1, 2)] {
        check_mixtures(&parameters(l_skip, n_stack, log_blowup, k, 3), 3);
    }
}

#[test]
fn a_trace_is_committed_to_as_openvm_does() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    // The last is long enough to be hashed in several blocks, each of a remainder.
    for (l_skip, n_stack, log_height, width) in
        [(1, 3, 0, 3), (4, 6, 2, 1), (4, 6, 9, 21), (2, 9, 7, 5), (4, 13, 12, 41)]
    {
        let parameters = parameters(l_skip, n_stack, 1, 2.max(l_skip), 3);
        let trace = airs::random_matrix(&mut rng, 1 << log_height, width);
        let (commitment, theirs) = Stock::new(parameters.clone()).device().commit(&[&trace]).unwrap();
        let ours = optiprof_device::commit_trace(&parameters, trace).unwrap();
        assert_eq!(ours.commitment, commitment);
        assert!(ours.data.matrix.values == theirs.matrix.values);
        assert!(ours.data.tree.backing_matrix() == theirs.tree.backing_matrix());
        assert!(ours.data.tree.digest_layers() == theirs.tree.digest_layers());
    }
}

#[test]
fn a_trace_taller_than_the_stack_is_an_error() {
    let trace = RowMajorMatrix::new_col(vec![F::ONE; 1 << 11]);
    let error = optiprof_device::commit_trace(&parameters(4, 6, 1, 4, 3), trace).err().unwrap();
    assert!(error.to_string().contains("exceeds"), "{error}");
}
