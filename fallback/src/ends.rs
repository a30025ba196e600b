//! Where segments should end, so that the forecast run costs least with its padding.

use optiprof_chip::cost;

use crate::ages::Nodes;
use crate::forecast::Forecast;
use crate::layout::padded;
use crate::limits::Load;
use crate::prices::Price;
use crate::{Layout, Limits};

/// What a segment costs beside its rows: the opening of its commitment, for each row of the stacked height, and its
/// share of a leaf proof.
const STACKED_ROW: f32 = cost::SEGMENT / (1 << 21) as f32;
const RECURSION: f32 = 1.5 * cost::SECOND;
/// The part of the limits that is left for the rows of misses, which the forecast does not have.
const PART_FOR_MISSES: u64 = 32;

/// Prices the segments that could be made of a forecast's intervals.
pub struct Segments<'a> {
    forecast: &'a Forecast<'a>,
    prices: &'a [Price],
    /// The share of memory's hashes that will need a row.
    distinct: f32,
    /// The AIRs that get rows.
    used: Vec<usize>,
    fixed: Total,
    usable: Limits,
    /// Of the first interval, what is still to come.
    first_share: f32,
}

impl<'a> Segments<'a> {
    /// The first starts at instruction `now`.
    pub fn new(forecast: &'a Forecast, now: u64, prices: &'a [Price], distinct: f32, limits: Limits) -> Self {
        let Forecast { intervals, layout, .. } = forecast;
        let used = (0..layout.airs.len()).filter(|&air| intervals.iter().any(|interval| interval.rows[air] > 0.0));
        let mut fixed = Total { cost: STACKED_ROW * limits.rows as f32 + RECURSION, ..Total::default() };
        for (air, size) in layout.airs.iter().enumerate().filter(|(_, size)| size.fixed_rows > 0) {
            fixed.add(layout, air, padded(size.fixed_rows) as f32, prices[air].row);
        }
        let [cells, messages, stock_cells] =
            [limits.cells, limits.messages, limits.stock_cells].map(|limit| limit - limit / PART_FOR_MISSES);
        let usable = Limits { cells, messages, stock_cells, ..limits };
        let first = forecast.span(0);
        let first_share = 1.0 - (now - first.start) as f32 / (first.end - first.start) as f32;
        Self { forecast, prices, distinct, used: used.collect(), fixed, usable, first_share }
    }

    /// Of a segment with no rows.
    pub fn fixed_cost(&self) -> f32 {
        self.fixed.cost
    }

    /// The cost of a segment of the interval `start`, then of that and the next, and so on while they fit.
    pub fn costs(&self, start: usize) -> impl Iterator<Item = f32> {
        let (Forecast { intervals, layout, .. }, prices) = (self.forecast, self.prices);
        let (mut rows, mut nodes) = (vec![0.0; self.used.len()], Nodes::default());
        intervals.iter().enumerate().skip(start).map_while(move |(last, interval)| {
            let (mut total, share) = (self.fixed, if last == 0 { self.first_share } else { 1.0 });
            for (rows, &air) in rows.iter_mut().zip(&self.used) {
                *rows += share * interval.rows[air];
                if *rows > 0.0 {
                    total.add(layout, air, prices[air].height(*rows), prices[air].row);
                }
            }
            nodes += interval.nodes[last - start];
            total.add_memory(layout, nodes, self.distinct, prices);
            // The meter will cut an interval that is too large by itself.
            (last == start || total.load.is_within(self.usable)).then_some(total.cost)
        })
    }

    /// How many intervals the first segment should take.
    pub fn first(&self) -> usize {
        let intervals = self.forecast.intervals.len();
        // For each interval: the least cost from there on, and where the first segment of that ends.
        let mut best = vec![(0.0, intervals); intervals + 1];
        for start in (0..intervals).rev() {
            best[start] = (f32::INFINITY, start + 1);
            for (cost, end) in self.costs(start).zip(start + 1..) {
                if cost + best[end].0 <= best[start].0 {
                    best[start] = (cost + best[end].0, end);
                }
            }
        }
        best[0].1
    }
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
