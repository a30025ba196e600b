//! Reads the item that is being lifted at every site at once. Registers go by their names at the first site.

use optiprof_chip::{Site, Slot, Step};
use optiprof_program::{Item, Reg};

use super::Lifter;
use crate::likeness::numbers;

impl Lifter<'_> {
    pub(super) fn at_each_site(&self, word: impl Fn(&Item) -> u32) -> Vec<u32> {
        self.sites.iter().map(|site| word(&site.path[self.index])).collect()
    }

    pub(super) fn fixed(&mut self, word: impl Fn(&Item) -> u32) -> Slot {
        self.graph.parameter(&self.at_each_site(word))
    }

    /// The bits that were ever 1 in an operand of the item, at any site that has samples.
    pub(super) fn ones(&self, operand: usize) -> Option<u32> {
        let sampled = self.sites.iter().enumerate().filter(|&(site, _)| self.by_site.is_sampled(site));
        let mut cells = sampled.map(|(_, site)| self.trace.profile.cells.get(&site.path[self.index].pc));
        cells.try_fold(0, |ones, cells| Some(ones | cells?.ones[operand]))
    }

    /// What each site has for a register of the first.
    pub(super) fn names_of(&self, register: Reg) -> Vec<Reg> {
        let operands = |site: &Site, item: usize| site.path[item].instruction.registers();
        let operand =
            |item| Some((item, operands(&self.sites[0], item).iter().position(|&own| own == Some(register))?));
        let (item, operand) = (0..=self.index).rev().find_map(operand).expect("an item so far names the register");
        self.sites.iter().map(|site| operands(site, item)[operand].expect("the sites have one shape")).collect()
    }

    /// One of the item's [`numbers`].
    pub(super) fn number(&mut self, which: usize) -> Slot {
        self.fixed(|item| numbers(item.instruction)[which])
    }

    pub(super) fn pointer_to(&mut self, names: &[Reg]) -> Slot {
        if names.iter().all(|&name| name == names[0]) {
            return self.graph.constant(names[0].pointer());
        }
        self.graph.evidence.push(Step::Parameter(names.iter().map(|name| name.pointer().into()).collect()))
    }
}
