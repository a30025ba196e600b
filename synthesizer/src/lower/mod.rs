//! Chooses a representation for each word of a lifted path, and emits the gadgets that enforce it.
//!
//! A word is four *bytes*, each a linear expression of cells that is known to lie in 0..=255, or a *residue*, one
//! linear expression that equals it modulo 2^32. Sums stay residues, with no column, until something needs bytes.

mod access;
mod address;
mod bitwise;
mod bridge;
mod builder;
mod byte;
mod choice;
mod cut;
mod emit;
mod equality;
mod listed;
mod order;
mod product;
mod ripple;
mod timestamp;

pub use bridge::bridge;
use builder::{Builder, cite};
use listed::as_scaled;
use optiprof_chip::{Circuit, Derivation, Gadget, Lemma, Linear, Reason, Slot, Step};
use optiprof_program::{AluOp, Bounds};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::Evidence;
use crate::lift::{Condition, Lifted, per_site};

/// A longer residue gets bytes, which keeps its equations short and far from wrapping.
const MAX_RESIDUE_TERMS: usize = 96;
/// Sums and differences of a few expressions within this bound cannot wrap the field.
const NARROW: i64 = 1 << 27;

type Bytes = [Linear; 4];

#[derive(Clone, Copy)]
pub struct Settings {
    pub bounds: Bounds,
    /// Any byte of the training runs may become a constant.
    pub public_inputs: bool,
    pub timing: Timing,
    /// Words that were last touched together may have one check of that time.
    pub shares_timestamps: bool,
}

/// What a circuit may assume of when its words were last touched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timing {
    /// The evidence holds no timestamps.
    Unknown,
    /// Only what also holds after stock rows.
    Loose,
    /// Whatever the usual rows before it make true.
    Exact,
}

pub struct Lowered {
    pub evidence: Evidence,
    pub circuit: Circuit,
    pub derivation: Derivation,
}

