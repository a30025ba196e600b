//! Runs a guest segment by segment, choosing a circuit for each stretch.

use openvm_circuit::arch::{Arena as _, ExecutionState, RowMajorMatrixArena};
use optiprof_chip::{Chip, ChipSet};
use optiprof_program::{Arena, Input, Instruction, Program, Reg, RunError, Space, StockVm, System, without_panic};

use crate::meter::Meter;
use crate::plan::Choice;
use crate::scout::Scout;
use crate::touched::Touched;
use crate::{Guard, Layout, Limits};

/// More than any stock instruction takes for each of its rows.
const STOCK_TICKS: u32 = 4;

/// Everything that trace generation needs of one segment, beside the machine's memory.
pub struct Segment {
    pub from: ExecutionState<u32>,
    pub to: ExecutionState<u32>,
    pub ended: bool,
    /// Before padding, for every AIR of the layout but the hasher.
    pub rows: Vec<u64>,
    pub touched: Touched,
    /// The bytes of each [`Space`] when the segment began, without the zeros at the end of the guest's memory.
    pub initial_memory: [Vec<u8>; 3],
    /// How often a stock chip ran each instruction of the program.
    pub frequencies: Vec<u32>,
    /// For each stock AIR.
    pub arenas: Vec<Arena>,
    /// For each chip.
    pub records: Vec<Vec<u32>>,
}

/// Counts of instructions, over the whole run so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub all: u64,
    /// Those that a chip could stand for.
    pub riscv: u64,
    pub fused: u64,
    /// On the paths of first choices, and on those whose facts held.
    pub attempted: u64,
    pub hit: u64,
}

pub struct Selector<'a> {
    pub vm: StockVm<'a>,
    pub tally: Tally,
    /// Makes every row's first choice stand, guard or no guard, to test that verifiers reject it.
    pub dishonest: bool,
    set: &'a ChipSet,
    layout: &'a Layout,
    scout: Scout<'a>,
    guards: Vec<Guard<'a>>,
    ranked: Vec<Choice>,
    /// The instructions left of a block that has fallen back. A segment may end among them.
    stock_left: u64,
    /// The guest's memory is zero from here on.
    memory_extent: usize,
}

/// The segment has no room for the next row.
struct Full;

impl<'a> Selector<'a> {
    pub fn new(
        program: &'a Program,
        set: &'a ChipSet,
        layout: &'a Layout,
        input: &Input,
        max_instructions: u64,
    ) -> Self {
        Self {
            vm: StockVm::new(program, input),
            tally: Tally::default(),
            dishonest: false,
            set,
            layout,
            scout: Scout::new(program, set, input, max_instructions),
            guards: set.chips.iter().map(|chip| Guard::new(chip, program.config.bounds().memory_bytes)).collect(),
            ranked: Vec::new(),
            stock_left: 0,
            memory_extent: program.exe.init_memory.keys().last().map_or(0, |&(_, address)| address as usize + 1),
        }
    }

    /// Runs until the segment is full, the guest ends, or the run is `stop` instructions long.
    pub fn segment(&mut self, limits: Limits, stop: u64) -> Result<Segment, RunError> {
        self.vm.restart_clock();
        let (program, stock_airs) = (self.vm.program, &self.layout.airs[..self.layout.first_chip]);
        let touched = Touched::new(&program.config, self.memory_extent);
        let most_words = self.set.chips.iter().map(Chip::reads).max().unwrap_or_default();
        let mut meter = Meter::new(self.layout, limits, touched.clone(), most_words as u64);
        let mut segment = Segment {
            from: self.state(),
            to: self.state(),
            ended: false,
            rows: Vec::new(),
            touched,
            initial_memory: self.memory().map(<[u8]>::to_vec),
            frequencies: vec![0; program.instructions().len()],
            arenas: stock_airs.iter().map(|air| Arena::with_capacity(0, air.columns as usize)).collect(),
            records: vec![Vec::new(); self.set.chips.len()],
        };
        let start = self.tally.all;
        while !segment.ended && self.tally.all < stop {
            // A segment always takes its first row, so that no limit can stall the run.
            let may_refuse = self.tally.all > start;
            let progress = match self.stock_left {
                0 => self.next_block(&mut segment, &mut meter, may_refuse)?,
                _ => self.stock_row(&mut segment, &mut meter, may_refuse)?,
            };
            if progress.is_err() {
                break;
            }
        }
        [meter.rows[self.layout.boundary], meter.rows[self.layout.merkle]] = meter.touched.rows();
        self.memory_extent = meter.touched.memory_extent;
        Ok(Segment { to: self.state(), rows: meter.rows, touched: meter.touched, ..segment })
    }

