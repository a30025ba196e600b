//! Where segments should end, so that the forecast run costs least with its padding.

use optiprof_chip::cost;

use crate::ages::Nodes;
use crate::forecast::Forecast;
use crate::layout::{Load, padded};
use crate::{Layout, Limits};

/// What a segment costs beside its rows: the opening of its commitment, for each row of the stacked height, and its
/// share of a leaf proof.
const STACKED_ROW: f32 = cost::SEGMENT / (1 << 21) as f32;
const RECURSION: f32 = 1.5 * cost::SECOND;
/// The part of the limits that is left for the rows of misses, which the forecast does not have.
const SPARE_PART: u64 = 32;

/// What a row of an AIR costs, and how many times that it costs to prove the same instructions without the AIR.
#[derive(Clone, Copy)]
pub struct Price {
    pub row: f32,
    pub elsewhere: f32,
}

impl Price {
    /// What so many rows come to, in rows: the next power of two, or the one before and the rest elsewhere.
    #[inline]
    pub fn height(self, rows: f32) -> f32 {
        let padded = padded(rows as u64) as f32;
        let excess = rows - padded / 2.0;
        if excess > 0.0 { padded.min(padded / 2.0 + excess * self.elsewhere) } else { padded }
    }
}

/// How many intervals of the forecast the segment that starts at instruction `now` should take. `distinct` is the
/// share of memory's hashes that will need a row.
pub fn first_segment(forecast: &Forecast, now: u64, prices: &[Price], distinct: f32, limits: Limits) -> usize {
    let Forecast { intervals, layout, .. } = forecast;
    let used: Vec<_> =
        (0..layout.airs.len()).filter(|&air| intervals.iter().any(|interval| interval.rows[air] > 0.0)).collect();
    let mut fixed = Total { cost: STACKED_ROW * limits.rows as f32 + RECURSION, ..Total::default() };
    for (air, size) in layout.airs.iter().enumerate().filter(|(_, size)| size.fixed_rows > 0) {
        fixed.add(layout, air, padded(size.fixed_rows) as f32, prices[air].row);
    }
    let [cells, messages, stock_cells] =
        [limits.cells, limits.messages, limits.stock_cells].map(|limit| limit - limit / SPARE_PART);
    let usable = Limits { cells, messages, stock_cells, ..limits };
    let first_share = 1.0 - (now % forecast.length) as f32 / forecast.length as f32;

    // For each interval: the least cost from there on, and where the first segment of that ends.
    let mut best = vec![(0.0, intervals.len()); intervals.len() + 1];
    for start in (0..intervals.len()).rev() {
        let (mut rows, mut nodes) = (vec![0.0; used.len()], Nodes::default());
        best[start] = (f32::INFINITY, start + 1);
        for (last, interval) in intervals.iter().enumerate().skip(start) {
            let (mut total, share) = (fixed, if last == 0 { first_share } else { 1.0 });
            for (rows, &air) in rows.iter_mut().zip(&used) {
                *rows += share * interval.rows[air];
                if *rows > 0.0 {
                    total.add(layout, air, prices[air].height(*rows), prices[air].row);
                }
            }
            nodes += interval.nodes[last - start];
            total.add_memory(layout, nodes, distinct, prices);
            // The meter will cut an interval that is too large by itself.
            if last > start && !total.load.is_within(usable) {
                break;
            }
            if total.cost + best[last + 1].0 <= best[start].0 {
                best[start] = (total.cost + best[last + 1].0, last + 1);
            }
        }
    }
    best[0].1
}

#[derive(Clone, Copy, Default)]
struct Total {
    cost: f32,
    load: Load,
}

impl Total {
    #[inline]
    fn add(&mut self, layout: &Layout, air: usize, height: f32, price: f32) {
        self.cost += height * price;
        self.load.grow(layout, air, 0, height as u64);
    }

    fn add_memory(&mut self, layout: &Layout, nodes: Nodes, distinct: f32, prices: &[Price]) {
        // The registers and the public values have a path to the root each.
        let height = |air: usize, rows: u32| layout.height(air, u64::from(rows) + 128) as f32;
        for (air, nodes) in [(layout.boundary, nodes.leaves), (layout.merkle, nodes.inner)] {
            self.add(layout, air, height(air, 2 * nodes), prices[air].row);
        }
        // The meter cannot know yet which nodes are alike.
        self.add(layout, layout.hasher, height(layout.hasher, nodes.hashes()), 0.0);
        self.cost += height(layout.hasher, (distinct * nodes.hashes() as f32) as u32) * prices[layout.hasher].row;
    }
}

pub fn row_price(columns: u64, messages: u64) -> f32 {
    cost::CELL * columns as f32 + cost::MESSAGE * messages as f32
}
