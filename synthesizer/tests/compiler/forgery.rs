//! Each gadget rejects a wrong witness.
//!
//! The forger changes one value of an honest row and computes everything after it as an honest prover would, so that
//! as much as possible still adds up. If the chip accepts the result, and the buses could, it must be an honest row.

use std::collections::BTreeSet;

use optiprof_chip::{Chip, ChipSet, Gadget, Slot, Step};
use optiprof_program::testing::random_input;
use optiprof_program::{AluOp, P};
use optiprof_synthesizer::{Options, Technique};
use rayon::prelude::*;

use crate::guests::GUESTS;
use crate::harness::{
    Run, UNLIMITED, checked_run, each_pair, expected_messages, site_of, state_messages, train, witness,
};

const CHANGES: [i64; 9] = [1, -1, 2, 256, -256, 1 << 16, P, -P, (P + 1) / 2];

fn forge(chip: &Chip, honest: &[i64], changed: usize, change: i64) -> Vec<i64> {
    let (mut slots, site) = (honest.to_vec(), site_of(chip, honest).unwrap_or_default());
    slots[changed] += change;
    for (index, step) in chip.steps.iter().enumerate().skip(changed + 1) {
        if !matches!(step, Step::Given | Step::Read { .. } | Step::Previous) {
            slots[index] = step.apply(site, |slot| slots[slot.index()]);
        }
    }
    slots
}

/// The record of the state that the row receives, if the buses can hold such a state.
fn received(chip: &Chip, site: usize, messages: &[Vec<i64>]) -> Option<Vec<u32>> {
    let mut record = vec![site as u32, messages[0][1] as u32];
    record.extend(chip.bridge().map(|_| messages[0][0] as u32));
    for received in messages[2..].iter().step_by(2) {
        let is_word = received[1] % 4 == 0 && received[1] < 1 << 29 && received[2..6].iter().all(|&byte| byte < 256);
        (is_word && received[6] < 1 << 29).then_some(())?;
        record.extend(chip.bridge().map(|_| received[1] as u32));
        record.extend([received[2..6].iter().rfold(0, |word, &byte| word << 8 | byte as u32), received[6] as u32]);
    }
    (messages[1][0] % 4 == 0 && messages[1][0] < 1 << 30).then_some(record)
}

fn is_forgery(chip: &Chip, slots: &[i64]) -> bool {
    if !chip.circuit.accepts(|slot| slots[slot.index()].rem_euclid(P)) {
        return false;
    }
    let messages = state_messages(chip, slots);
    let Some(record) = site_of(chip, slots).and_then(|site| received(chip, site, &messages)) else { return false };
    let honest = witness(chip, &record);
    let leaves_path = |step: &Step| matches!(*step, Step::Require { zero, check: optiprof_chip::Check::Direction } if honest[zero.index()] != 0);
    let goes_back_in_time = messages[2..].chunks(2).any(|pair| pair[0][6] >= pair[1][6]);
    messages != expected_messages(chip, &honest) || chip.steps.iter().any(leaves_path) || goes_back_in_time
}

pub fn forgeries<'a>(chip: &'a Chip, honest: &'a [i64]) -> impl Iterator<Item = (usize, i64)> + 'a {
    let inert =
        |step: &Step| matches!(step, Step::Constant(_) | Step::Clock | Step::Write { .. } | Step::Require { .. });
    let slots = (0..chip.steps.len()).filter(move |&index| !inert(&chip.steps[index]));
    // Long chips repeat themselves, so a spread of their slots is enough.
    let slots = slots.step_by(chip.steps.len().div_ceil(150));
    let attempts = slots.flat_map(|slot| CHANGES.map(|change| (slot, change)));
    attempts.filter(|&(slot, change)| {
        let forged = forge(chip, honest, slot, change);
        let differs = |column: &Slot| (forged[column.index()] - honest[column.index()]) % P != 0;
        chip.circuit.columns.iter().any(differs) && is_forgery(chip, &forged)
    })
}

pub fn assert_no_forgery(set: &ChipSet, run: &Run, rows: usize) {
    for (chip, honest) in
        set.chips.iter().zip(&run.rows).flat_map(|(chip, all)| all.iter().take(rows).map(move |row| (chip, row)))
    {
        if let Some((slot, change)) = forgeries(chip, honest).next() {
            panic!("the chip at {:#x} accepts slot {slot} ({:?}) changed by {change}", chip.start(), chip.steps[slot]);
        }
    }
}

