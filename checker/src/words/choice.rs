//! Bytes that flags choose. With exactly one flag set, the sum of each flag times its option is that option.

use std::collections::HashMap;

use optiprof_chip::{Slot, Step, View};

use super::{Words, flag_of};
use crate::algebra::{Expr, Poly};
use crate::{Checked, require};

#[derive(Default)]
pub struct Memo {
    /// For each view's lane: the values that it may have, each with its flag. Empty until a lemma gives them.
    lanes: HashMap<Slot, Vec<(u32, Expr)>>,
    /// What a flag chose between two bytes.
    selected: HashMap<[Expr; 3], Expr>,
}

impl<'a> Words<'a> {
    /// The lane's value is left to its flags, so it must be a slot that nothing else gives a value.
    pub(super) fn add_view(&mut self, view: &View) -> Checked {
        let is_own = matches!(self.step(view.lane)?, Step::Bits { width: 2, .. })
            && self.choices.lanes.insert(view.lane, Vec::new()).is_none();
        let are_lanes = view.lanes.is_sorted_by(|a, b| a < b) && view.lanes.last().is_some_and(|&last| last < 4);
        require(is_own && are_lanes, "a view has no lane of its own")
    }

    pub(super) fn view(&self, view: usize) -> Checked<&'a View> {
        self.chip.derivation.views.get(view).ok_or("there is no such view")
    }

    pub(super) fn lanes(&mut self, view: usize, flags: Vec<Expr>) -> Checked {
        let view = self.view(view)?;
        require(self.lane_flags(view.lane).is_err() && flags.len() == view.lanes.len(), "the flags are not a view's")?;
        let add_up = Expr::weighted(flags.iter().map(|flag| (flag, 1))).is(1);
        require(add_up && flags.iter().all(|flag| self.integers.is_bit(flag)), "a lane may have no flag or several")?;
        self.choices.lanes.insert(view.lane, view.lanes.iter().copied().zip(flags).collect());
        Ok(())
    }

    pub(super) fn lane_flags(&self, lane: Slot) -> Checked<&[(u32, Expr)]> {
        self.choices.lanes.get(&lane).map(Vec::as_slice).filter(|flags| !flags.is_empty()).ok_or("a lane has no flags")
    }

    pub(super) fn pick(&mut self, lane: Slot, options: [Slot; 4], results: &[Expr]) -> Checked {
        let option = |(lane, flag): &(u32, Expr)| Ok((flag.clone(), self.bytes(options[*lane as usize])?));
        let options = self.lane_flags(lane)?.iter().map(option).collect::<Checked<Vec<_>>>()?;
        for (index, result) in results.iter().enumerate() {
            let products = options.iter().map(|(flag, bytes)| [flag.clone(), bytes[index].clone()]).collect();
            self.choose(products, result, false)?;
        }
        Ok(())
    }

    pub(super) fn select(&mut self, flag: Slot, [yes, no]: [Slot; 2], results: &[Expr]) -> Checked {
        let flag = flag_of(&self.bytes(flag)?)?.clone();
        require(self.integers.is_bit(&flag), "a select's flag may be no bit")?;
        for ((yes, no), result) in self.bytes(yes)?.into_iter().zip(self.bytes(no)?).zip(results) {
            // What the flag did not choose before is what it chooses now that the options have changed places.
            let opposite = self.choices.selected.get(&[flag.clone(), no.clone(), yes.clone()]);
            let is_rest = opposite.is_some_and(|other| self.integers.row.are_equal(&(&yes - other), &(result - &no)));
            self.choose(vec![[flag.clone(), yes.clone()], [&Expr::from(1) - &flag, no.clone()]], result, is_rest)?;
            self.choices.selected.entry([flag.clone(), yes, no]).or_insert(result.clone());
        }
        Ok(())
    }

    /// Each product is a flag and its option. `known` says that the result is already shown to be the one chosen.
    fn choose(&mut self, products: Vec<[Expr; 2]>, result: &Expr, known: bool) -> Checked {
        let mut hull = [255, 0];
        for [_, option] in products.iter().filter(|[flag, _]| !flag.is(0)) {
            let [min, max] = self.integers.bounds(option)?;
            hull = [min.min(hull[0]), max.max(hull[1])];
        }
        let enforced = known || self.integers.row.is_zero(&Poly { products, ..(result * -1).into() });
        require(enforced, "nothing enforces a choice")?;
        self.integers.learn(result, hull)
    }
}
