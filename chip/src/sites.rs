//! Shapes: chips that prove the same opcodes and dataflow at several sites of the program.
//!
//! What differs between the sites (pcs, registers, immediates) is in columns. A row looks those up in one table that is
//! part of the key, so it can only be a row for one of its own chip's sites.

use optiprof_program::{Item, P};
use serde::{Deserialize, Serialize};

use crate::{Bus, Chip, ChipSet, Message, Step};

/// A table is as wide as its widest row, and every segment pays for all of it.
pub const MAX_SITE_FIELDS: usize = 15;

/// One place in the program that a chip proves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// Where each of the path's blocks starts. A tile has none: it is straight code, anywhere in a block.
    pub blocks: Vec<u32>,
    pub path: Vec<Item>,
}

impl Chip {
    /// The blocks and the path of each site, the chip's own first.
    pub fn sites(&self) -> impl Iterator<Item = (&[u32], &[Item])> {
        let others = self.other_sites.iter().map(|site| (&site.blocks[..], &site.path[..]));
        [(&self.blocks[..], &self.path[..])].into_iter().filter(|_| !self.path.is_empty()).chain(others)
    }

    pub fn site_count(&self) -> usize {
        1 + self.other_sites.len()
    }

    /// The pc of the first site.
    pub fn start(&self) -> u32 {
        self.path.first().map_or(0, |item| item.pc)
    }

    pub fn is_tile(&self) -> bool {
        self.blocks.is_empty() && !self.path.is_empty()
    }

    /// The row's lookup in the table of sites, which only a shape makes.
    pub fn site_lookup(&self) -> Option<&Message> {
        self.circuit.messages.iter().find(|message| message.bus == Bus::Sites)
    }
}

impl ChipSet {
    /// The chips that use the table of sites, with their numbers.
    pub fn shapes(&self) -> impl Iterator<Item = (usize, &Chip)> {
        self.chips.iter().enumerate().filter(|(_, chip)| chip.site_lookup().is_some())
    }

    /// The columns of the table of sites: a chip's number, and then the fields of its lookup, filled up with zeros.
    pub fn site_table_width(&self) -> usize {
        let lookups = self.chips.iter().filter_map(Chip::site_lookup);
        lookups.map(|lookup| 1 + lookup.fields.len()).max().unwrap_or_default()
    }

    /// A row for each site of each shape, in order.
    pub fn site_table(&self) -> Vec<Vec<u32>> {
        let width = self.site_table_width();
        let row = |number: usize, chip: &Chip, site: usize| {
            let fields = chip.site_lookup().into_iter().flat_map(|lookup| &lookup.fields);
            let values = fields.map(|field| field.evaluate(|slot| chip.steps[slot.index()].apply(site, |_| 0)));
            let mut row: Vec<_> = [number as i64].into_iter().chain(values).map(|v| v.rem_euclid(P) as u32).collect();
            row.resize(width, 0);
            row
        };
        self.shapes()
            .flat_map(|(number, chip)| (0..chip.site_count()).map(move |site| row(number, chip, site)))
            .collect()
    }
}

impl Step {
    /// The value at each site, if the step is a parameter.
    pub fn as_parameter(&self) -> Option<&[i64]> {
        if let Self::Parameter(values) = self { Some(values) } else { None }
    }
}