const CASES: [(Gadget, &str); 24] = [
    (Gadget::Timestamp, "sw x1, 0(x21); lh x3, 2(x21); sb x2, 5(x21)"),
    (Gadget::Lanes, "andi x4, x1, 15; add x4, x4, x21; sb x2, 0(x4); lbu x3, 1(x4); lb x5, 2(x4)"),
    (Gadget::Address, "andi x4, x1, 60; add x4, x4, x21; lw x3, -8(x4)"),
    (Gadget::Address, "lw x3, 0(x21); sb x1, -1(x21)"),
    (
        Gadget::Address,
        "andi x4, x1, 4; jal x5, on; addi x3, x3, 1; jal x0, end; on: add x4, x4, x5; jalr x0, 0(x4); end:",
    ),
    (Gadget::Timestamp, "addi x3, x1, 0"),
    (Gadget::Ripple, "add x3, x1, x2; sub x4, x1, x2; slli x5, x1, 5; addi x6, x2, -1"),
    (Gadget::Ripple, "lui x4, 123456; addi x4, x4, 789; mul x3, x1, x4; mul x3, x3, x4; mul x3, x3, x4"),
    (Gadget::Cut, "srli x3, x1, 3; srai x4, x2, 13; andi x5, x1, 7; andi x6, x2, -16"),
    (Gadget::Bitwise, "xor x3, x1, x2; or x4, x1, x2; and x5, x1, x2; xori x6, x1, 90"),
    (Gadget::Bitwise, "sltu x4, x1, x2; slti x5, x1, 0; xor x3, x4, x5; and x3, x3, x4; or x3, x3, x5; xor x3, x3, x4"),
    (Gadget::Product, "mul x3, x1, x2; mulhu x4, x1, x2"),
    (Gadget::Product, "mulh x3, x1, x2; mulhsu x4, x1, x2"),
    (Gadget::Product, "ori x2, x2, 1; divu x3, x1, x2; remu x4, x1, x2"),
    (Gadget::Product, "ori x2, x2, 1; div x3, x1, x2; rem x4, x1, x2"),
    (Gadget::Choice, "sll x3, x1, x2; sra x4, x1, x2"),
    (Gadget::Choice, "addi x3, x1, 0; addi x4, x2, 0; bltu x1, x2, kept; addi x3, x2, 0; addi x4, x1, 0; kept:"),
    (Gadget::Order, "sltu x3, x1, x2; slt x4, x1, x2; slti x5, x1, -5"),
    (Gadget::Order, "andi x4, x1, 255; addi x4, x4, -48; sltiu x3, x4, 10"),
    (Gadget::Order, "blt x1, x2, skip; sw x1, 0(x21); skip:"),
    (Gadget::Order, "bgeu x1, x2, skip; sw x1, 0(x21); skip:"),
    (Gadget::Equality, "sltiu x3, x1, 1; xor x4, x1, x2; sltu x5, x0, x4"),
    (Gadget::Equality, "beq x1, x2, skip; sw x1, 0(x21); skip:"),
    (Gadget::Equality, "andi x4, x1, 1; bne x4, x0, skip; sw x1, 0(x21); skip:"),
];

fn trained(body: &str, optimism: bool) -> (ChipSet, Run) {
    let program = each_pair(body);
    // These would take the place of the gadgets that the cases name.
    let without = [Technique::Bits, Technique::WideArithmetic].into_iter().filter(|_| !optimism).collect();
    let options = Options { optimism, without, max_chips: 6, ..Options::default() };
    let set = train(&program, &[random_input(1, 400, false), random_input(2, 600, false)], &options);
    let run = checked_run(&program, &set, &random_input(3, 400, false), UNLIMITED);
    (set, run)
}

#[test]
fn every_gadget_rejects_wrong_witnesses() {
    for ((gadget, body), optimism) in CASES.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let (set, run) = trained(body, optimism);
        let used = set.chips.iter().zip(&run.rows).filter(|(_, rows)| !rows.is_empty());
        let mut gadgets = used.flat_map(|(chip, _)| &chip.derivation.relations).map(|relation| relation.0);
        assert!(optimism || gadgets.any(|used| used == gadget), "{body} does not use {gadget:?}");
        assert_no_forgery(&set, &run, 4);
    }
}

#[test]
fn no_single_cell_of_a_guests_row_can_change_its_outcome() {
    for guest in GUESTS.iter() {
        let used = guest.set.chips.par_iter().zip(&guest.run.rows).filter(|(_, rows)| !rows.is_empty());
        let tried = used.map(|(chip, rows)| {
            let mut slots = rows[0].clone();
            for (column, change) in chip.circuit.columns.iter().zip([1, 256, (P + 1) / 2].into_iter().cycle()) {
                slots[column.index()] += change;
                assert!(!is_forgery(chip, &slots), "{}, chip at {:#x}, {column:?}", guest.name, chip.start());
                slots[column.index()] -= change;
            }
            chip.circuit.columns.len()
        });
        assert!(tried.sum::<usize>() > 100, "{} has too few rows", guest.name);
    }
}

#[test]
fn the_forger_finds_a_missing_lookup_or_constraint() {
    let (mut set, run) = trained("add x3, x1, x2; divu x4, x1, x20", false);
    let busiest = (0..set.chips.len()).max_by_key(|&chip| run.rows[chip].len()).unwrap();
    let (chip, honest) = (&mut set.chips[busiest], &run.rows[busiest][0]);
    let whole = chip.circuit.clone();
    let forged_steps = |chip: &Chip| forgeries(chip, honest).map(|(slot, _)| slot).collect::<BTreeSet<_>>();
    assert!(chip.steps.iter().any(|step| matches!(step, Step::Alu(AluOp::Divu, ..))) && forged_steps(chip).is_empty());
    chip.circuit.messages.retain(|message| !message.is_lookup());
    assert!(!forged_steps(chip).is_empty());
    chip.circuit = whole;
    chip.circuit
        .constraints
        .retain(|constraint| constraint.linears().all(|linear| linear.terms.iter().all(|term| term.0 == Slot::VALID)));
    assert!(!forged_steps(chip).is_empty());
}
