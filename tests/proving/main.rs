//! Every test that proves, in one binary, and the command line's errors.

mod commands;
mod errors;
mod harness;
mod soundness;
