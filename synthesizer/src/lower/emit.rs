//! Turns relations into a circuit, after solving linear equations for the cells that are cheaper as expressions.
//!
//! Sound: substituting an equation into everything else leaves the same solutions. No lookup is weakened: a byte
//! check goes only where an xor lookup has that very expression as a field, and two share a lookup unchanged.

use std::collections::{BTreeMap, BTreeSet};

use optiprof_chip::{Bus, Circuit, Derivation, Linear, Message, Polynomial, Relation, Slot, cost, field_inverse};
use optiprof_program::P;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowered;
use super::builder::Builder;

/// The most that longer expressions may cost for a column and its equation to go.
const COLUMN_WORTH: f32 = 1.6 * cost::CELL;

enum Part {
    Constraint(Polynomial),
    Range(Linear, u32),
    Message(Message),
    Gone,
}

impl Part {
    fn linears(&mut self) -> Vec<&mut Linear> {
        match self {
            Self::Constraint(polynomial) => polynomial.linears_mut().collect(),
            Self::Range(value, _) => vec![value],
            Self::Message(message) => message.fields.iter_mut().collect(),
            Self::Gone => Vec::new(),
        }
    }

    fn cost_of_a_term(&self) -> f32 {
        if matches!(self, Self::Constraint(_) | Self::Range(_, 1)) { cost::CONSTRAINT_TERM } else { cost::MESSAGE_TERM }
    }
}

fn lookup(bus: Bus, fields: Vec<Linear>) -> Message {
    Message { bus, received: false, fields }
}

pub fn emit(builder: Builder, mut derivation: Derivation) -> Option<Lowered> {
    let Builder { evidence, relations, lemmas, messages, failed, listed, netlist, .. } = builder;
    if failed {
        return None;
    }
    let xor_fields = relations
        .iter()
        .filter_map(|(_, relation)| if let Relation::Xor(fields) = relation { Some(fields) } else { None });
    let known_bytes: FxHashSet<_> = xor_fields.flatten().collect();
    let part = |(_, relation): &(_, Relation)| match relation {
        Relation::Range { value, bits: 8 } if known_bytes.contains(value) => Part::Gone,
        Relation::Range { value, bits } => Part::Range(value.clone(), *bits),
        Relation::Zero(polynomial) => Part::Constraint(polynomial.clone()),
        Relation::Xor(fields) => Part::Message(lookup(Bus::Bitwise, [&fields[..], &[1.into()]].concat())),
    };
    let mut parts: Vec<_> = relations.iter().map(part).chain(messages.into_iter().map(Part::Message)).collect();
    derivation.definitions = eliminate(&mut parts, |cell| listed.contains(&cell) || netlist.cells.contains(&cell));
    (derivation.relations, derivation.logic, derivation.lemmas) = (relations, netlist.logic, lemmas);
    Some(Lowered { evidence, circuit: assemble(parts)?, derivation })
}

