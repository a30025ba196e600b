//! Trains chips on a small program, puts them to the checker, runs them, and checks every row.

use std::collections::HashMap;

use optiprof_checker::check_chips;
use optiprof_chip::{Bridge, Bus, Chip, ChipSet, Message, REGISTER_FIELDS, Slot, Step};
use optiprof_fallback::{AirSize, Layout, Limits, Selector, Tally};
use optiprof_program::testing::assemble;
use optiprof_program::{Config, Input, Interpreter, P, Program, Reg, RunError, Space, StockVm};
use optiprof_synthesizer::{Options, synthesize};

pub const UNLIMITED: Limits =
    Limits { rows: u64::MAX, cells: u64::MAX, messages: u64::MAX, stock_cells: u64::MAX, clock: 1 << 25 };
const MAX_INSTRUCTIONS: u64 = 1 << 24;
/// The test programs keep their data below this.
const MEMORY: usize = 0x4_0000;

/// A loop that runs `body` on each pair of input words, in `x1` and `x2`. `x21` points at scratch memory.
pub fn each_pair(body: &str) -> Program {
    let source = format!(
        "input; addi x20, x31, 0; slli x30, x30, 2; add x30, x30, x20; lui x21, 32
         again: lw x1, 0(x20); lw x2, 4(x20); {body}
         sw x3, 0(x20); addi x20, x20, 8; bltu x20, x30, again; exit 0"
    );
    assemble(&source, Config::default())
}

pub fn words(words: impl IntoIterator<Item = u32>) -> Input {
    Input::from_bytes("words", &words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>())
}

pub fn train(program: &Program, inputs: &[Input], options: &Options) -> ChipSet {
    let profile =
        optiprof_profiler::record(program, inputs.len(), |run| Ok(inputs[run].clone()), MAX_INSTRUCTIONS, |_| {});
    let set = synthesize(program, &profile.unwrap(), options, &|| {});
    for (chip, verdict) in set.chips.iter().zip(check_chips(program, &set.chips)) {
        verdict.unwrap_or_else(|fault| panic!("the checker rejects the chip at {:#x}: {fault}", chip.start()));
    }
    set
}

#[derive(Debug)]
pub struct Run {
    pub tally: Tally,
    /// For each chip, the slots of each of its rows.
    pub rows: Vec<Vec<Vec<i64>>>,
    state: [Vec<u8>; 3],
}

fn layout(set: &ChipSet) -> Layout {
    // One wide AIR takes every stock row, since no trace is generated.
    let mut airs = vec![AirSize { columns: 64, messages: 1, fixed_rows: 0 }; 4 + set.chips.len()];
    // Memory's AIRs send nothing, so the limit on messages is one on the padded rows of the others.
    airs[1..4].iter_mut().for_each(|air| air.messages = 0);
    Layout { airs, first_chip: 4, air_of_executor: vec![0; 64], boundary: 1, merkle: 2, hasher: 3, spare_hasher: None }
}

fn state(vm: &StockVm) -> [Vec<u8>; 3] {
    Space::ALL.map(|space| vm.bytes(space).iter().take(MEMORY).copied().collect())
}

/// Runs the stretches between these cuts apart. Each must end in the state that the next begins in, and the last as `whole` did.
pub fn assert_stretches_meet(program: &Program, set: &ChipSet, input: &Input, cuts: &[u64], whole: &Run) {
    let (layout, mut left) = (layout(set), None);
    for span in cuts.windows(2).filter(|span| span[0] < span[1]) {
        let interpreter = Interpreter::new(program, input, MAX_INSTRUCTIONS);
        let mut selector = Selector::over(set, &layout, interpreter, span[0]..span[1]).unwrap();
        assert!(left.is_none_or(|left| left == (selector.vm.state.pc(), state(&selector.vm))), "at {}", span[0]);
        while !selector.segment(UNLIMITED).unwrap().is_last {}
        assert_eq!(selector.tally.all, span[1] - span[0]);
        left = Some((selector.vm.state.pc(), state(&selector.vm)));
    }
    assert!(left.unwrap().1 == whole.state);
}

pub fn run(program: &Program, set: &ChipSet, input: &Input, limits: Limits) -> Result<Run, RunError> {
    let layout = layout(set);
    let mut selector = Selector::new(program, set, &layout, input, MAX_INSTRUCTIONS);
    let mut rows = vec![Vec::new(); set.chips.len()];
    loop {
        let segment = selector.segment(limits)?;
        let used = segment.rows[layout.first_chip..].iter().filter(|&&rows| rows > 0);
        assert!(used.map(|rows| rows.next_power_of_two().max(16)).sum::<u64>() < limits.messages);
        assert!(segment.hashes <= segment.touched.most_hashes(), "the meter has missed a write");
        let mut carried = HashMap::<_, i32>::new();
        for (index, (chip, records)) in set.chips.iter().zip(&segment.records).enumerate() {
            assert_eq!(segment.rows[layout.first_chip + index] as usize * chip.record_len(), records.len());
            for slots in records.chunks(chip.record_len()).map(|record| witness(chip, record)) {
                for message in chip.circuit.messages.iter().filter(|message| message.bus == Bus::Carried) {
                    *carried.entry(fields(message, &slots)).or_default() += if message.received { -1 } else { 1 };
                }
                rows[index].push(slots);
            }
        }
        assert!(carried.values().all(|&count| count == 0), "a segment leaves carried state unbalanced");
        if segment.ended {
            return Ok(Run { tally: selector.tally, rows, state: state(&selector.vm) });
        }
    }
}

