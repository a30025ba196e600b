//! What rows cost, for planning.

use optiprof_chip::{ChipSet, cost};

use crate::cursor::Map;
use crate::layout::padded;
use crate::{AirSize, Layout};

/// Rows that go elsewhere are padded there too, and miss more often.
const SURCHARGE: f32 = 1.3;

/// What a row of an AIR costs, and how many times that it costs to prove the same instructions without the AIR.
#[derive(Clone, Copy)]
pub struct Price {
    pub row: f32,
    pub elsewhere: f32,
}

impl Price {
    /// For each AIR of the layout.
    pub fn list(set: &ChipSet, layout: &Layout, map: &mut Map) -> Vec<Self> {
        let price = |(air, size): (usize, &AirSize)| {
            let chip = air.checked_sub(layout.first_chip).filter(|&chip| chip < set.chips.len());
            let ratio = chip.map_or(f32::INFINITY, |chip| {
                map.routes.cost_without(set, chip, &mut map.scout.blocks) / cost::row(&set.chips[chip].circuit)
            });
            let row = cost::CELL * size.columns as f32 + cost::MESSAGE * size.messages as f32;
            Self { row, elsewhere: SURCHARGE * ratio.max(1.0) }
        };
        layout.airs.iter().enumerate().map(price).collect()
    }

    /// What so many rows come to, in rows: the next power of two, or the one before and the rest elsewhere.
    #[inline]
    pub fn height(self, rows: f32) -> f32 {
        let padded = padded(rows as u64) as f32;
        let excess = rows - padded / 2.0;
        if excess > 0.0 { padded.min(padded / 2.0 + excess * self.elsewhere) } else { padded }
    }
}
