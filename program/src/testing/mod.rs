//! Small programs for tests: an assembler, and a seeded generator.

mod assembler;
mod random;

pub use assembler::{DATA, assemble};
pub use random::{random_copies, random_input, random_program};
