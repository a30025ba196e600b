//! Memory's hashes, shared between OpenVM's hasher and the spare one.

use optiprof_chip::ChipSet;
use optiprof_program::testing::assemble;
use optiprof_program::{Config, Input, Interpreter};
use optiprof_prover::{Meter, Prover};

use crate::harness::turn;
use crate::soundness::{MAX_INSTRUCTIONS, limits, parameters, prove, train, verify};

#[test]
fn hashes_just_past_a_power_of_two_go_to_the_spare_hasher() {
    // It gives so many leaves bytes of their own.
    let source = "input; lw x1, 0(x31); lui x2, 32
                  again: sw x2, 0(x2); addi x2, x2, 8; addi x1, x1, -1; bne x1, x0, again; exit 0";
    let (_turn, program) = (turn(), assemble(source, Config::default()));
    let leaves = |count: u32| Input::from_bytes("", &count.to_le_bytes());
    let (set, input) = (train(&program, [leaves(2_000), leaves(3_001)]), leaves(4_150));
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
