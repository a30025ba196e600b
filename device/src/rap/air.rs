//! One AIR with its traces, as both halves of the argument see it.

use openvm_stark_backend::interaction::Interaction;
use openvm_stark_backend::prover::{AirProvingContext, DeviceStarkProvingKey};
use openvm_stark_sdk::config::baby_bear_poseidon2::{EF, F};
use p3_field::{Field, PrimeCharacteristicRing};
use rayon::prelude::*;

use super::columns::{Columns, Strip};
use super::graph::Graph;
use super::lanes::LANES;
use super::program::Program;
use crate::{Backend, ProvingKey, Traces};

pub struct Air<'a> {
    pub columns: Columns<'a>,
    pub graph: Graph,
    pub constraints: &'a [usize],
    pub messages: &'a [Interaction<usize>],
    pub rotates: bool,
    /// Where its messages start among the leaves.
    pub first_leaf: usize,
}

/// Some nodes that are not constants, each with a weight, and a constant.
#[derive(Default)]
pub struct Combination {
    pub nodes: Vec<(usize, EF)>,
    pub constant: EF,
}

pub fn airs<'a>(key: &'a ProvingKey, traces: &'a Traces) -> Vec<Air<'a>> {
    let mut airs: Vec<_> =
        traces.per_trace.par_iter().map(|(air, trace)| Air::new(&key.per_air[*air], trace)).collect();
    let mut leaves = 0;
    for air in &mut airs {
        air.first_leaf = leaves;
        leaves += air.messages.len() * air.columns.blocks();
    }
    airs
}

impl<'a> Air<'a> {
    fn new(key: &'a DeviceStarkProvingKey<Backend>, trace: &'a AirProvingContext<Backend>) -> Self {
        let (columns, symbolic) = (Columns::new(key, trace), &key.vk.symbolic_constraints);
        Self {
            graph: Graph::new(&key.vk, &columns, &trace.public_values),
            columns,
            constraints: &symbolic.constraints.constraint_idx,
            messages: &symbolic.interactions,
            rotates: key.vk.params.need_rot,
            first_leaf: 0,
        }
    }

    /// The variables that number its blocks.
    pub fn variables(&self) -> usize {
        self.columns.blocks().ilog2() as usize
    }

    /// A trace shorter than a block repeats, so its counts are scaled down by this.
    pub fn count_scale(&self) -> F {
        F::from_usize(LANES.div_ceil(self.columns.height)).inverse()
    }

    /// The strips that any of `programs` reads.
    pub fn strips<'b>(&self, programs: impl Iterator<Item = &'b Program> + Clone) -> Vec<&Strip> {
        let read = |strip: &&Strip| programs.clone().any(|program| program.reads[strip.inputs.clone()].contains(&true));
        self.columns.strips.iter().filter(read).collect()
    }
}

impl Combination {
    pub fn add(&mut self, graph: &Graph, node: usize, weight: EF) {
        match graph.constant(node) {
            Some(value) => self.constant += weight * value,
            None => self.nodes.push((node, weight)),
        }
    }

    /// Adds `weight` times the message's fingerprint: its fields and then its bus, under the powers of `beta`.
    pub fn add_fingerprint(&mut self, graph: &Graph, message: &Interaction<usize>, beta: EF, mut weight: EF) {
        for &field in &message.message {
            self.add(graph, field, weight);
            weight *= beta;
        }
        self.constant += weight * (F::from_u16(message.bus_index) + F::ONE);
    }
}
