//! `openvm.toml`.

#![no_main]

use optiprof_program::Config;
use optiprof_prover::{DEFAULT_MEMORY_GIB, SegmentLimits, check_parameters};

fn read(bytes: &[u8]) -> Option<()> {
    let config = Config::from_toml(str::from_utf8(bytes).ok()?).ok()?;
    let (parameters, _, _) = (&config.app.system_params, config.digest(), config.ignored_keys());
    check_parameters(parameters).ok()?;
    let limits = SegmentLimits::new(&config, parameters, DEFAULT_MEMORY_GIB).ok()?;
    assert!(limits.are_plausible(parameters), "a set made with this configuration could not be opened");
    Some(())
}

optiprof_fuzz::target!(|bytes| read(bytes));
