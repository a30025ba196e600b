//! Builds words, folding as it goes. Every rule holds for all values of its operands.

use optiprof_chip::{Rewrite, Rule, Slot, Step};
use optiprof_program::AluOp::{self, *};
use rustc_hash::FxHashMap;

use super::{Condition, is_near};
use crate::evidence::Evidence;

pub struct Graph {
    pub evidence: Evidence,
    pub rewrites: Vec<Rewrite>,
    pub conditions: Vec<Condition>,
    /// No run can follow the path.
    pub contradicted: bool,
    /// Whether one carry may become two, which pays only where carries are shared.
    pub splits_carries: bool,
    /// The constants that the path's branches have fixed words to.
    pub(super) assumed: FxHashMap<Slot, u32>,
    pub(super) built: FxHashMap<Step, Slot>,
    /// Each parameter and its first word, by how far its words are from that.
    pub(super) parameters: FxHashMap<Vec<u32>, (Slot, u32)>,
}

impl Graph {
    pub fn new(evidence: Evidence, splits_carries: bool) -> Self {
        let (assumed, built, parameters) = Default::default();
        Self {
            evidence,
            rewrites: Vec::new(),
            conditions: Vec::new(),
            contradicted: false,
            splits_carries,
            assumed,
            built,
            parameters,
        }
    }

    pub fn step(&self, slot: Slot) -> &Step {
        &self.evidence.steps[slot.index()]
    }

    pub fn as_constant(&self, slot: Slot) -> Option<u32> {
        if let Step::Constant(value) = *self.step(slot) { Some(value as u32) } else { None }
    }

    pub fn constant(&mut self, value: u32) -> Slot {
        self.build(Step::Constant(value.into()))
    }

    pub fn alu(&mut self, op: AluOp, a: Slot, b: Slot) -> Slot {
        self.build(Step::Alu(op, a, b))
    }

    pub fn with(&mut self, op: AluOp, a: Slot, constant: u32) -> Slot {
        let b = self.constant(constant);
        self.alu(op, a, b)
    }

    pub fn select(&mut self, flag: Slot, yes: Slot, no: Slot) -> Slot {
        self.build(Step::Select { flag, yes, no })
    }

    pub fn byte(&mut self, word: Slot, index: u32) -> Slot {
        self.build(Step::Bits { of: word, shift: 8 * index, width: 8 })
    }

    pub fn build(&mut self, step: Step) -> Slot {
        let slot = self.built.get(&step).copied().unwrap_or_else(|| {
            let slot = if let Some(result) = self.evaluate(&step) {
                result
            } else if let Some((rule, result)) = self.fold(&step) {
                self.rewritten(rule, step.clone(), result)
            } else {
                self.evidence.push(step.clone())
            };
            *self.built.entry(step).or_insert(slot)
        });
        self.known(slot)
    }

    pub fn rewritten(&mut self, rule: Rule, asked: Step, result: Slot) -> Slot {
        self.rewrites.push(Rewrite { rule, asked, result });
        result
    }

    /// A word as something plus a constant.
    fn offset(&self, slot: Slot) -> (Option<Slot>, u32) {
        match *self.step(slot) {
            Step::Constant(value) => (None, value as u32),
            Step::Alu(Add, base, offset) => {
                self.as_constant(offset).map_or((Some(slot), 0), |offset| (Some(base), offset))
            }
            _ => (Some(slot), 0),
        }
    }

    /// As far as constants can be taken out of a sum, so that nearby addresses get one base.
    pub fn split_offset(&mut self, slot: Slot) -> (Slot, u32) {
        let (Some(base), offset) = self.offset(slot) else { return (self.constant(0), self.offset(slot).1) };
        let Step::Alu(Add, a, b) = *self.step(base) else { return (base, offset) };
        match (self.offset(a), self.offset(b)) {
            ((Some(a), first), (Some(b), second)) => {
                let sum = self.alu(Add, a, b);
                if (first, second) != (0, 0) {
                    self.rewritten(Rule::Regroup, self.step(slot).clone(), slot);
                }
                (sum, offset.wrapping_add(first).wrapping_add(second))
            }
            _ => (base, offset),
        }
    }

