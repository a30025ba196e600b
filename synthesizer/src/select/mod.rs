//! Chooses the paths that make the recorded trace cheapest.
//!
//! Each round parses the trace as the selector would, takes in the rivals that would save most, and drops the paths
//! that earn least for their size. Joining neighbours grows superblocks and unrolls loops. The budget starts loose and
//! tightens, so that a long path is not lost for want of the short ones that it grows from.

mod budget;
mod propose;
mod survey;

use std::collections::BTreeMap;

pub use budget::{Budget, Usage};
use optiprof_fallback::plan::Paths;
use optiprof_program::BlockId;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use survey::Surveyor;
pub use survey::{Unit, Worth};

use crate::compile::{Compiler, Size};

/// The budget starts eight times too large, and shrinks by this factor in a round.
const SHRINK: f32 = 1.138_788_6;
/// The rounds with the loose budget, those in which it shrinks, and those at its true size.
const PHASES: [usize; 3] = [8, 16, 6];
pub const ROUNDS: usize = PHASES[0] + PHASES[1] + PHASES[2];
/// How far over its allowance a set may go before it is pruned, and how many surveys a round spends on that.
const OVERDRAFT: f32 = 1.25;
const PRUNING_PASSES: usize = 4;

/// New paths compiled in a round, and rivals surveyed.
const ESTIMATES: usize = 2000;
const RIVALS: usize = 6000;
/// The runs of a path that its estimate is compiled from.
const ESTIMATE_SAMPLES: usize = 40;
/// Rivals that share a block would save the same cost twice, so a round takes in only a few.
const ADDITIONS_PER_BLOCK: u32 = 3;
/// A superblock seen this few times is more likely a coincidence than a habit.
const COINCIDENCE: f64 = 2.0;
/// Few rows bear out few facts, which makes each row dearer by this share, up to so many rows' cost in all.
const THIN_EVIDENCE: f64 = 0.4;
const MAX_THIN_ROWS: f64 = 16.0;

#[derive(Clone)]
pub struct Path {
    pub blocks: Vec<BlockId>,
    pub size: Size,
    pub usage: Usage,
    pub worth: Worth,
}

pub struct Selection {
    pub paths: Vec<Path>,
    /// The units of each window.
    pub parse: Vec<Vec<Unit>>,
    pub budget: Budget,
}

pub fn select(compiler: &Compiler, progress: &(dyn Fn() + Sync)) -> Selection {
    let budget = Budget::new(compiler.trace, compiler.options);
    let mut search = Search {
        compiler,
        selection: Selection { paths: Vec::new(), parse: Vec::new(), budget },
        rivals: Vec::new(),
        estimates: FxHashMap::default(),
    };
    search.survey(false);
    for round in 0..ROUNDS {
        // `powf` may round differently from one system to the next.
        let shrinks_left = (PHASES[0] + PHASES[1]).saturating_sub(round + 1).min(PHASES[1]);
        let allowance: f32 = std::iter::repeat_n(SHRINK, shrinks_left).product();
        search.propose();
        search.add_best(allowance);
        search.prune(allowance, PRUNING_PASSES);
        progress();
    }
    search.prune(1.0, usize::MAX);
    search.selection
}

/// Prunes the selection again with the true size of each path, or `None` for one that can have no chip.
pub fn refit(compiler: &Compiler, mut selection: Selection, sizes: Vec<Option<Size>>) -> Selection {
    let sized = std::mem::take(&mut selection.paths).into_iter().zip(sizes);
    selection.paths =
        sized.filter_map(|(path, size)| Some(Path::new(compiler, &selection.budget, path.blocks, size?))).collect();
    let mut search = Search { compiler, selection, rivals: Vec::new(), estimates: FxHashMap::default() };
    search.prune(1.0, usize::MAX);
    search.selection
}

struct Search<'a> {
    compiler: &'a Compiler<'a>,
    selection: Selection,
    rivals: Vec<Path>,
    /// `None` for a path that can have no chip.
    estimates: FxHashMap<Vec<BlockId>, Option<Size>>,
}

impl Path {
    fn new(compiler: &Compiler, budget: &Budget, blocks: Vec<BlockId>, size: Size) -> Self {
        let instructions = blocks.iter().map(|&id| compiler.trace.blocks[id].items.len()).sum();
        Self { blocks, size, usage: budget.usage(size, instructions), worth: Worth::default() }
    }
    /// What it would save on runs that were not profiled, for its share of the budget.
    fn merit(&self, budget: &Budget) -> f64 {
        let doubt = if self.blocks.len() > 1 { COINCIDENCE / f64::from(self.worth.rows.max(1)) } else { 0.0 };
        let thin = f64::from(self.size.cost) * (THIN_EVIDENCE * f64::from(self.worth.rows)).min(MAX_THIN_ROWS);
        (self.worth.saving * (1.0 - doubt) - thin - budget.least_saving) / budget.price(self.usage)
    }
}

fn total_usage(paths: &[Path]) -> Usage {
    paths.iter().fold(Usage::default(), |total, path| total.plus(path.usage, 1.0))
}

