//! Runs one row of a chip on the machine, and takes it back if the guard fails.

use optiprof_chip::{Chip, Slot, Step};
use optiprof_program::{Space, StockVm};

pub struct Guard<'a> {
    chip: &'a Chip,
    /// The steps that decide the guard and the next state. The rest wait for trace generation.
    needed: Vec<(usize, &'a Step)>,
    slots: Vec<i64>,
    touches: Vec<Touch>,
    memory_bytes: u32,
}

/// A word as the row found it.
#[derive(Clone, Copy)]
pub(crate) struct Touch {
    pub space: Space,
    pub pointer: u32,
    pub previous: u32,
    word: u32,
}

impl<'a> Guard<'a> {
    pub fn new(chip: &'a Chip, memory_bytes: u32) -> Self {
        let mut wanted = vec![false; chip.steps.len()];
        wanted[chip.next_pc.index()] = true;
        for (index, step) in chip.steps.iter().enumerate().rev() {
            wanted[index] |= matches!(step, Step::Read { .. } | Step::Write { .. } | Step::Require { .. });
            if wanted[index] {
                step.operands().into_iter().for_each(|operand| wanted[operand.index()] = true);
            }
        }
        let needed = chip.steps.iter().enumerate().filter(|&(index, _)| wanted[index]).collect();
        Self { chip, needed, slots: vec![0; chip.steps.len()], touches: Vec::new(), memory_bytes }
    }

    /// If the guard holds, moves the machine past the row and appends the row's record.
    pub fn try_row(&mut self, vm: &mut StockVm, site: usize, records: &mut Vec<u32>) -> bool {
        self.row(vm, site, records, true)
    }

    /// The row of a dishonest prover, who ignores the guard. No verifier may accept it.
    pub fn force_row(&mut self, vm: &mut StockVm, site: usize, records: &mut Vec<u32>) -> bool {
        self.row(vm, site, records, false)
    }

    pub(crate) fn touches(&self) -> &[Touch] {
        &self.touches
    }

    #[inline(always)]
    fn row(&mut self, vm: &mut StockVm, site: usize, records: &mut Vec<u32>, honest: bool) -> bool {
        let clock = vm.state.memory.timestamp;
        if !self.run(vm, site, clock, honest) {
            for touch in self.touches.iter().rev() {
                vm.stamp(touch.space, touch.pointer, touch.previous);
                vm.set_word(touch.space, touch.pointer, touch.word);
            }
            return false;
        }
        records.extend([site as u32, clock]);
        records.extend(self.touches.iter().flat_map(|touch| [touch.word, touch.previous]));
        vm.state.set_pc(self.slots[self.chip.next_pc.index()] as u32);
        vm.state.memory.timestamp += self.chip.ticks;
        true
    }

    #[inline(always)]
    fn run(&mut self, vm: &mut StockVm, site: usize, clock: u32, honest: bool) -> bool {
        self.touches.clear();
        let mut last_previous = 0;
        for &(index, step) in &self.needed {
            let value = |slot: Slot| self.slots[slot.index()];
            self.slots[index] = match *step {
                Step::Clock => clock.into(),
                Step::Read { space, pointer, tick } => {
                    let pointer = value(pointer) as u32;
                    if !pointer.is_multiple_of(4) || pointer >= self.memory_bytes {
                        return false;
                    }
                    let (previous, word) = vm.stamp(space, pointer, clock + tick);
                    self.touches.push(Touch { space, pointer, previous, word });
                    // Two accesses at one timestamp have met in one word.
                    if honest && previous >= clock + tick {
                        return false;
                    }
                    last_previous = previous;
                    word.into()
                }
                Step::Previous => last_previous.into(),
                Step::Write { read, value: word } => {
                    if let Step::Read { space, pointer, .. } = self.chip.steps[read.index()] {
                        vm.set_word(space, value(pointer) as u32, value(word) as u32);
                    }
                    0
                }
                Step::Require { zero, .. } if honest && value(zero) != 0 => return false,
                _ => step.apply(site, value),
            };
        }
        true
    }
}
