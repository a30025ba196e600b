//! Shows that a key adds the chips' circuits and the pin to the stock VM, and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use optiprof_chip::outline::{AirOutline, Buses, KeyOutline, Node};
use optiprof_chip::{ChipSet, Circuit, Slot};
use optiprof_program::Program;

use crate::algebra::{Expansion, Expr, P, Quadratic};
use crate::{Checked, Fault, at, each, require};

/// An AIR with its expressions multiplied out.
#[derive(PartialEq)]
struct Air {
    constraints: BTreeSet<Expansion>,
    /// Each is a bus, and the count followed by the fields.
    interactions: Vec<(u16, Vec<Expansion>)>,
}

/// The outline is of a key made from chips that [`crate::check_chips`] has accepted.
pub fn check_key(program: &Program, set: &ChipSet, key: &KeyOutline) -> Result<(), Fault> {
    let expected = set.chips.len() + usize::from(!set.chips.is_empty());
    require(key.airs.len() == expected, "its AIRs are not the chips and the pin").map_err(at("the key"))?;
    each("the key's chip", set.chips.iter().zip(&key.airs), |(chip, air)| {
        let cell = |node| if let Node::Cell(index) = node { chip.circuit.columns.get(index).copied() } else { None };
        require(read_air(air, cell)? == chip_air(&chip.circuit, key.buses)?, "it is not the chip's circuit")
    })?;
    key.airs.last().map_or(Ok(()), |pin| check_pin(program, set, pin, key.buses)).map_err(at("the key's pin"))?;
    check_counts(key).map_err(at("the key"))
}

/// Chips use the stock VM's buses and have none of their own, so an interaction on any other makes a difference.
fn chip_air(circuit: &Circuit, buses: Buses) -> Checked<Air> {
    let constraints = circuit.constraints.iter().map(|constraint| Ok(Quadratic::read(constraint)?.expand(P)));
    let interactions = circuit.messages.iter().map(|message| {
        let count = &Expr::from(Slot::VALID) * if message.received { -1 } else { 1 };
        Ok((buses.index(message.bus), expanded([count].into_iter().chain(Expr::read_all(&message.fields)?))))
    });
    Ok(Air { constraints: constraints.collect::<Checked<_>>()?, interactions: interactions.collect::<Checked<_>>()? })
}

fn expanded(values: impl IntoIterator<Item = Expr>) -> Vec<Expansion> {
    values.into_iter().map(|value| Quadratic::from(value).expand(P)).collect()
}

/// Every proof must look up each pinned instruction in its program, so no proof is of a program that lacks one.
fn check_pin(program: &Program, set: &ChipSet, pin: &AirOutline, buses: Buses) -> Checked {
    require(pin.required, "a proof may leave it out")?;
    let rows = set.pinned_pcs().into_iter().map(|pc| program.bus_row(pc).map(Vec::from));
    let rows = rows.collect::<Option<BTreeSet<_>>>().ok_or("a pinned pc has no instruction")?;
    require(rows == pin.table.iter().cloned().collect(), "its table is not the pinned instructions")?;

    // The count is slot 0, and the table's columns follow it.
    let cells = (0..=pin.table.first().map_or(0, Vec::len) as u32).map(|index| Expr::from(Slot(index)));
    let constraints = expanded([&Expr::from(Slot(0)) + -1]).into_iter().collect();
    let found = read_air(pin, |node| match node {
        Node::Cell(0) => Some(Slot(0)),
        Node::Fixed(index) => Some(Slot(index as u32 + 1)),
        _ => None,
    })?;
    let expected = Air { constraints, interactions: vec![(buses.program, expanded(cells))] };
    require(found == expected, "it does not look up each row of its table")
}

/// No count can wrap the field, and neither can the clock, which a row advances by no more than its messages.
fn check_counts(key: &KeyOutline) -> Checked {
    // For each bus, and for all together, how many messages a row of each AIR sends.
    let mut sums = BTreeMap::<Option<u16>, Vec<u32>>::new();
    for (index, air) in key.airs.iter().enumerate() {
        for interaction in &air.interactions {
            require(interaction.weight >= 1, "a count weighs nothing")?;
            for bus in [Some(interaction.bus), None] {
                sums.entry(bus).or_insert_with(|| vec![0; key.airs.len()])[index] += 1;
            }
        }
    }
    let is_limited = |sum: &Vec<u32>| {
        let limits = key.height_limits.iter().filter(|limit| i128::from(limit.threshold) <= P);
        let mut limits = limits.filter(|limit| limit.coefficients.len() == sum.len());
        limits.any(|limit| limit.coefficients.iter().zip(sum).all(|(coefficient, messages)| coefficient >= messages))
    };
    require(sums.values().all(is_limited), "it lets a proof hold enough messages to wrap the field")
}

/// `cell` gives the slot that a node of the row or of the table stands for.
fn read_air(air: &AirOutline, cell: impl Fn(Node) -> Option<Slot>) -> Checked<Air> {
    let expand = |&root: &usize| Ok(read_node(&air.nodes, root, &cell)?.expand(P));
    let interactions = air.interactions.iter().map(|interaction| {
        let parts = [&interaction.count].into_iter().chain(&interaction.fields);
        Ok((interaction.bus, parts.map(expand).collect::<Checked<_>>()?))
    });
    let constraints = air.constraints.iter().map(expand).collect::<Checked<_>>()?;
    Ok(Air { constraints, interactions: interactions.collect::<Checked<_>>()? })
}

fn read_node(nodes: &[Node], root: usize, cell: &dyn Fn(Node) -> Option<Slot>) -> Checked<Quadratic> {
    let (mut terms, mut constant, mut products, mut pending) = (Vec::new(), 0, Vec::new(), vec![(root, 1)]);
    while let Some((index, weight)) = pending.pop() {
        match nodes[index] {
            Node::Constant(value) => constant += weight * i128::from(value),
            Node::Add(a, b) => pending.extend([(a, weight), (b, weight)]),
            Node::Sub(a, b) => pending.extend([(a, weight), (b, -weight)]),
            Node::Neg(a) => pending.push((a, -weight)),
            Node::Mul(a, b) => match [a, b].map(|factor| nodes[factor]) {
                [Node::Constant(factor), _] => pending.push((b, weight * i128::from(factor) % P)),
                [_, Node::Constant(factor)] => pending.push((a, weight * i128::from(factor) % P)),
                _ => {
                    let (a, b) = (read_node(nodes, a, cell)?, read_node(nodes, b, cell)?);
                    require(a.products.is_empty() && b.products.is_empty(), "it has a constraint of degree above 2")?;
                    products.push([&a.linear * weight, b.linear]);
                }
            },
            other => terms.push((cell(other).ok_or("it has an expression that no chip has")?, weight)),
        }
    }
    Ok(Quadratic { linear: Expr::new(terms, constant), products })
}
