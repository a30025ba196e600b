//! Memory's hashes, shared between OpenVM's hasher and the spare one.

use openvm_stark_backend::p3_field::PrimeCharacteristicRing;
use openvm_stark_backend::p3_matrix::dense::RowMajorMatrix;
use optiprof_chip::ChipSet;
use optiprof_fallback::Layout;
use optiprof_program::testing::assemble;
use optiprof_program::{Config, F, Input, Interpreter};
use optiprof_prover::{Meter, Prover};

use crate::harness::turn;
use crate::soundness::{MAX_INSTRUCTIONS, fault, limits, parameters, prove, train, verify};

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
        .map(|set| meter.optimised(&set, &input, outcome.instructions, &|_| {}, &mut |_| {}).unwrap());
    assert_eq!((proof.sizes(&prover.key), shared.riscv_cells), (shared.sizes, alone.riscv_cells));
    // A few hundred hashes past 8,192 take 512 rows at most, and not 8,192. A row has 300 cells.
    assert!(alone.sizes.cells - shared.sizes.cells >= (8_192 - 512) * 300, "{:?} {:?}", alone.sizes, shared.sizes);

    // A false hash, a false one in a padding row that answers nothing, and a padding row that answers.
    let forgeries: [(&str, Forgery); 3] = [
        ("constraint", |layout, air, trace| bump(layout, air, trace, |trace| trace.width - 10)),
        ("constraint", |layout, air, trace| bump(layout, air, trace, |trace| trace.values.len() - 10)),
        ("bus", |layout, air, trace| bump(layout, air, trace, |trace| trace.values.len() - 1)),
    ];
    for (words, forgery) in forgeries {
        prover.forgery = Some(forgery);
        assert!(fault(&mut prover, &program, &input, false).is_some_and(|fault| fault.contains(words)), "{words}");
        assert!(
            prove(&mut prover, &program, &input, false).and_then(|proof| verify(&prover, &program, &proof)).is_err()
        );
    }
}

type Trace = RowMajorMatrix<F>;
type Forgery = fn(&Layout, usize, &mut Trace);

/// Adds one to a cell of the spare hasher. A row ends in its sixteen outputs and its count.
fn bump(layout: &Layout, air: usize, trace: &mut Trace, cell: fn(&Trace) -> usize) {
    if layout.spare_hasher == Some(air) {
        let cell = cell(trace);
        trace.values[cell] += F::ONE;
    }
}
