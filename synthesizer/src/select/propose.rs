//! Paths worth a look, given how the chosen ones parse the trace.

use optiprof_chip::cost;
use optiprof_program::BlockId;
use rustc_hash::FxHashMap;

use super::Unit;
use crate::trace::{Position, Trace};

/// Roughly what joining two rows saves: the registers that both touch.
const JOIN_SAVING: f32 = 4.0 * (cost::ACCESS + cost::LOOKUP + 7.0 * cost::CELL);
/// Trimming a block off a path helps only where it lets the path serve more often.
const TRIM_SAVING: f32 = JOIN_SAVING / 4.0;
/// A path this long takes about as much of the budget by its columns as by its AIR.
const TYPICAL_LENGTH: f32 = 64.0;
/// Past this length, each instruction that is compiled for an estimate must promise to save so much on the trace.
const LONG_PATH: usize = 192;
const SAVING_AN_INSTRUCTION: f32 = 8.0;

pub struct Proposal<'a> {
    pub blocks: &'a [BlockId],
    /// Where it would run, in order.
    pub places: Vec<Position>,
    /// Roughly what it would save, for its share of the budget.
    pub promise: f32,
}

/// Each block left to the stock chips, each two units in a row, each unit three times over, and each path less its
/// first or last block. The most promising come first.
pub fn propose<'a>(trace: &'a Trace, parse: &[Vec<Unit>], max_path: usize) -> Vec<Proposal<'a>> {
    // Units are told apart by number, which is much quicker than by their blocks.
    let name =
        |unit: &Unit| unit.path.map_or((0, trace.ids[unit.start as usize].0), |path| (1 + path as u32, unit.site));
    let mut found = FxHashMap::<_, Vec<Unit>>::default();
    let mut thrice = FxHashMap::<_, Vec<Unit>>::default();
    let mut singles = FxHashMap::<_, Vec<Unit>>::default();
    for (units, window) in parse.iter().zip(&trace.profile.windows) {
        // A window may begin in the middle of a block, where no run ever starts a path.
        let units = units.get(usize::from(window.offset > 0)..).unwrap_or_default();
        let joined = if max_path == 0 { &[] } else { units };
        for pair in joined.windows(2) {
            found.entry((name(&pair[0]), name(&pair[1]))).or_default().push(Unit { end: pair[1].end, ..pair[0] });
        }
        for three in joined.windows(3).filter(|three| three[1..].iter().all(|unit| name(unit) == name(&three[0]))) {
            thrice.entry(name(&three[0])).or_default().push(Unit { end: three[2].end, ..three[0] });
        }
        units.iter().for_each(|unit| singles.entry(name(unit)).or_default().push(*unit));
    }

    let mut proposals = Vec::new();
    let mut offer = |units: &[Unit], trim: [Position; 2], saving: f32| {
        let blocks = &trace.ids[(units[0].start + trim[0]) as usize..(units[0].end - trim[1]) as usize];
        let length = trace.items(blocks).count();
        let fits = blocks.len() == 1 || (1..=max_path).contains(&length);
        let pays = saving * units.len() as f32 >= SAVING_AN_INSTRUCTION * length.saturating_sub(LONG_PATH) as f32;
        if fits && pays && blocks.iter().all(|&id| !trace.blocks[id].is_system()) {
            let places: Vec<_> = units.iter().map(|unit| unit.start + trim[0]).collect();
            let promise = saving * trace.weigh(&places) as f32 / (1.0 + length as f32 / TYPICAL_LENGTH);
            proposals.push(Proposal { blocks, places, promise });
        }
    };
    let stock_cost = |name: (u32, u32)| match name {
        (0, block) => trace.stock_cost(BlockId(block)),
        _ => 0.0,
    };
    for ((first, second), units) in &found {
        offer(units, [0, 0], JOIN_SAVING + (stock_cost(*first) + stock_cost(*second)) / 2.0);
    }
    thrice.values().for_each(|units| offer(units, [0, 0], JOIN_SAVING));
    for (&name, units) in &singles {
        match units[0].path {
            None => offer(units, [0, 0], stock_cost(name)),
            Some(_) => [[1, 0], [0, 1]].into_iter().for_each(|trim| offer(units, trim, TRIM_SAVING)),
        }
    }
    proposals.sort_by(|a, b| {
        b.promise.total_cmp(&a.promise).then_with(|| (a.blocks, &a.places).cmp(&(b.blocks, &b.places)))
    });
    proposals
}
