//! Every test that proves, in one binary, and the command line's errors.

mod caches;
mod carried;
mod checking;
mod comfort;
mod commands;
mod errors;
mod ethereum;
mod explaining;
mod extensions;
mod failures;
mod harness;
mod hashers;
mod keys;
mod library;
mod manual;
mod packages;
mod precompiles;
mod profiles;
mod report;
mod shapes;
mod shards;
mod slurm;
mod soundness;
mod stored;
mod writing;