    /// The bytes of each [`Space`], without the zeros at the end of the guest's memory.
    pub fn memory(&self) -> [&[u8]; 3] {
        let bytes = |space| self.vm.bytes(space);
        [bytes(Space::Registers), &bytes(Space::Memory)[..self.memory_extent], bytes(Space::PublicValues)]
    }

    fn state(&self) -> ExecutionState<u32> {
        ExecutionState::new(self.vm.state.pc(), self.vm.state.memory.timestamp)
    }

    /// Tries the chips of the paths ahead, best first, and leaves the next block to the stock chips if all miss.
    fn next_block(
        &mut self,
        segment: &mut Segment,
        meter: &mut Meter,
        may_refuse: bool,
    ) -> Result<Result<(), Full>, RunError> {
        self.scout.rank(&mut self.ranked)?;
        if self.scout.next_block().start() != self.vm.state.pc() {
            return Err(RunError::Astray);
        }
        let chips = self
            .ranked
            .iter()
            .flat_map(|choice| self.scout.chips_of_path[choice.path].iter().map(|&chip| (chip, choice.length)));
        let (mut taken, mut first_held) = (None, false);
        for (attempt, (chip, length)) in chips.enumerate() {
            let (air, guard) = (self.layout.first_chip + chip, &mut self.guards[chip]);
            if !meter.has_room(air, 1, self.vm.state.memory.timestamp + self.set.chips[chip].ticks) && may_refuse {
                return Ok(Err(Full));
            }
            let records = &mut segment.records[chip];
            if guard.try_row(&mut self.vm, records) || (self.dishonest && guard.force_row(&mut self.vm, records)) {
                meter.add_rows(air, 1);
                for touch in guard.touches().iter().filter(|touch| touch.previous == 0) {
                    meter.touched.add(touch.space, touch.pointer);
                }
                (taken, first_held) = (Some(length), attempt == 0);
                break;
            }
        }
        let attempted = self.ranked.first().map_or(0, |first| self.scout.instructions(first.length));
        self.tally.attempted += attempted;
        self.tally.hit += if first_held { attempted } else { 0 };
        let instructions = self.scout.instructions(taken.unwrap_or(1));
        self.scout.advance(taken.unwrap_or(1));
        if taken.is_some() {
            self.tally.all += instructions;
            self.tally.riscv += instructions;
            self.tally.fused += instructions;
        } else {
            self.stock_left = instructions;
        }
        Ok(Ok(()))
    }

    fn stock_row(
        &mut self,
        segment: &mut Segment,
        meter: &mut Meter,
        may_refuse: bool,
    ) -> Result<Result<(), Full>, RunError> {
        let (program, pc) = (self.vm.program, self.vm.state.pc());
        let instruction = program.at(pc);
        if let Some(executor) = program.executor(pc) {
            let stored = self.memory_touched_by(instruction);
            let (air, rows) = (self.layout.air_of_executor[executor], stored.map_or(1, |(_, _, words)| words));
            if !meter.has_room(air, rows.into(), self.vm.state.memory.timestamp + STOCK_TICKS * rows) && may_refuse {
                return Ok(Err(Full));
            }
            meter.add_rows(air, rows.into());
            let arena = &mut segment.arenas[air];
            if meter.rows[air] as usize * arena.width > arena.trace_buffer.len() {
                arena.set_capacity((meter.rows[air] as usize).next_power_of_two());
            }
            without_panic(|| self.vm.execute(arena)).map_err(|_| RunError::Astray)??;
            if let Some((space, address, words)) = stored {
                (0..words).for_each(|word| meter.touched.add(space, address + 4 * word));
            }
            let registers = instruction.registers().into_iter().flatten();
            registers.for_each(|register| meter.touched.add(Space::Registers, register.pointer()));
        }
        segment.ended = matches!(instruction, Instruction::System(System::Terminate { .. }));
        *segment.frequencies.get_mut(program.index(pc)).ok_or(RunError::Astray)? += 1;
        self.tally.all += 1;
        self.tally.riscv += u64::from(!matches!(instruction, Instruction::System(_)));
        self.stock_left -= 1;
        Ok(Ok(()))
    }

    /// The space, the first address and the number of words.
    fn memory_touched_by(&self, instruction: Instruction) -> Option<(Space, u32, u32)> {
        let register = |register: Reg| self.vm.word(Space::Registers, register.pointer());
        match instruction {
            Instruction::Load { base, offset, .. } | Instruction::Store { base, offset, .. } => {
                Some((Space::Memory, register(base).wrapping_add(offset), 1))
            }
            Instruction::System(system) => system.stores(register),
            _ => None,
        }
    }
}
