//! Keeps a segment's padded size, and says when it is full.

use crate::touched::Touched;
use crate::{Layout, Limits};

/// What a stock instruction touches: three words, and for a hint or a precompile up to 1,023 more in three runs.
const STOCK_WORDS: u64 = 3;
const HINT_NODES: u64 = 1 << 11;

pub struct Meter<'a> {
    pub layout: &'a Layout,
    limits: Limits,
    pub rows: Vec<u64>,
    /// The padded height that the totals count for each AIR.
    reserved: Vec<u64>,
    cells: u64,
    messages: u64,
    pub touched: Touched,
    /// The size of `touched` when the memory AIRs were last reserved for.
    counted_nodes: u64,
    /// The most nodes that one row can add, so that the memory AIRs never outgrow their reservation.
    margin: u64,
}

impl<'a> Meter<'a> {
    /// No chip touches more than `most_words` words.
    pub fn new(layout: &'a Layout, limits: Limits, touched: Touched, most_words: u64) -> Self {
        let margin = (most_words + STOCK_WORDS) * u64::from(touched.tree.height + 1) + HINT_NODES;
        let rows: Vec<_> = layout.airs.iter().map(|air| air.fixed_rows).collect();
        let reserved = vec![0; rows.len()];
        let mut meter =
            Self { layout, limits, rows, reserved, cells: 0, messages: 0, touched, counted_nodes: 0, margin };
        for air in 0..meter.rows.len() {
            meter.grow(air, meter.rows[air]);
        }
        meter
    }

    /// Whether the segment can take `rows` more rows of `air`, which end at `clock`, and the memory they touch.
    #[inline]
    pub fn has_room(&mut self, air: usize, rows: u64, clock: u32) -> bool {
        let is_reserved = self.counted_nodes == self.touched.nodes && self.rows[air] + rows <= self.reserved[air];
        if is_reserved { clock < self.limits.clock } else { self.has_room_for_all([(air, rows)], clock) }
    }

    /// Whether one more row would double the AIR's height.
    #[inline]
    pub fn is_brimming(&self, air: usize) -> bool {
        self.rows[air] == self.reserved[air]
    }

    /// As [`Self::has_room`], for rows of several AIRs at once.
    #[inline(never)]
    pub fn has_room_for_all(&mut self, rows: impl IntoIterator<Item = (usize, u64)>, clock: u32) -> bool {
        (self.counted_nodes == self.touched.nodes || self.reserve_for_memory())
            && clock < self.limits.clock
            && self.fits(rows.into_iter().map(|(air, rows)| (air, self.rows[air] + rows)))
    }

    fn reserve_for_memory(&mut self) -> bool {
        let [boundary, merkle] = self.touched.rows().map(|rows| rows + 2 * self.margin);
        let hashes = self.touched.most_hashes() + 2 * self.margin;
        let needs = [(self.layout.boundary, boundary), (self.layout.merkle, merkle), (self.layout.hasher, hashes)];
        let fits = self.fits(needs);
        if fits {
            needs.into_iter().for_each(|(air, rows)| self.grow(air, rows));
            self.counted_nodes = self.touched.nodes;
        }
        fits
    }

    #[inline]
    pub fn add_rows(&mut self, air: usize, rows: u64) {
        self.rows[air] += rows;
        self.grow(air, self.rows[air]);
    }

    #[inline]
    fn fits(&self, heights: impl IntoIterator<Item = (usize, u64)>) -> bool {
        let (mut cells, mut messages) = (self.cells, self.messages);
        heights.into_iter().filter(|&(air, rows)| rows > self.reserved[air]).all(|(air, rows)| {
            let (size, added) = (self.layout.airs[air], padded(rows) - self.reserved[air]);
            cells += added * size.columns;
            messages += added * size.messages;
            padded(rows) <= self.limits.rows && cells <= self.limits.cells && messages < self.limits.messages
        })
    }

    #[inline]
    fn grow(&mut self, air: usize, rows: u64) {
        if rows > self.reserved[air] {
            let (size, added) = (self.layout.airs[air], padded(rows) - self.reserved[air]);
            self.cells += added * size.columns;
            self.messages += added * size.messages;
            self.reserved[air] += added;
        }
    }
}

/// The prover repeats a short trace up to the 16 rows that its first round takes at once.
#[inline]
pub fn padded(rows: u64) -> u64 {
    rows.next_power_of_two().max(16)
}
