//! Runs a guest segment by segment, choosing a circuit for each stretch.

use std::ops::Range;

use optiprof_chip::{Bundle, Chip, ChipSet};
use optiprof_program::{Input, Instruction, Interpreter, Program, RunError, StockVm};

use crate::carrier::Carrier;
use crate::cursor::{Cursor, Map};
use crate::forecast::Forecast;
use crate::grid::Grid;
use crate::meter::Meter;
use crate::padding::Padding;
use crate::plan::Choice;
use crate::segment::{Full, Segment, Segmenter};
use crate::{Audit, Guard, Layout, Limits, stock};

/// Counts of instructions, over the whole run so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub all: u64,
    /// Those that a chip could stand for.
    pub riscv: u64,
    pub fused: u64,
    /// On the paths of first choices, and on those whose facts held. A closed chip is no choice.
    pub attempted: u64,
    pub hit: u64,
}

/// A row that could come next.
struct Offer {
    chip: usize,
    site: usize,
    instructions: u64,
}

pub struct Selector<'a> {
    pub vm: StockVm<'a>,
    pub tally: Tally,
    /// Makes every row's first choice stand, guard or no guard, to test that verifiers reject it.
    pub dishonest: bool,
    pub audit: Option<Audit<'a>>,
    set: &'a ChipSet,
    layout: &'a Layout,
    map: Map<'a>,
    cursor: Cursor,
    padding: Option<Padding<'a>>,
    guards: Vec<Guard>,
    carrier: Carrier,
    ranked: Vec<Choice>,
    offers: Vec<Offer>,
    /// The instructions left of a block that has fallen back. A segment may end among them.
    left_over: u64,
    /// No row goes past this instruction.
    stop: u64,
    pub segmenter: Segmenter<'a>,
}

impl<'a> Selector<'a> {
    pub fn new(
        program: &'a Program,
        set: &'a ChipSet,
        layout: &'a Layout,
        input: &Input,
        max_instructions: u64,
    ) -> Self {
        let whole = Self::over(set, layout, Interpreter::new(program, input, max_instructions), 0..max_instructions);
        Self { stop: u64::MAX, ..whole.expect("nothing is run before the start") }
    }

    /// For just these instructions of the interpreter's run, which is yet to begin. Counts are from the first of them.
    pub fn over(
        set: &'a ChipSet,
        layout: &'a Layout,
        mut interpreter: Interpreter<'a>,
        span: Range<u64>,
    ) -> Result<Self, RunError> {
        let (program, stop) = (interpreter.vm.program, span.end - span.start);
        let memory_extent = interpreter.skip(span.start)?;
        let vm = StockVm::after(&interpreter, memory_extent);
        let mut map = Map::new(interpreter, memory_extent, set);
        let forecast = Forecast::new(set, layout, &mut map, Grid::even(stop), stop);
        Ok(Self {
            segmenter: Segmenter::new(&vm, memory_extent, set, layout),
            vm,
            tally: Tally::default(),
            dishonest: false,
            audit: None,
            set,
            layout,
            cursor: Cursor::new(&map),
            padding: Some(Padding::new(set, forecast, &mut map)),
            map,
            guards: set.chips.iter().map(|chip| Guard::new(chip, program.config.bounds().memory_bytes)).collect(),
            carrier: Carrier::new(set, layout.first_chip),
            ranked: Vec::new(),
            offers: Vec::new(),
            left_over: 0,
            stop,
        })
    }

    /// From here on, segments end only when they are full, and no chip is closed.
    pub fn ignore_padding(&mut self) {
        (self.padding, self.map.scout.ages) = (None, None);
    }

    /// Runs until the segment is full, or has come to its planned end, or the guest ends.
    pub fn segment(&mut self, limits: Limits) -> Result<Segment, RunError> {
        let (mut segment, mut meter) = self.segmenter.open(&mut self.vm, limits);
        let start = self.tally.all;
        let mut end = self.stop;
        let mark = self.cursor.mark;
        self.map.scout.forget_before(self.padding.as_ref().map_or(mark, |padding| padding.mark().min(mark)));
        if let Some(padding) = &mut self.padding {
            end = end.min(padding.open(&mut self.map, start, limits)?);
            self.cursor.avoid(&self.map, &padding.closed);
        }
        while !segment.ended && self.tally.all < end {
            // A segment always takes its first row, so that no limit can stall the run.
            let may_refuse = self.tally.all > start;
            let progress = match self.left_over {
                0 => self.next_block(&mut segment, &mut meter, may_refuse)?,
                _ => self.within_block(&mut segment, &mut meter, may_refuse)?,
            };
            if progress.is_err() {
                break;
            }
        }
        self.carrier.keep_only(Bundle::EMPTY, &mut self.vm, &mut segment);
        segment.is_last = segment.ended || self.tally.all == self.stop;
        let segment = self.segmenter.close(&self.vm, segment, meter);
        if let Some(audit) = &mut self.audit {
            audit.close(self.vm.program, self.set, &segment, self.layout.first_chip);
        }
        if let Some(padding) = self.padding.as_mut().filter(|_| !segment.is_last) {
            padding.close(self.tally.all, segment.hashes);
        }
        Ok(segment)
    }

