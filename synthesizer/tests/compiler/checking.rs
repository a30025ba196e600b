//! Chips that are wrong in ways that random damage seldom reaches, each rejected for the right reason.

use optiprof_checker::check_chips;
use optiprof_chip::{Bus, Chip, ChipSet, Lemma, Linear, Polynomial, Reason, Relation, Slot, Step};
use optiprof_program::testing::{assemble, random_input, random_program};
use optiprof_program::{Config, Instruction, Interpreter, Program, System};
use optiprof_synthesizer::Options;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::harness::{UNLIMITED, checked_run, each_pair, train, words};

/// The careful chip of one trip round the loop.
fn chip_for(body: &str) -> (Program, Chip) {
    let program = each_pair(body);
    let options = Options { optimism: false, superblocks: false, max_chips: 1, ..Options::default() };
    let pairs = |count: u32| words((0..count).flat_map(|index| [index * 7 % 5 * 4, index * 3 % 7 * 4]));
    let chip = train(&program, &[pairs(300), pairs(500)], &options).chips.remove(0);
    (program, chip)
}

#[track_caller]
fn assert_rejected(program: &Program, chip: &Chip, reason: &str) {
    let fault = check_chips(program, std::slice::from_ref(chip)).remove(0).expect_err(reason);
    assert!(fault.reason.contains(reason), "{fault}");
}

/// As a compiler would claim it, had it made these circuits for that program.
fn claim_for(program: &Program, chip: &mut Chip) {
    for item in &mut chip.path {
        let (own, landed) = (program.at(item.pc), program.with_landings(program.at(item.pc)));
        item.instruction = if item.instruction == landed { landed } else { own };
    }
}

#[test]
fn a_chip_is_not_one_for_another_program() {
    let cases = [
        ("add x3, x1, x2", "sub x3, x1, x2", "leaves a value"),
        ("slt x3, x1, x2", "sltu x3, x1, x2", "leaves a value"),
        ("lb x3, 1(x21)", "lbu x3, 1(x21)", "leaves a value"),
        ("lbu x3, 1(x21)", "lbu x3, 2(x21)", "address differs"),
        ("lbu x3, 1(x21)", "lhu x3, 1(x21)", "misaligned"),
        ("sh x1, 0(x21)", "sb x1, 0(x21)", "leaves a value"),
        ("add x3, x1, x2", "add x3, x1, x9", "leaves out a register"),
        ("add x3, x1, x2", "add x9, x1, x2", "leaves out a register"),
        ("ori x2, x2, 1; divu x3, x1, x2", "ori x2, x2, 1; div x3, x1, x2", "leaves a value"),
        ("addi x3, x1, 0", "lw x3, 0(x1)", "address differs"),
        ("addi x3, x1, 0", "reveal x0, x1, 0", "system instruction"),
    ];
    for (body, other, reason) in cases {
        let (mut chip, other) = (chip_for(body).1, each_pair(other));
        assert_rejected(&other, &chip, "another instruction");
        claim_for(&other, &mut chip);
        assert_rejected(&other, &chip, reason);
    }
}

#[test]
fn chips_pass_for_an_edited_program_only_if_they_run_it() {
    let edit = |seed: u64| {
        let (source, rng) = (random_program(seed), &mut ChaCha8Rng::seed_from_u64(seed));
        let training = [1, 2].map(|seed| random_input(seed, 200, false));
        let set = train(&assemble(&source, Config::default()), &training, &Options::default());
        let edits =
            [("x1,", "x2,"), ("x3", "x4"), ("add ", "sub "), ("lb ", "lbu "), ("blt ", "bge "), (", 4(", ", 8(")];
        let sites = edits.iter().flat_map(|edit| source.match_indices(edit.0).map(move |(start, _)| (start, edit)));
        let sites: Vec<_> = sites
            .filter(|(start, _)| !source[*start..].starts_with("x30") && !source[*start..].starts_with("x31"))
            .collect();
        let rejected = sites.choose_multiple(rng, 6).map(|&(start, (old, new))| {
            let program = assemble(&[&source[..start], new, &source[start + old.len()..]].concat(), Config::default());
            let mut chips = set.chips.clone();
            chips.iter_mut().for_each(|chip| claim_for(&program, chip));
            let mut verdicts = check_chips(&program, &chips).into_iter();
            chips.retain(|_| verdicts.next().unwrap().is_ok());
            let (passed, input) = (ChipSet { chips, ..set.clone() }, random_input(rng.random(), 200, false));
            if Interpreter::new(&program, &input, 1 << 20).finish().is_ok() {
                checked_run(&program, &passed, &input, UNLIMITED);
            }
            set.chips.len() - passed.chips.len()
        });
        rejected.sum::<usize>()
    };
    assert!((0..40).into_par_iter().map(edit).sum::<usize>() > 200);
}