    fn fold(&mut self, step: &Step) -> Option<(Rule, Slot)> {
        match *step {
            Step::Alu(op, a, b) => self.fold_alu(op, a, b),
            Step::Select { flag, yes, no } => self.fold_select(flag, yes, no),
            Step::Bits { of, shift, .. } => match *self.step(of) {
                Step::Pack(bytes) => Some((Rule::Repack, bytes[shift as usize / 8])),
                _ => None,
            },
            Step::Pack(bytes) => {
                let Step::Bits { of, .. } = *self.step(bytes[0]) else { return None };
                let own =
                    |(&byte, index): (&Slot, u32)| *self.step(byte) == Step::Bits { of, shift: 8 * index, width: 8 };
                bytes.iter().zip(0..).all(own).then_some((Rule::Repack, of))
            }
            Step::Pick { address, options } => {
                let settled = std::array::from_fn(|lane| match *self.step(options[lane]) {
                    Step::Pick { address: inner, options } if inner == address => options[lane],
                    _ => options[lane],
                });
                if settled != options {
                    return Some((Rule::NestedPick, self.build(Step::Pick { address, options: settled })));
                }
                (options == [options[0]; 4]).then_some((Rule::Identity, options[0]))
            }
            _ => None,
        }
    }

    fn fold_alu(&mut self, op: AluOp, a: Slot, b: Slot) -> Option<(Rule, Slot)> {
        let (left, right) = (self.as_constant(a), self.as_constant(b));
        if matches!(op, Add | Xor | Or | And | Equal | Mul | Mulhu) && right.is_none() && (left.is_some() || a > b) {
            return Some((Rule::Commute, self.alu(op, b, a)));
        }
        Some(match (op, right, self.step(a).clone()) {
            (Add | Sub | Xor | Or | Sll | Srl | Sra, Some(0), _) | (And, Some(u32::MAX), _) | (Mul, Some(1), _) => {
                (Rule::Identity, a)
            }
            (And | Mul | Mulhu | Sltu, Some(0), _) => (Rule::Identity, b),
            (And | Or, ..) if a == b => (Rule::Identity, a),
            (Sub | Xor | Slt | Sltu | Equal, ..) if a == b => (Rule::Identity, self.constant((op == Equal).into())),
            (Sub, Some(offset), _) => (Rule::MergeOffsets, self.with(Add, a, offset.wrapping_neg())),
            (Add | Equal, Some(outer), Step::Alu(Add, base, inner)) => {
                let inner = self.as_constant(inner)?;
                let merged = if op == Add { outer.wrapping_add(inner) } else { outer.wrapping_sub(inner) };
                (Rule::MergeOffsets, self.with(op, base, merged))
            }
            (Equal, Some(0), Step::Alu(Xor | Sub, x, y)) => (Rule::SimplifyTest, self.alu(Equal, x, y)),
            (Equal, Some(1), _) if self.is_flag(a) => (Rule::SimplifyTest, a),
            (Equal, Some(0), _) if self.is_flag(a) => (Rule::SimplifyTest, self.with(Xor, a, 1)),
            (Sltu, Some(1), _) => (Rule::SimplifyTest, self.with(Equal, a, 0)),
            (Sltu, ..) if left == Some(0) => {
                let is_zero = self.with(Equal, b, 0);
                (Rule::SimplifyTest, self.with(Xor, is_zero, 1))
            }
            _ => return None,
        })
    }

    fn fold_select(&mut self, flag: Slot, yes: Slot, no: Slot) -> Option<(Rule, Slot)> {
        if let Some(outcome) = self.as_constant(flag).or((yes == no).then_some(1)) {
            return Some((Rule::Identity, if outcome == 1 { yes } else { no }));
        }
        let ((base, high), (other_base, low)) = (self.offset(yes), self.offset(no));
        if base == other_base {
            let step = self.with(Mul, flag, high.wrapping_sub(low));
            return Some((Rule::LinearSelect, self.alu(Add, no, step)));
        }
        if self.is_fixed(yes) && self.is_fixed(no) {
            let distance = self.alu(Sub, yes, no);
            if is_near(&self.evidence.steps, distance) {
                let step = self.alu(Mul, flag, distance);
                return Some((Rule::LinearSelect, self.alu(Add, no, step)));
            }
        }
        match *self.step(flag) {
            Step::Alu(test @ (Slt | Sltu), a, b) if a > b && ([yes, no] == [a, b] || [yes, no] == [b, a]) => {
                let reversed = self.alu(test, b, a);
                Some((Rule::MinMax, self.select(reversed, no, yes)))
            }
            _ => None,
        }
    }

    /// Whether the word is always 0 or 1.
    pub fn is_flag(&self, slot: Slot) -> bool {
        matches!(self.step(slot), Step::Alu(Slt | Sltu | Equal, ..)) || self.negated_flag(slot).is_some()
    }

    pub fn negated_flag(&self, slot: Slot) -> Option<Slot> {
        match *self.step(slot) {
            Step::Alu(Xor, flag, one) if self.as_constant(one) == Some(1) && self.is_flag(flag) => Some(flag),
            _ => None,
        }
    }
}
