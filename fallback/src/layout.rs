//! The AIRs of a VM, and how large a segment of them may grow.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AirSize {
    pub columns: u64,
    pub messages: u64,
    /// The rows that every segment has, whatever it runs: lookup tables, the program, and our two tables.
    pub fixed_rows: u64,
}

/// The stock AIRs in OpenVM's order, then one for each chip, then the pin and the table of sites.
#[derive(Clone, Debug)]
pub struct Layout {
    pub airs: Vec<AirSize>,
    pub first_chip: usize,
    pub air_of_executor: Vec<usize>,
    /// The AIRs that commit to touched memory.
    pub boundary: usize,
    pub merkle: usize,
    pub hasher: usize,
}

/// Stored with a chip set, so that segments end in the same places on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Of one AIR.
    pub rows: u64,
    /// Of all AIRs, with padding.
    pub cells: u64,
    pub messages: u64,
    pub clock: u32,
}
