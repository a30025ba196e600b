//! Parses windows as the selector would, and works out what each candidate is worth in them.

use std::ops::Range;

use optiprof_chip::Bundle;
use optiprof_fallback::Fare;
use optiprof_fallback::plan::{Found, Paths, ToGo, lesser};
use optiprof_program::BlockId;
use rayon::prelude::*;

use super::Candidate;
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
pub struct Index {
    paths: Paths,
    fares: Vec<Fare>,
    /// The candidate's number, and the site's.
    owners: Vec<(usize, u32)>,
}

impl Index {
    /// Of candidates with their numbers. `fare` gives what a row costs at one site.
    pub fn new<'a>(
        candidates: impl Iterator<Item = (usize, &'a Candidate)>,
        fare: impl Fn(&Candidate, &[BlockId]) -> Fare,
    ) -> Self {
        let (mut sites, mut fares, mut owners) = (Vec::new(), Vec::new(), Vec::new());
        for (number, candidate) in candidates {
            for (ids, site) in candidate.cover.sites.iter().zip(0..) {
                sites.push(ids);
                fares.push(fare(candidate, ids));
                owners.push((number, site));
            }
        }
        Self { paths: Paths::new(&sites), fares, owners }
    }

    /// The candidate, the length and the cost of each site that was found.
    #[inline(always)]
    fn list(&self, found: Found) -> impl Iterator<Item = (usize, usize, f64)> {
        self.paths.list(found).map(|(site, length)| (self.owners[site].0, length, self.fares[site].cost.into()))
    }
}

impl Text<'_> {
    /// The units of each window.
    pub fn parse(&self, chosen: &Index) -> Vec<Vec<Unit>> {
        self.windows.par_iter().map(|window| self.units(window.clone(), chosen).0).collect()
    }

    /// And the least cost from each of the window's positions on.
    fn units(&self, window: Range<usize>, chosen: &Index) -> (Vec<Unit>, Vec<ToGo>) {
        let (first, ids) = (window.start, &self.ids[window]);
        let to_go = chosen.paths.costs_to_go(ids, &chosen.fares, self.stock_costs);
        let (mut units, mut ranked, mut start, mut held) = (Vec::new(), Vec::new(), 0, Bundle::EMPTY);
        while start < ids.len() {
            chosen.paths.rank(&to_go[start..], &chosen.fares, held, &mut ranked);
            let end = start + ranked.first().map_or(1, |best| best.length);
            let owner = ranked.first().map(|best| chosen.owners[best.path]);
            units.push(Unit {
                start: (first + start) as Position,
                end: (first + end) as Position,
                path: owner.map(|owner| owner.0),
                site: owner.map_or(0, |owner| owner.1),
            });
            (start, held) = (end, ranked.first().map_or(Bundle::EMPTY, |best| chosen.fares[best.path].bundles[1]));
        }
        (units, to_go)
    }

    /// The units of each window, and the worth of each of `count` candidates. None of them may carry anything.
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
        let (first, ids) = (range.start, &self.text.ids[range.clone()]);
        let (units, to_go) = self.text.units(range, chosen);
        let span = |unit: &Unit| unit.start as usize - first..unit.end as usize - first;

        // The cost from each position on, if the rest of its unit may not use the unit's path.
        let mut detours = vec![f64::INFINITY; ids.len()];
        let onward = |detours: &[f64], unit: &Unit, end: usize| {
            if end < span(unit).end { detours[end] } else { to_go[end].cost }
        };
        for unit in units.iter().filter(|unit| unit.path.is_some()) {
            for start in span(unit).rev() {
                let others = chosen.list(to_go[start].found).filter(|edge| Some(edge.0) != unit.path);
                let stock = f64::from(to_go[start].stock) + onward(&detours, unit, start + 1);
                let costs = others.map(|(_, length, cost)| cost + onward(&detours, unit, start + length));
                detours[start] = costs.fold(stock, lesser);
            }
        }

        // The least cost up to each position, and of the window without each unit's path in that unit.
        let (mut so_far, mut without) = (vec![f64::INFINITY; ids.len() + 1], vec![f64::INFINITY; units.len()]);
        so_far[0] = 0.0;
        let mut next_unit = 0;
        for start in 0..ids.len() {
            let reached = so_far[start];
            next_unit += usize::from(units.get(next_unit).is_some_and(|unit| span(unit).start < start));
            let mut edge = |path: Option<usize>, end: usize, cost: f64| {
                so_far[end] = lesser(so_far[end], reached + cost);
                let later = units[next_unit..].iter().zip(&mut without[next_unit..]);
                for (unit, without) in later.take_while(|(unit, _)| span(unit).start < end) {
                    if unit.path != path {
                        *without = lesser(*without, reached + cost + onward(&detours, unit, end));
                    }
                }
            };
            edge(None, start + 1, to_go[start].stock.into());
            chosen.list(to_go[start].found).for_each(|(path, length, cost)| edge(Some(path), start + length, cost));
        }
        for (unit, without) in units.iter().zip(without) {
            unit.path.inspect(|&path| self.worths[path].add(weight, weight * (without - to_go[0].cost)));
        }

        for (start, found) in (0..ids.len()).zip(Vec::from_iter(self.rivals.paths.scan(ids)).into_iter().rev()) {
            for (rival, length, cost) in self.rivals.list(found) {
                let saving = to_go[0].cost - (so_far[start] + cost + to_go[start + length].cost);
                if saving > EPSILON && first + start >= self.rival_ends[rival] {
                    self.rival_ends[rival] = first + start + length;
                    self.worths[rival].add(weight, weight * saving);
                }
            }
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
