//! `chips.json`, through to the checker's verdict.

#![no_main]

optiprof_fuzz::target!(|bytes| optiprof_fuzz::check(bytes, optiprof_fuzz::DERIVATIONS));
