//! Turns some nodes of a graph into a program, in time linear in the graph.
//!
//! Chains of additions and scalings become single sums. The program is written from its end, so a value gets its
//! register at its last use and gives it up where it is computed.

use openvm_stark_sdk::config::baby_bear_poseidon2::F;
use p3_field::PrimeCharacteristicRing;

use super::graph::{Graph, Node};
use super::program::{Program, Register, Step};

/// Emits `outputs`, which rise and are not constants. A short last group repeats its last output.
pub fn emitting(graph: &Graph, outputs: &[usize]) -> Program {
    Compiler::new(graph, outputs).finish(outputs)
}

/// Leaves `outputs` in the registers returned.
pub fn keeping(graph: &Graph, outputs: &[usize]) -> (Program, Vec<Register>) {
    let mut compiler = Compiler::new(graph, outputs);
    let registers = outputs.iter().map(|&node| compiler.register(node)).collect();
    (compiler.finish(&[]), registers)
}

struct Compiler<'a> {
    graph: &'a Graph,
    /// Whether each node's value is needed in a register, and not only as part of one sum.
    stored: Vec<bool>,
    homes: Vec<Option<Register>>,
    free: Vec<Register>,
    program: Program,
    // Scratch for one sum.
    pending: Vec<(usize, F)>,
    added_subtracted_scaled: [Vec<(Register, F)>; 3],
}

impl<'a> Compiler<'a> {
    fn new(graph: &'a Graph, outputs: &[usize]) -> Self {
        let stored = stored_nodes(graph, outputs);
        let (registers, reads) = (graph.inputs, vec![false; graph.inputs]);
        Self {
            graph,
            homes: vec![None; stored.len()],
            stored,
            free: Vec::new(),
            program: Program { steps: Vec::new(), summands: Vec::new(), registers, reads },
            pending: Vec::new(),
            added_subtracted_scaled: Default::default(),
        }
    }

    fn register(&mut self, node: usize) -> Register {
        if let Node::Input(input) = self.graph.nodes[node] {
            self.program.reads[input] = true;
            return input as Register;
        }
        *self.homes[node].get_or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.program.registers += 1;
                self.program.registers as Register - 1
            })
        })
    }

    fn finish(mut self, emitted: &[usize]) -> Program {
        let mut groups = emitted.chunks(4).rev().peekable();
        for node in (0..self.stored.len()).rev() {
            if let Some(group) = groups.next_if(|group| group.last() == Some(&node)) {
                let outputs = std::array::from_fn(|at| self.register(*group.get(at).unwrap_or(&node)));
                self.program.steps.push(Step::Emit(outputs));
            }
            let Some(to) = self.homes[node] else { continue };
            self.free.push(to);
            let step = match self.graph.nodes[node] {
                Node::Product(a, b) => Step::Product { to, left: self.register(a), right: self.register(b) },
                _ => self.sum(node, to),
            };
            self.program.steps.push(step);
        }
        self.program.steps.reverse();
        self.program.summands.reverse();
        self.program
    }

    fn sum(&mut self, root: usize, to: Register) -> Step {
        let mut constant = F::ZERO;
        self.pending.push((root, F::ONE));
        while let Some((node, factor)) = self.pending.pop() {
            let inlined = node == root || !self.stored[node];
            match self.graph.nodes[node] {
                Node::Constant(value) => constant += value * factor,
                Node::Add(left, right) if inlined => self.pending.extend([(left, factor), (right, factor)]),
                Node::Subtract(left, right) if inlined => self.pending.extend([(left, factor), (right, -factor)]),
                Node::Scale(operand, scale) if inlined => self.pending.push((operand, factor * scale)),
                _ => self.summand(node, factor),
            }
        }
        let [added, subtracted, scaled] = self.added_subtracted_scaled.each_ref().map(|kind| kind.len() as u32);
        self.added_subtracted_scaled.iter_mut().rev().for_each(|kind| self.program.summands.append(kind));
        Step::Sum { to, constant, added, subtracted, scaled }
    }

    fn summand(&mut self, node: usize, factor: F) {
        let summand = (self.register(node), factor);
        let [added, subtracted, scaled] = &mut self.added_subtracted_scaled;
        match factor {
            F::ONE => added.push(summand),
            F::NEG_ONE => subtracted.push(summand),
            // Two additions cost less than a product.
            F::TWO => added.extend([summand; 2]),
            _ if -factor == F::TWO => subtracted.extend([summand; 2]),
            _ => scaled.push(summand),
        }
    }
}

/// A sum that is used twice is stored. A scaling is one summand wherever it is used, so it is not stored for that.
fn stored_nodes(graph: &Graph, outputs: &[usize]) -> Vec<bool> {
    const MANY: u8 = 2;
    let count = outputs.iter().max().map_or(0, |last| last + 1);
    let (mut stored, mut uses) = (vec![false; count], vec![0_u8; count]);
    outputs.iter().for_each(|&node| stored[node] = true);
    for node in (0..count).rev() {
        let evaluations = if stored[node] { 1 } else { uses[node] };
        match graph.nodes[node] {
            _ if evaluations == 0 => {}
            Node::Constant(_) | Node::Input(_) => {}
            Node::Add(left, right) | Node::Subtract(left, right) => {
                stored[node] |= evaluations == MANY;
                [left, right].into_iter().for_each(|operand| uses[operand] = MANY.min(uses[operand] + 1));
            }
            Node::Scale(operand, _) => uses[operand] = MANY.min(uses[operand] + evaluations),
            Node::Product(left, right) => [stored[left], stored[right]] = [true; 2],
        }
    }
    stored
}
