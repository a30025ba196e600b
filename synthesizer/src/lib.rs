//! Compiles a profile into fused chips.

mod compile;
mod every_block;
mod evidence;
mod heap;
mod lift;
mod likeness;
mod lower;
mod options;
mod outlook;
mod secrets;
mod select;
mod timing;
mod trace;
mod twins;
mod unprofiled;

use compile::Compiler;
pub use options::{Options, Technique};
use optiprof_chip::ChipSet;
use optiprof_profiler::Profile;
use optiprof_program::{Program, Selects};
pub use outlook::Outlook;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
pub use select::Limit;
use select::{Cover, Registers, Selection, Stretches};
use trace::{Sample, Trace};
use twins::Circuits;
pub use unprofiled::unprofiled_chip;

/// How many times [`synthesize`] reports progress.
pub const PROGRESS_STEPS: usize = select::ROUNDS;

/// The runs that a tile's facts are judged on.
const TILE_SAMPLES: usize = 4000;

/// The result depends on the arguments alone, and not on the number of threads.
pub fn synthesize(program: &Program, profile: &Profile, options: &Options, progress: &(dyn Fn() + Sync)) -> ChipSet {
    let may_select = options.superblocks && options.allows(Technique::Selects);
    let selects = if may_select { trace::unpredictable_branches(program, profile) } else { Selects::new() };
    let trace = Trace::new(program, profile, &selects);
    let plain_size = if options.public_inputs { u32::MAX } else { secrets::plain_size(profile) };
    let compiler = Compiler { trace: &trace, options, plain_size };
    let stretches = Stretches::new(&trace, plain_size);
    let estimated = select::select(&compiler, &stretches, progress);
    // Paths were chosen by estimates. Dropping one later would change what comes before the others, and with it their
    // timing, so the choice is settled on real sizes before the circuits are final.
    let drafts = circuits(&compiler, &stretches, &estimated);
    let sizes = drafts.iter().map(Circuits::size).collect();
    let drafts = estimated.chosen.iter().map(|chosen| chosen.cover.clone()).zip(drafts).collect();
    let plain = select::refit(&trace, &stretches, estimated, sizes);
    let (paths, selection) = carrying(&compiler, &stretches, &plain, drafts)
        .unwrap_or_else(|| (circuits(&compiler, &stretches, &plain), plain));
    let mut chips = twins::choose(paths, &selection.budget.whole());
    chips.extend(selection.bridges);
    if options.unbounded {
        chips.extend(every_block::careful_chips(&compiler, &chips));
    }
    ChipSet { selects: selects.clone(), spare_hasher: !chips.is_empty(), chips }
}

/// The circuits and the selection with carried state. Bundles too are chosen by estimates, so they stay only if the
/// real circuits make the trace cheaper than the `drafts` do, which carry nothing.
fn carrying(
    compiler: &Compiler,
    stretches: &Stretches,
    plain: &Selection,
    drafts: FxHashMap<Cover, Circuits>,
) -> Option<(Vec<Circuits>, Selection)> {
    if !compiler.options.allows(Technique::CarriedState) || compiler.options.unbounded {
        return None;
    }
    let registers = |cover: &Cover| Some(Registers::new(&drafts[cover].single()?.chip));
    let selection = select::with_bundles(compiler, stretches, plain, registers)?;
    let before = Vec::from_iter(plain.chosen.iter().map(|chosen| drafts[&chosen.cover].expected_cost()));
    drop(drafts);
    let paths = circuits(compiler, stretches, &selection);
    let after = Vec::from_iter(paths.iter().map(Circuits::expected_cost));
    (selection.cost(compiler.trace, &after) < plain.cost(compiler.trace, &before)).then_some((paths, selection))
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
    let lifted = (chosen, &code, &samples).into_par_iter().map(|(candidate, sites, samples)| {
        let mut lifted = compiler.lift(sites, samples, samples.len()).filter(|_| candidate.worth.rows > 0.0)?;
        lifted.carry(candidate.bundles, trace, samples, compiler.plain_size);
        Some(lifted)
    });
    let mut lifted: Vec<_> = lifted.collect();
    timing::observe(trace, parse, &mut lifted, &samples);
    let all = (chosen, &code, lifted, twins::looping(parse, chosen)).into_par_iter().with_max_len(1);
    let circuits = all.map(|(candidate, sites, lifted, loops)| {
        let variants = lifted.map(|lifted| compiler.variants(sites, &lifted, candidate.size.cost));
        Circuits { variants: variants.unwrap_or_default(), worth: candidate.worth, loops }
    });
    circuits.collect()
}
