//! App proofs and aggregated ones.

#![no_main]

optiprof_fuzz::target!(|bytes| optiprof_prover::Proof::from_bytes(bytes));
