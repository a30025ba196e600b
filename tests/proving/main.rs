//! Every test that proves, in one binary, and the command line's errors.

mod carried;
mod checking;
mod commands;
mod errors;
mod ethereum;
mod extensions;
mod failures;
mod harness;
mod keys;
mod precompiles;
mod shapes;
mod soundness;
mod stored;
mod writing;
