//! Runs one row of a chip on the machine, and takes it back if the guard fails.

use optiprof_chip::{Chip, Slot};
use optiprof_program::{Space, StockVm};

use crate::code::{CLOCK, Code, Operation};

pub struct Guard<'a> {
    chip: &'a Chip,
    /// The other steps wait for trace generation.
    code: Code,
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
        Self { chip, code: Code::new(chip), touches: Vec::new(), memory_bytes }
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
        self.touches.iter().for_each(|touch| records.extend([touch.word, touch.previous]));
        vm.state.set_pc(self.code.cells[self.code.next_pc as usize] as u32);
        vm.state.memory.timestamp += self.chip.ticks;
        true
    }

    #[inline(always)]
    fn run(&mut self, vm: &mut StockVm, site: usize, clock: u32, honest: bool) -> bool {
        self.touches.clear();
        let (cells, mut broken) = (&mut self.code.cells[..], 0);
        cells[CLOCK as usize] = clock.into();
        for operation in &self.code.operations {
            // Apart from the rest, since a branch is quicker than a jump by kind.
            if let Operation::Field { out, operands, factors, constant, shift, spare, required } = *operation {
                let term = |index: usize| cells[operands[index] as usize].wrapping_mul(factors[index].into());
                let value = constant.wrapping_add(term(0)).wrapping_add(term(1)) >> shift & (u64::MAX >> spare) as i64;
                cells[out as usize] = value;
                broken |= value & -i64::from(required);
                continue;
            }
            match *operation {
                Operation::Field { .. } => {}
                Operation::Alu { out, op, operands: [a, b] } => {
                    cells[out as usize] = op.apply(cells[a as usize] as u32, cells[b as usize] as u32).into();
                }
                Operation::Read { out, space, pointer, tick } => {
                    let pointer = cells[pointer as usize] as u32;
                    if (honest && broken != 0) || !pointer.is_multiple_of(4) || pointer >= self.memory_bytes {
                        return false;
                    }
                    let (previous, word) = vm.stamp(space, pointer, clock + tick);
                    self.touches.push(Touch { space, pointer, previous, word });
                    // Two accesses at one timestamp have met in one word.
                    broken |= i64::from(previous >= clock + tick);
                    (cells[out as usize], cells[out as usize + 1]) = (word.into(), previous.into());
                }
                Operation::Write { space, pointer, word } => {
                    vm.set_word(space, cells[pointer as usize] as u32, cells[word as usize] as u32);
                }
                Operation::Other { out, ref step } => {
                    cells[out as usize] = step.apply(site, |slot: Slot| cells[slot.index()]);
                }
            }
        }
        !honest || broken == 0
    }
}
