//! Logic and shifts on words that are 32 gates. A shift moves gates, and logic combines them until one would have too
//! many cells. Only then does an operand's bit get a cell.

use optiprof_chip::{Lemma, Linear, Slot, Step};
use optiprof_program::AluOp;

use super::gate::{FLAT, Gate};
use super::{Lowering, constant};

impl Lowering<'_> {
    pub(super) fn wire(&mut self, word: Slot) {
        let steps = &self.lifted.evidence.steps;
        let Step::Alu(op, a, b) = steps[word.index()] else { unreachable!("only logic and shifts are wired") };
        let gates = match op {
            AluOp::And | AluOp::Or | AluOp::Xor => self.combine(op, [a, b]),
            _ => {
                let amount = constant(steps, b).expect("lifting expands variable shifts");
                let (gates, right) = (self.gates(a), if op == AluOp::Sll { -amount } else { amount });
                let source = |index: i64| if op == AluOp::Sra { index.min(31) } else { index };
                (0..32).map(|index| gates.get(source(index + right) as usize).cloned().unwrap_or_default()).collect()
            }
        };
        self.circuit.lemmas.push(Lemma::Wired(word));
        self.gates.insert(word, gates);
    }

    fn gates(&mut self, word: Slot) -> Vec<Gate> {
        if !self.gates.contains_key(&word) {
            return self.bytes(word).iter().flat_map(|byte| self.circuit.bits_of(byte)).collect();
        }
        self.gates[&word].clone()
    }

    /// The word's gates, with a cell for each that has one by now and for each that is `wanted`.
    fn latched(&mut self, word: Slot, wanted: impl Fn(usize, &Gate) -> bool) -> Vec<Gate> {
        let (mut gates, mut by) = (self.gates(word), Vec::new());
        for (gate, index) in gates.iter_mut().zip(0..).filter(|(gate, _)| gate.cells().len() > 1) {
            if self.circuit.netlist.latch_of(gate).is_none() && wanted(index as usize, gate) {
                self.circuit.latch(word, index, gate);
            }
            if let Some((logic, zero)) = self.circuit.netlist.latch_of(gate) {
                by.push((index, *logic));
                *gate = gate.xor(zero);
            }
        }
        if !by.is_empty() {
            self.circuit.lemmas.push(Lemma::Restated { word, by });
            self.gates.insert(word, gates.clone());
        }
        gates
    }

    fn combine(&mut self, op: AluOp, mut words: [Slot; 2]) -> Vec<Gate> {
        // A cell for the busier word serves its other users too.
        words.sort_by_key(|word| std::cmp::Reverse(self.plan.users[word.index()]));
        let mut gates = words.map(|word| self.latched(word, |_, _| false));
        // A new cell may also stand for a gate of the other word, and undo a cancellation, so two turns may not do.
        for side in [0, 1].into_iter().cycle() {
            let other = gates[1 - side].clone();
            let is_stuck = |index: usize, gate: &Gate| gate.combine(op, &other[index]).is_none();
            if !gates[side].iter().enumerate().any(|(index, gate)| is_stuck(index, gate)) {
                break;
            }
            gates[side] = self.latched(words[side], is_stuck);
            gates[1 - side] = self.latched(words[1 - side], |_, _| false);
        }
        let [a, b] = gates;
        let meeting =
            a.iter().zip(&b).filter(|(a, b)| op != AluOp::Xor && a.as_constant().or(b.as_constant()).is_none());
        self.circuit.netlist.multiplied.extend(meeting.flat_map(|(a, b)| [a.cells(), b.cells()]).flatten());
        a.iter().zip(&b).map(|(a, b)| a.combine(op, b).expect("two cells make a flat gate")).collect()
    }

    /// The wired word, cut evenly.
    pub(super) fn parts<const N: usize>(&mut self, word: Slot) -> [Linear; N] {
        let (gates, width) = (self.latched(word, |_, gate| gate.cells().len() > FLAT), 32 / N);
        std::array::from_fn(|part| self.circuit.number(word, (part * width) as u32, &gates[part * width..][..width]))
    }
}