pub fn witness(chip: &Chip, record: &[u32]) -> Vec<i64> {
    let mut slots = Vec::new();
    chip.witness(record, &mut slots);
    slots
}

/// The site that the row finds in the table, if it finds one.
pub fn site_of(chip: &Chip, slots: &[i64]) -> Option<usize> {
    let fields = || chip.site_lookup().into_iter().flat_map(|lookup| &lookup.fields);
    (0..chip.site_count()).find(|&site| {
        let listed = |slot: Slot| chip.steps[slot.index()].apply(site, |_| 0);
        fields().all(|field| field.evaluate_in_field(listed) == field.evaluate_in_field(|slot| slots[slot.index()]))
    })
}

/// Runs with chips and without. The two must end alike, and every row must satisfy its chip.
pub fn checked_run(program: &Program, set: &ChipSet, input: &Input, limits: Limits) -> Run {
    let stock = run(program, &ChipSet::default(), input, UNLIMITED).unwrap();
    let fused = run(program, set, input, limits).unwrap();
    assert!(stock.state == fused.state, "the registers or the memory differ from the stock VM's");
    assert_eq!(stock.tally.all, fused.tally.all);
    for (chip, rows) in set.chips.iter().zip(&fused.rows) {
        for slots in rows {
            assert!(chip.circuit.accepts(|slot| slots[slot.index()]), "an honest row fails its chip");
            assert_eq!(state_messages(chip, slots), expected_messages(chip, slots));
        }
    }
    fused
}

fn fields(message: &Message, slots: &[i64]) -> Vec<i64> {
    message.fields.iter().map(|field| field.evaluate_in_field(|slot| slots[slot.index()].rem_euclid(P))).collect()
}

/// What the circuit receives and sends of the machine's state, in turn, as if it carried nothing.
pub fn state_messages(chip: &Chip, slots: &[i64]) -> Vec<Vec<i64>> {
    let of_state = chip.circuit.messages.iter().filter(|message| !message.is_lookup() && message.bus != Bus::Sites);
    let mut own = of_state.map(|message| fields(message, slots));
    let mut messages: Vec<_> = own.by_ref().take(2).collect();
    let carried = [0, 1].map(|side| messages[side].split_off(2));
    let reads = chip.steps.iter().enumerate().filter(|(_, step)| matches!(step, Step::Read { .. }));
    for (number, (index, step)) in reads.enumerate() {
        let Step::Read { space, pointer, tick } = *step else { continue };
        for (side, time) in [slots[index + 1], messages[0][1] + i64::from(tick)].into_iter().enumerate() {
            let is_it = |register: Reg| chip.steps[pointer.index()] == Step::Constant(register.pointer().into());
            let place = match chip.bridge() {
                Some(bridge) => ((bridge == Bridge::Entry) == (side == 1)).then_some(number),
                None => chip.bundles[side].registers().position(is_it).filter(|_| space == Space::Registers),
            };
            let register = place.and_then(|place| carried[side].chunks(REGISTER_FIELDS).nth(place));
            messages
                .extend(register.map(|register| [&[space as i64], register, &[time]].concat()).or_else(|| own.next()));
        }
    }
    messages.into_iter().chain(own).collect()
}

/// What the row's steps did to the machine, as the buses must see it.
pub fn expected_messages(chip: &Chip, slots: &[i64]) -> Vec<Vec<i64>> {
    let (clock, site) = (slots[Slot::CLOCK.index()], site_of(chip, slots).expect("a row is at a site"));
    let next_pc = slots[chip.next_pc.index()];
    let pc = chip.sites().nth(site).map_or(next_pc, |(_, path)| path[0].pc.into());
    let mut messages = vec![vec![pc, clock], vec![next_pc, clock + i64::from(chip.ticks)]];
    let mut last: Vec<_> = (0..chip.steps.len()).collect();
    for step in &chip.steps {
        if let Step::Write { read, value } = step {
            last[read.index()] = value.index();
        }
    }
    for (index, step) in chip.steps.iter().enumerate() {
        let Step::Read { space, pointer, tick } = *step else { continue };

        for (word, time) in [(index, slots[index + 1]), (last[index], clock + i64::from(tick))] {
            let bytes = (slots[word] as u32).to_le_bytes().map(i64::from);
            messages.push([&[space as i64, slots[pointer.index()]][..], &bytes, &[time]].concat());
        }
    }
    messages
}
