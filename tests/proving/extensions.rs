//! Guests that use OpenVM's extensions.

use std::collections::BTreeSet;

use openvm_circuit::arch::VmExecutor;
use openvm_circuit::system::memory::online::LinearMemory;
use optiprof_chip::ChipSet;
use optiprof_fallback::{AirSize, Census, Layout, Limits, Selector};
use optiprof_profiler::{Profile, record};
use optiprof_program::{F, Instruction, Interpreter, Program, RunError, Space, System};
use optiprof_prover::{
    Measurement, Meter, Part, Prover, Run, SegmentLimits, Sizes, Speedup, StockProver, exe_commitment,
    parameters_with_height,
};

use crate::harness::turn;
use crate::precompiles::{input, program, program_of};
use crate::soundness::train;

const MAX_INSTRUCTIONS: u64 = 1 << 20;
/// The multiplication table of `bigint` needs it.
const HEIGHT: usize = 21;

fn profile(program: &Program, rounds: u32) -> Profile {
    record(program, 1, |_| Ok(input(rounds)), MAX_INSTRUCTIONS, |_| {}).unwrap()
}

/// Wide enough for any executor's records.
fn any_layout() -> Layout {
    let airs = vec![AirSize { columns: 1 << 13, messages: 1, fixed_rows: 0 }; 5];
    Layout { airs, first_chip: 5, air_of_executor: vec![3; 99], boundary: 0, merkle: 1, hasher: 2, spare_hasher: None }
}

fn chips(program: &Program) -> ChipSet {
    train(program, [input(60), input(90)])
}

#[test]
fn extensions_end_as_in_openvm() {
    let (program, input) = (program(), input(20));
    let executor = VmExecutor::<F, _>::new(program.config.app.app_vm_config.clone()).unwrap();
    let stock = executor.instance(&program.exe).unwrap().execute(input.reads.clone(), None).unwrap().memory.memory.mem;
    let mut ours = Interpreter::new(&program, &input, MAX_INSTRUCTIONS);
    assert_eq!(ours.finish().unwrap().public_values, stock[Space::PublicValues as usize].as_slice());
    assert_eq!(ours.cpu.registers.map(u32::to_le_bytes).concat(), stock[Space::Registers as usize].as_slice());
    assert!(ours.vm.bytes(Space::Memory)[..0x3_0000] == stock[Space::Memory as usize].as_slice()[..0x3_0000]);
}

#[test]
fn what_an_extension_cannot_prove_is_refused() {
    let failure = |body| Interpreter::new(&program_of(body), &input(0), 1000).finish().unwrap_err();
    let is_refused = |body, words| matches!(failure(body), RunError::Refused { reason, .. } if reason.contains(words));
    assert!(matches!(failure("addi x6, x6, 2; keccakf x6, x0, x0"), RunError::Access { address: 0x2_0002, .. }));
    assert!(matches!(failure("addi x6, x0, -32; sha256 x7, x7, x6"), RunError::Access { .. }));
    assert!(matches!(failure("lui x6, 131072; addi x6, x6, -16; mod_add x6, x7, x7"), RunError::Access { .. }));
    assert!(is_refused("lui x6, 131072; keccakf x6, x0, x0", "out of bounds"));
    assert!(is_refused("lui x6, 131072; hint_root x0, x6, x0", "out of bounds"));
    assert!(is_refused("addi x11, x0, 140; xorin x6, x7, x11", "140 bytes"));
    assert!(is_refused("addi x11, x0, 6; xorin x6, x7, x11", "6 bytes"));
    assert!(is_refused("mod_setup x8, x3, x0", "mismatched prime"));
    assert!(is_refused("ec_setup x8, x3, x0", "mismatched prime"));
    assert!(is_refused("mod_div x8, x3, x6", ""));
    assert!(is_refused("ec_add x8, x3, x4", ""));
    assert!(matches!(failure("unlisted_mul x8, x3, x3"), RunError::NotEnabled { .. }));
    assert!(matches!(failure("beq256 x0, x6, x7"), RunError::Stuck { .. }));
}

#[test]
fn windows_replay_through_extensions() {
    let program = program();
    let profile = profile(&program, 400);
    assert!(profile.windows.len() > 1);
    assert_eq!(Profile::from_tables(profile.to_tables(), &program).unwrap(), profile);
    let accesses = profile.windows[1].accesses.iter();
    let of_extensions = accesses.filter(|access| matches!(program.at(access.pc), Instruction::System(_)));
    let steps: BTreeSet<_> = of_extensions.map(|access| access.address - access.pc).collect();
    assert_eq!(steps, BTreeSet::from([4, 8]));
}

