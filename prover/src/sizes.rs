//! What a proof commits to, in all and by kind of row.

use std::iter::Sum;
use std::ops::AddAssign;

use optiprof_chip::cost;
use serde::Serialize;

/// Of a whole proof as it is committed: padding, memory and lookup tables included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Sizes {
    pub cells: u64,
    pub messages: u64,
}

impl Sizes {
    /// In units of one cell, on OpenVM's device, so that a stock proof can be compared.
    pub fn cost(self) -> u64 {
        self.cells + cost::OPENVM_MESSAGE * self.messages
    }
}

impl AddAssign for Sizes {
    fn add_assign(&mut self, other: Self) {
        self.cells += other.cells;
        self.messages += other.messages;
    }
}

impl Sum for Sizes {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Fused,
    /// The stock rows of RV32IM instructions, hints and phantom instructions.
    Fallback,
    Precompiles,
    /// The commitment to touched memory.
    Memory,
    /// What every segment repeats: the program, lookup tables, the pin and the table of sites.
    Tables,
    /// Of every AIR, so the other parts have none.
    Padding,
}

impl Part {
    pub const ALL: [Self; 6] =
        [Self::Fused, Self::Fallback, Self::Precompiles, Self::Memory, Self::Tables, Self::Padding];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fused => "fused",
            Self::Fallback => "fallback",
            Self::Precompiles => "precompiles",
            Self::Memory => "memory",
            Self::Tables => "tables",
            Self::Padding => "padding",
        }
    }
}

/// In the order of [`Part::ALL`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parts(pub [Sizes; Part::ALL.len()]);

impl Parts {
    pub fn total(&self) -> Sizes {
        self.0.into_iter().sum()
    }
}

impl Sum for Parts {
    fn sum<I: Iterator<Item = Self>>(runs: I) -> Self {
        let mut total = Self::default();
        runs.for_each(|run| total.0.iter_mut().zip(run.0).for_each(|(total, part)| *total += part));
        total
    }
}

/// An object with each part by name, and its cost beside its sizes.
impl Serialize for Parts {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Costed {
            #[serde(flatten)]
            sizes: Sizes,
            cost: u64,
        }
        let costed = self.0.map(|sizes| Costed { sizes, cost: sizes.cost() });
        serializer.collect_map(Part::ALL.map(Part::name).into_iter().zip(costed))
    }
}
