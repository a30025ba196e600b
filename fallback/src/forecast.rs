//! The rows that the rest of a run will ask of each AIR if every first choice holds. It runs no guard, so it can keep
//! several segments ahead of the selector.

use std::collections::VecDeque;
use std::ops::Range;

use optiprof_chip::ChipSet;
use optiprof_program::{Input, Program, Role, RunError};

use crate::Layout;
use crate::ages::{Ages, Nodes, WINDOW};
use crate::carrier::Carrier;
use crate::plan::Choice;
use crate::scout::Scout;

/// A run is cut into so many intervals, unless those would be shorter or longer than this.
const INTERVALS: u64 = 256;
const INTERVAL_INSTRUCTIONS: [u64; 2] = [1 << 12, 1 << 18];

pub struct Interval {
    /// For each AIR but those of memory.
    pub rows: Vec<f32>,
    /// See [`Ages::take`].
    pub nodes: Vec<Nodes>,
}

pub struct Forecast<'a> {
    program: &'a Program,
    set: &'a ChipSet,
    layout: &'a Layout,
    carrier: Carrier,
    pub scout: Scout<'a>,
    ranked: Vec<Choice>,
    /// The instructions in an interval.
    pub length: u64,
    /// The number of the first of `intervals`.
    pub first: u64,
    pub intervals: VecDeque<Interval>,
    /// The instructions that the intervals have come to.
    pub reached: u64,
    pub ended: bool,
}

impl<'a> Forecast<'a> {
    pub fn new(program: &'a Program, set: &'a ChipSet, layout: &'a Layout, input: &Input, instructions: u64) -> Self {
        let length = (instructions / INTERVALS).clamp(INTERVAL_INSTRUCTIONS[0], INTERVAL_INSTRUCTIONS[1]);
        let mut scout = Scout::new(program, set, input, instructions);
        scout.ages = Some(Ages::new(program, length));
        let (ranked, intervals) = (Vec::new(), VecDeque::new());
        let carrier = Carrier::new(set, layout.first_chip);
        Self { program, set, layout, carrier, scout, ranked, length, first: 0, intervals, reached: 0, ended: false }
    }

    /// Moves the window on, so that its first interval is the one with instruction `now`.
    pub fn slide(&mut self, now: u64) -> Result<(), RunError> {
        loop {
            while self.first < now / self.length && self.intervals.pop_front().is_some() {
                self.first += 1;
            }
            if self.ended || self.intervals.len() == WINDOW {
                return Ok(());
            }
            let interval = self.next_interval()?;
            self.intervals.push_back(interval);
        }
    }

    /// The rows of `air` for these instructions, as far as the window has them.
    pub fn rows(&self, air: usize, instructions: Range<u64>) -> f32 {
        let share = |number: u64| {
            let (start, end) = (number * self.length, self.reached.min((number + 1) * self.length));
            let common = end.min(instructions.end).saturating_sub(start.max(instructions.start));
            common as f32 / end.saturating_sub(start).max(1) as f32
        };
        self.intervals.iter().zip(self.first..).map(|(interval, number)| interval.rows[air] * share(number)).sum()
    }

    fn next_interval(&mut self) -> Result<Interval, RunError> {
        let end = (self.first + self.intervals.len() as u64 + 1) * self.length;
        let mut rows = vec![0; self.layout.airs.len()];
        while self.reached < end && !self.ended {
            self.scout.rank(self.carrier.held, &mut self.ranked)?;
            let best = self.ranked.first().copied();
            let chip = best.map(|choice| self.scout.sites[choice.path].0);
            self.carrier.foresee(chip.map(|chip| self.set.chips[chip].bundles).unwrap_or_default(), &mut rows);
            match chip {
                Some(chip) => rows[self.layout.first_chip + chip] += 1,
                None => self.fall_back(&mut rows),
            }
            let blocks = best.map_or(1, |choice| choice.length);
            self.reached += self.scout.instructions(blocks);
            self.scout.advance(blocks);
            self.ended = self.scout.has_ended();
        }
        let nodes = self.scout.ages.as_mut().map(Ages::take).unwrap_or_default();
        Ok(Interval { rows: rows.into_iter().map(|rows| rows as f32).collect(), nodes })
    }

    /// Counts the next block's best tiles and stock rows, without the arms of its selects.
    fn fall_back(&mut self, rows: &mut [u64]) {
        let stock_air = |pc| self.program.executor(pc).map(|executor| self.layout.air_of_executor[executor]);
        if self.scout.next_block().is_system() {
            let air = stock_air(self.scout.next_block().start());
            if let Some((air, footprint)) = air.zip(self.scout.footprints.pop_front()) {
                footprint.rows.iter().for_each(|&(offset, added)| rows[air + offset] += added);
            }
            return;
        }
        let mut items = &self.scout.next_block().items[..];
        while let Some(item) = items.first() {
            let tile = self.scout.tiling.at(item.pc).iter().find(|tile| tile.length <= items.len());
            let air = tile.map(|tile| self.layout.first_chip + tile.chip).or_else(|| stock_air(item.pc));
            if let Some(air) = air.filter(|_| !matches!(item.role, Role::Arm(_))) {
                rows[air] += 1;
            }
            items = &items[tile.map_or(1, |tile| tile.length)..];
        }
    }
}
