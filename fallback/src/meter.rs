//! Keeps a segment's padded size, and says when it is full.

use crate::limits::Load;
use crate::touched::Touched;
use crate::{Layout, Limits};

/// What a stock instruction touches: three words, and for a hint or a precompile up to 1,023 more in three runs.
const STOCK_WORDS: u64 = 3;
const HINT_NODES: u64 = 1 << 11;

pub struct Meter<'a> {
    pub layout: &'a Layout,
    limits: Limits,
    pub rows: Vec<u64>,
    /// The padded height that the load counts for each AIR.
    reserved: Vec<u64>,
    load: Load,
    pub touched: Touched,
    /// The size of `touched` when the memory AIRs were last reserved for.
    counted: u64,
    /// The most nodes that one row can add, so that the memory AIRs never outgrow their reservation.
    margin: u64,
}

impl<'a> Meter<'a> {
    /// No chip touches more than `most_words` words.
    pub fn new(layout: &'a Layout, limits: Limits, touched: Touched, most_words: u64) -> Self {
        let margin = (most_words + STOCK_WORDS) * u64::from(touched.tree.height + 1) + HINT_NODES;
        let rows: Vec<_> = layout.airs.iter().map(|air| air.fixed_rows).collect();
        let reserved = vec![0; rows.len()];
        let mut meter = Self { layout, limits, rows, reserved, load: Load::default(), touched, counted: 0, margin };
        for air in 0..meter.rows.len() {
            meter.grow(air, meter.rows[air]);
        }
        meter
    }

    /// Whether the segment can take `rows` more rows of `air`, which end at `clock`, and the memory they touch.
    #[inline]
    pub fn has_room(&mut self, air: usize, rows: u64, clock: u32) -> bool {
        let is_reserved = self.counted == self.touched.size() && self.rows[air] + rows <= self.reserved[air];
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
        (self.counted == self.touched.size() || self.reserve_for_memory())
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
            self.counted = self.touched.size();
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
        let mut load = self.load;
        heights.into_iter().filter(|&(air, rows)| rows > self.reserved[air]).all(|(air, rows)| {
            load.grow(self.layout, air, self.reserved[air], self.layout.height(air, rows));
            load.is_within(self.limits)
        })
    }

    #[inline]
    fn grow(&mut self, air: usize, rows: u64) {
        if rows > self.reserved[air] {
            let height = self.layout.height(air, rows);
            self.load.grow(self.layout, air, self.reserved[air], height);
            self.reserved[air] = height;
        }
    }
}
