//! Real proofs with shapes, whose rows look their sites up in a table.

use optiprof_chip::{ChipSet, Step};
use optiprof_program::{Interpreter, Program};
use optiprof_prover::{AppKey, Meter, Prover};
use optiprof_synthesizer::{Options, synthesize};

use crate::harness::turn;
use crate::soundness::{MAX_INSTRUCTIONS, fault, limits, pairs, parameters, prove, small_pairs, verify};

/// Two kinds of copies, so that the table has rows of two widths.
pub fn with_shapes() -> (Program, ChipSet) {
    let copy = |i: u32| {
        format!(
            "addi x{0}, x1, {1}; sw x{0}, {2}(x0); reveal x0, x{0}, 4; add x3, x3, x{0}; reveal x0, x3, 8",
            4 + i,
            7 * i + 1,
            8 * i + 8
        )
    };
    let program = pairs(&(0..8).map(copy).collect::<Vec<_>>().join(";"));
    let profile = optiprof_profiler::record(&program, 1, |_| Ok(small_pairs(200, &[])), MAX_INSTRUCTIONS, |_| {});
    let set = synthesize(&program, &profile.unwrap(), &Options { max_chips: 4, ..Options::default() }, &|| {});
    assert!(set.shapes().count() >= 2);
    (program, set)
}

#[test]
fn shapes_prove_what_the_program_does_at_the_size_that_is_measured() {
    let (_turn, (program, set), input) = (turn(), with_shapes(), small_pairs(30, &[!0, 1 << 31]));
    let mut prover = Prover::new(&program, &parameters(), &set).unwrap();
    let outcome = Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap();
    let proof = prove(&mut prover, &program, &input, false).unwrap();
    assert_eq!(verify(&prover, &program, &proof).unwrap(), outcome.public_values);
    let meter = Meter::new(&program, &parameters(), limits(&program)).unwrap();
    assert_eq!(
        meter.optimised(&set, &input, outcome.instructions, &|_| {}, &mut |_| {}).unwrap().sizes,
        proof.sizes(&prover.key)
    );
    assert!(prover.key.to_bytes() == AppKey::generate_with_openvm(&program, &parameters(), &set).unwrap().to_bytes());
}

/// The forger stores to another word at one site, and its rows meet every constraint.
#[test]
fn a_row_for_a_site_that_the_table_lacks_is_rejected() {
    let (_turn, (program, set), input) = (turn(), with_shapes(), small_pairs(30, &[]));
    let mut forged = set.clone();
    let steps = forged.chips.iter_mut().flat_map(|chip| &mut chip.steps);
    let parameters_of = steps.filter_map(|step| if let Step::Parameter(values) = step { Some(values) } else { None });
    let offsets =
        parameters_of.filter(|values| values.iter().all(|offset| offset % 8 == 0 && (8..=64).contains(offset)));
    assert!(offsets.map(|offsets| offsets[1] += 4).count() > 0);

    let [mut honest, mut forger] = [&set, &forged].map(|set| Prover::new(&program, &parameters(), set).unwrap());
    let under_its_own_key = prove(&mut forger, &program, &input, false).unwrap();
    assert!(verify(&forger, &program, &under_its_own_key).is_ok());
    honest.borrow_rows(&forged);
    assert!(prove(&mut honest, &program, &input, false).and_then(|proof| verify(&honest, &program, &proof)).is_err());
    assert!(fault(&mut honest, &program, &input, false).unwrap().contains("the sites bus does not balance"));
}
