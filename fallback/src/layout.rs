//! The AIRs of a VM.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AirSize {
    pub columns: u64,
    pub messages: u64,
    /// The rows that every segment has, whatever it runs: lookup tables, the program, and our two tables.
    pub fixed_rows: u64,
}

/// With fewer hashes, a spare hasher would cost more in recursion than it saves.
const LEAST_SHARED_HASHES: u64 = 1 << 13;

/// The stock AIRs in OpenVM's order and any spare hasher, then one for each chip, then the pin and the table of sites.
#[derive(Clone, Debug)]
pub struct Layout {
    pub airs: Vec<AirSize>,
    pub first_chip: usize,
    pub air_of_executor: Vec<usize>,
    /// The AIRs that commit to touched memory.
    pub boundary: usize,
    pub merkle: usize,
    pub hasher: usize,
    pub spare_hasher: Option<usize>,
}

impl Layout {
    pub fn is_of_memory(&self, air: usize) -> bool {
        [self.boundary, self.merkle, self.hasher].contains(&air) || self.spare_hasher == Some(air)
    }

    /// Those before any that optiprof adds.
    pub fn stock_airs(&self) -> &[AirSize] {
        &self.airs[..self.spare_hasher.unwrap_or(self.first_chip)]
    }

    /// The rows that the hasher takes, and those that it leaves to the spare one, which alone is then padded.
    #[inline]
    pub fn share_hashes(&self, hashes: u64) -> [u64; 2] {
        let is_shared = self.spare_hasher.is_some() && hashes > LEAST_SHARED_HASHES;
        let own = if is_shared { hashes.next_power_of_two() / 2 } else { hashes };
        [own, hashes - own]
    }

    /// So many rows with their padding. The hasher's include the spare one's.
    #[inline]
    pub(crate) fn height(&self, air: usize, rows: u64) -> u64 {
        match self.shares(air, rows) {
            [_, 0] => padded(rows),
            [own, left] => own + padded(left),
        }
    }

    #[inline]
    pub(crate) fn shares(&self, air: usize, rows: u64) -> [u64; 2] {
        if air == self.hasher { self.share_hashes(rows) } else { [rows, 0] }
    }
}

/// The prover repeats a short trace up to the 16 rows that its first round takes at once.
#[inline]
pub(crate) fn padded(rows: u64) -> u64 {
    rows.next_power_of_two().max(16)
}
