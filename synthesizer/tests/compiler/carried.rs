//! Registers that rows hand to each other: what that saves, and what the checker and the circuits refuse.

use std::sync::LazyLock;

use optiprof_checker::check_chips;
use optiprof_chip::{Bridge, Bundle, Bus, Chip, ChipSet, Linear, Message, REGISTER_FIELDS, Slot, Step};
use optiprof_fallback::Limits;
use optiprof_program::testing::random_input;
use optiprof_program::{Input, P, Program, Space};
use optiprof_synthesizer::{Options, Technique};

use crate::forgery::{assert_no_forgery, forgeries};
use crate::harness::{Run, UNLIMITED, checked_run, each_pair, train, words};
use crate::selection::{cost, without};

/// A loop with two ways through it, which leaves one to the stock chips now and then.
const BODY: &str = "add x3, x3, x1; add x4, x4, x2; add x5, x5, x3; bltu x1, x2, skip; sw x4, 0(x21); add x6, x6, x5
                    skip: andi x7, x20, 1016; bne x7, x0, on; reveal x0, x3, 0; on:";

fn training() -> [Input; 3] {
    [1, 2, 3].map(|seed| random_input(seed, 1000, true))
}

static LOOP: LazyLock<(Program, ChipSet)> = LazyLock::new(|| {
    let program = each_pair(BODY);
    let mut set = train(&program, &training(), &Options { max_chips: 16, ..Options::default() });
    // So that a row's two states are its first two messages.
    set.chips.iter_mut().for_each(|chip| chip.circuit.messages.sort_by_key(Message::is_lookup));
    (program, set)
});

fn rows_of(set: &ChipSet, run: &Run, is_wanted: impl Fn(&Chip) -> bool) -> usize {
    set.chips.iter().zip(&run.rows).filter(|(chip, _)| is_wanted(chip)).map(|(_, rows)| rows.len()).sum()
}

fn bridge(kind: Bridge) -> &'static Chip {
    LOOP.1.chips.iter().find(|chip| chip.bridge() == Some(kind) && chip.reads() > 1).unwrap()
}

fn carrier() -> &'static Chip {
    LOOP.1.chips.iter().find(|chip| chip.bundles.iter().all(|bundle| bundle.len() > 1)).unwrap()
}

#[track_caller]
fn assert_rejected(chip: &Chip, reason: &str, change: impl FnOnce(&mut Chip)) {
    let mut chip = chip.clone();
    change(&mut chip);
    let fault = check_chips(&LOOP.0, &[chip]).remove(0).expect_err(reason);
    assert!(fault.reason.contains(reason), "{fault}");
}

#[test]
fn carrying_pays_and_can_be_turned_off() {
    let (program, set) = &*LOOP;
    let plain = train(program, &training(), &Options { max_chips: 16, ..without(Technique::CarriedState) });
    assert!(plain.chips.iter().all(|chip| chip.bridge().is_none() && chip.bundles == [Bundle::EMPTY; 2]));
    assert!(set.chips.len() <= 16 && cost(program, set) * 1.05 < cost(program, &plain));
}

#[test]
fn a_segment_may_end_after_any_row() {
    let (program, set) = &*LOOP;
    let by_clock = [1, 2, 3, 4, 5, 17].map(|clock| Limits { clock, ..UNLIMITED });
    let by_size = [49, 65, 81, 97, 113].map(|messages| Limits { messages, ..UNLIMITED });
    for limits in by_clock.into_iter().chain(by_size) {
        let run = checked_run(program, set, &random_input(4, 400, true), limits);
        let [entries, exits] =
            [Bridge::Entry, Bridge::Exit].map(|kind| rows_of(set, &run, |chip| chip.bridge() == Some(kind)));
        assert!(entries + exits > 0, "{limits:?}");
    }
}

#[test]
fn a_row_that_misses_costs_no_entry() {
    let (program, set) = &*LOOP;
    let bold = set.chips.iter().filter(|chip| chip.bridge().is_some() || chip.facts().next().is_some());
    let set = ChipSet { chips: bold.cloned().collect(), ..set.clone() };
    let large = words((0..400u32).map(|index| index.wrapping_mul(0x9e37_79b1) | 0x0101_0100));
    let run = checked_run(program, &set, &large, UNLIMITED);
    assert!(run.tally.hit * 2 < run.tally.attempted, "{:?}", run.tally);
    let entries = rows_of(&set, &run, |chip| chip.bridge() == Some(Bridge::Entry));
    assert!(entries <= rows_of(&set, &run, |chip| !chip.bundles[0].is_empty()));
}

#[test]
fn a_chip_whose_bundles_lack_a_bridge_is_not_used() {
    let (program, set) = &*LOOP;
    for kind in [Bridge::Entry, Bridge::Exit] {
        let chips = set.chips.iter().filter(|chip| chip.bridge() != Some(kind)).cloned().collect();
        let set = ChipSet { chips, ..set.clone() };
        let run = checked_run(program, &set, &random_input(4, 100, true), UNLIMITED);
        assert_eq!(rows_of(&set, &run, |chip| chip.bundles != [Bundle::EMPTY; 2]), 0);
    }
}

