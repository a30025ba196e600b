//! An AIR's expressions, with constants folded and the products by a constant told from the true ones.

use openvm_stark_backend::air_builders::symbolic::SymbolicExpressionNode as Symbolic;
use openvm_stark_backend::air_builders::symbolic::symbolic_variable::Entry;
use openvm_stark_backend::keygen::types::StarkVerifyingKey;
use openvm_stark_sdk::config::baby_bear_poseidon2::{Digest, F};
use p3_field::PrimeCharacteristicRing;

use super::columns::Columns;

#[derive(Clone, Copy)]
pub enum Node {
    Constant(F),
    Input(usize),
    Add(usize, usize),
    Subtract(usize, usize),
    Scale(usize, F),
    Product(usize, usize),
}

/// Nodes have the numbers that they have in the key, so each comes after its operands.
pub struct Graph {
    pub nodes: Vec<Node>,
    pub degrees: Vec<u8>,
    pub inputs: usize,
}

impl Graph {
    pub fn new(key: &StarkVerifyingKey<F, Digest>, columns: &Columns, public_values: &[F]) -> Self {
        let symbolic = &key.symbolic_constraints.constraints.nodes;
        let (nodes, degrees) = (Vec::with_capacity(symbolic.len()), Vec::with_capacity(symbolic.len()));
        let mut graph = Self { nodes, degrees, inputs: columns.inputs() };
        for node in symbolic {
            graph.push(match *node {
                Symbolic::Variable(variable) => match variable.entry {
                    Entry::Main { part_index, offset } => {
                        let part = key.dag_main_part_index_to_commit_index(part_index);
                        Node::Input(columns.input(part, offset, variable.index))
                    }
                    Entry::Preprocessed { offset } => Node::Input(columns.input(1, offset, variable.index)),
                    Entry::Public => Node::Constant(public_values[variable.index]),
                    Entry::Challenge => unreachable!("the protocol gives AIRs no challenges"),
                },
                Symbolic::IsFirstRow => Node::Input(columns.first_selector()),
                Symbolic::IsLastRow => Node::Input(columns.first_selector() + 1),
                Symbolic::IsTransition => Node::Input(columns.first_selector() + 2),
                Symbolic::Constant(value) => Node::Constant(value),
                Symbolic::Add { left_idx, right_idx, .. } => Node::Add(left_idx, right_idx),
                Symbolic::Sub { left_idx, right_idx, .. } => Node::Subtract(left_idx, right_idx),
                Symbolic::Neg { idx, .. } => Node::Scale(idx, F::NEG_ONE),
                Symbolic::Mul { left_idx, right_idx, .. } => {
                    match (graph.constant(left_idx), graph.constant(right_idx)) {
                        (Some(factor), _) => Node::Scale(right_idx, factor),
                        (_, Some(factor)) => Node::Scale(left_idx, factor),
                        _ => Node::Product(left_idx, right_idx),
                    }
                }
            });
        }
        graph
    }

    pub fn constant(&self, node: usize) -> Option<F> {
        if let Node::Constant(value) = self.nodes[node] { Some(value) } else { None }
    }

    fn push(&mut self, node: Node) {
        let degrees = &self.degrees;
        let both = |left, right| self.constant(left).zip(self.constant(right));
        let (value, degree) = match node {
            Node::Constant(_) => (None, 0),
            Node::Input(_) => (None, 1),
            Node::Add(a, b) => (both(a, b).map(|(a, b)| a + b), degrees[a].max(degrees[b])),
            Node::Subtract(a, b) => (both(a, b).map(|(a, b)| a - b), degrees[a].max(degrees[b])),
            Node::Scale(a, factor) => (self.constant(a).map(|a| a * factor), degrees[a]),
            Node::Product(a, b) => (None, degrees[a] + degrees[b]),
        };
        self.nodes.push(value.map_or(node, Node::Constant));
        self.degrees.push(degree);
    }
}
