//! Chooses the paths and shapes that make the recorded trace cheapest, under one budget.
//!
//! Each round parses the trace as the selector would, takes in the rivals that would save most, and drops the chosen
//! that earn least for their size. Joining neighbours grows superblocks and unrolls loops. The budget starts loose and
//! tightens, so that a long path is not lost for want of the short ones that it grows from. Tiles are worth what they
//! save on the code that paths leave over, and paths what they save over tiles.

mod budget;
mod candidate;
mod carry;
mod families;
mod junctions;
mod leftover;
mod propose;
mod rivals;
mod survey;
mod tiles;

pub use budget::{Budget, Limit, Usage};
pub use candidate::{Candidate, Cover};
pub use carry::with_bundles;
pub use junctions::Registers;
use leftover::Leftover;
pub use leftover::Stretches;
use optiprof_chip::Chip;
use optiprof_fallback::{Tile, Tiling};
use optiprof_program::BlockId;
use rayon::prelude::*;
use rivals::Rivals;
use rustc_hash::{FxHashMap, FxHashSet};
use survey::{Index, Text};
pub use survey::{Unit, Worth};

use crate::compile::{Compiler, Size};
use crate::trace::{Position, Trace};

/// The budget starts eight times too large, and shrinks by this factor in a round.
const SHRINK: f32 = 1.138_788_6;
/// The rounds with the loose budget, those in which it shrinks, and those at its true size.
const PHASES: [usize; 3] = [8, 16, 6];
pub const ROUNDS: usize = PHASES[0] + PHASES[1] + PHASES[2];
/// How far over its allowance a set may go before it is pruned, and how many surveys a round spends on that.
const OVERDRAFT: f32 = 1.25;
const PRUNING_PASSES: usize = 4;
/// The rivals that stay for the next round.
const KEPT_RIVALS: usize = rivals::PATHS[0] / 3;
/// Rivals that share a block would save the same cost twice, so a round takes in only a few.
const ADDITIONS_PER_BLOCK: u32 = 3;
/// A rival that is dropped as soon as it is taken in is trusted this much less, or it would take such a place in every
/// round. One that saves a loop's odd turns promises that saving at each turn of the loop.
const LETDOWN: f64 = 0.125;

#[derive(Clone)]
pub struct Selection {
    pub chosen: Vec<Candidate>,
    /// The units of each window.
    pub parse: Vec<Vec<Unit>>,
    /// The units of each stretch of straight code.
    tiled: Vec<Vec<Unit>>,
    /// What is left of it beside the bridges.
    pub budget: Budget,
    pub bridges: Vec<Chip>,
}

pub fn select(compiler: &Compiler, stretches: &Stretches, progress: &(dyn Fn() + Sync)) -> Selection {
    let (trace, budget) = (compiler.trace, Budget::new(compiler.trace, compiler.options));
    let selection = Selection { chosen: Vec::new(), parse: Vec::new(), tiled: Vec::new(), budget, bridges: Vec::new() };
    let (mut search, mut finder) = (Search::new(trace, stretches, selection), Rivals::new(compiler, stretches));
    search.survey(false);
    for round in 0..ROUNDS {
        // `powf` may round differently from one system to the next.
        let shrinks_left = (PHASES[0] + PHASES[1]).saturating_sub(round + 1).min(PHASES[1]);
        let allowance: f32 = std::iter::repeat_n(SHRINK, shrinks_left).product();
        search.propose(&mut finder);
        let added = search.add_best(allowance);
        search.prune(allowance, PRUNING_PASSES);
        for dropped in search.rivals.iter().filter(|rival| added.contains(&rival.cover)) {
            *search.trust.entry(dropped.cover.clone()).or_insert(1.0) *= LETDOWN;
        }
        progress();
    }
    search.prune(1.0, usize::MAX);
    search.selection
}

/// Prunes the selection again with the true size of each candidate, or `None` for one that can have no chip.
pub fn refit(trace: &Trace, stretches: &Stretches, mut selection: Selection, sizes: Vec<Option<Size>>) -> Selection {
    let sized = std::mem::take(&mut selection.chosen).into_iter().zip(sizes);
    selection.chosen =
        sized.filter_map(|(old, size)| Some(Candidate::new(trace, &selection.budget, old.cover, size?))).collect();
    let mut search = Search::new(trace, stretches, selection);
    search.prune(1.0, usize::MAX);
    search.selection
}

