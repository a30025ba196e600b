//! Whether a segment's traces meet the key's constraints and balance its buses, found without a proof.
//!
//! It looks for faults and not for forgeries: a bus is judged by one fixed hash of its messages, summed in the field.
//! OpenVM's own debugger keeps every message, and takes more time and memory than a proof.

use std::collections::BTreeMap;

use openvm_stark_backend::air_builders::symbolic::SymbolicExpressionNode as Node;
use openvm_stark_backend::air_builders::symbolic::symbolic_variable::Entry;
use openvm_stark_backend::interaction::BusIndex;
use openvm_stark_backend::prover::{AirProvingContext, DeviceStarkProvingKey, ProvingContext};
use optiprof_chip::outline::Buses;
use optiprof_fallback::Layout;
use optiprof_program::F;
use p3_field::{Field, PackedValue, PrimeCharacteristicRing};
use p3_matrix::dense::RowMajorMatrix;
use rayon::prelude::*;

use crate::Backend;
use crate::keys::ProvingKey;

type Lanes = <F as Field>::Packing;

/// Arbitrary: the point at which a message is evaluated, and what is added before each power.
const POINT: F = F::new(0x4f1b_bcdd);
const ROUNDS: [F; 3] = F::new_array([0x2545_f491, 0x6c07_8965, 0x1b87_3593]);
/// The rows that a thread takes at once.
const BATCH: usize = 1 << 10;

pub enum Fault {
    Constraint { air: usize, constraint: usize, row: usize },
    Bus(BusIndex),
    TooTall,
}

impl Fault {
    pub fn describe(self, key: &ProvingKey, layout: &Layout, buses: Buses) -> String {
        match self {
            Self::Constraint { air, constraint, row } => {
                let chip = air.checked_sub(layout.first_chip).filter(|_| layout.airs[air].fixed_rows == 0);
                let name = chip.map_or_else(|| key.per_air[air].air_name.clone(), |chip| format!("chip {chip}"));
                format!("row {row} of {name} breaks its constraint {constraint}")
            }
            Self::Bus(bus) => {
                let Buses { execution, memory, program, range, bitwise, sites, carried } = buses;
                let names = ["execution", "memory", "program", "range", "bitwise", "sites", "carried"];
                match [execution, memory, program, range, bitwise, sites, carried].iter().position(|&own| own == bus) {
                    Some(known) => format!("the {} bus does not balance", names[known]),
                    None => format!("bus {bus} does not balance"),
                }
            }
            Self::TooTall => "the traces are taller than the key allows".to_owned(),
        }
    }
}

pub fn check(key: &ProvingKey, traces: &ProvingContext<Backend>) -> Result<(), Fault> {
    for limit in &key.trace_height_constraints {
        let weighted =
            traces.per_trace.iter().map(|(air, trace)| u64::from(limit.coefficients[*air]) * trace.height() as u64);
        if weighted.sum::<u64>() >= limit.threshold.into() {
            return Err(Fault::TooTall);
        }
    }
    let batches = traces.per_trace.iter().flat_map(|(air, trace)| {
        (0..trace.height()).step_by(BATCH).map(move |first| Batch { air: *air, key: &key.per_air[*air], trace, first })
    });
    let mut buses = BTreeMap::<_, F>::new();
    for sums in Vec::from_iter(batches).into_par_iter().map(Batch::check).collect::<Vec<_>>() {
        sums?.into_iter().for_each(|(bus, sum)| *buses.entry(bus).or_default() += sum);
    }
    buses.into_iter().find(|(_, sum)| *sum != F::ZERO).map_or(Ok(()), |(bus, _)| Err(Fault::Bus(bus)))
}

struct Batch<'a> {
    air: usize,
    key: &'a DeviceStarkProvingKey<Backend>,
    trace: &'a AirProvingContext<Backend>,
    first: usize,
}

impl Batch<'_> {
    /// Returns what the rows add to each bus.
    fn check(self) -> Result<BTreeMap<BusIndex, F>, Fault> {
        let (dag, height) = (&self.key.vk.symbolic_constraints, self.trace.height());
        let (mut values, mut sums) = (Vec::new(), vec![Lanes::ZERO; dag.interactions.len()]);
        for first in (self.first..height.min(self.first + BATCH)).step_by(Lanes::WIDTH) {
            self.evaluate(first, &mut values);
            for (constraint, &node) in dag.constraints.constraint_idx.iter().enumerate() {
                if let Some(lane) = values[node].as_slice().iter().position(|value| *value != F::ZERO) {
                    return Err(Fault::Constraint { air: self.air, constraint, row: first + lane });
                }
            }
            for (sum, interaction) in sums.iter_mut().zip(&dag.interactions) {
                let message = interaction.message.iter().fold(Lanes::ONE, |sum, &field| sum * POINT + values[field]);
                let hash = ROUNDS.into_iter().fold(message, |hash, round| (hash + round).exp_const_u64::<7>());
                *sum += hash * values[interaction.count];
            }
        }
        let mut buses = BTreeMap::<_, F>::new();
        for (sum, interaction) in sums.iter().zip(&dag.interactions) {
            // A trace that is shorter than the lanes repeats in them.
            *buses.entry(interaction.bus_index).or_default() += sum.as_slice().iter().take(height).copied().sum::<F>();
        }
        Ok(buses)
    }

    /// Every node of the AIR, for one row in each lane.
    fn evaluate(&self, first: usize, values: &mut Vec<Lanes>) {
        let (trace, last) = (self.trace, self.trace.height() - 1);
        let flag =
            |holds: fn(usize, usize) -> bool| Lanes::from_fn(|lane| F::from_bool(holds((first + lane) & last, last)));
        let column = |matrix: &RowMajorMatrix<F>, offset: usize, index: usize| {
            Lanes::from_fn(|lane| matrix.values[((first + lane + offset) & last) * matrix.width + index])
        };
        values.clear();
        for node in &self.key.vk.symbolic_constraints.constraints.nodes {
            let value = match *node {
                Node::Variable(cell) => match (cell.entry, &self.key.preprocessed_data) {
                    (Entry::Main { part_index, offset }, _) => {
                        let cached = trace.cached_mains.get(part_index).map(|cached| &cached.trace);
                        column(cached.unwrap_or(&trace.common_main), offset, cell.index)
                    }
                    (Entry::Preprocessed { offset }, Some(table)) => column(&table.trace, offset, cell.index),
                    (Entry::Public, _) => trace.public_values[cell.index].into(),
                    _ => unreachable!("OpenVM's keygen admits no other variable"),
                },
                Node::IsFirstRow => flag(|row, _| row == 0),
                Node::IsLastRow => flag(|row, last| row == last),
                Node::IsTransition => flag(|row, last| row < last),
                Node::Constant(constant) => constant.into(),
                Node::Add { left_idx, right_idx, .. } => values[left_idx] + values[right_idx],
                Node::Sub { left_idx, right_idx, .. } => values[left_idx] - values[right_idx],
                Node::Mul { left_idx, right_idx, .. } => values[left_idx] * values[right_idx],
                Node::Neg { idx, .. } => -values[idx],
            };
            values.push(value);
        }
    }
}
