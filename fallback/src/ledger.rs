//! Where a run's rows went: to which chip and site, or to the stock chips.

use std::collections::BTreeMap;

use optiprof_chip::ChipSet;
use optiprof_program::{BlockId, Blocks, Program, Role, StockVm};
use serde::{Deserialize, Serialize};

use crate::carrier::Carrier;
use crate::routes::Routes;
use crate::{Guard, Segment};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub chips: Vec<Entry>,
    /// By pc: how often the instruction ran, and how often on a stock chip.
    pub executions: BTreeMap<u32, u64>,
    pub stock_rows: BTreeMap<u32, u64>,
}

/// One chip's part of a ledger.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// At each site.
    pub rows: Vec<u64>,
    /// How often the run followed its path and its guard failed.
    pub misses: u64,
    /// Its part of the [`Tally`](crate::Tally)'s counts of the same names.
    pub attempted: u64,
    pub hit: u64,
}

/// A chip whose guard has failed.
pub struct Miss<'a> {
    pub chip: usize,
    pub site: usize,
    /// Runs the row again, and gives the record that it would have had.
    pub record: &'a mut dyn FnMut() -> Vec<u32>,
}

pub type OnMiss<'a> = &'a mut (dyn FnMut(Miss) + Send);

/// What a selector keeps if it is asked to.
pub struct Audit<'a> {
    pub ledger: Ledger,
    pub on_miss: OnMiss<'a>,
}

fn add_counts(total: &mut BTreeMap<u32, u64>, counts: impl IntoIterator<Item = (u32, u64)>) {
    counts.into_iter().filter(|count| count.1 > 0).for_each(|(pc, count)| *total.entry(pc).or_default() += count);
}

impl Ledger {
    pub fn new(set: &ChipSet) -> Self {
        let chips = set.chips.iter().map(|chip| Entry { rows: vec![0; chip.site_count()], ..Entry::default() });
        Self { chips: chips.collect(), ..Self::default() }
    }

    /// Both must be of one set.
    pub fn add(&mut self, other: Self) {
        for (total, entry) in self.chips.iter_mut().zip(other.chips) {
            total.rows.iter_mut().zip(entry.rows).for_each(|(total, rows)| *total += rows);
            total.misses += entry.misses;
            total.attempted += entry.attempted;
            total.hit += entry.hit;
        }
        add_counts(&mut self.executions, other.executions);
        add_counts(&mut self.stock_rows, other.stock_rows);
    }

    /// The rows of stretches of blocks, each so many times, if every first choice holds and each arm of a select is
    /// taken half of the time. It needs no input, and runs no guard.
    pub fn planned<'a>(
        program: &Program,
        set: &ChipSet,
        blocks: &mut Blocks,
        stretches: impl Iterator<Item = (&'a [BlockId], u64)>,
    ) -> Self {
        let (mut ledger, routes, mut ranked) = (Self::new(set), Routes::new(program, set, blocks), Vec::new());
        // By block: all its runs, and those on no path.
        let mut runs = vec![[0; 2]; blocks.all().len()];
        for (ids, times) in stretches {
            let to_go = routes.paths.costs_to_go(ids, &routes.fares, &routes.stock_costs);
            let (mut carrier, mut bridges, mut position) = (Carrier::new(set, 0), vec![0; set.chips.len()], 0);
            while position < ids.len() {
                routes.paths.rank(&to_go[position..], &routes.fares, carrier.held, &mut ranked);
                let row = ranked.first().map(|choice| routes.sites[choice.path]);
                carrier.foresee(row.map(|(chip, _)| set.chips[chip].bundles).unwrap_or_default(), &mut bridges);
                match row {
                    Some((chip, site)) => ledger.chips[chip].rows[site] += times,
                    None => runs[ids[position].0 as usize][1] += times,
                }
                position += ranked.first().map_or(1, |choice| choice.length);
            }
            ledger.chips.iter_mut().zip(bridges).for_each(|(entry, rows)| entry.rows[0] += times * rows);
            ids.iter().for_each(|id| runs[id.0 as usize][0] += times);
        }
        for (block, [all, left_over]) in blocks.all().iter().zip(runs) {
            let share = |role, runs: u64| if matches!(role, Role::Arm(_)) { runs / 2 } else { runs };
            add_counts(&mut ledger.executions, block.items.iter().map(|item| (item.pc, share(item.role, all))));
            for (item, tile) in routes.tiling.cover(block) {
                match tile {
                    Some(tile) => ledger.chips[tile.chip].rows[tile.site] += share(item.role, left_over),
                    None => add_counts(&mut ledger.stock_rows, [(item.pc, share(item.role, left_over))]),
                }
            }
        }
        ledger
    }
}

impl Audit<'_> {
    pub(crate) fn miss(&mut self, chip: usize, site: usize, guard: &mut Guard, vm: &mut StockVm) {
        self.ledger.chips[chip].misses += 1;
        (self.on_miss)(Miss { chip, site, record: &mut || guard.look(vm, site) });
    }

    pub(crate) fn close(&mut self, program: &Program, set: &ChipSet, segment: &Segment, first_chip: usize) {
        let stock = segment.frequencies.iter().enumerate().map(|(index, &rows)| (program.pc(index), rows.into()));
        add_counts(&mut self.ledger.stock_rows, stock);
        for (number, _) in set.chips.iter().enumerate().filter(|(_, chip)| chip.bridge().is_some()) {
            self.ledger.chips[number].rows[0] += segment.rows[first_chip + number];
        }
    }
}
