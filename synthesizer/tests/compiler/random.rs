//! Seeded random programs, trained on some inputs and run on others.

use optiprof_fallback::Limits;
use optiprof_program::Config;
use optiprof_program::testing::{assemble, random_copies, random_input, random_program};
use optiprof_synthesizer::{Options, Technique};
use rayon::prelude::*;

use crate::forgery::assert_no_forgery;
use crate::harness::{UNLIMITED, assert_stretches_meet, checked_run, train};

const BATCH: usize = 500;
/// The forger is slow, and only a second opinion beside the checker's.
const FORGED_SEEDS: u64 = 1000;

/// Set `OPTIPROF_PROGRAMS` for a longer search, and `OPTIPROF_FIRST_SEED` to start it elsewhere.
fn seeds() -> Vec<u64> {
    let setting = |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    (setting("OPTIPROF_FIRST_SEED", 0)..).take(setting("OPTIPROF_PROGRAMS", 120) as usize).collect()
}

/// Every fourth repeats its code, with few chips to go round, so that shapes take much of it.
fn source(seed: u64) -> String {
    if seed % 4 == 3 { random_copies(seed) } else { random_program(seed) }
}

/// Gives the instructions that were fused, all instructions, the chips, and the rows of bridges.
fn check(seed: u64) -> [u64; 4] {
    let mut config = Config::default();
    if seed.is_multiple_of(13) {
        config.app.app_vm_config.system.config.memory_config.decomp = 15;
    }
    let program = assemble(&source(seed), config);
    let options = Options {
        optimism: !seed.is_multiple_of(5),
        superblocks: !seed.is_multiple_of(7),
        shapes: !seed.is_multiple_of(17),
        public_inputs: seed.is_multiple_of(11),
        min_hit: if seed.is_multiple_of(3) { 0.7 } else { 0.95 },
        max_chips: if seed % 4 == 3 { 12 } else { 24 },
        without: seed
            .is_multiple_of(6)
            .then_some(Technique::CarriedState)
            .into_iter()
            .chain((seed % 5 == 2).then_some(Technique::Unrolling))
            .collect(),
        ..Options::default()
    };
    let small = seed.is_multiple_of(2);
    let set = train(&program, &[random_input(1, 160, small), random_input(2, 240, small)], &options);
    let like = checked_run(&program, &set, &random_input(3, 120, small), UNLIMITED);
    let (first, length) = (seed * 7919 % like.tally.all, like.tally.all);
    let cuts = [0, first, length.min(first + seed % 23), length];
    assert_stretches_meet(&program, &set, &random_input(3, 120, small), &cuts, &like);
    let tiny = if seed % 3 == 1 { Limits { messages: 300, ..UNLIMITED } } else { Limits { clock: 200, ..UNLIMITED } };
    checked_run(&program, &set, &random_input(4, 120, !small), tiny);
    assert_no_forgery(&set, &like, usize::from(seed < FORGED_SEEDS));
    let bridges = set.chips.iter().zip(&like.rows).filter(|(chip, _)| chip.bridge().is_some());
    [like.tally.fused, like.tally.all, set.chips.len() as u64, bridges.map(|(_, rows)| rows.len() as u64).sum()]
}

#[test]
fn random_programs_end_as_on_the_stock_vm_and_admit_no_forgery() {
    let (mut totals, mut failed) = ([0; 4], Vec::new());
    for seeds in seeds().chunks(BATCH) {
        // A long search goes on past a failure, to find the others.
        let outcomes: Vec<_> = seeds.par_iter().map(|&seed| std::panic::catch_unwind(|| check(seed))).collect();
        for (&seed, outcome) in seeds.iter().zip(outcomes) {
            match outcome {
                Ok(counts) => totals = std::array::from_fn(|index| totals[index] + counts[index]),
                Err(_) => failed.push(seed),
            }
        }
        println!(
            "up to seed {:?}: {totals:?} fused, instructions, chips and crossings; failed: {failed:?}",
            seeds.last()
        );
    }
    assert!(failed.is_empty(), "{failed:?} fail. The first is:\n{}", source(failed[0]));
    assert!(totals[0] * 10 > totals[1] * 7, "chips prove too little");
    assert!(totals[3] >= seeds().len() as u64, "rows carry too little");
}

/// The first chooses between the same bytes twice. In the second, a later branch makes a select's two sides equal.
#[test]
fn rare_programs_pass() {
    assert!([33_132, 90_494].map(check).iter().all(|[fused, ..]| *fused > 0));
}