impl Search<'_> {
    fn survey(&mut self, with_rivals: bool) {
        let rivals = if with_rivals { &mut self.rivals[..] } else { &mut [] };
        let index = |paths: &[Path]| {
            let mut index = Paths::default();
            paths.iter().for_each(|path| _ = index.add(&path.blocks));
            (index, paths.iter().map(|path| path.size.cost).collect::<Vec<_>>())
        };
        let ((chosen, chosen_costs), (rival_index, rival_costs)) = (index(&self.selection.paths), index(rivals));
        let trace = self.compiler.trace;
        let surveyor =
            Surveyor { trace, chosen, chosen_costs: &chosen_costs, rivals: rival_index, rival_costs: &rival_costs };
        let worths: Vec<_>;
        (self.selection.parse, worths) =
            (0..trace.windows.len()).into_par_iter().map(|window| surveyor.window(window)).unzip();
        for (index, path) in self.selection.paths.iter_mut().chain(rivals).enumerate() {
            path.worth = Worth::default();
            worths.iter().for_each(|window| path.worth.add(window[index]));
        }
    }

    /// Drops the paths that save nothing, and then the worst while the set is over `allowance`. They become rivals.
    fn prune(&mut self, allowance: f32, max_passes: usize) {
        for _ in 0..max_passes {
            self.survey(false);
            let dropped = self.drop_worst(allowance);
            if dropped.is_empty() {
                return;
            }
            self.rivals.extend(dropped);
        }
    }

    fn drop_worst(&mut self, allowance: f32) -> Vec<Path> {
        let Selection { paths, budget, .. } = &mut self.selection;
        let (mut total, mut order) = (total_usage(paths), Vec::from_iter(0..paths.len()));
        order.sort_by(|&a, &b| paths[a].merit(budget).total_cmp(&paths[b].merit(budget)));
        let excess = order.iter().take_while(|&&index| {
            let is_over = total.greatest() > allowance;
            total = total.plus(paths[index].usage, -1.0);
            is_over || paths[index].merit(budget) <= 0.0
        });
        let (mut doomed, mut disturbed) = (vec![false; paths.len()], FxHashSet::default());
        for &index in excess {
            // Two paths that stand in for each other both look needless, so one waits for the next survey.
            let path = &paths[index];
            if path.worth.rows == 0 || path.blocks.iter().all(|block| !disturbed.contains(block)) {
                disturbed.extend(path.blocks.iter().copied());
                doomed[index] = true;
            }
        }
        let mut doomed = doomed.into_iter();
        paths.extract_if(.., |_| doomed.next() == Some(true)).collect()
    }

    /// Takes in the rivals that fit, and a few more that beat the worst chosen path.
    fn add_best(&mut self, allowance: f32) {
        self.survey(true);
        let Selection { paths, budget, .. } = &mut self.selection;
        self.rivals.retain(|rival| rival.merit(budget) > 0.0);
        self.rivals.sort_by(|a, b| b.merit(budget).total_cmp(&a.merit(budget)));
        let (mut total, mut additions) = (total_usage(paths), BTreeMap::<BlockId, u32>::new());
        budget.reweigh(total);
        let worst = paths.iter().map(|path| path.merit(budget)).fold(f64::INFINITY, f64::min);
        paths.extend(self.rivals.extract_if(.., |rival| {
            let is_crowded = rival.blocks.iter().any(|block| additions.get(block) >= Some(&ADDITIONS_PER_BLOCK));
            let after = total.plus(rival.usage, 1.0);
            let is_wanted = after.greatest() <= allowance
                || (total.greatest() <= allowance * OVERDRAFT && rival.merit(budget) > worst);
            let is_added = is_wanted && !is_crowded && rival.usage.greatest() <= 1.0;
            if is_added {
                total = after;
                let distinct: FxHashSet<_> = rival.blocks.iter().copied().collect();
                distinct.into_iter().for_each(|block| *additions.entry(block).or_default() += 1);
            }
            is_added
        }));
        self.rivals.truncate(RIVALS / 3);
    }

    /// Adds to the rivals what the last parse suggests.
    fn propose(&mut self) {
        let (compiler, budget) = (self.compiler, &self.selection.budget);

        let mut proposals = propose::propose(compiler.trace, &self.selection.parse, budget.max_path);
        let mut seen = FxHashSet::default();
        proposals.retain(|proposal| seen.insert(proposal.blocks));
        proposals.truncate(RIVALS);
        let new = proposals.iter().filter(|proposal| !self.estimates.contains_key(proposal.blocks));
        let new: Vec<_> = new.take(ESTIMATES).collect();
        self.estimates.par_extend(new.par_iter().map(|proposal| {
            let stride = proposal.places.len().div_ceil(ESTIMATE_SAMPLES);
            let samples: Vec<_> = proposal.places.iter().step_by(stride).copied().collect();
            (proposal.blocks.to_vec(), compiler.estimate(proposal.blocks, &samples, proposal.places.len()))
        }));
        let path = |proposal: &propose::Proposal| {
            let size = (*self.estimates.get(proposal.blocks)?)?;
            Some(Path::new(compiler, budget, proposal.blocks.to_vec(), size))
        };
        self.rivals.extend(proposals.iter().filter_map(path));
        let mut seen: FxHashSet<_> = self.selection.paths.iter().map(|path| path.blocks.clone()).collect();
        self.rivals.retain(|rival| seen.insert(rival.blocks.clone()));
    }
}