impl Selection {
    /// What each chosen candidate's chip is to cover: a tile keeps only the sites where it is the first choice.
    pub fn covers(&self) -> Vec<Cover> {
        let used: FxHashSet<_> = self.tiled.iter().flatten().filter_map(|unit| Some((unit.path?, unit.site))).collect();
        let cover = |(number, Candidate { cover, .. }): (usize, &Candidate)| {
            let sites =
                cover.sites.iter().zip(0..).filter(|&(_, site)| !cover.is_tile || used.contains(&(number, site)));
            Cover { sites: sites.map(|(ids, _)| ids.clone()).collect(), ..*cover }
        };
        self.chosen.iter().enumerate().map(cover).collect()
    }

    fn tiling<'a>(&self, &Trace { program, .. }: &Trace<'a>) -> Tiling<'a> {
        let chosen = self.chosen.iter().enumerate().filter(|(_, chosen)| chosen.cover.is_tile);
        let tiles = chosen.flat_map(|(chip, Candidate { cover, size, .. })| {
            let pc = |ids: &[BlockId]| program.pc(ids[0].0 as usize);
            let sites = cover.sites.iter().enumerate();
            sites.map(move |(site, ids)| Tile { chip, site, pc: pc(ids), length: ids.len(), cost: size.cost })
        });
        Tiling::new(program, tiles.collect())
    }

    /// What each block costs where no path covers it.
    fn block_costs(&self, trace: &Trace) -> Vec<f32> {
        let tiling = self.tiling(trace);
        trace.blocks.all().iter().map(|block| tiling.cost(block)).collect()
    }
}

struct Search<'a> {
    trace: &'a Trace<'a>,
    stretches: &'a Stretches,
    selection: Selection,
    rivals: Vec<Candidate>,
    /// The share of its promise that a rival is expected to keep, where that is not all of it.
    trust: FxHashMap<Cover, f64>,
}

fn total_usage(candidates: &[Candidate]) -> Usage {
    candidates.iter().fold(Usage::default(), |total, candidate| total.plus(candidate.usage, 1.0))
}

impl<'a> Search<'a> {
    fn new(trace: &'a Trace, stretches: &'a Stretches, selection: Selection) -> Self {
        Self { trace, stretches, selection, rivals: Vec::new(), trust: FxHashMap::default() }
    }