#[test]
fn carried_rows_and_bridges_reject_wrong_witnesses() {
    let (program, set) = &*LOOP;
    let run = checked_run(program, set, &random_input(4, 400, true), Limits { clock: 50, ..UNLIMITED });
    assert_no_forgery(set, &run, 3);

    // Without its lookups, an entry could take a word from the future.
    let mut used = set.chips.iter().zip(&run.rows).filter(|(_, rows)| !rows.is_empty());
    let (entry, rows) = used.find(|(chip, _)| chip.bridge() == Some(Bridge::Entry)).unwrap();
    let mut entry = entry.clone();
    entry.circuit.messages.retain(|message| !message.is_lookup());
    assert!(forgeries(&entry, &rows[0]).next().is_some());
}

/// With a step of 0, rows could close on themselves off the run, and write to memory.
#[test]
fn every_row_on_the_private_bus_advances_the_clock() {
    for chip in [carrier(), bridge(Bridge::Entry), bridge(Bridge::Exit)] {
        let stand_still = |chip: &mut Chip| chip.circuit.messages[1].fields[1] = Slot::CLOCK.into();
        assert_rejected(chip, "advance the clock", stand_still);
        assert_rejected(chip, "cannot be run", |chip| {
            stand_still(chip);
            chip.ticks = 0;
        });
    }
}

/// A row counts by its flag, so one with -1 there would send what it should receive.
#[test]
fn a_row_on_the_private_bus_counts_once_or_is_padding() {
    for chip in [carrier(), bridge(Bridge::Entry), bridge(Bridge::Exit)] {
        let admits = |flag: i64| {
            let cell = |slot| if slot == Slot::VALID { flag } else { 0 };
            chip.circuit.constraints.iter().all(|constraint| constraint.evaluate(cell) == 0)
        };
        assert_eq!([0, 2, P - 1].map(admits), [true, false, false]);
        assert_rejected(chip, "flag may be no bit", |chip| _ = chip.circuit.constraints.remove(0));
    }
}

#[test]
fn a_row_cannot_take_one_bundle_for_another() {
    for side in [0, 1] {
        // Two registers change places, one stands for a register that the row leaves alone, and one is open to choice.
        assert_rejected(carrier(), "does not carry the value", |chip| {
            chip.circuit.messages[side].fields.swap(2, 2 + REGISTER_FIELDS)
        });
        for pointer in [Linear::from(4 * 19), Slot::CLOCK.into()] {
            assert_rejected(carrier(), "", |chip| chip.circuit.messages[side].fields[2] = pointer);
        }
        assert_rejected(carrier(), "belongs to no access", |chip| {
            chip.circuit.messages[side].fields.extend([4 * 19, 0, 0, 0, 0].map(Linear::from))
        });
        assert_rejected(carrier(), "", |chip| _ = chip.circuit.messages[side].fields.drain(2..2 + REGISTER_FIELDS));
        assert_rejected(carrier(), "does not fit its bus", |chip| chip.circuit.messages[side].bus = Bus::Execution);
    }
}

#[test]
fn a_carried_register_is_not_also_in_memory() {
    let register = &carrier().circuit.messages[0].fields[2..2 + REGISTER_FIELDS];
    let message = |received: bool| {
        let time = if received { 0.into() } else { Slot::CLOCK.into() };
        let fields = [&[(Space::Registers as i64).into()], register, &[time]].concat();
        Message { bus: Bus::Memory, received, fields }
    };
    assert_rejected(carrier(), "belongs to no access", |chip| chip.circuit.messages.push(message(false)));
    assert_rejected(carrier(), "belongs to no access", |chip| {
        chip.circuit.messages[0].fields.extend_from_slice(register)
    });
    // A whole access of its own, with the lemma that the first has.
    assert_rejected(carrier(), "touched twice", |chip| {
        let pointer = |step: &Step| *step == Step::Constant(register[0].constant);
        let pointer = Slot(chip.steps.iter().position(pointer).unwrap() as u32);
        let word = Slot(chip.steps.len() as u32);
        chip.steps.extend([Step::Read { space: Space::Registers, pointer, tick: 0 }, Step::Previous]);
        chip.circuit.messages.extend([message(true), message(false)]);
        let bytes = std::array::from_fn(|index| register[1 + index].clone());
        chip.derivation.lemmas.push(optiprof_chip::Lemma::Word { word, bytes, reason: optiprof_chip::Reason::Step });
    });
}

#[test]
fn a_bridge_sends_just_what_it_receives() {
    for (kind, side) in [(Bridge::Entry, 1), (Bridge::Exit, 0)] {
        let chip = bridge(kind);
        for field in 2..chip.circuit.messages[side].fields.len() {
            assert_rejected(chip, "changes a register", |chip| chip.circuit.messages[side].fields[field] = 0.into());
            assert_rejected(chip, "changes a register", |chip| chip.circuit.messages[side].fields[field].constant = 1);
        }
        assert_rejected(chip, "changes the pc", |chip| chip.circuit.messages[side].fields[0].constant = 4);
        assert_rejected(chip, "changes a register", |chip| chip.circuit.messages[2].fields[0] = 2.into());
        assert_rejected(chip, "out of turn", |chip| chip.circuit.messages[2].received ^= true);
        assert_rejected(chip, "out of turn", |chip| _ = chip.circuit.messages.remove(1 + chip.reads()));
        assert_rejected(chip, "belongs to no access", |chip| {
            let fields = &mut chip.circuit.messages[side].fields;
            fields.truncate(fields.len() - REGISTER_FIELDS);
        });
        let late = if kind == Bridge::Entry { "later than the one before" } else { "not at its tick" };
        assert_rejected(chip, late, |chip| chip.circuit.messages[2].fields[6].constant += 1);
    }
}
