//! Where segments should end, so that the forecast run costs least with its padding.

use optiprof_chip::cost;

use crate::ages::Nodes;
use crate::forecast::Forecast;
use crate::meter::padded;
use crate::{Layout, Limits};

/// What a segment costs beside its rows: the opening of its commitment, for each row of the stacked height, and its
/// share of a leaf proof.
const STACKED_ROW: f32 = cost::SEGMENT / (1 << 21) as f32;
const RECURSION: f32 = 1.5 * cost::SECOND;
/// Of the limits. The rest is for the rows of misses, which the forecast does not have.
const USABLE: f32 = 0.97;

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
            if last > start && !total.is_within(limits) {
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
    cells: f32,
    messages: f32,
    tallest: f32,
}

impl Total {
    #[inline]
    fn add(&mut self, layout: &Layout, air: usize, height: f32, price: f32) {
        self.cost += height * price;
        self.cells += height * layout.airs[air].columns as f32;
        self.messages += height * layout.airs[air].messages as f32;
        self.tallest = self.tallest.max(height);
    }

    fn add_memory(&mut self, layout: &Layout, nodes: Nodes, distinct: f32, prices: &[Price]) {
        // The registers and the public values have a path to the root each.
        let height = |rows: u32| padded(u64::from(rows) + 128) as f32;
        self.add(layout, layout.boundary, height(2 * nodes.leaves), prices[layout.boundary].row);
        self.add(layout, layout.merkle, height(2 * nodes.inner), prices[layout.merkle].row);
        // A node that is only read has one hash, but the meter keeps room for two.
        self.add(layout, layout.hasher, height(2 * (nodes.leaves + nodes.inner) - nodes.fresh), 0.0);
        self.cost += height((distinct * nodes.hashes() as f32) as u32) * prices[layout.hasher].row;
    }

    fn is_within(&self, limits: Limits) -> bool {
        self.tallest <= limits.rows as f32
            && self.cells <= USABLE * limits.cells as f32
            && self.messages <= USABLE * limits.messages as f32
    }
}

pub fn row_price(columns: u64, messages: u64) -> f32 {
    cost::CELL * columns as f32 + cost::MESSAGE * messages as f32
}
