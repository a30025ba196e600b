//! Keeps padding low. An AIR's height is a power of two, so one row too many doubles its cost.
//!
//! A segment is planned to end where the large AIRs are nearly full. Within it, a chip that has filled its height is
//! closed if the rows still to come cost less elsewhere than doubling does.

use optiprof_chip::ChipSet;
use optiprof_program::RunError;

use crate::ages::WINDOW;
use crate::cursor::Map;
use crate::ends::Segments;
use crate::forecast::Forecast;
use crate::prices::Price;
use crate::scout::Mark;
use crate::{Layout, Limits};

/// Closing a chip makes the selector plan again, which takes about as long as proving this much.
const LEAST_SAVING: f32 = optiprof_chip::cost::SECOND / 250.0;
/// A segment of fewer intervals would lose more by ending with one than it gains.
const LEAST_INTERVALS: usize = 8;
/// One row too many would double the height.
const DISTINCT_MARGIN: f32 = 1.06;

pub struct Padding<'a> {
    layout: &'a Layout,
    forecast: Forecast<'a>,
    prices: Vec<Price>,
    /// The instruction at which the segment should end, if it is planned.
    end: Option<u64>,
    /// For each chip: the instruction at which its height last doubled, and its rows then.
    doubled: Vec<(u64, u64)>,
    pub closed: Vec<bool>,
    /// Equal nodes of memory share a row of Poseidon2. This is the share that the last segment kept, with a margin.
    distinct: f32,
}

impl<'a> Padding<'a> {
    pub fn new(set: &ChipSet, forecast: Forecast<'a>, map: &mut Map) -> Self {
        let (layout, chips) = (forecast.layout, set.chips.len());
        let prices = Price::list(set, layout, map);
        Self {
            layout,
            forecast,
            prices,
            end: None,
            doubled: vec![(0, 0); chips],
            closed: vec![false; chips],
            distinct: 1.0,
        }
    }

    /// How far the forecast has read.
    pub fn mark(&self) -> Mark {
        self.forecast.cursor.mark
    }

    /// Plans the segment that starts at instruction `now`, with every chip open. Returns where it should end.
    pub fn open(&mut self, map: &mut Map, now: u64, limits: Limits) -> Result<u64, RunError> {
        self.forecast.slide(map, now)?;
        self.closed.fill(false);
        self.doubled.fill((now, 0));
        let forecast = &self.forecast;
        let intervals = Segments::new(forecast, now, &self.prices, self.distinct, limits).first();
        // The end of a window that the scout had to cut short is no reason to end a segment.
        self.end = if intervals == forecast.intervals.len() && (forecast.ended || intervals < WINDOW) {
            forecast.ended.then_some(forecast.reached)
        } else {
            (intervals >= LEAST_INTERVALS).then_some(forecast.span(intervals).start)
        };
        Ok(self.end.unwrap_or(u64::MAX))
    }

    /// Learns from a segment that has ended at instruction `now` with so many rows of Poseidon2.
    pub fn close(&mut self, now: u64, hashes: u64) {
        self.distinct = (DISTINCT_MARGIN * hashes as f32 / self.forecast.nodes(now).hashes().max(1) as f32).min(1.0);
    }

    /// Decides about an open chip whose `rows` fill its height at instruction `now`.
    #[cold]
    pub fn closes(&mut self, chip: usize, rows: u64, now: u64) -> bool {
        let (air, (then, rows_then)) = (self.layout.first_chip + chip, self.doubled[chip]);
        // The row that asked may have missed, and then the next one asks again.
        let Some(end) = self.end.filter(|_| rows > rows_then) else { return false };
        self.doubled[chip] = (now, rows);
        // Misses and closed chips bring rows that the forecast does not have, and are taken to go on doing so.
        let unforeseen = (rows - rows_then) as f32 - self.forecast.rows(air, then..now);
        let left = end.saturating_sub(now) as f32 / (now - then).max(1) as f32;
        let to_come = self.forecast.rows(air, now..end) + unforeseen.max(0.0) * left;
        let Price { row, elsewhere } = self.prices[air];
        self.closed[chip] = (rows as f32 - to_come * elsewhere) * row > LEAST_SAVING;
        self.closed[chip]
    }
}
