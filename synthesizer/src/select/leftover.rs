//! The code that the chosen paths leave to tiles and stock rows, by the profile's exact counts.

use std::ops::Range;

use optiprof_chip::{MAX_SITE_FIELDS, cost};
use optiprof_program::{BlockId, Instruction, Program, Role};
use rustc_hash::FxHashMap;

use super::survey::Text;
use super::{Cover, Unit};
use crate::secrets::plain_items;
use crate::trace::{Position, Sample, Trace};

/// The share of a path's runs that miss, or that other inputs take another way through.
const MISSES: f64 = 0.02;
/// Longer straight code is left over less often: a miss would cost so much that it gets a twin, or no facts.
const SHORT_STRETCH: f64 = 32.0;
/// Roughly how many instructions a segment holds. Each segment pays for the tables again.
const SEGMENT_INSTRUCTIONS: u64 = 2_000_000;

/// The straight code from each pc that control has arrived at. Each instruction is a block, with its index as the id.
pub struct Stretches {
    ids: Vec<BlockId>,
    ranges: Vec<Range<usize>>,
    /// How often control arrived, at the scale of the windows.
    arrivals: Vec<f64>,
    stock_costs: Vec<f32>,
    /// The segments that the windows would fill.
    segments: f64,
    /// For an instruction, the blocks that reach it before any select or secret, and how far in it is.
    homes: FxHashMap<BlockId, Vec<(BlockId, u32)>>,
}

pub struct Leftover<'a> {
    stretches: &'a Stretches,
    weights: Vec<f64>,
    /// By instruction: how often it is left over.
    pub runs: Vec<f32>,
    /// By block: where it is left over.
    positions: Vec<Vec<Position>>,
}

impl Stretches {
    pub fn new(trace: &Trace, plain_size: u32) -> Self {
        let (program, profile) = (trace.program, trace.profile);
        let sampled: f64 = profile.windows.iter().map(|window| f64::from(window.instructions)).sum();
        let scale = sampled / profile.weighted_sum(|run| run.instructions).max(1) as f64;
        let segments = profile.weighted_sum(|run| run.instructions.div_ceil(SEGMENT_INSTRUCTIONS));
        let mut stretches = Self {
            ids: Vec::new(),
            ranges: Vec::new(),
            arrivals: Vec::new(),
            stock_costs: program.instructions().iter().copied().map(cost::stock_row).collect(),
            segments: segments as f64 * scale,
            homes: FxHashMap::default(),
        };
        let id = |pc: u32| BlockId(program.index(pc) as u32);
        for (&pc, cells) in &profile.cells {
            let before = program.at(pc.wrapping_sub(4));
            let runs_on = !before.transfers_control() && !matches!(before, Instruction::System(_));
            let from_before =
                profile.cells.get(&pc.wrapping_sub(4)).filter(|_| runs_on).map_or(0, |cells| cells.executions);
            if cells.executions > from_before && !matches!(program.at(pc), Instruction::System(_)) {
                let start = stretches.ids.len();
                stretches.ids.extend(program.straight_code(pc).map(|item| id(item.pc)));
                stretches.ranges.push(start..stretches.ids.len());
                stretches.arrivals.push((cells.executions - from_before) as f64 * scale);
            }
        }
        for (block, number) in trace.blocks.all().iter().zip(0..) {
            let plain =
                block.items.iter().position(|item| item.role == Role::Select).map_or(usize::MAX, |select| select + 1);
            let plain = plain.min(plain_items(trace, BlockId(number), plain_size) + 1);
            for (item, offset) in block.items.iter().take(plain).zip(0..) {
                stretches.homes.entry(id(item.pc)).or_default().push((BlockId(number), offset));
            }
        }
        stretches
    }

    /// All that ran, in order.
    pub fn all(&self) -> impl Iterator<Item = &[BlockId]> {
        self.ranges.iter().map(|range| &self.ids[range.clone()])
    }

    pub fn leftover(&self, trace: &Trace, parse: &[Vec<Unit>]) -> Leftover<'_> {
        let mut positions = vec![Vec::new(); trace.blocks.all().len()];
        for unit in parse.iter().flatten().filter(|unit| unit.path.is_none()) {
            positions[trace.ids[unit.start as usize].0 as usize].push(unit.start);
        }
        // By instruction: its runs in the windows that are left over, and all of them.
        let mut sampled = vec![[0.0; 2]; self.stock_costs.len()];
        for ((block, left), id) in trace.blocks.all().iter().zip(&positions).zip((0..).map(BlockId)) {
            let runs = [left, trace.positions(id)].map(|positions| trace.weigh(positions) as f32);
            for &pc in &block.pcs {
                let [left_over, all] = &mut sampled[trace.program.index(pc)];
                (*left_over, *all) = (*left_over + runs[0], *all + runs[1]);
            }
        }
        let (mut weights, mut runs) = (Vec::new(), vec![0.0; self.stock_costs.len()]);
        for (ids, arrivals) in self.all().zip(&self.arrivals) {
            let [left_over, all] = sampled[ids[0].0 as usize].map(f64::from);
            let shortness = (SHORT_STRETCH / ids.len() as f64).min(1.0);
            let misses = MISSES * shortness * shortness;
            weights.push(arrivals * if all == 0.0 { 1.0 } else { (left_over / all).max(misses) });
            ids.iter().for_each(|id| runs[id.0 as usize] += weights[weights.len() - 1] as f32);
        }
        Leftover { stretches: self, weights, runs, positions }
    }
}

impl Leftover<'_> {
    pub fn text(&self) -> Text<'_> {
        let Stretches { ids, ranges, stock_costs, .. } = self.stretches;
        Text { ids, windows: ranges, weights: &self.weights, stock_costs }
    }

    /// What the site's rows in the pin and in the table of sites add to each of its runs.
    pub fn upkeep(&self, site: &[BlockId]) -> f32 {
        let rows = cost::table_row(MAX_SITE_FIELDS) + site.len() as f32 * cost::table_row(Program::BUS_FIELDS);
        rows * self.stretches.segments as f32 / self.runs[site[0].0 as usize]
    }

    /// An even sample of the tile's runs, in order, and how many it has.
    pub fn samples(&self, tile: &Cover, most: usize) -> (Vec<Sample>, usize) {
        let homes = tile.sites.iter().zip(0..).flat_map(|(ids, site)| {
            self.stretches.homes.get(&ids[0]).into_iter().flatten().map(move |&(block, offset)| (block, offset, site))
        });
        let runs = homes.flat_map(|(block, offset, site)| {
            self.positions[block.0 as usize].iter().map(move |&position| Sample { position, offset, site })
        });
        let population = runs.clone().count();
        let mut samples: Vec<_> = runs.step_by(population.div_ceil(most).max(1)).collect();
        samples.sort_unstable();
        (samples, population)
    }
}
