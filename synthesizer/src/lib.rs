//! Compiles a profile into fused chips.

mod compile;
mod every_block;
mod evidence;
mod lift;
mod likeness;
mod lower;
mod secrets;
mod select;
mod timing;
mod trace;
mod twins;

use compile::Compiler;
use optiprof_chip::ChipSet;
use optiprof_profiler::Profile;
use optiprof_program::{Program, Selects};
use rayon::prelude::*;
use select::{Cover, Selection, Stretches};
use serde::{Deserialize, Serialize};
use trace::{Sample, Trace};
use twins::Circuits;

/// How many times [`synthesize`] reports progress.
pub const PROGRESS_STEPS: usize = select::ROUNDS;

/// The runs that a tile's facts are judged on.
const TILE_SAMPLES: usize = 4000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// The least share of a path's runs on which all the facts of its chip must hold.
    pub min_hit: f64,
    pub max_chips: usize,
    /// What the configuration's extensions take of the budget. `Workspace` sets it.
    #[serde(default)]
    pub extension_columns: usize,
    /// Whether chips may rely on facts about values and timing.
    pub optimism: bool,
    /// Whether a path may be longer than a basic block.
    pub superblocks: bool,
    /// Whether one chip may prove the same opcodes and dataflow in several places.
    #[serde(default)]
    pub shapes: bool,
    /// Ignores what a proof can hold. Such a set can be measured and not proved.
    pub unbounded: bool,
    /// Whether any byte of the training runs may become a constant in a chip.
    pub public_inputs: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            min_hit: 0.95,
            max_chips: 231,
            extension_columns: 0,
            optimism: true,
            superblocks: true,
            shapes: true,
            unbounded: false,
            public_inputs: false,
        }
    }
}

/// The result depends on the arguments alone, and not on the number of threads.
pub fn synthesize(program: &Program, profile: &Profile, options: &Options, progress: &(dyn Fn() + Sync)) -> ChipSet {
    let selects = if options.superblocks { trace::unpredictable_branches(program, profile) } else { Selects::new() };
    let trace = Trace::new(program, profile, &selects);
    let plain_size = if options.public_inputs { u32::MAX } else { secrets::plain_size(profile) };
    let compiler = Compiler { trace: &trace, options, plain_size };
    let stretches = Stretches::new(&trace, plain_size);
    let estimated = select::select(&compiler, &stretches, progress);
    // Paths were chosen by estimates. Dropping one later would change what comes before the others, and with it their
    // timing, so the choice is settled on real sizes before the circuits are final.
    let sizes = circuits(&compiler, &stretches, &estimated).iter().map(Circuits::size).collect();
    let selection = select::refit(&trace, &stretches, estimated, sizes);
    let mut chips = twins::choose(circuits(&compiler, &stretches, &selection), &selection.budget.whole());
    if options.unbounded {
        chips.extend(every_block::careful_chips(&compiler, &chips));
    }
    ChipSet { selects: selects.clone(), chips }
}

/// Compiles each chosen path from all of its rows in the parse, and each tile from what the paths leave over.
fn circuits(compiler: &Compiler, stretches: &Stretches, selection: &Selection) -> Vec<Circuits> {
    let (trace, Selection { chosen, parse, .. }) = (compiler.trace, selection);
    let (covers, leftover) = (selection.covers(), stretches.leftover(trace, parse));
    let of_tile = |cover: &Cover| if cover.is_tile { leftover.samples(cover, TILE_SAMPLES).0 } else { Vec::new() };
    let mut samples: Vec<_> = covers.iter().map(of_tile).collect();
    for unit in parse.iter().flatten() {
        unit.path.inspect(|&path| samples[path].push(Sample::at(unit.start, unit.site)));
    }
    let code: Vec<_> = covers.iter().map(|cover| cover.code(trace)).collect();
    let lifted = code.par_iter().zip(&samples).map(|(sites, samples)| compiler.lift(sites, samples, samples.len()));
    let mut lifted: Vec<_> = lifted.collect();
    timing::observe(trace, parse, &mut lifted, &samples);
    let all = (chosen, &code, lifted, twins::looping(parse, chosen)).into_par_iter().with_max_len(1);
    let circuits = all.map(|(candidate, sites, lifted, loops)| {
        let variants = lifted.map(|lifted| compiler.variants(sites, &lifted, candidate.size.cost));
        Circuits { variants: variants.unwrap_or_default(), worth: candidate.worth, loops }
    });
    circuits.collect()
}
