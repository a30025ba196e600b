//! Memory's hashes, shared between OpenVM's hasher and the spare one.

use optiprof_chip::ChipSet;
use optiprof_program::testing::random_input;
use optiprof_program::{Input, Interpreter};
use optiprof_prover::{Meter, Prover};

use crate::harness::turn;
use crate::soundness::{MAX_INSTRUCTIONS, limits, pairs, parameters, prove, train, verify};

#[test]
fn hashes_just_past_a_power_of_two_go_to_the_spare_hasher() {
    let (_turn, program) = (turn(), pairs("xor x3, x3, x1; add x3, x3, x2"));
    let set = train(&program, [random_input(1, 200, false), random_input(2, 300, false)]);
    let bytes = (0..4_150u64).flat_map(|leaf| leaf.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_le_bytes());
    let input = Input::from_bytes("", &Vec::from_iter(bytes));
    let outcome = Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap();
    let mut prover = Prover::new(&program, &parameters(), &set).unwrap();
    let proof = prove(&mut prover, &program, &input, false).unwrap();
    assert_eq!(verify(&prover, &program, &proof).unwrap(), outcome.public_values);

    let meter = Meter::new(&program, &parameters(), limits(&program)).unwrap();
    let [shared, alone] = [set.clone(), ChipSet { spare_hasher: false, ..set.clone() }]
        .map(|set| meter.optimised(&set, &input, outcome.instructions, &|_| {}, &mut |_, _| {}).unwrap());
    assert_eq!((proof.sizes(&prover.key), shared.riscv_cells), (shared.sizes, alone.riscv_cells));
    // A few hundred hashes past 8,192 take 512 rows at most, and not 8,192. A row has 300 cells.
    assert!(alone.sizes.cells - shared.sizes.cells >= (8_192 - 512) * 300, "{:?} {:?}", alone.sizes, shared.sizes);
}
