//! What an unbounded set has beside its chosen paths: a careful chip for every block that has run.
//!
//! The windows show only a sample of a long profile, and a path that misses needs something to fall back on.

use std::cmp::Reverse;

use optiprof_chip::{Chip, cost};
use optiprof_program::BlockId;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::compile::Compiler;
use crate::select::Cover;
use crate::trace::{Sample, Trace};

/// Half of what an unbounded set may hold.
const MAX_INSTRUCTIONS: usize = 125_000;
/// They only have to show which pointers meet.
const SAMPLES: usize = 40;

/// The busiest first, as many as may have a chip.
pub fn blocks(trace: &Trace) -> Vec<BlockId> {
    let mut ids: Vec<_> =
        (0..trace.blocks.all().len() as u32).map(BlockId).filter(|&id| !trace.blocks[id].is_system()).collect();
    ids.sort_by_key(|&id| Reverse(trace.profile.cells.get(&trace.blocks[id].start()).map(|cells| cells.executions)));
    let mut instructions = 0;
    ids.retain(|&id| {
        instructions += trace.blocks[id].items.len();
        instructions <= MAX_INSTRUCTIONS
    });
    ids
}

/// For the blocks that have no such chip among `chosen`.
pub fn careful_chips(compiler: &Compiler, chosen: &[Chip]) -> Vec<Chip> {
    let careful = chosen.iter().filter(|chip| chip.blocks.len() == 1 && chip.facts().next().is_none());
    let (trace, served): (_, FxHashSet<_>) = (compiler.trace, careful.map(Chip::start).collect());
    let wanting = blocks(trace).into_par_iter().filter(|&id| !served.contains(&trace.blocks[id].start()));
    let chips = wanting.filter_map(|id| {
        let runs = trace.positions(id).iter().step_by(trace.positions(id).len().div_ceil(SAMPLES).max(1));
        let samples: Vec<_> = runs.map(|&position| Sample::at(position, 0)).collect();
        compiler.careful(&Cover::path(&[id]).code(trace), &samples, cost::row)
    });
    chips.collect()
}