fn set_ticks(chip: &mut Chip, ticks: u32) {
    chip.ticks = ticks;
    chip.circuit.messages[1].fields[1] = Linear::from(Slot::CLOCK) + i64::from(ticks);
}

#[test]
fn the_clock_can_neither_wrap_nor_stand_still() {
    let (program, mut chip) = chip_for(&"add x3, x3, x1; sub x3, x2, x3;".repeat(200));
    let body = chip.circuit.messages.iter().position(|message| message.bus == Bus::Execution).unwrap();
    chip.circuit.messages.rotate_left(body);
    assert!(chip.path.len() > 400 && chip.circuit.messages.len() < 100);
    // One tick for each access of the stock rows, and then none at all, which would let rows form a cycle.
    for (ticks, reason) in [(1200, "ticks"), (0, "cannot be run")] {
        set_ticks(&mut chip, ticks);
        assert_rejected(&program, &chip, reason);
    }
    chip.ticks = 1;
    assert_rejected(&program, &chip, "advance the clock");
}

const ALIASING: &str = "add x4, x1, x21; add x5, x2, x21; sw x20, 0(x4); lw x3, 0(x5)";

#[test]
fn a_load_cannot_reuse_a_word_that_a_store_may_have_changed() {
    let body = |last: &str| format!("add x4, x1, x21; add x5, x2, x21; lw x6, 0(x5); sw x20, 0(x4); {last}");
    let (mut chip, reloads) = (chip_for(&body("addi x3, x6, 0")).1, each_pair(&body("lw x3, 0(x5)")));
    claim_for(&reloads, &mut chip);
    let first_load = chip.derivation.reaches[2].clone();
    chip.derivation.reaches.insert(4, first_load);
    assert_rejected(&reloads, &chip, "out of order");
}

#[test]
fn a_byte_cannot_vouch_for_itself() {
    let (program, mut chip) = chip_for(ALIASING);
    // The word that the later tick receives is taken for bytes before the earlier tick's are known to be.
    let is_late = |lemma: &Lemma| {
        matches!(lemma, Lemma::Word { word, reason: Reason::Step, .. }
            if matches!(chip.steps[word.index()], Step::Read { tick: 1.., .. }))
    };
    let late = chip.derivation.lemmas.iter().position(is_late).unwrap();
    chip.derivation.lemmas[..=late].rotate_right(1);
    assert_rejected(&program, &chip, "only if a later read");
}

#[test]
fn a_row_cannot_receive_what_it_sends() {
    let (program, chip) = chip_for(ALIASING);
    let received = chip.circuit.messages.iter().position(|message| message.bus == Bus::Memory).unwrap();
    let fields = &chip.circuit.messages[received].fields;
    // The second gap is one of the word's own bytes, which is a byte only if the gap is no less than zero.
    for previous in [&fields[6] + 1, Linear::from(Slot::CLOCK) - 1 - &fields[2]] {
        let mut chip = chip.clone();
        chip.circuit.messages[received].fields[6] = previous;
        assert_rejected(&program, &chip, "later than the one before");
    }
}

