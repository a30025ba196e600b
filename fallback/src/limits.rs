//! How large a segment may grow, and how large it is.

use serde::{Deserialize, Serialize};

use crate::Layout;

/// Stored with a chip set, so that segments end in the same places on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Of one AIR.
    pub rows: u64,
    /// Of all AIRs, with padding.
    pub cells: u64,
    pub messages: u64,
    /// Of the AIRs of stock instructions alone. Execution writes those, so the next segment's are in memory too.
    #[serde(default = "unlimited")]
    pub stock_cells: u64,
    pub clock: u32,
}

fn unlimited() -> u64 {
    u64::MAX
}

/// What [`Limits`] bound of a segment's padded traces.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    tallest: u64,
    cells: u64,
    messages: u64,
    stock_cells: u64,
}

impl Load {
    /// Takes an AIR from one height to a greater one.
    #[inline]
    pub fn grow(&mut self, layout: &Layout, air: usize, from: u64, to: u64) {
        let (size, added) = (layout.airs[air], to - from);
        self.tallest = self.tallest.max(layout.shares(air, to)[0]);
        self.cells += added * size.columns;
        self.messages += added * size.messages;
        if air < layout.first_chip && !layout.is_of_memory(air) {
            self.stock_cells += added * size.columns;
        }
    }

    #[inline]
    pub fn is_within(&self, limits: Limits) -> bool {
        self.tallest <= limits.rows
            && self.cells <= limits.cells
            && self.messages < limits.messages
            && self.stock_cells <= limits.stock_cells
    }
}
