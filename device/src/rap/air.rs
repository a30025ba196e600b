//! One AIR with its traces, as both halves of the argument see it.

use std::ops::Range;

use openvm_stark_backend::interaction::Interaction;
use openvm_stark_sdk::config::baby_bear_poseidon2::{EF, F};
use p3_field::{Field, PrimeCharacteristicRing};
use rayon::prelude::*;

use super::columns::{Columns, Strip};
use super::graph::Graph;
use super::program::Program;
use crate::{ProvingKey, Traces};

pub struct Air<'a> {
    pub columns: Columns<'a>,
    pub graph: Graph,
    pub constraints: &'a [usize],
    pub messages: &'a [Interaction<usize>],
    pub rotates: bool,
    /// The protocol's `l_skip`.
    pub log_group: usize,
    /// Where its messages are among LogUp's fractions: all rows of one message, and then the next.
    pub fractions: Range<usize>,
}

/// Some nodes that are not constants, each with a weight, and a constant.
#[derive(Default)]
pub struct Combination {
    pub nodes: Vec<(usize, EF)>,
    pub constant: EF,
}

pub fn airs<'a>(key: &'a ProvingKey, traces: &'a Traces) -> Vec<Air<'a>> {
    let airs = traces.per_trace.par_iter().map(|(air, trace)| {
        let (log_group, key) = (key.params.l_skip, &key.per_air[*air]);
        let (columns, symbolic) = (Columns::new(key, trace), &key.vk.symbolic_constraints);
        Air {
            graph: Graph::new(&key.vk, &columns, &trace.public_values),
            columns,
            constraints: &symbolic.constraints.constraint_idx,
            messages: &symbolic.interactions,
            rotates: key.vk.params.need_rot,
            log_group,
            fractions: 0..0,
        }
    });
    let (mut airs, mut start): (Vec<_>, _) = (airs.collect(), 0);
    for air in &mut airs {
        air.fractions = start..start + air.messages.len() * air.rows();
        start = air.fractions.end;
    }
    airs
}

impl Air<'_> {
    /// As the protocol counts them: at least a group.
    pub fn rows(&self) -> usize {
        self.columns.height.max(1 << self.log_group)
    }

    /// The variables that number its groups.
    pub fn variables(&self) -> usize {
        self.rows().ilog2() as usize - self.log_group
    }

    /// A trace that repeats has its counts scaled down by this.
    pub fn count_scale(&self) -> F {
        F::from_usize(self.rows() / self.columns.height).inverse()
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