#[test]
fn padding_holds_and_sends_nothing() {
    let (program, chip) = chip_for("add x3, x1, x2");
    let (mut counted_twice, mut unpaddable) = (chip.clone(), chip);
    counted_twice.circuit.constraints[0].products[0][0] = Linear::from(Slot::VALID) - 2;
    assert_rejected(&program, &counted_twice, "flag may be no bit");
    unpaddable.circuit.constraints.push((Linear::from(Slot::VALID) - 1).into());
    assert_rejected(&program, &unpaddable, "padding");
}

#[test]
fn every_instruction_of_a_row_is_pinned() {
    let (program, chip) = chip_for("add x3, x1, x2");
    for pc in &chip.pcs {
        let pcs = chip.pcs.iter().copied().filter(|other| other != pc).collect();
        assert_rejected(&program, &Chip { pcs, ..chip.clone() }, "not pinned");
    }
}

#[test]
fn a_quotient_needs_each_of_its_conditions() {
    let (program, chip) = chip_for("ori x2, x2, 1; divu x3, x1, x2");
    let conditions =
        (0..chip.derivation.lemmas.len()).filter(|&at| matches!(chip.derivation.lemmas[at], Lemma::Holds { .. }));
    let conditions: Vec<_> = conditions.collect();
    assert_eq!(conditions.len(), 3);
    for condition in conditions {
        let mut chip = chip.clone();
        chip.derivation.lemmas.remove(condition);
        assert_rejected(&program, &chip, "no law");
    }
}

/// Chips take `x0` for zero without reading it.
#[test]
fn the_transpiler_writes_nothing_to_x0() {
    let config = Config::from_toml(&(Config::default().text + "[app_vm_config.modular]\nsupported_moduli = [\"7\"]"));
    // The only instruction of an extension that writes a register tests two residues for equality.
    let is_equal = |rd: u32| 4 << 25 | 2 << 20 | 1 << 15 | rd << 7 | 0x2b;
    for (rd, is_dropped) in [(0, true), (3, false)] {
        let source = format!(
            "add x{rd}, x1, x2; slli x{rd}, x1, 1; slt x{rd}, x1, x2; mul x{rd}, x1, x2; mulh x{rd}, x1, x2
             div x{rd}, x1, x2; addi x{rd}, x1, 1; lui x{rd}, 1; auipc x{rd}, 1; raw {}",
            is_equal(rd)
        );
        let program = assemble(&source, config.as_ref().unwrap().clone());
        assert!(
            program.instructions().iter().all(|found| (*found == Instruction::System(System::Phantom)) == is_dropped)
        );
    }
}

#[test]
fn a_derivation_that_is_slow_to_replay_is_refused() {
    let (program, mut chip) = chip_for("add x3, x1, x2");
    let (cell, wide) = (Slot(1 << 20), (1..=1000).map(|cell| Linear::from(Slot(cell << 21))).sum());
    chip.derivation.definitions.push((cell, wide));
    let zero = Polynomial::quadratic(0.into(), vec![[cell.into(), cell.into()]]);
    chip.derivation.relations[0].1 = Relation::Zero(zero);
    assert_rejected(&program, &chip, "too much work");
}

/// OpenVM would overflow its stack on the first two.
#[test]
fn oversized_parts_are_refused() {
    let (program, chip) = chip_for("add x3, x1, x2");
    let cell = Linear::from(chip.circuit.columns[2]);
    let (mut long, mut wide, mut verbose) = (chip.clone(), chip.clone(), chip.clone());
    long.circuit.messages[0].fields[0].terms = cell.terms.repeat(100_000).into();
    assert_rejected(&program, &long, "oversized expression");
    wide.circuit.constraints.push(Polynomial::quadratic(0.into(), vec![[cell.clone(), cell]; 100_000]));
    assert_rejected(&program, &wide, "oversized constraint");
    for lemma in &mut verbose.derivation.lemmas {
        if let Lemma::Word { reason: Reason::Residue(citations), .. } = lemma {
            *citations = citations.repeat(100_000);
        }
    }
    assert_rejected(&program, &verbose, "cites too much");
}
