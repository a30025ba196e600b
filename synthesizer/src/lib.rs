//! Compiles a profile into fused chips.

mod compile;
mod evidence;
mod lift;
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
use select::Selection;
use serde::{Deserialize, Serialize};
use trace::Trace;
use twins::Circuits;

/// How many times [`synthesize`] reports progress.
pub const PROGRESS_STEPS: usize = select::ROUNDS;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// The least share of a path's runs on which all the facts of its chip must hold.
    pub min_hit: f64,
    pub max_chips: usize,
    /// Whether chips may rely on facts about values and timing.
    pub optimism: bool,
    /// Whether a path may be longer than a basic block.
    pub superblocks: bool,
    /// Ignores what a proof can hold. Such a set can be measured and not proved.
    pub unbounded: bool,
    /// Whether any byte of the training runs may become a constant in a chip.
    pub public_inputs: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            min_hit: 0.95,
            max_chips: 232,
            optimism: true,
            superblocks: true,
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
    let estimated = select::select(&compiler, progress);
    // Paths were chosen by estimates. Dropping one later would change what comes before the others, and with it their
    // timing, so the choice is settled on real sizes before the circuits are final.
    let sizes = circuits(&compiler, &estimated).iter().map(Circuits::size).collect();
    let selection = select::refit(&compiler, estimated, sizes);
    let chips = twins::choose(circuits(&compiler, &selection), &selection.budget.whole());
    ChipSet { selects: selects.clone(), chips }
}

/// Compiles each chosen path from all of its rows in the parse.
fn circuits(compiler: &Compiler, Selection { paths, parse, .. }: &Selection) -> Vec<Circuits> {
    let mut samples = vec![Vec::new(); paths.len()];
    parse.iter().flatten().for_each(|unit| _ = unit.path.map(|path| samples[path].push(unit.start)));
    let lift = |(path, samples): (&select::Path, &Vec<_>)| compiler.lift(&path.blocks, samples, samples.len());
    let mut lifted: Vec<_> = paths.par_iter().zip(&samples).map(lift).collect();
    timing::observe(compiler.trace, parse, &mut lifted);
    let paths = paths.par_iter().zip(lifted).zip(twins::looping(parse, paths)).with_max_len(1);
    let lower = |((path, lifted), loops): ((&select::Path, Option<_>), _)| {
        let variants = lifted.map(|lifted| compiler.variants(&path.blocks, &lifted, path.size.cost));
        Circuits { variants: variants.unwrap_or_default(), worth: path.worth, loops }
    };
    paths.map(lower).collect()
}
