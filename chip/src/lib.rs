//! A fused chip as plain data: its path, guard, witness steps, constraints, messages and derivation.

mod carried;
mod circuit;
pub mod cost;
mod derivation;
mod filler;
pub mod lanes;
mod linear;
mod logic;
pub mod outline;
mod sites;
mod wellformed;
mod witness;

use std::collections::BTreeSet;

pub use carried::{Bridge, Bundle, MAX_BUNDLE, MAX_MESSAGE_FIELDS, REGISTER_FIELDS};
pub use circuit::{Bus, Circuit, Lookup, Message, Polynomial};
pub use derivation::{
    Carry, Chain, Citation, Derivation, Gadget, Lemma, Number, Reach, Reason, Relation, Rewrite, Rule, Spot, View,
};
pub use filler::Filler;
pub use linear::{Linear, Terms};
pub use logic::{Gate, Logic};
use optiprof_program::{Item, Selects};
use serde::{Deserialize, Serialize};
pub use sites::{MAX_SITE_FIELDS, Site};
pub use wellformed::{MAX_COEFFICIENT, MAX_PRODUCTS, MAX_TERMS};
pub use witness::{Check, FactKind, Slot, Step, field_inverse};

/// The circuit for one path, or for the same shape at several sites. It has no satisfying row where the path's guard fails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chip {
    /// Of the first [`Site`]. A [`Bridge`] has no site.
    pub blocks: Vec<u32>,
    pub path: Vec<Item>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_sites: Vec<Site>,
    /// The registers that a row receives from the row before it, and those that it hands to the next.
    #[serde(default, skip_serializing_if = "Bundle::are_empty")]
    pub bundles: [Bundle; 2],
    /// Every instruction that a row stands for, which the key pins.
    pub pcs: BTreeSet<u32>,
    /// Step `i` computes slot `i`. The `Require` steps are the guard.
    pub steps: Vec<Step>,
    pub next_pc: Slot,
    /// How far a row advances the clock.
    pub ticks: u32,
    pub circuit: Circuit,
    /// Stored apart from the chip, since only a checker reads it.
    #[serde(skip)]
    pub derivation: Derivation,
    /// What the selector takes the path to cost. Twins share it.
    pub planned_cost: f32,
    /// The share of the path's runs on which the facts should hold.
    pub expected_hit_rate: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChipSet {
    /// Fixes how runs are cut into blocks.
    pub selects: Selects,
    /// Of the chips for one path, the boldest comes first.
    pub chips: Vec<Chip>,
    /// The key has OpenVM's Poseidon2 AIR a second time, so that memory's hashes need less padding.
    #[serde(default)]
    pub spare_hasher: bool,
}

impl Chip {
    pub fn facts(&self) -> impl Iterator<Item = FactKind> + '_ {
        self.steps.iter().filter_map(|step| match step {
            Step::Require { check: Check::Fact(kind), .. } => Some(*kind),
            _ => None,
        })
    }

    /// The length of a record: the site, then the value of each `Clock`, `Given`, `Read` and `Previous`, in order.
    pub fn record_len(&self) -> usize {
        2 + self.givens() + 2 * self.reads()
    }

    fn givens(&self) -> usize {
        self.steps.iter().filter(|&step| *step == Step::Given).count()
    }

    /// The registers and words that a row touches.
    pub fn reads(&self) -> usize {
        self.steps.iter().filter(|step| matches!(step, Step::Read { .. })).count()
    }

    /// Computes every slot of the row that `record` describes.
    pub fn witness(&self, record: &[u32], slots: &mut Vec<i64>) {
        slots.clear();
        let (site, mut inputs) = (record[0] as usize, record[1..].iter());
        for step in &self.steps {
            let value = match step {
                Step::Clock | Step::Given | Step::Read { .. } | Step::Previous => {
                    inputs.next().copied().unwrap_or_default().into()
                }
                _ => step.apply(site, |slot| slots[slot.index()]),
            };
            slots.push(value);
        }
    }
}

impl ChipSet {
    /// Takes each planned cost from its circuit. A twin follows its bold chip, and shares that one's.
    pub fn plan_again(&mut self) {
        for twins in self.chips.chunk_by_mut(|a, b| a.sites().eq(b.sites())) {
            let planned = cost::row(&twins[0].circuit);
            twins.iter_mut().for_each(|chip| chip.planned_cost = planned);
        }
    }

    pub fn pinned_pcs(&self) -> BTreeSet<u32> {
        self.chips.iter().flat_map(|chip| &chip.pcs).copied().collect()
    }
}
