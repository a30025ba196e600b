//! What a row's lookup in the table of sites says: that its listed cells have the values of one of the chip's sites.
//!
//! `key` shows that the table has just these rows under the chip's number. Whatever is claimed of listed cells is then
//! tried on every site.

use std::collections::BTreeMap;

use optiprof_chip::{Chip, Rule, Slot, Step};
use optiprof_program::AluOp;

use crate::algebra::Expr;
use crate::integers::Interval;
use crate::{Checked, require};

/// Each site is followed through the whole chip, so this keeps the time linear.
const MAX_PARTS_AN_INSTRUCTION: usize = 2048;
/// The laws of expansions are long.
const EXPANSION_PARTS: usize = 256;

pub struct Sites<'a> {
    chip: &'a Chip,
    /// The value of each listed cell at each site.
    listed: BTreeMap<Slot, &'a [i64]>,
}

impl<'a> Sites<'a> {
    /// The chip is well formed, so it has one lookup at most, and each field of that is a parameter's column.
    pub fn new(chip: &'a Chip) -> Checked<Self> {
        let rewrites = chip
            .derivation
            .rewrites
            .iter()
            .map(|rewrite| if rewrite.rule == Rule::Expand { EXPANSION_PARTS } else { 1 });
        let parts = chip.steps.len() + rewrites.sum::<usize>() + chip.derivation.lemmas.len();
        let is_brief = chip.other_sites.iter().all(|site| parts <= MAX_PARTS_AN_INSTRUCTION * site.path.len());
        require(is_brief, "the derivation takes too much work for its size")?;
        let cells = chip.site_lookup().into_iter().flat_map(|lookup| &lookup.fields).flat_map(|field| &field.terms);
        let listed = cells.filter_map(|&(cell, _)| Some((cell, chip.steps[cell.index()].as_parameter()?)));
        Ok(Self { chip, listed: listed.collect() })
    }

    pub fn count(&self) -> usize {
        self.chip.site_count()
    }

    /// The listed cells in the order of the lookup, at one site.
    pub fn table_row(&self, site: usize) -> Checked<Vec<i128>> {
        let fields = self.chip.site_lookup().into_iter().flat_map(|lookup| &lookup.fields);
        fields.map(|field| self.value(&Expr::read(field)?, site)).collect()
    }

    pub fn ranges(&self) -> impl Iterator<Item = (Slot, Interval)> + '_ {
        let ends =
            |values: &[i64]| [values.iter().min(), values.iter().max()].map(|end| end.map_or(0, |&end| end.into()));
        self.listed.iter().map(move |(&cell, values)| (cell, ends(values)))
    }

    /// The integer that an expression of listed cells is at a site.
    pub fn value(&self, value: &Expr, site: usize) -> Checked<i128> {
        value.terms.iter().try_fold(value.constant, |sum, (cell, factor)| {
            Ok(sum + factor * i128::from(self.listed.get(cell).ok_or("the table does not list a cell")?[site]))
        })
    }

    /// The value at a site of a parameter, or of a parameter plus a constant.
    pub fn word(&self, word: Slot, site: usize) -> Checked<u32> {
        let fixed = |slot: Slot| match self.chip.steps.get(slot.index()) {
            Some(Step::Constant(value)) => Ok(*value as u32),
            Some(Step::Parameter(values)) => Ok(values[site] as u32),
            _ => Err("a word is not fixed by its site"),
        };
        match self.chip.steps.get(word.index()) {
            Some(&Step::Alu(AluOp::Add, a, b)) => Ok(fixed(a)?.wrapping_add(fixed(b)?)),
            _ => fixed(word),
        }
    }
}
