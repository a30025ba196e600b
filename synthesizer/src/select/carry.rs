//! Lets a selection's rows hand registers to each other, with as many bridges as earn their place in the budget.

use std::iter::repeat;

use optiprof_chip::{Bridge, Chip, MAX_BUNDLE};
use optiprof_fallback::Tolls;

use super::junctions::{Junctions, Registers};
use super::survey::{Index, Text};
use super::{Cover, Selection, Stretches, Usage, Worth, refit, total_usage};
use crate::compile::{Compiler, Size};
use crate::trace::Trace;

/// The most of the budget that bridges may take.
const BRIDGES_SHARE: f32 = 0.25;

/// The selection with bundles on its paths, and room for their bridges. `None` if no bundle would pay.
pub fn with_bundles(
    compiler: &Compiler,
    stretches: &Stretches,
    plain: &Selection,
    registers: impl Fn(&Cover) -> Option<Registers>,
) -> Option<Selection> {
    let (trace, all_sizes) = (compiler.trace, Vec::from_iter(1..=MAX_BUNDLE));
    let pair = |&size: &usize| [Bridge::Entry, Bridge::Exit].map(|kind| compiler.bridge(kind, size));
    let pairs: Vec<_> = all_sizes.iter().map(pair).collect();
    let bridges = |sizes: &[usize]| Vec::from_iter(sizes.iter().flat_map(|size| &pairs[size - 1]));
    let tolls = Tolls::new(pairs.as_flattened());
    let registers_of = |selection: &Selection| {
        let paths = selection.chosen.iter().map(|chosen| Some(&chosen.cover).filter(|cover| !cover.is_tile));
        Vec::from_iter(paths.map(|cover| registers(cover?)))
    };

    let own = registers_of(plain);
    let junctions = Junctions::new(&plain.parse, &own, &tolls, &all_sizes);
    let mut sizes = best_sizes(|sizes| junctions.bundles(sizes).1 - displaced(plain, &bridges(sizes)));
    if sizes.is_empty() {
        return None;
    }

    let budget = plain.budget.less(bridges(&sizes).into_iter().map(|chip| Size::of(&chip.circuit)));
    let same = plain.chosen.iter().map(|chosen| Some(chosen.size)).collect();
    let mut selection = refit(trace, stretches, Selection { budget, ..plain.clone() }, same);
    let own = registers_of(&selection);
    let (bundles, _) = Junctions::new(&selection.parse, &own, &tolls, &sizes).bundles(&sizes);
    sizes.retain(|&size| bundles.iter().flatten().any(|bundle| bundle.len() == size));
    selection.bridges = bridges(&sizes).into_iter().cloned().collect();
    for ((chosen, bundles), own) in selection.chosen.iter_mut().zip(bundles).zip(own) {
        chosen.bundles = bundles;
        chosen.size.cost -= own.map_or(0.0, |own| own.saving(bundles));
    }
    selection.parse_again(trace, &tolls);
    Some(selection)
}

/// Adds or exchanges one size at a time, for as long as that raises `gain`.
fn best_sizes(gain: impl Fn(&[usize]) -> f64) -> Vec<usize> {
    let (mut sizes, mut best) = (Vec::new(), 0.0);
    loop {
        let changes = (1..=MAX_BUNDLE).filter(|size| !sizes.contains(size)).flat_map(|size| {
            let (sizes, old) = (&sizes, 0..=sizes.len());
            old.map(move |old| [&sizes[..old], &[size], sizes.get(old + 1..).unwrap_or_default()].concat())
        });
        match changes.map(|sizes| (gain(&sizes), sizes)).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some(change) if change.0 > best => (best, sizes) = change,
            _ => return sizes,
        }
    }
}

/// What the bridges must save: as much as any AIR, and what the chips save that have to make room for them.
fn displaced(Selection { chosen, budget, .. }: &Selection, bridges: &[&Chip]) -> f64 {
    let usage =
        bridges.iter().fold(Usage::default(), |total, chip| total.plus(budget.usage(Size::of(&chip.circuit), 0), 1.0));
    if usage.greatest() > BRIDGES_SHARE {
        return f64::INFINITY;
    }
    let (mut total, mut order) = (total_usage(chosen).plus(usage, 1.0), Vec::from_iter(chosen));
    order.sort_by(|a, b| a.merit(budget).total_cmp(&b.merit(budget)));
    let dropped = order.into_iter().take_while(|worst| {
        let is_over = total.greatest() > 1.0;
        total = total.plus(worst.usage, -1.0);
        is_over
    });
    dropped.map(|worst| worst.worth.saving).sum::<f64>() + budget.least_saving * bridges.len() as f64
}

impl Selection {
    /// Parses the trace as the selector will, which counts bridges.
    fn parse_again(&mut self, trace: &Trace, tolls: &Tolls) {
        let paths = self.chosen.iter().enumerate().filter(|(_, chosen)| !chosen.cover.is_tile);
        let index = Index::new(paths, |chosen, _| tolls.fare(chosen.size.cost, chosen.bundles));
        let stock_costs = &self.block_costs(trace);
        self.parse = Text { ids: &trace.ids, windows: &trace.windows, weights: &[], stock_costs }.parse(&index);
        let mut rows = vec![0.0; self.chosen.len()];
        for (units, weight) in self.parse.iter().zip(&trace.weights) {
            units.iter().filter_map(|unit| unit.path).for_each(|path| rows[path] += weight);
        }
        for (chosen, rows) in self.chosen.iter_mut().zip(rows).filter(|(chosen, _)| !chosen.cover.is_tile) {
            // A miss now costs two bridges as well.
            let [received, sent] = chosen.bundles.map(|bundle| bundle.len());
            let detour = f64::from(tolls.of(Bridge::Exit, received) + tolls.of(Bridge::Entry, sent));
            chosen.worth = Worth { rows, saving: rows * (chosen.worth.saving / chosen.worth.rows + detour) };
        }
    }

    /// Of the parse and its bridges, given what a row of each of the chosen costs if it has a chip.
    pub fn cost(&self, trace: &Trace, row_costs: &[Option<f64>]) -> f64 {
        let (tolls, block_costs, mut total) = (Tolls::new(&self.bridges), self.block_costs(trace), 0.0);
        let mut held = Default::default();
        for (unit, weight) in
            self.parse.iter().zip(&trace.weights).flat_map(|(units, weight)| units.iter().zip(repeat(weight)))
        {
            let row = unit.path.and_then(|path| Some((row_costs[path]?, self.chosen[path].bundles)));
            let blocks = trace.ids[unit.start as usize..unit.end as usize].iter();
            let (cost, [received, sent]) = row
                .unwrap_or_else(|| (blocks.map(|id| f64::from(block_costs[id.0 as usize])).sum(), Default::default()));
            if received != held {
                total +=
                    weight * f64::from(tolls.of(Bridge::Exit, held.len()) + tolls.of(Bridge::Entry, received.len()));
            }
            (total, held) = (total + weight * cost, sent);
        }
        total
    }
}
