//! Reads the AIRs that a chip set adds back out of the finished key, for the checker.

use openvm_stark_backend::air_builders::symbolic::SymbolicExpressionNode as Symbolic;
use openvm_stark_backend::air_builders::symbolic::symbolic_variable::Entry;
use optiprof_chip::outline::{AirOutline, HeightLimit, Interaction, KeyOutline, Node};
use optiprof_fallback::Layout;
use optiprof_program::F;
use p3_field::PrimeField32;

use crate::keys::ProvingKey;
use crate::vm::Vm;

pub fn outline(vm: &Vm, layout: &Layout, key: &ProvingKey) -> KeyOutline {
    let (stock, first_chip) = (vm.stock.num_airs(), layout.first_chip);
    let outline = |index: usize| {
        let air = &key.per_air[index];
        let dag = &air.vk.symbolic_constraints;
        let rows = air.preprocessed_data.iter().flat_map(|table| table.trace.row_slices());
        let interactions = dag.interactions.iter().map(|interaction| Interaction {
            bus: interaction.bus_index,
            fields: interaction.message.clone(),
            count: interaction.count,
            weight: interaction.count_weight,
        });
        AirOutline {
            required: air.vk.is_required,
            table: rows.map(|row| row.iter().map(F::as_canonical_u32).collect()).collect(),
            nodes: dag.constraints.nodes.iter().map(node).collect(),
            constraints: dag.constraints.constraint_idx.clone(),
            interactions: interactions.collect(),
        }
    };
    let hashers = [layout.hasher].into_iter().chain(stock..first_chip).map(outline).collect();
    let airs = (first_chip..key.per_air.len()).map(outline).collect();
    let limits = key.trace_height_constraints.iter();
    let limits = limits.map(|limit| HeightLimit {
        coefficients: limit.coefficients[first_chip..].to_vec(),
        threshold: limit.threshold,
    });
    let stock_interactions = key.per_air[..stock].iter().flat_map(|air| &air.vk.symbolic_constraints.interactions);
    let stock_buses = stock_interactions.map(|interaction| interaction.bus_index).collect();
    KeyOutline { buses: vm.shared.buses, stock_buses, hashers, airs, height_limits: limits.collect() }
}

fn node(node: &Symbolic<F>) -> Node {
    match *node {
        Symbolic::Constant(constant) => Node::Constant(constant.as_canonical_u32()),
        Symbolic::Variable(cell) if cell.entry == (Entry::Main { part_index: 0, offset: 0 }) => Node::Cell(cell.index),
        Symbolic::Variable(cell) if cell.entry == (Entry::Preprocessed { offset: 0 }) => Node::Fixed(cell.index),
        Symbolic::Add { left_idx, right_idx, .. } => Node::Add(left_idx, right_idx),
        Symbolic::Sub { left_idx, right_idx, .. } => Node::Sub(left_idx, right_idx),
        Symbolic::Mul { left_idx, right_idx, .. } => Node::Mul(left_idx, right_idx),
        Symbolic::Neg { idx, .. } => Node::Neg(idx),
        _ => Node::Other,
    }
}
