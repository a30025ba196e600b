//! Chooses a representation for each word of a lifted path, and emits the gadgets that enforce it.
//!
//! A word is four *bytes*, each a linear expression of cells that is known to lie in 0..=255, or a *residue*, one
//! linear expression that equals it modulo 2^32, or 32 *gates*, each a function of a few cells that are bits. Sums stay
//! residues, and logic stays gates, with no column, until something needs bytes.

mod access;
mod address;
mod bitwise;
mod bridge;
mod builder;
mod byte;
mod carries;
mod choice;
mod cut;
mod emit;
mod equality;
mod gate;
mod listed;
mod logic;
mod order;
mod plan;
mod product;
mod rebase;
mod ripple;
mod sum;
mod timestamp;
mod wiring;
mod worth_wiring;

pub use bridge::bridge;
use builder::{Builder, cite};
pub use byte::HEADROOM_BITS;
use gate::Gate;
use listed::as_scaled;
use optiprof_chip::{Circuit, Citation, Derivation, Gadget, Lemma, Linear, Reason, Slot, Step};
use optiprof_program::{AluOp, Bounds};
pub use plan::Style;
use plan::{Demand, Plan};
use rustc_hash::{FxHashMap, FxHashSet};
use sum::as_sum;

use crate::evidence::Evidence;
use crate::lift::{Condition, Lifted, per_site};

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
    pub style: Style,
    /// The first and the end of [`Trace::outgrowing`](crate::trace::Trace::outgrowing).
    pub outgrowing: [i64; 2],
    /// The path is so long and so busy that no one byte is worth the risk of its growing.
    pub is_wary: bool,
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
        plan: Plan::new(lifted, settings.style),
        operands: lifted
            .evidence
            .steps
            .iter()
            .filter(|step| matches!(step, Step::Alu(..)))
            .flat_map(Step::operands)
            .collect(),
        bytes: vec![None; size],
        residues: vec![None; size],
        gates: FxHashMap::default(),
        waiting: FxHashMap::default(),
        carried: FxHashMap::default(),
        places: FxHashMap::default(),
        products: FxHashMap::default(),
        lanes: FxHashMap::default(),
    };
    (0..size as u32).map(Slot).for_each(|slot| lowering.word(slot));
    lifted.conditions.iter().for_each(|&condition| lowering.condition(condition));
    lowering.messages();
    lowering.circuit.look_up_site();
    lowering.circuit.settle_orders();
    lowering.circuit.rebase();
    lowering.circuit.settle_logic();
    let (rewrites, views, reaches) = (lifted.rewrites.clone(), lifted.views.clone(), lifted.reaches.clone());
    emit::emit(lowering.circuit, Derivation { rewrites, views, reaches, ..Derivation::default() })
}

fn constant(steps: &[Step], slot: Slot) -> Option<i64> {
    if let Step::Constant(value) = steps[slot.index()] { Some(value) } else { None }
}

struct Lowering<'a> {
    lifted: &'a Lifted,
    circuit: Builder,
    plan: Plan,
    /// The words that the path computes with.
    operands: FxHashSet<Slot>,
    bytes: Vec<Option<Bytes>>,
    residues: Vec<Option<Linear>>,
    gates: FxHashMap<Slot, Vec<Gate>>,
    /// The carries, and the sums with carries, that were not lowered in their turn.
    waiting: FxHashMap<Slot, carries::Waiting>,
    /// The integer that each sum of carries is.
    carried: FxHashMap<Linear, Linear>,
    /// What each product of two words has at its places so far, and the equations that say so.
    places: FxHashMap<[Slot; 2], (Vec<Linear>, Vec<Citation>)>,
    /// The bytes of each product of two words, so that `mul` and `mulhu` share them.
    products: FxHashMap<[Slot; 2], Vec<Linear>>,
    /// For each view, a flag for each value that its lane may have.
    lanes: FxHashMap<usize, Vec<Linear>>,
}

impl Lowering<'_> {
    fn word(&mut self, slot: Slot) {
        let (steps, demand) = (&self.lifted.evidence.steps, self.plan.demands[slot.index()]);
        if demand == Demand::Dead || self.is_lowered(slot) || self.waiting.contains_key(&slot) {
            return;
        }
        if let Some(words) = per_site(steps, slot) {
            if demand < Demand::Bytes {
                self.list_residue(slot, &words)
            }
        } else if self.plan.wired.contains(&slot) {
            self.wire(slot);
        } else if let Some(factors) = as_scaled(steps, slot) {
            self.scaled(slot, factors);
        } else if !self.postpone(slot) {
            match (as_sum(steps, slot, demand), &steps[slot.index()]) {
                (Some(parts), _) => self.sum(slot, &parts),
                (_, &Step::Alu(AluOp::Mul, a, b)) if self.circuit.settings.style.wide => self.low_product(slot, [a, b]),
                _ => self.in_bytes(slot),
            }
        }
        match demand {
            Demand::Dead | Demand::Lazy => {}
            Demand::Residue => self.ensure_residue(slot),
            Demand::Bytes | Demand::Masked => _ = self.bytes(slot),
        }
    }

    fn in_bytes(&mut self, slot: Slot) {
        let steps = &self.lifted.evidence.steps;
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

    fn is_lowered(&self, slot: Slot) -> bool {
        self.bytes[slot.index()].is_some() || self.residues[slot.index()].is_some()
    }

    fn bytes(&mut self, slot: Slot) -> Bytes {
        if self.bytes[slot.index()].is_none() {
            if let Some(words) = per_site(&self.lifted.evidence.steps, slot) {
                self.list_bytes(slot, &words);
            } else if self.plan.wired.contains(&slot) {
                let bytes = self.parts(slot);
                self.represent(slot, bytes, Reason::Gates);
            } else if let residue = self.residue(slot)
                && self.bytes[slot.index()].is_none()
            {
                let (bytes, reason) = self.circuit.bytes_of(&residue, slot);
                self.represent(slot, bytes, reason);
            }
        }
        self.bytes[slot.index()].clone().unwrap_or_default()
    }

    fn ensure_residue(&mut self, slot: Slot) {
        if self.is_lowered(slot) {
            return;
        }
        if self.plan.wired.contains(&slot) {
            let halves: [_; 2] = self.parts(slot);
            self.residues[slot.index()] = Some(&halves[0] + &halves[1] * (1 << 16));
            self.circuit.lemmas.push(Lemma::Halves { word: slot, halves });
        } else if self.waiting.contains_key(&slot) {
            self.resolve(slot);
        } else {
            // A carry may come before the word that it wraps to.
            self.word(slot);
            self.ensure_residue(slot);
        }
    }

    fn low_byte(&mut self, slot: Slot) -> Linear {
        let [low, ..] = self.bytes(slot);
        low
    }

    /// Equal to the word modulo 2^32, and as near to zero as its bounds allow.
    fn residue(&mut self, slot: Slot) -> Linear {
        self.ensure_residue(slot);
        let residue = match (&self.bytes[slot.index()], &self.residues[slot.index()]) {
            (Some(bytes), _) => modulo_word(&join(bytes)),
            (None, sum) => modulo_word(sum.as_ref().expect("it has just been lowered")),
        };
        let (min, max) = self.circuit.bounds(&residue);
        residue - (((min + max) / 2 + (1 << 31)) >> 32 << 32)
    }

    fn narrow_residue(&mut self, slot: Slot) -> Option<Linear> {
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
        if self.plan.demands[flag.index()] != Demand::Dead {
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