#[test]
fn a_word_is_as_old_as_the_last_extension_that_touched_it() {
    let program = program_of("add256 x8, x6, x7; lw x11, 28(x8); lw x11, 28(x7); lw x11, 32(x7)");
    let profile = profile(&program, 0);
    let is_extension = |pc| matches!(program.at(pc), Instruction::System(System::Extension { .. }));
    let loads = profile.windows[0].accesses.iter().skip_while(|access| !is_extension(access.pc)).skip(1);
    assert_eq!(loads.map(|access| access.age).collect::<Vec<_>>(), [1, 2, 0]);
}

#[test]
fn a_segment_may_end_at_any_instruction() {
    let (program, input, parameters) = (program(), input(4), parameters_with_height(HEIGHT));
    let instructions = Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap().instructions;
    let mut limits = SegmentLimits::new(&program.config, &parameters, 12).unwrap();
    let measure = |limits| {
        let meter = Meter::new(&program, &parameters, limits).unwrap();
        meter.optimised(&ChipSet::default(), &input, instructions, &|_| {}, &mut |_| {}).unwrap()
    };
    let whole = measure(limits);
    limits.optimised.clock = 0;
    let cut = measure(limits);
    assert_eq!((whole.segments, cut.segments), (1, instructions - 1));
    for part in [Part::Fallback, Part::Precompiles] {
        assert_eq!(whole.parts.0[part as usize], cut.parts.0[part as usize]);
    }
}

#[test]
fn the_words_that_extensions_report_are_those_that_openvm_stamps() {
    let (program, input, set) = (program(), input(2), ChipSet::default());
    let layout = any_layout();
    let mut selector = Selector::new(&program, &set, &layout, &input, MAX_INSTRUCTIONS);
    let mut census = Census::new(&program, &input, MAX_INSTRUCTIONS);
    loop {
        let segment = selector.segment(Limits { rows: 0, cells: 0, messages: 0, stock_cells: 0, clock: 0 }).unwrap();
        let stamped = selector.vm.state.memory.finalize::<F>();
        let leaves: BTreeSet<_> = stamped.iter().map(|&((space, pointer), _)| (space, pointer / 8)).collect();
        let counted = census.segment(selector.tally.all).unwrap();
        assert_eq!(counted[0], 2 * leaves.len() as u64, "at pc {:#x}", segment.from.pc);
        // A segment that touches nothing is given one leaf.
        assert!(if leaves.is_empty() { segment.rows[0] == 2 } else { segment.rows[..2] == counted[..2] });
        if segment.ended {
            break;
        }
    }
}

#[test]
fn a_plain_run_leaves_the_machine_as_the_stock_executors_do() {
    let (program, input, set) = (program(), input(1), ChipSet::default());
    let outcome = Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap();
    let (layout, limits) =
        (any_layout(), Limits { rows: !0, cells: !0, messages: !0, stock_cells: !0, clock: 1 << 25 });
    let state = |Selector { vm, .. }: &Selector| {
        let bytes = Space::ALL.map(|space| vm.bytes(space).iter().take(1 << 18).copied().collect::<Vec<_>>());
        (vm.state.pc(), vm.state.streams.hint_stream.clone(), bytes)
    };
    let mut left = None;
    for start in (0..outcome.instructions).step_by(7) {
        let (interpreter, end) =
            (Interpreter::new(&program, &input, MAX_INSTRUCTIONS), outcome.instructions.min(start + 7));
        let mut selector = Selector::over(&set, &layout, interpreter, start..end).unwrap();
        assert!(left.is_none_or(|left| left == state(&selector)), "at instruction {start}");
        while !selector.segment(limits).unwrap().is_last {}
        left = Some(state(&selector));
    }
    assert_eq!(left.unwrap().2[2], outcome.public_values);
}

