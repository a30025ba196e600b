//! Parses windows as the selector would, and works out what each candidate is worth in them.

use std::ops::Range;

use optiprof_fallback::plan::Paths;
use optiprof_program::BlockId;
use rayon::prelude::*;

use crate::trace::Position;

/// Windows are surveyed in this many batches, whatever the number of threads, so that sums round alike.
const BATCHES: usize = 16;

/// A saving below this is rounding.
const EPSILON: f64 = 1e-3;

/// One row of a chip, or one block on the stock chips.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub start: Position,
    pub end: Position,
    /// The candidate's number, and which of its sites this is.
    pub path: Option<usize>,
    pub site: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Worth {
    pub rows: f64,
    /// For a chosen path, what its rows would cost more without it. For another, what choosing it would save.
    pub saving: f64,
}

/// Windows of blocks, each of which counts `weight` times.
pub struct Text<'a> {
    pub ids: &'a [BlockId],
    pub windows: &'a [Range<usize>],
    pub weights: &'a [f64],
    /// What each block costs where no candidate covers it.
    pub stock_costs: &'a [f32],
}

/// The sites of some candidates.
#[derive(Default)]
pub struct Index {
    paths: Paths,
    costs: Vec<f32>,
    /// The candidate's number, and the site's.
    owners: Vec<(usize, u32)>,
}

impl Index {
    pub fn add(&mut self, blocks: &[BlockId], owner: (usize, u32), cost: f32) {
        self.paths.add(blocks, self.costs.len());
        self.costs.push(cost);
        self.owners.push(owner);
    }

    /// Calls `found` with the candidate, the length and the cost of each site that `blocks` starts with.
    #[inline(always)]
    fn matches(&self, blocks: &[BlockId], mut found: impl FnMut(usize, usize, f64)) {
        self.paths.matches(blocks, |site, length| found(self.owners[site].0, length, self.costs[site].into()));
    }
}

impl Text<'_> {
    /// The units of each window, and the worth of each of `count` candidates.
    pub fn survey(&self, chosen: &Index, rivals: &Index, count: usize) -> (Vec<Vec<Unit>>, Vec<Worth>) {
        let batches = (0..self.windows.len()).into_par_iter().chunks(self.windows.len().div_ceil(BATCHES).max(1));
        let batches = batches.map(|windows| {
            let mut surveyor = Surveyor {
                text: self,
                chosen,
                rivals,
                worths: vec![Worth::default(); count],
                rival_ends: vec![0; count],
            };
            (Vec::from_iter(windows.into_iter().map(|window| surveyor.window(window))), surveyor.worths)
        });
        let (mut parse, mut worths) = (Vec::new(), vec![Worth::default(); count]);
        for (units, parts) in batches.collect::<Vec<_>>() {
            parse.extend(units);
            worths.iter_mut().zip(parts).for_each(|(worth, part)| worth.add(part.rows, part.saving));
        }
        (parse, worths)
    }
}

struct Surveyor<'a> {
    text: &'a Text<'a>,
    chosen: &'a Index,
    rivals: &'a Index,
    worths: Vec<Worth>,
    /// Where each rival's last row would end.
    rival_ends: Vec<usize>,
}

impl Surveyor<'_> {
    fn window(&mut self, window: usize) -> Vec<Unit> {
        let (range, weight, chosen) = (self.text.windows[window].clone(), self.text.weights[window], self.chosen);
        let (first, ids) = (range.start, &self.text.ids[range]);
        let stock = |position: usize| self.text.stock_costs[ids[position].0 as usize];
        let to_go = chosen.paths.costs_to_go(ids, &chosen.costs, self.text.stock_costs);

        let (mut units, mut unit_at, mut ranked) = (Vec::new(), Vec::new(), Vec::new());
        while let start = unit_at.len()
            && start < ids.len()
        {
            chosen.paths.rank(&ids[start..], &to_go[start..], &chosen.costs, stock(start), &mut ranked);
            let end = start + ranked.first().map_or(1, |best| best.length);
            unit_at.resize(end, units.len());
            let owner = ranked.first().map(|best| chosen.owners[best.path]);
            units.push(Unit {
                start: start as Position,
                end: end as Position,
                path: owner.map(|owner| owner.0),
                site: owner.map_or(0, |owner| owner.1),
            });
        }
        let edges = |start: usize, edge: &mut dyn FnMut(Option<usize>, usize, f64)| {
            edge(None, start + 1, stock(start).into());
            chosen.matches(&ids[start..], |path, length, cost| edge(Some(path), start + length, cost));
        };

        // The cost from each position on, if the rest of its unit may not use the unit's path.
        let mut detours = vec![f64::INFINITY; ids.len()];
        let onward =
            |detours: &[f64], unit: &Unit, end: usize| if end < unit.end as usize { detours[end] } else { to_go[end] };
        for start in (0..ids.len()).rev() {
            let unit = &units[unit_at[start]];
            edges(start, &mut |path, end, cost| {
                if path.is_none() || path != unit.path {
                    detours[start] = detours[start].min(cost + onward(&detours, unit, end));
                }
            });
        }

        let mut without = vec![f64::INFINITY; units.len()];
        let mut so_far = vec![f64::INFINITY; ids.len() + 1];
        so_far[0] = 0.0;
        for start in 0..ids.len() {
            let (reached, next_unit) =
                (so_far[start], unit_at[start] + usize::from(units[unit_at[start]].start as usize != start));
            edges(start, &mut |path, end, cost| {
                so_far[end] = so_far[end].min(reached + cost);
                let entered = units[next_unit..]
                    .iter()
                    .zip(&mut without[next_unit..])
                    .take_while(|(unit, _)| (unit.start as usize) < end);
                for (unit, without) in entered.filter(|(unit, _)| unit.path != path) {
                    *without = without.min(reached + cost + onward(&detours, unit, end));
                }
            });
            self.rivals.matches(&ids[start..], |rival, length, cost| {
                let saving = to_go[0] - (reached + cost + to_go[start + length]);
                if saving > EPSILON && first + start >= self.rival_ends[rival] {
                    self.rival_ends[rival] = first + start + length;
                    self.worths[rival].add(weight, weight * saving);
                }
            });
        }
        for (unit, without) in units.iter_mut().zip(without) {
            unit.path.inspect(|&path| self.worths[path].add(weight, weight * (without - to_go[0])));
            (unit.start, unit.end) = (unit.start + first as Position, unit.end + first as Position);
        }
        units
    }
}

impl Worth {
    fn add(&mut self, rows: f64, saving: f64) {
        self.rows += rows;
        self.saving += saving;
    }
}
