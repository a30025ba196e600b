//! Runs one row of a chip on the machine, and takes it back if the guard fails.

use optiprof_chip::{Chip, Slot};
use optiprof_program::{Space, StockVm};

use crate::Touched;
use crate::code::{Access, CLOCK, Code, Match, Operation, SITE};

pub struct Guard {
    /// The other steps wait for trace generation.
    code: Code,
    /// Of each access of the last row.
    places: Vec<(Space, u32)>,
    /// The accesses that write to memory.
    stores: Vec<usize>,
    ticks: u32,
    memory_bytes: u32,
}

struct Row<'a> {
    cells: &'a mut [i64],
    places: &'a mut [(Space, u32)],
    clock: u32,
    memory_bytes: u32,
    honest: bool,
    /// Not zero if the guard fails.
    broken: i64,
    has_bad_pointer: bool,
}

impl Guard {
    pub fn new(chip: &Chip, memory_bytes: u32) -> Self {
        let code = Code::new(chip);
        let stores = code.operations.iter().filter_map(|operation| match operation {
            Operation::Write(write) => Some(write.access as usize),
            _ => None,
        });
        let (stores, places) = (stores.collect(), vec![(Space::Memory, 0); chip.reads()]);
        Self { code, places, stores, ticks: chip.ticks, memory_bytes }
    }

    /// If the guard holds, moves the machine past the row and appends the row's record.
    pub fn try_row(&mut self, vm: &mut StockVm, site: usize, records: &mut Vec<u32>) -> bool {
        self.row(vm, site, records, true)
    }

    /// The row of a dishonest prover, who ignores the guard. No verifier may accept it.
    pub fn force_row(&mut self, vm: &mut StockVm, site: usize, records: &mut Vec<u32>) -> bool {
        self.row(vm, site, records, false)
    }

    /// The record that the row would have, whether its guard holds or not. The machine stays as it is.
    pub fn look(&mut self, vm: &mut StockVm, site: usize) -> Vec<u32> {
        self.run(vm, site, false);
        self.take_back(vm);
        self.record().collect()
    }

    #[inline(always)]
    fn record(&self) -> impl Iterator<Item = u32> {
        self.code.cells[..Access::cell(self.places.len() as u32) as usize].iter().map(|&cell| cell as u32)
    }

    #[inline(always)]
    fn take_back(&self, vm: &mut StockVm) {
        for (&(space, pointer), &[word, previous]) in self.places.iter().zip(self.findings()).rev() {
            vm.stamp(space, pointer, previous as u32);
            vm.set_word(space, pointer, word as u32);
        }
    }

    /// The last row's, as a word and its previous timestamp for each access.
    fn findings(&self) -> &[[i64; 2]] {
        &self.code.cells[Access::cell(0) as usize..].as_chunks().0[..self.places.len()]
    }

    /// Notes the words that the last row was the first in its segment to touch, and those that it wrote.
    #[inline]
    pub(crate) fn note(&self, touched: &mut Touched) {
        let firsts = self.places.iter().zip(self.findings()).filter(|(_, [_, previous])| *previous == 0);
        firsts.for_each(|(&(space, pointer), _)| touched.add(space, pointer));
        self.stores.iter().for_each(|&access| touched.write(Space::Memory, self.places[access].1));
    }

    #[inline(always)]
    fn row(&mut self, vm: &mut StockVm, site: usize, records: &mut Vec<u32>, honest: bool) -> bool {
        let Row { broken, has_bad_pointer, .. } = self.run(vm, site, honest);
        if has_bad_pointer || (honest && broken != 0) {
            self.take_back(vm);
            return false;
        }
        let Code { cells, register_writes, next_pc, .. } = &self.code;
        for write in register_writes {
            vm.set_word(Space::Registers, self.places[write.access as usize].1, cells[write.word as usize] as u32);
        }
        records.extend(self.record());
        vm.state.set_pc(cells[*next_pc as usize] as u32);
        vm.state.memory.timestamp += self.ticks;
        true
    }

    /// Makes every access whatever happens, so that there is one way to take them back.
    #[inline(always)]
    fn run<'r>(&'r mut self, vm: &mut StockVm, site: usize, honest: bool) -> Row<'r> {
        let Self { ref mut code, ref mut places, memory_bytes, .. } = *self;
        let (cells, clock) = (&mut code.cells[..], vm.state.memory.timestamp);
        (cells[SITE as usize], cells[CLOCK as usize]) = (site as i64, clock.into());
        code.parameters.iter().for_each(|(cell, values)| cells[*cell as usize] = values[site]);
        let mut row = Row { cells, places, clock, memory_bytes, honest, broken: 0, has_bad_pointer: false };
        for access in &code.registers {
            row.read(vm, Space::Registers, access);
        }
        for operation in &code.operations {
            row.operate(vm, site, operation);
        }
        for field in &code.fields {
            row.broken |= field.run(row.cells);
        }
        for &Match { cells: [first, second], shift, mask } in &code.matches {
            row.broken |= (row.cells[first as usize] >> shift ^ row.cells[second as usize]) & mask;
        }
        row
    }
}

impl Row<'_> {
    #[inline(always)]
    fn operate(&mut self, vm: &mut StockVm, site: usize, operation: &Operation) {
        let cells = &mut *self.cells;
        match *operation {
            Operation::Field(ref field) => self.broken |= field.run(cells),
            Operation::Alu { out, op, operands: [a, b] } => {
                cells[out as usize] = op.apply(cells[a as usize] as u32, cells[b as usize] as u32).into();
            }
            Operation::Read(ref access) => self.read(vm, Space::Memory, access),
            Operation::Write(write) => {
                vm.set_word(Space::Memory, self.places[write.access as usize].1, cells[write.word as usize] as u32);
            }
            Operation::Other { out, ref step } => {
                cells[out as usize] = step.apply(site, |slot: Slot| cells[slot.index()]);
            }
        }
    }

    #[inline(always)]
    fn read(&mut self, vm: &mut StockVm, space: Space, access: &Access) {
        let mut pointer = (self.cells[access.base as usize] as u32).wrapping_add(access.offset);
        // The pointers of a row that has failed may be anything.
        if (self.honest && self.broken != 0) || !pointer.is_multiple_of(4) || pointer >= self.memory_bytes {
            (pointer, self.has_bad_pointer) = (0, true);
        }
        let (previous, word) = vm.stamp(space, pointer, self.clock + access.tick);
        // Two accesses at one timestamp have met in one word.
        self.broken |= i64::from(previous >= self.clock + access.tick);
        self.cells[Access::cell(access.number) as usize..][..2].copy_from_slice(&[word.into(), previous.into()]);
        self.places[access.number as usize] = (space, pointer);
    }
}
