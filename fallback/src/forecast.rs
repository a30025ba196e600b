//! The rows that the rest of a run will ask of each AIR if every first choice holds. It runs no guard, so it can keep
//! several segments ahead of the selector.

use std::collections::VecDeque;
use std::ops::Range;

use optiprof_chip::ChipSet;
use optiprof_program::{Program, Role, RunError};

use crate::Layout;
use crate::ages::{Ages, Nodes, WINDOW};
use crate::carrier::Carrier;
use crate::cursor::{Cursor, Map};
use crate::grid::Grid;
use crate::plan::Choice;

pub struct Interval {
    /// For each AIR but those of memory.
    pub rows: Vec<f32>,
    /// See [`Ages::take`].
    pub nodes: Vec<Nodes>,
}

pub struct Forecast<'a> {
    program: &'a Program,
    set: &'a ChipSet,
    pub layout: &'a Layout,
    carrier: Carrier,
    pub cursor: Cursor,
    ranked: Vec<Choice>,
    pub grid: Grid,
    /// The number of the first of `intervals`.
    pub first: u64,
    pub intervals: VecDeque<Interval>,
    /// The instructions that the intervals have come to.
    pub reached: u64,
    /// It looks no further than this instruction.
    stop: u64,
    pub ended: bool,
}

impl<'a> Forecast<'a> {
    /// Of the next `stop` instructions, or of all if there are fewer.
    pub fn new(set: &'a ChipSet, layout: &'a Layout, map: &mut Map<'a>, grid: Grid, stop: u64) -> Self {
        let program = map.scout.program();
        map.scout.ages = Some(Ages::new(program, map.scout.memory_extent, grid.clone()));
        let (ranked, intervals) = (Vec::new(), VecDeque::new());
        let (carrier, cursor) = (Carrier::new(set, layout.first_chip), Cursor::new(map));
        Self {
            program,
            set,
            layout,
            carrier,
            cursor,
            ranked,
            grid,
            first: 0,
            intervals,
            reached: 0,
            stop,
            ended: false,
        }
    }

    /// Goes on to the end, and keeps none of the scout's notes. The grid must fit one window.
    pub fn finish(&mut self, map: &mut Map) -> Result<(), RunError> {
        while !self.ended {
            let interval = self.next_interval(map)?;
            self.intervals.push_back(interval);
            map.scout.forget_before(self.cursor.mark);
        }
        Ok(())
    }

    /// The instructions of one of `intervals`.
    pub fn span(&self, index: usize) -> Range<u64> {
        self.grid.start(self.first + index as u64)..self.grid.start(self.first + index as u64 + 1)
    }

    /// Moves the window on, so that its first interval is the one with instruction `now`.
    pub fn slide(&mut self, map: &mut Map, now: u64) -> Result<(), RunError> {
        loop {
            while self.span(0).end <= now && self.intervals.pop_front().is_some() {
                self.first += 1;
            }
            if self.ended || self.intervals.len() == WINDOW || (self.intervals.len() > 1 && map.scout.is_laden()) {
                return Ok(());
            }
            let interval = self.next_interval(map)?;
            self.intervals.push_back(interval);
        }
    }

    /// What a segment touches from the window's start to about instruction `now`.
    pub fn nodes(&self, now: u64) -> Nodes {
        let (mut nodes, all) = (Nodes::default(), self.intervals.iter().enumerate());
        all.take_while(|&(age, _)| self.span(age).start < now).for_each(|(age, interval)| nodes += interval.nodes[age]);
        nodes
    }

    /// The rows of `air` for these instructions, as far as the window has them.
    pub fn rows(&self, air: usize, instructions: Range<u64>) -> f32 {
        let share = |index: usize| {
            let (start, end) = (self.span(index).start, self.reached.min(self.span(index).end));
            let common = end.min(instructions.end).saturating_sub(start.max(instructions.start));
            common as f32 / end.saturating_sub(start).max(1) as f32
        };
        self.intervals.iter().enumerate().map(|(index, interval)| interval.rows[air] * share(index)).sum()
    }

    fn next_interval(&mut self, map: &mut Map) -> Result<Interval, RunError> {
        let end = self.span(self.intervals.len()).end;
        let mut rows = vec![0; self.layout.airs.len()];
        while self.reached < end && !self.ended {
            self.cursor.rank(map, self.carrier.held, &mut self.ranked)?;
            let best = self.ranked.first().copied();
            let chip = best.map(|choice| map.routes.sites[choice.path].0);
            self.carrier.foresee(chip.map(|chip| self.set.chips[chip].bundles).unwrap_or_default(), &mut rows);
            match chip {
                Some(chip) => rows[self.layout.first_chip + chip] += 1,
                None => self.fall_back(map, &mut rows),
            }
            let blocks = best.map_or(1, |choice| choice.length);
            self.reached += self.cursor.instructions(map, blocks);
            self.cursor.mark.block += blocks;
            self.ended = self.reached >= self.stop || map.scout.ends_at(self.cursor.mark.block);
        }
        let nodes = map.scout.ages.as_mut().map(Ages::take).unwrap_or_default();
        Ok(Interval { rows: rows.into_iter().map(|rows| rows as f32).collect(), nodes })
    }

    /// Counts the next block's best tiles and stock rows, without the arms of its selects.
    fn fall_back(&mut self, map: &Map, rows: &mut [u64]) {
        let stock_air = |pc| self.program.executor(pc).map(|executor| self.layout.air_of_executor[executor]);
        let block = self.cursor.next_block(map);
        if block.is_system() {
            if let Some((air, footprint)) = stock_air(block.start()).zip(self.cursor.footprint(map)) {
                footprint.rows.iter().for_each(|&(offset, added)| rows[air + offset] += added);
            }
            self.cursor.mark.footprint += 1;
            return;
        }
        for (item, tile) in map.routes.tiling.cover(block) {
            let air = tile.map(|tile| self.layout.first_chip + tile.chip).or_else(|| stock_air(item.pc));
            if let Some(air) = air.filter(|_| !matches!(item.role, Role::Arm(_))) {
                rows[air] += 1;
            }
        }
    }
}
