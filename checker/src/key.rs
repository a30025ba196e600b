//! Shows that a key adds the chips' circuits, their tables and a spare hasher to the stock VM, and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use optiprof_chip::outline::{AirOutline, Buses, KeyOutline, Node};
use optiprof_chip::{Bus, ChipSet, Circuit, Slot};
use optiprof_program::Program;

use crate::algebra::{Expansion, Expr, P, Poly};
use crate::sites::Sites;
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
    let fields = set.chips.iter().filter_map(|chip| Some(chip.site_lookup()?.fields.len())).max();
    let expected = set.chips.len() + usize::from(!set.chips.is_empty()) + usize::from(fields.is_some());
    require(key.airs.len() == expected, "its AIRs are not the chips and their tables").map_err(at("the key"))?;
    each("the key's chip", set.chips.iter().zip(&key.airs).zip(0..), |((chip, air), number)| {
        let in_table = |cells| numbered(number, cells, fields.unwrap_or_default());
        let cell = |node| if let Node::Cell(index) = node { chip.circuit.columns.get(index).copied() } else { None };
        require(read_air(air, cell)? == chip_air(&chip.circuit, key.buses, in_table)?, "it is not the chip's circuit")
    })?;
    let is_private = !key.stock_buses.contains(&key.buses.carried) && key.buses.carried != key.buses.sites;
    require(is_private, "another AIR shares the bus of carried state").map_err(at("the key"))?;
    let [pin, table] = [0, 1].map(|index| key.airs.get(set.chips.len() + index));
    pin.map_or(Ok(()), |pin| check_pin(program, set, pin, key.buses)).map_err(at("the key's pin"))?;
    let sites = table.zip(fields).map_or(Ok(()), |(table, fields)| check_sites(set, table, fields, key));
    sites.map_err(at("the key's table of sites"))?;
    check_hashers(&key.hashers).map_err(at("the key's spare hasher"))?;
    check_counts(key, set.chips.len() + 1).map_err(at("the key"))
}

/// Each row of OpenVM's AIR offers one true hash, whatever the other rows hold. So a copy can offer nothing new.
fn check_hashers(hashers: &[AirOutline]) -> Checked {
    let is_copy = |spare: &AirOutline| *spare == hashers[0] && !spare.nodes.contains(&Node::Other);
    require(hashers.iter().skip(1).all(is_copy), "it is not OpenVM's Poseidon2 AIR")
}

/// A message on the bus of sites: the chip's number keeps it from another chip's rows.
fn numbered<T: From<i128>>(chip: i128, cells: Vec<T>, fields: usize) -> Vec<T> {
    let zeros = std::iter::repeat_with(|| 0.into());
    [chip.into()].into_iter().chain(cells).chain(zeros).take(1 + fields).collect()
}

fn chip_air(circuit: &Circuit, buses: Buses, in_table: impl Fn(Vec<Expr>) -> Vec<Expr>) -> Checked<Air> {
    let constraints = circuit.constraints.iter().map(|constraint| Ok(Poly::read(constraint)?.expand(P)));
    let interactions = circuit.messages.iter().map(|message| {
        let count = &Expr::from(Slot::VALID) * if message.received { -1 } else { 1 };
        let fields = Expr::read_all(&message.fields)?;
        let fields = if message.bus == Bus::Sites { in_table(fields) } else { fields };
        Ok((buses.index(message.bus), expanded([count].into_iter().chain(fields))))
    });
    Ok(Air { constraints: constraints.collect::<Checked<_>>()?, interactions: interactions.collect::<Checked<_>>()? })
}

fn expanded(values: impl IntoIterator<Item = Expr>) -> Vec<Expansion> {
    values.into_iter().map(|value| Poly::from(value).expand(P)).collect()
}

/// Every proof must look up each pinned instruction in its program, so no proof is of a program that lacks one.
fn check_pin(program: &Program, set: &ChipSet, pin: &AirOutline, buses: Buses) -> Checked {
    require(pin.required, "a proof may leave it out")?;
    let rows = set.pinned_pcs().into_iter().map(|pc| program.bus_row(pc).map(Vec::from));
    let rows = rows.collect::<Option<BTreeSet<_>>>().ok_or("a pinned pc has no instruction")?;
    require(rows == pin.table.iter().cloned().collect(), "its table is not the pinned instructions")?;

    let count_is_one = expanded([&Expr::from(Slot(0)) + -1]).into_iter().collect();
    require(sends_its_rows(pin, buses.program, count_is_one)?, "it does not look up each row of its table")
}

/// Nothing but this table can answer a shape's lookup, and it holds just the shapes' sites.
fn check_sites(set: &ChipSet, table: &AirOutline, fields: usize, key: &KeyOutline) -> Checked {
    require(!key.stock_buses.contains(&key.buses.sites), "a stock AIR shares its bus")?;
    let mut rows = BTreeSet::new();
    for (chip, number) in set.chips.iter().zip(0..).filter(|(chip, _)| chip.site_lookup().is_some()) {
        let sites = Sites::new(chip)?;
        for site in 0..sites.count() {
            let row = numbered(number, sites.table_row(site)?, fields);
            rows.insert(Vec::from_iter(row.into_iter().map(|value| value.rem_euclid(P) as u32)));
        }
    }
    require(rows == table.table.iter().cloned().collect(), "its rows are not the shapes' sites")?;
    require(sends_its_rows(table, key.buses.sites, BTreeSet::new())?, "it does not offer just its rows")
}

/// Whether the AIR has these constraints and one message: its table's row, as often as its one cell, slot 0, says.
fn sends_its_rows(air: &AirOutline, bus: u16, constraints: BTreeSet<Expansion>) -> Checked<bool> {
    let cells = (0..=air.table.first().map_or(0, Vec::len) as u32).map(|index| Expr::from(Slot(index)));
    let found = read_air(air, |node| match node {
        Node::Cell(0) => Some(Slot(0)),
        Node::Fixed(index) => Some(Slot(index as u32 + 1)),
        _ => None,
    })?;
    Ok(found == Air { constraints, interactions: vec![(bus, expanded(cells))] })
}

/// No count can wrap the field, and neither can the clock, which a row advances by no more than its messages.
///
/// The AIR at `table` only answers lookups, and whatever its counts are, it can answer none that is not in it.
fn check_counts(key: &KeyOutline, table: usize) -> Checked {
    // For each bus, and for all together, how many messages a row of each AIR sends.
    let mut sums = BTreeMap::<Option<u16>, Vec<u32>>::new();
    for (index, air) in key.airs.iter().enumerate().filter(|&(index, _)| index != table) {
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

fn read_node(nodes: &[Node], root: usize, cell: &dyn Fn(Node) -> Option<Slot>) -> Checked<Poly> {
    let (mut terms, mut constant, mut products, mut pending) = (Vec::new(), 0, Poly::default(), vec![(root, 1)]);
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
                    let product = read_node(nodes, a, cell)?.times(&read_node(nodes, b, cell)?);
                    products = products.plus(&product.ok_or("it has a constraint of degree above 3")?, weight);
                }
            },
            other => terms.push((cell(other).ok_or("it has an expression that no chip has")?, weight)),
        }
    }
    Ok(Poly { linear: Expr::new(terms, constant), ..products })
}