/// Gives each cell that goes, in terms of those that stay.
fn eliminate(parts: &mut [Part], stays: impl Fn(Slot) -> bool) -> Vec<(Slot, Linear)> {
    let mut uses = FxHashMap::<Slot, BTreeSet<usize>>::default();
    for (index, part) in parts.iter_mut().enumerate() {
        for linear in part.linears() {
            if linear.terms.iter().map(|term| term.1).chain([linear.constant]).any(|number| number.abs() > P / 2) {
                *linear = linear.in_field();
            }
            let free = linear.terms.iter().filter(|term| !stays(term.0));
            free.for_each(|term| _ = uses.entry(term.0).or_default().insert(index));
        }
    }
    let mut definitions = Vec::new();
    for index in 0..parts.len() {
        let equation = match &parts[index] {
            Part::Constraint(polynomial) if polynomial.is_linear() => &polynomial.linear,
            _ => continue,
        };
        let added_terms = equation.terms.len().saturating_sub(2) as f32;
        let growth =
            |cell: Slot| added_terms * uses[&cell].iter().map(|&user| parts[user].cost_of_a_term()).sum::<f32>();
        let pivots = equation
            .terms
            .iter()
            .rev()
            .filter(|term| !stays(term.0))
            .map(|&(cell, coefficient)| (growth(cell), cell, coefficient));
        let pivot = pivots.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|pivot| pivot.0 <= COLUMN_WORTH);
        let Some((_, cell, coefficient)) = pivot else { continue };
        let unit = (equation * field_inverse(coefficient)).in_field();
        parts[index] = Part::Gone;
        let free = || unit.terms.iter().filter(|term| !stays(term.0));
        free().for_each(|term| _ = uses.entry(term.0).or_default().remove(&index));
        for user in uses.remove(&cell).unwrap_or_default() {
            for linear in parts[user].linears().into_iter().filter(|linear| linear.coefficient(cell) != 0) {
                *linear = (&*linear - &unit * linear.coefficient(cell)).in_field();
            }
            free().for_each(|term| _ = uses.entry(term.0).or_default().insert(user));
        }
        definitions.push((cell, Linear::from(cell) - unit));
    }
    // A definition may name cells that went after it.
    let mut settled = BTreeMap::<Slot, Linear>::new();
    for (cell, definition) in definitions.into_iter().rev() {
        let term = |&(cell, factor): &(Slot, i64)| {
            (settled.get(&cell).cloned().unwrap_or_else(|| cell.into()) * factor).in_field()
        };
        let value = definition.terms.iter().map(term).sum::<Linear>() + definition.constant;
        settled.insert(cell, value.in_field());
    }
    settled.into_iter().collect()
}

/// `None` if some part can never hold.
fn assemble(parts: Vec<Part>) -> Option<Circuit> {
    let (mut constraints, mut ranges, mut messages) = (Vec::new(), BTreeSet::new(), Vec::new());
    for part in parts {
        match part {
            Part::Range(value, 1) => constraints.push(Polynomial::quadratic(0.into(), vec![[&value - 1, value]])),
            Part::Range(value, bits) => _ = ranges.insert((bits, value)),
            Part::Constraint(polynomial) => constraints.push(polynomial),
            Part::Message(message) => messages.push(message),
            Part::Gone => {}
        }
    }
    constraints.sort();
    constraints.dedup();
    let mut circuit = Circuit::default();
    let (bytes, others): (Vec<_>, Vec<_>) =
        ranges.into_iter().partition(|(bits, value)| *bits == 8 && !value.terms.is_empty());
    let (pairs, odd) = bytes.as_chunks();
    messages.extend(
        pairs.iter().map(|[(_, a), (_, b)]| lookup(Bus::Bitwise, vec![a.clone(), b.clone(), 0.into(), 0.into()])),
    );
    messages.extend(
        others.iter().chain(odd).map(|(bits, value)| lookup(Bus::Range, vec![value.clone(), i64::from(*bits).into()])),
    );
    for message in messages {
        if !message.is_lookup() || message.fields.iter().any(|field| !field.terms.is_empty()) {
            circuit.messages.push(message);
        } else {
            message.lookup(|_| 0)?;
        }
    }
    let valid = Linear::from(Slot::VALID);
    circuit.constraints.push(Polynomial::quadratic(0.into(), vec![[&valid - 1, valid.clone()]]));
    for mut constraint in constraints {
        if constraint.linears().all(|linear| linear.terms.is_empty()) {
            (constraint.evaluate(|_| 0) == 0).then_some(())?;
            continue;
        }
        // With its constants scaled by the row's flag, a constraint holds on a padding row of zeros.
        for linear in constraint.linears_mut().filter(|linear| linear.constant != 0) {
            linear.terms.insert(0, (Slot::VALID, std::mem::take(&mut linear.constant)));
        }
        circuit.constraints.push(constraint);
    }
    let columns: FxHashSet<_> = circuit.linears().flat_map(|linear| &linear.terms).map(|term| term.0).collect();
    circuit.columns = columns.into_iter().collect();
    circuit.columns.sort_unstable();
    Some(circuit)
}
