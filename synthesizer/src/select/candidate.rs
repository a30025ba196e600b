//! What may get a chip: a path, the paths of one shape, or a tile.

use std::sync::Arc;

use optiprof_chip::{Bundle, Site};
use optiprof_program::BlockId;

use super::{Budget, Usage, Worth};
use crate::compile::Size;
use crate::trace::Trace;

/// A superblock seen this few times is more likely a coincidence than a habit.
const COINCIDENCE: f64 = 2.0;
/// Few rows bear out few facts, which makes each row dearer by this share, up to so many rows' cost in all.
const THIN_EVIDENCE: f64 = 0.4;
const MAX_THIN_ROWS: f64 = 16.0;
/// Nearly all shapes meet at some rare site, so only their busiest count as contested.
const BUSY_SITES: usize = 24;

/// The code that a chip would stand for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Cover {
    /// The blocks of each site, busiest first. For a tile, each instruction counts as a block, and its index as the id.
    pub sites: Arc<[Vec<BlockId>]>,
    pub is_tile: bool,
}

#[derive(Clone)]
pub struct Candidate {
    pub cover: Cover,
    pub size: Size,
    pub usage: Usage,
    pub worth: Worth,
    pub bundles: [Bundle; 2],
}

impl Cover {
    pub fn path(blocks: &[BlockId]) -> Self {
        Self { sites: [blocks.to_vec()].into(), is_tile: false }
    }

    pub fn code(&self, trace: &Trace) -> Vec<Site> {
        let site = |ids: &Vec<BlockId>| match self.is_tile {
            true => {
                let code = trace.program.straight_code(trace.program.pc(ids[0].0 as usize));
                Site { blocks: Vec::new(), path: code.take(ids.len()).collect() }
            }
            false => Site {
                blocks: ids.iter().map(|&id| trace.blocks[id].start()).collect(),
                path: trace.items(ids).copied().collect(),
            },
        };
        self.sites.iter().map(site).collect()
    }

    /// Of one site.
    pub fn instructions(&self, trace: &Trace) -> usize {
        if self.is_tile { self.sites[0].len() } else { trace.items(&self.sites[0]).count() }
    }

    /// Where it competes with others.
    pub fn ground(&self) -> impl Iterator<Item = (bool, BlockId)> + '_ {
        self.sites.iter().take(BUSY_SITES).flatten().map(|&id| (self.is_tile, id))
    }
}

impl Candidate {
    pub fn new(trace: &Trace, budget: &Budget, cover: Cover, size: Size) -> Self {
        let instructions = cover.instructions(trace);
        Self {
            cover,
            size,
            usage: budget.usage(size, instructions),
            worth: Worth::default(),
            bundles: Default::default(),
        }
    }

    /// What it would save on runs that were not profiled, for its share of the budget.
    pub fn merit(&self, budget: &Budget) -> f64 {
        let is_superblock = !self.cover.is_tile && self.cover.sites[0].len() > 1;
        let doubt = if is_superblock { COINCIDENCE / self.worth.rows.max(1.0) } else { 0.0 };
        let thin = f64::from(self.size.cost) * (THIN_EVIDENCE * self.worth.rows).min(MAX_THIN_ROWS);
        (self.worth.saving * (1.0 - doubt) - thin - budget.least_saving) / budget.price(self.usage)
    }
}
