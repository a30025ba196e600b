use plonky2::field::types::Field;
use sha2::{Digest, Sha256};
use starky::constraint_consumer::ConstraintConsumer;
use starky::evaluation_frame::{StarkEvaluationFrame, StarkFrame};
use starky::stark::Stark;

use crate::columns::*;
use crate::constraints::Sha256Table;
use crate::trace::Trace;
use crate::{F, config, prove, prove_trace, verify};

const TABLE: Sha256Table = Sha256Table { blocks: 2 };

fn trace_of(byte: u8) -> Trace {
    Trace::new(TABLE, &adapter::blocks(&[byte; 64]))
}

fn holds_at(trace: &Trace, index: usize) -> bool {
    let height = trace.rows.len();
    let [goes_on, is_first, is_last] = [index + 1 < height, index == 0, index + 1 == height].map(F::from_bool);
    let mut zero = ConstraintConsumer::new(vec![F::MULTIPLICATIVE_GROUP_GENERATOR], goes_on, is_first, is_last);
    let frame = StarkFrame::from_values(&trace.rows[index], &trace.rows[(index + 1) % height], &trace.digest);
    TABLE.eval_packed_base::<F>(&frame, &mut zero);
    zero.accumulators() == [F::ZERO]
}

fn is_accepted(trace: Trace) -> bool {
    prove_trace(TABLE, trace).and_then(|proof| verify(TABLE, proof)).is_ok()
}

#[test]
fn the_digest_is_sha256() {
    for length in [0, 3, 56, 64, 200] {
        let message: Vec<u8> = (0..length).map(|index: u8| index.wrapping_mul(151) ^ 0xe5).collect();
        assert_eq!(prove(&message).unwrap().digest[..], Sha256::digest(&message)[..], "{length} bytes");
    }
}

#[test]
fn the_degree_and_the_security_are_as_stated() {
    starky::stark_testing::test_stark_low_degree(TABLE).unwrap();
    config().check_config::<F, 2>().unwrap();
}

#[test]
fn a_change_to_any_cell_breaks_a_constraint() {
    let mut trace = trace_of(7);
    assert!((0..TABLE.height()).all(|index| holds_at(&trace, index)));
    for index in 1..=TABLE.digest_row() {
        // Zero has no inverse to get wrong.
        for column in (0..WIDTH).filter(|&column| (index, column) != (TABLE.digest_row(), COUNTDOWN_INVERSE)) {
            let honest = trace.rows[index][column];
            trace.rows[index][column] = if honest.is_one() { F::ZERO } else { honest + F::ONE };
            assert!(!(holds_at(&trace, index - 1) && holds_at(&trace, index)), "row {index}, column {column}");
            trace.rows[index][column] = honest;
        }
    }
}

#[test]
fn a_bit_that_is_not_a_bit_is_refused_though_the_sum_is_right() {
    for bits in [A_CARRY, E_CARRY, SCHEDULE_CARRY] {
        let mut trace = trace_of(7);
        let cells = &mut trace.rows[FIRST_SCHEDULED_STEP][bits.at(0)];
        cells[0] += F::from_canonical_u8(4);
        cells[1] -= F::TWO;
        assert!(holds_at(&trace, FIRST_SCHEDULED_STEP - 1));
        assert!(!is_accepted(trace));
    }
}

#[test]
fn another_digest_is_refused() {
    assert!(is_accepted(trace_of(7)));
    assert!(!is_accepted(Trace { digest: trace_of(8).digest, ..trace_of(7) }));

    let mut proof = prove_trace(TABLE, trace_of(7)).unwrap();
    proof.public_inputs[7] += F::ONE;
    assert!(verify(TABLE, proof).is_err());
}

#[test]
fn a_trace_that_stops_short_of_the_digest_is_refused() {
    let mut trace = trace_of(7);
    trace.rows.truncate(TABLE.height() / 2);
    assert!(!is_accepted(trace));
}
