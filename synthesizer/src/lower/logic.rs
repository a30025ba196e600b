//! Cells that are bits, and the constraints that tie gates to bytes, to halves and to new cells.
//!
//! Sound: every cell of a gate is constrained to be 0 or 1, so its polynomial is 0 or 1 too. A sum of at most 16 of
//! those, each at its own power of two, cannot wrap the field, and no other bits give the same number.

use optiprof_chip::{Gadget, Linear, Logic, Polynomial, Relation, Slot, Step};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::Builder;
use super::gate::Gate;

#[derive(Default)]
pub struct Netlist {
    pub logic: Vec<Logic>,
    /// The cells of all gates.
    pub cells: FxHashSet<Slot>,
    /// Those that have met another in an `and` or an `or`.
    pub multiplied: FxHashSet<Slot>,
    bits: FxHashMap<Linear, Vec<Gate>>,
    numbers: FxHashMap<Vec<Gate>, Linear>,
    /// For each upright gate that has a cell: where the two are tied, and the gate that this makes zero.
    latches: FxHashMap<Gate, (usize, Gate)>,
}

impl Netlist {
    pub fn latch_of(&self, gate: &Gate) -> Option<&(usize, Gate)> {
        self.latches.get(&gate.upright())
    }

    fn tie(&mut self, value: &Linear, bits: &[Gate]) {
        self.logic.push(Logic::Number { value: value.clone(), bits: bits.iter().map(|bit| bit.0.to_vec()).collect() });
        self.numbers.insert(bits.to_vec(), value.clone());
        self.bits.entry(value.clone()).or_insert_with(|| bits.to_vec());
    }
}

impl Builder {
    pub fn bit(&mut self, of: Slot, shift: u32) -> Gate {
        let cell = self.evidence.push_unsampled(Step::Bits { of, shift, width: 1 });
        self.checked(Gadget::Logic, cell, 0, 1);
        self.netlist.cells.insert(cell);
        cell.into()
    }

    pub fn bits_of(&mut self, byte: &Linear) -> Vec<Gate> {
        if let Some(byte) = byte.as_constant() {
            return (0..8).map(|index| (byte >> index & 1 == 1).into()).collect();
        }
        if !self.netlist.bits.contains_key(byte) {
            let (ones, of) = (self.possible_ones(byte), self.evidence.slot(byte));
            let bit = |index: u32| if ones >> index & 1 == 1 { self.bit(of, index) } else { false.into() };
            let bits: Vec<_> = (0..8).map(bit).collect();
            self.netlist.tie(byte, &bits);
        }
        // A small half may serve as a byte.
        self.netlist.bits[byte][..8].to_vec()
    }

    /// The number that flat gates make, which are the word's bits from `shift` on.
    pub fn number(&mut self, word: Slot, shift: u32, bits: &[Gate]) -> Linear {
        let ones = bits.iter().rfold(0, |ones, bit| 2 * ones + i64::from(bit.as_constant() != Some(false)));
        if bits.iter().all(|bit| bit.as_constant().is_some()) {
            return ones.into();
        }
        if !self.netlist.numbers.contains_key(bits) {
            let cell = self.evidence.push(Step::Bits { of: word, shift, width: bits.len() as u32 });
            let value = self.declare(cell, 0, ones);
            self.netlist.tie(&value, bits);
        }
        self.netlist.numbers[bits].clone()
    }

    /// Gives the gate, which is that bit of the word, a cell of its own.
    pub fn latch(&mut self, word: Slot, index: u32, gate: &Gate) {
        let cell = self.bit(word, index);
        let zero = gate.xor(&cell);
        self.netlist.logic.push(Logic::Same(if zero.is_xor() {
            zero.sides()
        } else {
            [cell.0.to_vec(), gate.0.to_vec()]
        }));
        self.netlist.latches.insert(gate.upright(), (self.netlist.logic.len() - 1, zero));
    }

    pub fn settle_logic(&mut self) {
        // A byte that has bits needs no lookup.
        for (gadget, relation) in &mut self.relations {
            if matches!(relation, Relation::Range { value, bits: 8 } if *gadget == Gadget::Ripple && self.netlist.bits.contains_key(value))
            {
                *relation = Relation::Zero(Polynomial::default());
            }
        }
        for logic in &self.netlist.logic {
            let (mut zero, terms): (Polynomial, Vec<_>) = match logic {
                Logic::Number { value, bits } => {
                    ((-value.clone()).into(), bits.iter().zip((0..).map(|index| 1 << index)).collect())
                }
                Logic::Same([a, b]) => (Polynomial::default(), vec![(a, 1), (b, -1)]),
            };
            terms.into_iter().for_each(|(gate, weight)| Gate(gate[..].into()).add_to(&mut zero, weight));
            zero.linear = zero.linear.in_field();
            self.relations.push((Gadget::Logic, Relation::Zero(zero)));
        }
    }
}