/// `None` if the path's conditions contradict each other, or an equation could wrap the field.
pub fn lower(lifted: &Lifted, evidence: Evidence, settings: Settings) -> Option<Lowered> {
    let size = evidence.steps.len();
    let mut lowering = Lowering {
        lifted,
        circuit: Builder::new(evidence, settings),
        demands: demands(lifted),
        operands: lifted
            .evidence
            .steps
            .iter()
            .filter(|step| matches!(step, Step::Alu(..)))
            .flat_map(Step::operands)
            .collect(),
        bytes: vec![None; size],
        residues: vec![None; size],
        products: FxHashMap::default(),
        lanes: FxHashMap::default(),
    };
    (0..size as u32).map(Slot).for_each(|slot| lowering.word(slot));
    lifted.conditions.iter().for_each(|&condition| lowering.condition(condition));
    lowering.messages();
    lowering.circuit.look_up_site();
    lowering.circuit.settle_orders();
    let (rewrites, views, reaches) = (lifted.rewrites.clone(), lifted.views.clone(), lifted.reaches.clone());
    emit::emit(lowering.circuit, Derivation { rewrites, views, reaches, ..Derivation::default() })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Demand {
    Dead,
    Residue,
    Bytes,
    /// Bytes that will be masked or shifted, so it pays to know which of their bits can be set.
    Bits,
}

fn constant(steps: &[Step], slot: Slot) -> Option<i64> {
    if let Step::Constant(value) = steps[slot.index()] { Some(value) } else { None }
}

/// The word as a sum of multiples of other words, if it is one.
fn as_sum(steps: &[Step], slot: Slot, demand: Demand) -> Option<Vec<(Slot, i64)>> {
    match steps[slot.index()] {
        Step::Alu(AluOp::Add, a, b) => Some(vec![(a, 1), (b, 1)]),
        Step::Alu(AluOp::Sub, a, b) => Some(vec![(a, 1), (b, -1)]),
        Step::Alu(AluOp::Mul, a, b) => Some(vec![(a, (constant(steps, b)? as i32).into())]),
        Step::Alu(AluOp::Sll, a, b) if demand < Demand::Bits => Some(vec![(a, 1 << constant(steps, b)?)]),
        _ => None,
    }
}

fn demands(lifted: &Lifted) -> Vec<Demand> {
    let steps = &lifted.evidence.steps;
    let mut demands = vec![Demand::Dead; steps.len()];
    let mut roots = vec![(lifted.next_pc, Demand::Residue)];
    roots.extend(
        lifted.accesses.iter().flat_map(|access| [access.before, access.after]).map(|word| (word, Demand::Bytes)),
    );
    roots.extend(lifted.views.iter().map(|view| (view.origin, Demand::Residue)));
    for condition in &lifted.conditions {
        if let Condition::Flag(flag, _) = *condition {
            roots.extend(steps[flag.index()].operands().into_iter().map(|operand| (operand, Demand::Residue)));
        }
    }
    roots.into_iter().for_each(|(slot, demand)| demands[slot.index()] = demands[slot.index()].max(demand));
    for (index, step) in steps.iter().enumerate().rev() {
        let (operands, demand) = match *step {
            _ if demands[index] == Demand::Dead || per_site(steps, Slot(index as u32)).is_some() => continue,
            _ if as_scaled(steps, Slot(index as u32)).is_some() => (step.operands(), Demand::Residue),
            _ if as_sum(steps, Slot(index as u32), demands[index]).is_some() => (step.operands(), Demand::Residue),
            Step::Read { .. } | Step::Alu(AluOp::Divu, ..) => continue,
            Step::Alu(AluOp::Slt | AluOp::Sltu | AluOp::Equal, ..) => (step.operands(), Demand::Residue),
            Step::Alu(AluOp::And | AluOp::Or | AluOp::Xor | AluOp::Srl | AluOp::Sra, ..) => {
                (step.operands(), Demand::Bits)
            }
            Step::Pick { options, .. } => (options.to_vec(), Demand::Bytes),
            _ => (step.operands(), Demand::Bytes),
        };
        operands.into_iter().for_each(|slot| demands[slot.index()] = demands[slot.index()].max(demand));
    }
    demands
}

struct Lowering<'a> {
    lifted: &'a Lifted,
    circuit: Builder,
    demands: Vec<Demand>,
    /// The words that the path computes with.
    operands: FxHashSet<Slot>,
    bytes: Vec<Option<Bytes>>,
    residues: Vec<Option<Linear>>,
    /// The bytes of each product of two words, so that `mul` and `mulhu` share them.
    products: FxHashMap<[Slot; 2], Vec<Linear>>,
    /// For each view, a flag for each value that its lane may have.
    lanes: FxHashMap<usize, Vec<Linear>>,
}

