//! Real proofs in which rows hand registers to each other.

use optiprof_checker::check_key;
use optiprof_chip::ChipSet;
use optiprof_fallback::Limits;
use optiprof_program::{Interpreter, Program};
use optiprof_prover::{AppKey, Prover, Run};
use optiprof_synthesizer::{Options, synthesize};

use crate::harness::turn;
use crate::soundness::{MAX_INSTRUCTIONS, limits, pairs, parameters, run, small_pairs, verify};

fn carrying() -> (Program, ChipSet) {
    let program = pairs("add x3, x3, x1; add x4, x4, x2; bltu x3, x4, skip; sw x4, 0(x0); add x4, x4, x1; skip:");
    let load = |run: usize| Ok(small_pairs([100, 200][run], &[]));
    let profile = optiprof_profiler::record(&program, 2, load, MAX_INSTRUCTIONS, |_| {}).unwrap();
    let set =
        synthesize(&program, &profile, &Options { max_chips: 20, superblocks: false, ..Options::default() }, &|| {});
    assert!(set.chips.iter().any(|chip| chip.bridge().is_some()));
    (program, set)
}

/// The odd words miss their guards, so registers go back to memory within a segment too.
#[test]
fn segments_end_inside_a_loop_that_carries_its_registers() {
    let (_turn, (program, set), input) = (turn(), carrying(), small_pairs(60, &[!0, 1 << 31]));
    let mut prover = Prover::new(&program, &parameters(), &set).unwrap();
    let tiny = Limits { clock: 150, ..limits(&program).optimised };
    let proof = prover.prove_whole(Run { limits: tiny, ..run(&program, &input) }, |_| {}).unwrap();
    let outcome = Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap();
    assert!(proof.segments() > 2);
    assert_eq!(verify(&prover, &program, &proof).unwrap(), outcome.public_values);
}

#[test]
fn no_other_air_may_use_the_bus_of_carried_state() {
    let (_turn, (program, set)) = (turn(), carrying());
    let (_, mut outline, _) = AppKey::outlined(&program, &parameters(), &set).unwrap();
    assert_eq!(check_key(&program, &set, &outline), Ok(()));
    outline.stock_buses.insert(outline.buses.carried);
    assert!(check_key(&program, &set, &outline).is_err_and(|fault| fault.reason.contains("carried state")));
}
