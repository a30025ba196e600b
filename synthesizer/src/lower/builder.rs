//! Cells with enforced ranges, and the relations between them.
//!
//! Gadgets reason over the integers. That is sound because every cell's range is enforced, and an equation or range
//! check whose bounds would let it wrap the field makes the whole chip fail to compile.

use std::collections::BTreeMap;

use optiprof_chip::{Citation, Gadget, Lemma, Linear, Message, Polynomial, Relation, Slot, Step, Terms};
use optiprof_program::P;
use rustc_hash::FxHashMap;

use super::Settings;
use super::byte::Seen;
use super::logic::Netlist;
use crate::evidence::Evidence;

pub struct Builder {
    pub evidence: Evidence,
    pub settings: Settings,
    pub relations: Vec<(Gadget, Relation)>,
    pub lemmas: Vec<Lemma>,
    /// Lookups in OpenVM's tables are not here, but are relations.
    pub messages: Vec<Message>,
    pub failed: bool,
    ranges: FxHashMap<Slot, (i64, i64)>,
    /// Earlier bytes that a new one may be equal to, by signature.
    pub(super) seen: FxHashMap<u64, Vec<Seen>>,
    /// The cells that the table of sites lists.
    pub(super) listed: Vec<Slot>,
    pub(super) cuts: FxHashMap<(Linear, u32), [Linear; 2]>,
    /// For two bytes that have been looked up, twice their `and`.
    pub(super) overlaps: FxHashMap<[Linear; 2], Linear>,
    /// For a flag and the bytes that it chooses between, its choice.
    pub(super) choices: FxHashMap<[Linear; 3], Linear>,
    /// The flag for each expression whose sign has been asked for.
    pub(super) signs: FxHashMap<Linear, Linear>,
    /// Expressions asserted to be at least zero: for each set of terms, the strongest constant.
    pub(super) orders: BTreeMap<Terms, i64>,
    /// For a cell, the equation of a ripple in which it is the latest but for the carry.
    pub(super) pivots: FxHashMap<Slot, usize>,
    pub(super) netlist: Netlist,
}

/// Cites a relation, unless there was no need for one.
pub fn cite(relation: Option<usize>, shift: u32) -> Vec<Citation> {
    relation.map(|relation| Citation { relation, shift }).into_iter().collect()
}

/// The bits that hold every value from 0 to `max`.
pub fn bit_length(max: i64) -> u32 {
    i64::BITS - max.leading_zeros()
}

impl Builder {
    pub fn new(evidence: Evidence, settings: Settings) -> Self {
        let (relations, lemmas, messages, ranges, seen, listed, cuts, overlaps, choices, signs, orders) =
            Default::default();
        Self {
            evidence,
            settings,
            relations,
            lemmas,
            messages,
            failed: false,
            ranges,
            seen,
            listed,
            cuts,
            overlaps,
            choices,
            signs,
            orders,
            pivots: FxHashMap::default(),
            netlist: Netlist::default(),
        }
    }

    pub fn range_bits(&self) -> u32 {
        self.settings.bounds.range_bits
    }

    /// The range of a slot that is a cell.
    pub fn range_of(&self, slot: Slot) -> Option<(i64, i64)> {
        self.ranges.get(&slot).copied()
    }

    pub fn bounds(&self, value: &Linear) -> (i64, i64) {
        value.terms.iter().fold((value.constant, value.constant), |(min, max), (cell, coefficient)| {
            let (low, high) = self.ranges[cell];
            let ends = [low * coefficient, high * coefficient];
            (min + ends[0].min(ends[1]), max + ends[0].max(ends[1]))
        })
    }

    pub fn is_within(&self, value: &Linear, least: i64, greatest: i64) -> bool {
        let (min, max) = self.bounds(value);
        least <= min && max <= greatest
    }

    /// `value >> shift`, if its bounds leave only one.
    pub fn fixed_quotient(&self, value: &Linear, shift: u32) -> Option<i64> {
        let (min, max) = self.bounds(value);
        (min >> shift == max >> shift).then_some(min >> shift)
    }

    /// `function(value)` with no new cell, if `value` depends on at most one cell and that cell has two values.
    pub fn tabulate(&self, value: &Linear, function: impl Fn(i64) -> i64) -> Option<Linear> {
        let &[(cell, _)] = &value.terms[..] else { return value.as_constant().map(|value| function(value).into()) };
        let (low, high) = self.ranges[&cell];
        let [first, second] = [low, high].map(|end| function(value.evaluate(|_| end)));
        (high == low + 1).then(|| (Linear::from(cell) - low) * (second - first) + first)
    }

    /// Takes the slot as a cell in this range. The caller enforces the range.
    pub fn declare(&mut self, cell: Slot, min: i64, max: i64) -> Linear {
        self.ranges.insert(cell, (min, max));
        cell.into()
    }

    /// Takes the slot as a value from `min` to below `min + 2^bits`, and enforces that, in limbs if it must.
    pub fn checked(&mut self, gadget: Gadget, slot: Slot, min: i64, bits: u32) -> Linear {
        let (value, limb) = (Linear::from(slot) - min, self.range_bits());
        if bits <= limb {
            self.relations.push((gadget, Relation::Range { value, bits }));
            return self.declare(slot, min, min + (1 << bits) - 1);
        }
        let of = self.evidence.slot(&value);
        let low = self.evidence.push(Step::Bits { of, shift: 0, width: limb });
        let high = self.evidence.push(Step::Floor { of, shift: limb });
        self.checked(gadget, low, 0, limb) + self.checked(gadget, high, 0, bits - limb) * (1 << limb) + min
    }

    /// Enforces `0 <= value < 2^bits`. Like the two below, it gives the relation that does so, if one is needed.
    pub fn range(&mut self, gadget: Gadget, value: &Linear, bits: u32) -> Option<usize> {
        if self.is_within(value, 0, (1 << bits) - 1) {
            return None;
        }
        if bits <= self.range_bits() {
            self.failed |= !self.is_within(value, (1 << bits) - P, P - 1);
            self.relations.push((gadget, Relation::Range { value: value.clone(), bits }));
            Some(self.relations.len() - 1)
        } else {
            let slot = self.evidence.slot(value);
            let limbs = self.checked(gadget, slot, 0, bits);
            self.equation(gadget, value - limbs)
        }
    }

    /// Enforces that `value` is zero as an integer.
    pub fn equation(&mut self, gadget: Gadget, value: Linear) -> Option<usize> {
        self.failed |= !self.is_within(&value, 1 - P, P - 1);
        self.in_field(gadget, value, Vec::new())
    }

    /// Enforces that `linear` plus the products is zero in the field.
    pub fn in_field(&mut self, gadget: Gadget, linear: Linear, products: Vec<[Linear; 2]>) -> Option<usize> {
        (linear != 0.into() || !products.is_empty()).then(|| {
            self.relations.push((gadget, Relation::Zero(Polynomial::quadratic(linear, products))));
            self.relations.len() - 1
        })
    }

    /// A slot with the value of `linear` plus the products.
    pub fn compute(&mut self, linear: &Linear, products: &[[Linear; 2]]) -> Slot {
        let mut sum = linear.clone();
        for factors in products {
            let [a, b] = factors.each_ref().map(|factor| self.evidence.slot(factor));
            sum = sum + self.evidence.push(Step::Product(a, b));
        }
        self.evidence.push(Step::Sum(sum))
    }
}
