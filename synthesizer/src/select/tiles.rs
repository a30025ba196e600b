//! Shapes within blocks: every short stretch of straight code that recurs in what has run.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use optiprof_chip::cost;
use optiprof_fallback::Tiling;
use optiprof_program::{BlockId, Item};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Cover;
use super::leftover::{Leftover, Stretches};
use crate::likeness::Likeness;
use crate::trace::Trace;

const MAX_TILE: usize = 32;
/// Only so many instructions, the busiest, may start a tile. Each takes kilobytes here.
const MAX_STARTS: usize = 200_000;
/// A guess at a row's cost before it is compiled: by itself, for each word that it touches, and for each instruction.
const GUESS: [f32; 3] = [
    3.0 * cost::LOOKUP + 10.0 * cost::CELL,
    cost::ACCESS + cost::LOOKUP + 7.0 * cost::CELL,
    cost::BYTE_CHECK + 2.5 * cost::CELL,
];

pub struct Tiles {
    /// Each with a guess at the cost of its row.
    all: Vec<(Cover, f32)>,
}

impl Tiles {
    pub fn new(trace: &Trace, stretches: &Stretches) -> Self {
        let program = trace.program;
        let mut starts = Vec::from_iter(BTreeSet::from_iter(stretches.all().flatten().copied()));
        starts.sort_by_key(|id| {
            Reverse(trace.profile.cells.get(&program.pc(id.0 as usize)).map(|cells| cells.executions))
        });
        starts.truncate(MAX_STARTS);
        let code = |start: BlockId| Vec::from_iter(program.straight_code(program.pc(start.0 as usize)).take(MAX_TILE));
        let groups = Likeness::ALL.par_iter().map(|likeness| {
            // A trie of tokens: each node is a shape, and has the sites where it starts.
            let (mut children, mut nodes) = (FxHashMap::default(), Vec::<(usize, Vec<BlockId>)>::new());
            for &start in &starts {
                let mut node = usize::MAX;
                for (token, length) in likeness.tokens(&code(start)).zip(1..) {
                    node = *children.entry((node, token)).or_insert(nodes.len());
                    nodes.extend((node == nodes.len()).then_some((length, Vec::new())));
                    nodes[node].1.push(start);
                }
            }
            nodes.retain(|node| node.1.len() > 1);
            nodes
        });
        let (groups, mut seen) = (groups.collect::<Vec<_>>(), FxHashSet::default());
        let tile = |(length, starts): &(usize, Vec<BlockId>)| {
            let sites = starts.iter().map(|start| (start.0..).take(*length).map(BlockId).collect()).collect();
            (Cover { sites, is_tile: true }, guess(&code(starts[0])[..*length]))
        };
        Self { all: groups.iter().flatten().filter(|group| seen.insert(*group)).map(tile).collect() }
    }

    /// Those that may beat the present tiling, the most promising first. `known` gives the cost of a compiled one.
    pub fn propose(
        &self,
        leftover: &Leftover,
        tiling: &Tiling,
        known: impl Fn(&Cover) -> Option<f32> + Sync,
    ) -> Vec<&Cover> {
        let promise = |cover: &Cover, cost: f32| {
            let gains = cover.sites.iter().map(|site| {
                let (first, runs) = (site[0].0 as usize, leftover.runs[site[0].0 as usize]);
                runs * (tiling.stretch_cost(first..first + site.len()) - cost - leftover.upkeep(site)).max(0.0)
            });
            gains.sum::<f32>()
        };
        let promises =
            self.all.par_iter().map(|(cover, guess)| (promise(cover, known(cover).unwrap_or(*guess)), cover));
        let mut promising: Vec<_> = promises.filter(|tile| tile.0 > 0.0).collect();
        promising.sort_by(|a, b| b.0.total_cmp(&a.0));
        promising.into_iter().map(|tile| tile.1).collect()
    }
}

fn guess(code: &[Item]) -> f32 {
    let registers = BTreeSet::from_iter(code.iter().flat_map(|item| item.instruction.registers()).flatten());
    let words = registers.len() + code.iter().filter(|item| item.instruction.accesses_memory()).count();
    GUESS[0] + GUESS[1] * words as f32 + GUESS[2] * code.len() as f32
}
