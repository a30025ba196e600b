//! Runs the clock over the parsed trace, so that each chip learns when its words were last touched.

use optiprof_chip::{Bundle, Slot};
use optiprof_program::{Instruction, Item, Reg, System};
use rustc_hash::FxHashMap;

use crate::lift::{Lifted, Place};
use crate::select::Unit;
use crate::trace::{Position, Sample, Trace, noise};

/// Late enough for the oldest word to have a timestamp.
const WINDOW_START: i64 = 1 << 25;
const OLDEST: u32 = 1 << 24;
/// OpenVM refuses a longer hint.
const MAX_HINT_WORDS: u32 = 1023;
/// Keccak's state, the longest that an extension's pointer has.
const MAX_OPERAND_WORDS: u32 = 50;

/// Fills in the `Clock` and `Previous` steps of each lifted path, whose samples are its units in `parse`.
/// A tile has no units, and is timed as if a window began at each of its `samples`.
pub fn observe(trace: &Trace, parse: &[Vec<Unit>], paths: &mut [Option<Lifted>], samples: &[Vec<Sample>]) {
    // By path, then by access with the clock last, then by sample.
    let mut seen: Vec<_> =
        paths.iter().map(|path| vec![Vec::new(); path.as_ref().map_or(0, |path| path.accesses.len() + 1)]).collect();
    for units in parse {
        let mut clock = Clock::new(trace, units.first().map_or(0, |unit| unit.start));
        for unit in units {
            match unit.path.and_then(|path| Some((paths[path].as_ref()?, &mut seen[path]))) {
                Some((lifted, seen)) => clock.row(Sample::at(unit.start, unit.site), lifted, seen),
                None => (unit.start..unit.end).for_each(|position| clock.stock_block(position)),
            }
        }
    }
    for ((lifted, mut seen), samples) in paths.iter_mut().zip(seen).zip(samples) {
        let Some(lifted) = lifted else { continue };
        for &sample in &samples[seen[0].len()..] {
            Clock::new(trace, sample.position).row(sample, lifted, &mut seen);
        }
        let slots = lifted.accesses.iter().map(|access| access.previous()).chain([Slot::CLOCK]);
        slots.zip(seen).for_each(|(slot, values)| lifted.evidence.observe(slot, values.into_iter()));
    }
}

struct Clock<'a> {
    trace: &'a Trace<'a>,
    now: i64,
    registers: [i64; 32],
    words: FxHashMap<u32, i64>,
    held: Bundle,
}

impl<'a> Clock<'a> {
    fn new(trace: &'a Trace, position: Position) -> Self {
        // What came before the window is not recorded, but most registers are touched often.
        let registers =
            std::array::from_fn(|register| WINDOW_START - 1 - i64::from(noise(position, register as u32) % 64));
        Self { trace, now: WINDOW_START, registers, words: FxHashMap::default(), held: Bundle::EMPTY }
    }

    fn row(&mut self, place: Sample, lifted: &Lifted, seen: &mut [Vec<i64>]) {
        self.hand_over(lifted.bundles);
        let sample = seen[0].len();
        for (access, seen) in lifted.accesses.iter().zip(seen.iter_mut()) {
            let time = self.now + i64::from(access.tick);
            let pointer = lifted.evidence.values(access.pointer)[sample] as u32;
            seen.push(match access.place {
                Place::Word(_) => self
                    .words
                    .insert(pointer, time)
                    .unwrap_or_else(|| self.before_window(place, access.skipped, pointer)),
                Place::Register => self.touch(Reg(pointer as u8 / 4), time),
            });
        }
        seen[lifted.accesses.len()].push(self.now);
        self.now += i64::from(lifted.ticks);
    }

    /// Runs the bridges that a row with these bundles needs before it.
    fn hand_over(&mut self, [received, sent]: [Bundle; 2]) {
        let held = std::mem::replace(&mut self.held, sent);
        for bundle in [held, received].into_iter().filter(|bundle| held != received && !bundle.is_empty()) {
            bundle.registers().for_each(|register| _ = self.touch(register, self.now));
            self.now += 1;
        }
    }

    fn touch(&mut self, register: Reg, time: i64) -> i64 {
        std::mem::replace(&mut self.registers[register.index()], time)
    }

    /// A tick for each instruction is too many, which errs on the safe side. The noise rules out exact facts.
    fn before_window(&self, sample: Sample, skipped: usize, pointer: u32) -> i64 {
        match self.trace.next_access(sample, skipped, pointer).map_or(OLDEST, |access| access.age.min(OLDEST)) {
            0 => 0,
            age => self.now - i64::from(age + noise(sample.position, pointer) % 64),
        }
    }

    /// An extension's first three operands are registers, unless it has fewer. Taking one too many only loses a fact.
    fn registers_of(&self, item: &Item) -> [Option<Reg>; 3] {
        match (item.instruction, self.trace.program.bus_row(item.pc)) {
            (Instruction::System(System::Extension { .. }), Some([_, _, a, b, c, ..])) => {
                [a, b, c].map(|pointer| (pointer < 4 * 32).then_some(Reg(pointer as u8 / 4)))
            }
            (instruction, _) => instruction.registers(),
        }
    }

    /// The words that a hint or an extension may touch are timed by the profile's ages again.
    fn forget_words(&mut self, position: Position, item: &Item, system: System) {
        // Each is a block by itself.
        let registers = self.trace.registers(Sample::at(position, 0));
        let (pointers, count) = match system {
            System::Hint { pointer, words } => {
                ([Some(pointer), None, None], words.map_or(1, |words| registers[words.index()].min(MAX_HINT_WORDS)))
            }
            System::Extension { .. } => (self.registers_of(item), MAX_OPERAND_WORDS),
            _ => return,
        };
        for first in pointers.into_iter().flatten().map(|pointer| registers[pointer.index()]) {
            (0..count).for_each(|word| _ = self.words.remove(&first.wrapping_add(4 * word)));
        }
    }

    /// Stock instructions take up to three ticks each. The noise keeps facts from depending on how many.
    fn stock_block(&mut self, position: Position) {
        self.hand_over(Default::default());
        let mut accesses = self.trace.accesses(position).iter();
        for item in &self.trace.blocks[self.trace.ids[position as usize]].items {
            let time = |salt: u32| self.now + i64::from(noise(position, item.pc + salt) % 3);
            let times = [0, 1, 2, 3].map(time);
            for (register, time) in self.registers_of(item).into_iter().zip(times) {
                register.map(|register| self.touch(register, time));
            }
            if let Some(access) = item.instruction.accesses_memory().then(|| accesses.next()).flatten() {
                self.words.insert(access.address & !3, times[3]);
            }
            if let Instruction::System(system) = item.instruction {
                self.forget_words(position, item, system);
            }
            self.now += 3 + i64::from(noise(position, !item.pc) % 2);
        }
    }
}
