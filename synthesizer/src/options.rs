//! What the compiler may do.

use std::collections::BTreeSet;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// The least share of a path's runs on which all the facts of its chip must hold.
    pub min_hit: f64,
    pub max_chips: usize,
    /// What the configuration's extensions take of the budget. `Workspace` sets it.
    #[serde(default)]
    pub extension_columns: usize,
    /// Whether chips may rely on facts about values and timing.
    pub optimism: bool,
    /// Whether a path may be longer than a basic block.
    pub superblocks: bool,
    /// Whether one chip may prove the same opcodes and dataflow in several places.
    #[serde(default)]
    pub shapes: bool,
    /// Ignores what a proof can hold. Such a set can be measured and not proved.
    pub unbounded: bool,
    /// Whether any byte of the training runs may become a constant in a chip.
    pub public_inputs: bool,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub without: BTreeSet<Technique>,
}

/// What can be turned off, to measure what it contributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Technique {
    /// Words as bits, where that is cheaper than bytes
    Bits,
    /// One set of carries for a chain of additions
    AdditionChains,
    /// Shared carries in sums and products of several words
    WideArithmetic,
    /// Values that rows hand to each other without memory
    CarriedState,
    /// One timestamp check for words that were last touched together
    SharedTimestamps,
    /// Several turns of a loop in one row
    Unrolling,
    /// Both arms of a short branch in one row
    Selects,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            min_hit: 0.95,
            max_chips: 230,
            extension_columns: 0,
            optimism: true,
            superblocks: true,
            shapes: true,
            unbounded: false,
            public_inputs: false,
            without: BTreeSet::new(),
        }
    }
}

impl Options {
    pub fn allows(&self, technique: Technique) -> bool {
        !self.without.contains(&technique)
    }
}
