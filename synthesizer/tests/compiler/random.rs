//! Seeded random programs, trained on some inputs and run on others.

use optiprof_fallback::Limits;
use optiprof_program::Config;
use optiprof_program::testing::{assemble, random_input, random_program};
use optiprof_synthesizer::Options;
use rayon::prelude::*;

use crate::forgery::assert_no_forgery;
use crate::harness::{UNLIMITED, checked_run, train};

/// Set `OPTIPROF_PROGRAMS` for a longer search.
fn programs() -> u64 {
    std::env::var("OPTIPROF_PROGRAMS").map_or(120, |count| count.parse().unwrap())
}

#[test]
fn random_programs_end_as_on_the_stock_vm_and_admit_no_forgery() {
    let check = |seed: u64| {
        let source = random_program(seed);
        let _named_on_failure = Seed(seed);
        let program = assemble(&source, Config::default());
        let options = Options {
            optimism: !seed.is_multiple_of(5),
            superblocks: !seed.is_multiple_of(7),
            public_inputs: seed.is_multiple_of(11),
            min_hit: if seed.is_multiple_of(3) { 0.7 } else { 0.95 },
            max_chips: 24,
            ..Options::default()
        };
        let small = seed.is_multiple_of(2);
        let set = train(&program, &[random_input(1, 160, small), random_input(2, 240, small)], &options);
        let like = checked_run(&program, &set, &random_input(3, 120, small), UNLIMITED);
        checked_run(&program, &set, &random_input(4, 120, !small), Limits { clock: 200, ..UNLIMITED });
        assert_no_forgery(&set, &like, 1);
        (like.tally.fused, like.tally.all)
    };
    let (fused, all) = (0..programs()).into_par_iter().map(check).reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    assert!(fused * 10 > all * 7, "chips proved only {fused} of {all} instructions");
}

struct Seed(u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("seed {}:\n{}", self.0, random_program(self.0));
        }
    }
}