impl Lowering<'_> {
    fn word(&mut self, slot: Slot) {
        let (steps, demand) = (&self.lifted.evidence.steps, self.demands[slot.index()]);
        if demand == Demand::Dead {
            return;
        }
        if let Some(words) = per_site(steps, slot) {
            return if demand >= Demand::Bytes {
                self.list_bytes(slot, &words)
            } else {
                self.list_residue(slot, &words)
            };
        }
        if let Some(factors) = as_scaled(steps, slot) {
            self.scaled(slot, factors);
            if demand >= Demand::Bytes {
                self.bytes(slot);
            }
            return;
        }
        if let Some(parts) = as_sum(steps, slot, demand) {
            let sum: Linear =
                parts.into_iter().map(|(word, factor)| modulo_word(&(modulo_word(&self.residue(word)) * factor))).sum();
            let is_long = sum.terms.len() > MAX_RESIDUE_TERMS;
            self.residues[slot.index()] = Some(sum);
            self.circuit.lemmas.push(Lemma::Sum(slot));
            if demand >= Demand::Bytes || is_long {
                self.bytes(slot);
            }
            return;
        }
        let alone = |byte: Linear| [byte, 0.into(), 0.into(), 0.into()];
        let mut reason = Reason::Step;
        let mut tested = |(flag, why)| {
            reason = why;
            alone(flag)
        };
        let bytes = match steps[slot.index()] {
            Step::Constant(value) => (value as u32).to_le_bytes().map(|byte| i64::from(byte).into()),
            Step::Read { .. } => self.read(slot),
            Step::Bits { of, shift, .. } => alone(self.bytes(of)[shift as usize / 8].clone()),
            Step::Pack(parts) => parts.map(|part| self.low_byte(part)),
            Step::Pick { address, options } => alone(self.pick(address, options)),
            Step::Select { flag, yes, no } => self.select(slot, flag, yes, no),
            Step::Alu(AluOp::Equal, a, b) => tested(self.equal_flag(slot, a, b)),
            Step::Alu(test @ (AluOp::Slt | AluOp::Sltu), a, b) => tested(self.less_flag(test, a, b)),
            Step::Alu(op @ (AluOp::Mul | AluOp::Mulhu), a, b) => self.product(op, a, b),
            Step::Alu(AluOp::Divu, ..) => self.hinted(slot),
            Step::Alu(op @ (AluOp::And | AluOp::Or | AluOp::Xor), a, b) => {
                let [a, b] = [a, b].map(|word| self.bytes(word));
                std::array::from_fn(|index| self.circuit.bitwise(op, &a[index], &b[index]))
            }
            Step::Alu(op @ (AluOp::Sll | AluOp::Srl | AluOp::Sra), a, b) => {
                let (word, amount) = (self.bytes(a), constant(steps, b).expect("lifting expands variable shifts"));
                self.circuit.shift(op, &word, amount as u32)
            }
            ref other => unreachable!("lifting does not make a word from {other:?}"),
        };
        self.represent(slot, bytes, reason);
    }

    fn represent(&mut self, word: Slot, bytes: Bytes, reason: Reason) -> &Bytes {
        self.circuit.lemmas.push(Lemma::Word { word, bytes: bytes.clone(), reason });
        self.bytes[word.index()].insert(bytes)
    }

    fn bytes(&mut self, slot: Slot) -> Bytes {
        if self.bytes[slot.index()].is_none() {
            if let Some(words) = per_site(&self.lifted.evidence.steps, slot) {
                self.list_bytes(slot, &words);
            } else {
                let (bytes, reason) = self.circuit.bytes_of(&self.residue(slot), slot);
                self.represent(slot, bytes, reason);
            }
        }
        self.bytes[slot.index()].clone().unwrap_or_default()
    }

    fn low_byte(&mut self, slot: Slot) -> Linear {
        let [low, ..] = self.bytes(slot);
        low
    }

    /// Equal to the word modulo 2^32, and as near to zero as its bounds allow.
    fn residue(&self, slot: Slot) -> Linear {
        let residue = match (&self.bytes[slot.index()], &self.residues[slot.index()]) {
            (Some(bytes), _) => modulo_word(&join(bytes)),
            (None, sum) => modulo_word(sum.as_ref().expect("operands are lowered first")),
        };
        let (min, max) = self.circuit.bounds(&residue);
        residue - (((min + max) / 2 + (1 << 31)) >> 32 << 32)
    }

    fn narrow_residue(&self, slot: Slot) -> Option<Linear> {
        Some(self.residue(slot)).filter(|residue| self.circuit.is_within(residue, -NARROW, NARROW))
    }

    fn condition(&mut self, condition: Condition) {
        let lemma = match condition {
            Condition::SameWord(spots) => {
                let distance = self.pointer(spots[0]) - self.pointer(spots[1]);
                self.circuit.equation(Gadget::Address, distance.clone());
                Lemma::SameWord { spots, distance }
            }
            Condition::Flag(flag, outcome) => Lemma::Holds { flag, outcome, reason: self.assert_flag(flag, outcome) },
        };
        self.circuit.lemmas.push(lemma);
    }

    fn assert_flag(&mut self, flag: Slot, outcome: bool) -> Reason {
        if self.demands[flag.index()] != Demand::Dead {
            let difference = self.low_byte(flag) - i64::from(outcome);
            return Reason::Residue(cite(self.circuit.equation(Gadget::Equality, difference), 0));
        }
        match self.lifted.evidence.steps[flag.index()] {
            Step::Alu(AluOp::Equal, a, b) => self.assert_equality(a, b, outcome),
            Step::Alu(test, a, b) => self.assert_less(test, a, b, outcome),
            ref other => unreachable!("{other:?} is not a flag"),
        }
    }
}

/// The integer with these bytes, lowest first.
fn join(bytes: &[Linear]) -> Linear {
    bytes.iter().zip(0..).map(|(byte, index)| byte * (1 << (8 * index))).sum()
}

fn modulo_word(value: &Linear) -> Linear {
    value.map(|coefficient| (coefficient as i32).into())
}