    fn leftover(&self) -> Leftover<'a> {
        self.stretches.leftover(self.trace, &self.selection.parse)
    }

    fn survey(&mut self, with_rivals: bool) {
        let (trace, block_costs) = (self.trace, self.selection.block_costs(self.trace));
        let blocks =
            Text { ids: &trace.ids, windows: &trace.windows, weights: &trace.weights, stock_costs: &block_costs };
        self.selection.parse = match self.selection.budget.max_path {
            0 => self.survey_each_block(&block_costs, with_rivals),
            _ => self.survey_of(&blocks, false, with_rivals, |_| 0.0),
        };
        let leftover = self.leftover();
        self.selection.tiled = self.survey_of(&leftover.text(), true, with_rivals, |site| leftover.upkeep(site));
    }

    /// With no superblocks a block is parsed alike wherever it runs, so it is surveyed once for all of its runs.
    fn survey_each_block(&mut self, stock_costs: &[f32], with_rivals: bool) -> Vec<Vec<Unit>> {
        let trace = self.trace;
        let ids = &Vec::from_iter((0..stock_costs.len() as u32).map(BlockId));
        let windows = &Vec::from_iter((0..ids.len()).map(|block| block..block + 1));
        let weights = &Vec::from_iter(ids.iter().map(|&id| trace.weigh(trace.positions(id))));
        let alone = self.survey_of(&Text { ids, windows, weights, stock_costs }, false, with_rivals, |_| 0.0);
        let unit = |start: usize| Unit {
            start: start as Position,
            end: start as Position + 1,
            ..alone[trace.ids[start].0 as usize][0]
        };
        trace.windows.par_iter().map(|window| window.clone().map(unit).collect()).collect()
    }

    /// Sets the worth of the tiles, or of all the others.
    fn survey_of(
        &mut self,
        text: &Text,
        tiles: bool,
        with_rivals: bool,
        upkeep: impl Fn(&[BlockId]) -> f32,
    ) -> Vec<Vec<Unit>> {
        let (chosen, rivals) = (&mut self.selection.chosen, if with_rivals { &mut self.rivals[..] } else { &mut [] });
        let index = |candidates: &[Candidate], first: usize| {
            let of_the_kind = (first..).zip(candidates).filter(|(_, own)| own.cover.is_tile == tiles);
            Index::new(of_the_kind, |candidate, site| (candidate.size.cost + upkeep(site)).into())
        };
        let (parse, worths) = text.survey(&index(chosen, 0), &index(rivals, chosen.len()), chosen.len() + rivals.len());
        let surveyed = chosen.iter_mut().chain(rivals).zip(worths).filter(|(own, _)| own.cover.is_tile == tiles);
        surveyed.for_each(|(candidate, worth)| candidate.worth = worth);
        parse
    }

    /// Drops those that save nothing, and then the worst while the set is over `allowance`. They become rivals.
    fn prune(&mut self, allowance: f32, max_passes: usize) {
        for pass in 0.. {
            self.survey(false);
            let dropped = if pass < max_passes { self.drop_worst(allowance) } else { Vec::new() };
            if dropped.is_empty() {
                return;
            }
            self.rivals.extend(dropped);
        }
    }

    fn drop_worst(&mut self, allowance: f32) -> Vec<Candidate> {
        let Selection { chosen, budget, .. } = &mut self.selection;
        let (mut total, mut order) = (total_usage(chosen), Vec::from_iter(0..chosen.len()));
        order.sort_by(|&a, &b| chosen[a].merit(budget).total_cmp(&chosen[b].merit(budget)));
        let excess = order.iter().take_while(|&&index| {
            let is_over = total.greatest() > allowance;
            total = total.plus(chosen[index].usage, -1.0);
            is_over || chosen[index].merit(budget) <= 0.0
        });
        let (mut doomed, mut disturbed) = (vec![false; chosen.len()], FxHashSet::default());
        // The unused go first, since one of them may be all that stands in for another.
        let (unused, used): (Vec<usize>, Vec<_>) = excess.partition(|&&index| chosen[index].worth.rows == 0.0);
        for index in unused.into_iter().chain(used) {
            // Two that stand in for each other both look needless, so one waits for the next survey.
            let Candidate { cover, worth, .. } = &chosen[index];
            if worth.rows == 0.0 || cover.ground().all(|block| !disturbed.contains(&block)) {
                disturbed.extend(cover.ground());
                doomed[index] = true;
            }
        }
        let mut doomed = doomed.into_iter();
        chosen.extract_if(.., |_| doomed.next() == Some(true)).collect()
    }

    /// Takes in the rivals that fit, and a few more that beat the worst of the chosen, and says which those were.
    fn add_best(&mut self, allowance: f32) -> FxHashSet<Cover> {
        self.survey(true);
        let Selection { chosen, budget, .. } = &mut self.selection;
        let before = chosen.len();
        self.rivals.retain(|rival| rival.merit(budget) > 0.0);
        self.rivals.iter_mut().for_each(|rival| rival.worth.saving *= self.trust.get(&rival.cover).unwrap_or(&1.0));
        self.rivals.sort_by(|a, b| b.merit(budget).total_cmp(&a.merit(budget)));
        let (mut total, mut additions) = (total_usage(chosen), FxHashMap::<_, u32>::default());
        budget.reweigh(total);
        let worst = chosen.iter().map(|candidate| candidate.merit(budget)).fold(f64::INFINITY, f64::min);
        chosen.extend(self.rivals.extract_if(.., |rival| {
            let is_crowded = rival.cover.ground().any(|block| additions.get(&block) >= Some(&ADDITIONS_PER_BLOCK));
            let after = total.plus(rival.usage, 1.0);
            let is_wanted = after.greatest() <= allowance
                || (total.greatest() <= allowance * OVERDRAFT && rival.merit(budget) > worst);
            let is_added = is_wanted && !is_crowded && rival.usage.greatest() <= 1.0;
            if is_added {
                total = after;
                let distinct: FxHashSet<_> = rival.cover.ground().collect();
                distinct.into_iter().for_each(|block| *additions.entry(block).or_default() += 1);
            }
            is_added
        }));
        self.rivals.truncate(KEPT_RIVALS);
        chosen[before..].iter().map(|added| added.cover.clone()).collect()
    }

    fn propose(&mut self, finder: &mut Rivals) {
        let proposed = finder.propose(&self.selection, &self.leftover(), &self.selection.tiling(self.trace));
        let candidate = |(cover, size)| Candidate::new(self.trace, &self.selection.budget, cover, size);
        self.rivals.extend(proposed.into_iter().map(candidate));
        let mut seen: FxHashSet<_> = self.selection.chosen.iter().map(|chosen| chosen.cover.clone()).collect();
        self.rivals.retain(|rival| seen.insert(rival.cover.clone()));
    }
}