#[test]
fn proofs_with_extensions_verify_and_are_as_measured() {
    let (_turn, program, input, parameters) = (turn(), program(), input(3), parameters_with_height(HEIGHT));
    let (set, exe) = (chips(&program), exe_commitment(&program, &parameters).unwrap());
    let outcome = Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap();
    let mut limits = SegmentLimits::new(&program.config, &parameters, 12).unwrap();
    limits.optimised = Limits { clock: 2400, ..limits.optimised };
    let mut meter = Meter::new(&program, &parameters, limits).unwrap();

    let mut prover = Prover::new(&program, &parameters, &set).unwrap();
    let run = Run { input: &input, instructions: outcome.instructions, limits: limits.optimised };
    let proof = prover.prove_whole(run, |_| {}).unwrap();
    assert_eq!(proof.verify(&prover.key, exe).unwrap(), outcome.public_values);
    let measured = meter.optimised(&set, &input, outcome.instructions, &|_| {}, &mut |_| {}).unwrap();
    assert!(measured.segments > 1 && measured.tally.fused > 0);
    assert_eq!((proof.sizes(&prover.key), proof.segments() as u64), (measured.sizes, measured.segments));

    let rehearsed = prover.rehearse(run, |_| {}, &|_| {}).unwrap();
    assert_eq!(rehearsed.into_iter().sum::<Sizes>(), measured.sizes);

    prover.without = &[Speedup::Padding, Speedup::Lanes, Speedup::Pipelining, Speedup::TableSizing, Speedup::Device];
    meter.without = prover.without;
    let plain = prover.prove_whole(run, |_| {}).unwrap();
    assert_eq!(plain.verify(&prover.key, exe).unwrap(), outcome.public_values);
    let sizes = meter.optimised(&set, &input, outcome.instructions, &|_| {}, &mut |_| {}).unwrap().sizes;
    assert_eq!(plain.sizes(&prover.key), sizes);

    let mut prover = StockProver::new(&program, &parameters, &limits).unwrap();
    let stock = prover.prove(&input, &|_| {}).unwrap();
    assert_eq!(stock.sizes(&prover.key), meter.stock(&input, outcome.instructions).unwrap().sizes);
    // The path from the public values to the root holds the hashes of the registers and of all memory.
    assert_eq!(proof.0.user_public_values.proof, stock.0.user_public_values.proof);
}

#[test]
fn a_guest_that_spends_its_time_in_precompiles_costs_no_more_than_stock() {
    let (program, input, parameters) = (program(), input(3000), parameters_with_height(HEIGHT));
    let limits = SegmentLimits::new(&program.config, &parameters, 12).unwrap();
    let (set, meter) = (chips(&program), Meter::new(&program, &parameters, limits).unwrap());
    let instructions = Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap().instructions;
    let (ours, stock) =
        (meter.optimised(&set, &input, instructions, &|_| {}, &mut |_| {}), meter.stock(&input, instructions));
    let (ours, stock) = (ours.unwrap(), stock.unwrap());
    let part = |side: &Measurement, part: Part| side.parts.0[part as usize];
    assert_eq!(part(&ours, Part::Precompiles), part(&stock, Part::Precompiles));
    assert!(2 * part(&stock, Part::Precompiles).cells > stock.sizes.cells && part(&stock, Part::Fused).cells == 0);
    assert!(Part::ALL.into_iter().all(|kind| part(&ours, kind).cells > 0), "{ours:?}");
    assert!(stock.segments > 1 && ours.segments <= stock.segments, "{ours:?} {stock:?}");
    assert!(ours.sizes.cells * 100 <= stock.sizes.cells * 105, "{ours:?} {stock:?}");
    assert!(ours.sizes.messages * 100 <= stock.sizes.messages * 105, "{ours:?} {stock:?}");
}

#[test]
fn no_chip_takes_an_extensions_register_for_untouched() {
    // Both registers are last written by one row, and the permutation then reads just one of them.
    let body = "addi x11, x0, 300; again: addi x6, x6, 0; addi x12, x12, 1; keccakf x6, x0, x0
                add x13, x6, x12; keccakf x7, x0, x0; bne x12, x11, again";
    let (program, parameters) = (program_of(body), parameters_with_height(HEIGHT));
    let (set, input) = (train(&program, [input(1), input(1)]), input(1));
    let instructions = Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap().instructions;
    let meter = Meter::new(&program, &parameters, SegmentLimits::new(&program.config, &parameters, 12).unwrap());
    let tally = meter.unwrap().optimised(&set, &input, instructions, &|_| {}, &mut |_| {}).unwrap().tally;
    assert!(20 * tally.hit > 19 * tally.attempted, "{tally:?}");
}