    /// Tries the chips of the paths ahead, best first, and leaves the next block to tiles and stock rows if all miss.
    fn next_block(
        &mut self,
        segment: &mut Segment,
        meter: &mut Meter,
        may_refuse: bool,
    ) -> Result<Result<(), Full>, RunError> {
        self.cursor.rank(&mut self.map, self.carrier.held, &mut self.ranked)?;
        if self.cursor.next_block(&self.map).start() != self.vm.state.pc() {
            return Err(RunError::Astray);
        }
        let offer = |choice: &Choice| {
            let (chip, site) = self.map.routes.sites[choice.path];
            Offer { chip, site, instructions: self.cursor.instructions(&self.map, choice.length) }
        };
        self.offers.clear();
        self.offers.extend(self.ranked.iter().map(offer));
        Ok(self.fused_row(segment, meter, may_refuse).map(|taken| {
            self.left_over = if taken.is_some() { 0 } else { self.cursor.instructions(&self.map, 1) };
            self.cursor.mark.block += taken.map_or(1, |offer| self.ranked[offer].length);
        }))
    }

    /// Takes one row of a block that has fallen back: a tile's, or else a stock chip's.
    fn within_block(
        &mut self,
        segment: &mut Segment,
        meter: &mut Meter,
        may_refuse: bool,
    ) -> Result<Result<(), Full>, RunError> {
        let tiles =
            self.map.routes.tiling.at(self.vm.state.pc()).iter().filter(|tile| tile.length as u64 <= self.left_over);
        self.offers.clear();
        self.offers.extend(tiles.map(|tile| Offer {
            chip: tile.chip,
            site: tile.site,
            instructions: tile.length as u64,
        }));
        match self.fused_row(segment, meter, may_refuse) {
            Ok(None) => self.stock_row(segment, meter, may_refuse),
            Ok(Some(offer)) => {
                self.left_over -= self.offers[offer].instructions;
                Ok(Ok(()))
            }
            Err(Full) => Ok(Err(Full)),
        }
    }

    /// Takes the first of the offers whose guard holds, and says which that was.
    fn fused_row(&mut self, segment: &mut Segment, meter: &mut Meter, may_refuse: bool) -> Result<Option<usize>, Full> {
        let (mut taken, mut first) = (None, None);
        for (attempt, &Offer { chip, site, instructions }) in self.offers.iter().enumerate() {
            if instructions > self.stop - self.tally.all {
                continue;
            }
            let (air, guard) = (self.layout.first_chip + chip, &mut self.guards[chip]);
            if let Some(padding) = self.padding.as_mut().filter(|_| meter.is_brimming(air)) {
                if !padding.closed[chip] && padding.closes(chip, meter.rows[air], self.tally.all) {
                    self.cursor.avoid(&self.map, &padding.closed);
                }
                if padding.closed[chip] {
                    continue;
                }
            }
            first.get_or_insert(attempt);
            let (vm, &Chip { bundles, ticks, .. }) = (&mut self.vm, &self.set.chips[chip]);
            self.carrier.keep_only(bundles[0], vm, segment);
            if !self.carrier.has_room(meter, air, bundles, vm.state.memory.timestamp + ticks) && may_refuse {
                return Err(Full);
            }
            let row = |vm: &mut StockVm, segment: &mut Segment| {
                let records = &mut segment.records[chip];
                guard.try_row(vm, site, records) || (self.dishonest && guard.force_row(vm, site, records))
            };
            if self.carrier.carry(bundles, vm, segment, meter, row) {
                meter.add_rows(air, 1);
                guard.note(&mut meter.touched);
                self.tally.all += instructions;
                self.tally.riscv += instructions;
                self.tally.fused += instructions;
                taken = Some(attempt);
                break;
            }
            if let Some(audit) = &mut self.audit {
                audit.miss(chip, site, &mut self.guards[chip], &mut self.vm);
            }
        }
        let attempted = first.map_or(0, |first| self.offers[first].instructions);
        self.tally.attempted += attempted;
        let hit = if taken == first { attempted } else { 0 };
        self.tally.hit += hit;
        if let Some((Audit { ledger, .. }, first)) = self.audit.as_mut().zip(first) {
            let entry = &mut ledger.chips[self.offers[first].chip];
            (entry.attempted, entry.hit) = (entry.attempted + attempted, entry.hit + hit);
            taken.map(|taken| &self.offers[taken]).inspect(|row| ledger.chips[row.chip].rows[row.site] += 1);
        }
        Ok(taken)
    }

    fn stock_row(
        &mut self,
        segment: &mut Segment,
        meter: &mut Meter,
        may_refuse: bool,
    ) -> Result<Result<(), Full>, RunError> {
        self.carrier.keep_only(Bundle::EMPTY, &mut self.vm, segment);
        let is_system = matches!(self.vm.program.at(self.vm.state.pc()), Instruction::System(_));
        let progress = stock::run(&mut self.vm, self.cursor.footprint(&self.map), segment, meter, may_refuse)?;
        if progress.is_ok() {
            self.cursor.mark.footprint += usize::from(is_system);
            self.tally.all += 1;
            self.tally.riscv += u64::from(!is_system);
            self.left_over -= 1;
        }
        Ok(progress)
    }
}
