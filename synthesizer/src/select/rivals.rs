//! Finds the candidates that a round looks at, and estimates the size of each once.

use optiprof_fallback::Tiling;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::families::{Families, Name};
use super::leftover::{Leftover, Stretches};
use super::propose::{Proposal, propose};
use super::tiles::Tiles;
use super::{Cover, Selection};
use crate::Technique;
use crate::compile::{Compiler, Size};
use crate::trace::Sample;

/// The paths that a round surveys, and how many of them it may compile.
pub const PATHS: [usize; 2] = [6000, 2000];
/// The same for families of paths, and for tiles.
const FAMILIES: [usize; 2] = [600, 200];
const TILES: [usize; 2] = [300, 150];
/// Fewer are compiled if they have more instructions than this on average.
const MEAN_LENGTH: usize = 64;
/// The runs that an estimate is compiled from.
const ESTIMATE_SAMPLES: usize = 40;
/// A busy path gets one run in so many instead, up to a limit. An unlucky estimate would keep its loop from growing.
const BUSY_STRIDE: usize = 40;
const MAX_ESTIMATE_SAMPLES: usize = 320;

pub struct Rivals<'a> {
    compiler: &'a Compiler<'a>,
    shapes: Option<(Families<'a>, Tiles)>,
    /// `None` for what can have no chip.
    estimates: FxHashMap<Cover, Option<Size>>,
    families: FxHashMap<Name, Option<(Cover, Size)>>,
}

impl<'a> Rivals<'a> {
    pub fn new(compiler: &'a Compiler, stretches: &Stretches) -> Self {
        let (trace, options) = (compiler.trace, compiler.options);
        // With a chip for every block, shapes would add nothing.
        let shapes =
            (options.shapes && !options.unbounded).then(|| (Families::new(trace), Tiles::new(trace, stretches)));
        Self { compiler, shapes, estimates: FxHashMap::default(), families: FxHashMap::default() }
    }

    /// What the last parse suggests.
    pub fn propose(&mut self, selection: &Selection, leftover: &Leftover, tiling: &Tiling) -> Vec<(Cover, Size)> {
        let mut proposals = propose(self.compiler.trace, &selection.parse, selection.budget.max_path);
        let mut rivals = self.families(&proposals);
        let mut seen = FxHashSet::default();
        proposals.retain(|proposal| seen.insert(proposal.blocks));
        let paths: Vec<_> = proposals.iter().take(PATHS[0]).map(|proposal| Cover::path(proposal.blocks)).collect();
        rivals.extend(self.sized(paths, PATHS[1], |index, _| {
            let places = proposals[index].places.iter();
            thinned(places.map(|&position| Sample::at(position, 0)))
        }));
        if let Some((_, tiles)) = &self.shapes {
            let known = |tile: &Cover| Some(self.estimates.get(tile)?.map_or(f32::INFINITY, |size| size.cost));
            let tiles = tiles.propose(leftover, tiling, known).into_iter().take(TILES[0]).cloned().collect();
            rivals.extend(self.sized(tiles, TILES[1], |_, tile| leftover.samples(tile, ESTIMATE_SAMPLES)));
        }
        let repeats = |ids: &Vec<_>| FxHashSet::from_iter(ids).len() < ids.len();
        if !self.compiler.options.allows(Technique::Unrolling) {
            rivals.retain(|(cover, _)| !cover.sites.iter().any(repeats));
        }
        rivals
    }

    /// Those that can have a chip, after up to `most` new ones have been compiled.
    fn sized(
        &mut self,
        covers: Vec<Cover>,
        most: usize,
        samples: impl Fn(usize, &Cover) -> (Vec<Sample>, usize) + Sync,
    ) -> Vec<(Cover, Size)> {
        let new = covers.iter().enumerate().filter(|(_, cover)| !self.estimates.contains_key(cover));
        let compiler = self.compiler;
        let new = affordable(new, most, |(_, cover)| cover.instructions(compiler.trace));
        let estimate =
            |(index, cover): (usize, &Cover)| (cover.clone(), estimate(compiler, cover, samples(index, cover)));
        self.estimates.par_extend(new.into_par_iter().map(estimate));
        covers.into_iter().filter_map(|cover| Some((*self.estimates.get(&cover)?)?).map(|size| (cover, size))).collect()
    }

    /// A family promises what its proposed paths do together.
    fn families(&mut self, proposals: &[Proposal]) -> Vec<(Cover, Size)> {
        let Some((families, _)) = &self.shapes else { return Vec::new() };
        let names: Vec<Vec<_>> =
            proposals.par_iter().map(|proposal| families.names(proposal.blocks).collect()).collect();
        let (mut numbers, mut proposed) = (FxHashMap::default(), Vec::new());
        for (name, proposal) in
            names.iter().zip(proposals).flat_map(|(names, path)| names.iter().map(move |&name| (name, path)))
        {
            let number = *numbers.entry(name).or_insert(proposed.len());
            proposed.extend((number == proposed.len()).then_some((name, proposal.blocks, 0.0)));
            proposed[number].2 += proposal.promise;
        }
        proposed.retain(|(name, ..)| !matches!(self.families.get(name), Some(None)));
        proposed.sort_by(|a, b| b.2.total_cmp(&a.2));
        proposed.truncate(FAMILIES[0]);
        let new = proposed.iter().filter(|(name, ..)| !self.families.contains_key(name));
        let compiler = self.compiler;
        let new = affordable(new, FAMILIES[1], |(_, blocks, _)| compiler.trace.items(blocks).count());
        self.families.par_extend(new.into_par_iter().map(|&(name, blocks, _)| {
            let sized = |(cover, runs): (Cover, Vec<Sample>)| {
                estimate(compiler, &cover, thinned(runs.into_iter())).map(|size| (cover, size))
            };
            (name, families.find(name, blocks).and_then(sized))
        }));
        proposed.iter().filter_map(|(name, ..)| self.families.get(name)?.clone()).collect()
    }
}

/// The first `most` candidates, or fewer if they are long.
fn affordable<T>(candidates: impl Iterator<Item = T>, most: usize, length: impl Fn(&T) -> usize) -> Vec<T> {
    let mut left = most * MEAN_LENGTH;
    let has_time = |candidate: &T| {
        let before = left;
        left = left.saturating_sub(length(candidate));
        before > 0
    };
    candidates.take(most).take_while(has_time).collect()
}

fn thinned(runs: impl ExactSizeIterator<Item = Sample>) -> (Vec<Sample>, usize) {
    let population = runs.len();
    let samples = (population / BUSY_STRIDE).clamp(ESTIMATE_SAMPLES, MAX_ESTIMATE_SAMPLES);
    (runs.step_by(population.div_ceil(samples)).collect(), population)
}

fn estimate(compiler: &Compiler, cover: &Cover, (samples, population): (Vec<Sample>, usize)) -> Option<Size> {
    compiler.estimate(&cover.code(compiler.trace), &samples, population)
}
