//! The prover's own techniques.

use clap::ValueEnum;

/// What can be turned off while proving or measuring, to see what it contributes. None changes the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Speedup {
    /// Segment ends and chips that are chosen to keep padding low
    Padding,
    /// Filling a batch of a chip's rows at once
    Lanes,
    /// Running the next segment while this one is proved
    Pipelining,
    /// Leaving out the lookup tables that a segment does not use
    TableSizing,
    /// Our own prover in place of OpenVM's
    Device,
}
