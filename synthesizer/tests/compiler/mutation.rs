//! The checker rejects damaged chips of every guest.
//!
//! A mutant whose circuit alone is changed passes only if it is shown here to be equivalent. One whose derivation is
//! changed to match may be another sound chip, so it passes only if the forger can do nothing with it.

use std::collections::BTreeSet;

use optiprof_checker::check_chips;
use optiprof_chip::{Bus, Chip, Lemma, Linear, Message, Polynomial, Relation, Slot, Step};
use optiprof_program::P;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::forgery::forgeries;
use crate::guests::GUESTS;

const CHIPS_A_GUEST: usize = 10;
const MUTANTS_A_CHIP: usize = 6;

/// `None` if the chip has nothing of the kind to change.
type Mutation = fn(&mut Chip, &mut ChaCha8Rng) -> Option<()>;

const OF_THE_CIRCUIT: [(&str, Mutation); 9] = [
    ("drop a constraint", |chip, rng| {
        chip.circuit.constraints.remove((0..chip.circuit.constraints.len()).choose(rng)?);
        Some(())
    }),
    ("drop a lookup", |chip, rng| {
        let messages = &mut chip.circuit.messages;
        messages.remove((0..messages.len()).filter(|&index| messages[index].is_lookup()).choose(rng)?);
        Some(())
    }),
    ("drop a fact", |chip, rng| {
        // The byte is no longer held to its constant, though the rest of the circuit counts on it.
        let free = Slot(chip.steps.len() as u32);
        let bytes =
            on_bus(chip, Bus::Memory).filter(|message| message.received).flat_map(|message| &mut message.fields[2..6]);
        *bytes.filter(|byte| byte.terms.is_empty()).choose(rng)? = free.into();
        chip.steps.push(Step::Constant(0));
        chip.circuit.columns.push(free);
        Some(())
    }),
    ("widen a range", |chip, rng| {
        let lookup = chip.circuit.messages.iter_mut().filter(|message| message.is_lookup()).choose(rng)?;
        let bits = if lookup.bus == Bus::Range { lookup.fields[1].constant } else { 8 };
        *lookup = range(&lookup.fields[0], bits + 1);
        Some(())
    }),
    ("change a constraint's coefficient", |chip, rng| {
        nudge(chip.circuit.constraints.iter_mut().flat_map(Polynomial::linears_mut).choose(rng)?, rng)
    }),
    ("change a message's coefficient", |chip, rng| {
        nudge(chip.circuit.messages.iter_mut().flat_map(|message| &mut message.fields).choose(rng)?, rng)
    }),
    ("change a register", |chip, rng| {
        let registers = |message: &&mut Message| message.fields[0] == 1.into();
        let pointer = on_bus(chip, Bus::Memory).filter(registers).choose(rng)?.fields[1].clone();
        let other = (pointer.constant + 4 * rng.random_range(1..32)) % 128;
        let same = on_bus(chip, Bus::Memory).filter(registers).filter(|message| message.fields[1] == pointer);
        same.for_each(|message| message.fields[1] = other.into());
        Some(())
    }),
    ("change a pc", |chip, rng| {
        let states =
            chip.circuit.messages.iter_mut().filter(|state| matches!(state.bus, Bus::Execution | Bus::Carried));
        states.choose(rng)?.fields[0].constant += 4;
        Some(())
    }),
    ("turn a message round", |chip, rng| {
        chip.circuit.messages.iter_mut().choose(rng)?.received ^= true;
        Some(())
    }),
];

const OF_THE_DERIVATION: [(&str, Mutation); 7] = [
    ("drop a relation", |chip, rng| {
        chip.derivation.relations.iter_mut().choose(rng)?.1 = Relation::Zero(Polynomial::default());
        Some(())
    }),
    ("widen a relation", |chip, rng| {
        *ranges(chip).choose(rng)?.1 += 1;
        Some(())
    }),
    ("check a multiple for more bits", |chip, rng| {
        let (value, bits) = ranges(chip).choose(rng)?;
        (*value, *bits) = (&*value * 4, *bits + 2);
        Some(())
    }),
    ("change a relation's coefficient", |chip, rng| {
        nudge(chip.derivation.relations.iter_mut().flat_map(|relation| linears(&mut relation.1)).choose(rng)?, rng)
    }),
    ("drop a lemma", |chip, rng| {
        chip.derivation.lemmas.remove((0..chip.derivation.lemmas.len()).choose(rng)?);
        Some(())
    }),
    ("drop a branch's condition", |chip, rng| {
        let lemmas = &mut chip.derivation.lemmas;
        let conditions = (0..lemmas.len()).filter(|&index| matches!(lemmas[index], Lemma::Holds { .. }));
        lemmas.remove(conditions.choose(rng)?);
        Some(())
    }),
    ("change an operand", |chip, rng| {
        let operands =
            chip.steps.iter_mut().filter_map(|step| if let Step::Alu(_, a, _) = step { Some(a) } else { None });
        let operand = operands.choose(rng)?;
        operand.0 = (0..operand.0).choose(rng)?;
        Some(())
    }),
];

fn on_bus(chip: &mut Chip, bus: Bus) -> impl Iterator<Item = &mut Message> {
    chip.circuit.messages.iter_mut().filter(move |message| message.bus == bus)
}

fn ranges(chip: &mut Chip) -> impl Iterator<Item = (&mut Linear, &mut u32)> {
    let relations = chip.derivation.relations.iter_mut();
    relations.filter_map(
        |(_, relation)| if let Relation::Range { value, bits } = relation { Some((value, bits)) } else { None },
    )
}

fn linears(relation: &mut Relation) -> Vec<&mut Linear> {
    match relation {
        Relation::Zero(polynomial) => polynomial.linears_mut().collect(),
        Relation::Range { value, .. } => vec![value],
        Relation::Xor(values) => values.iter_mut().collect(),
    }
}

fn range(value: &Linear, bits: i64) -> Message {
    Message { bus: Bus::Range, received: false, fields: vec![value.clone(), bits.into()] }
}

fn nudge(linear: &mut Linear, rng: &mut ChaCha8Rng) -> Option<()> {
    let part = linear.terms.iter().map(|term| Linear::from(term.0)).chain([1.into()]).choose(rng)?;
    *linear = &*linear + part * *[1, -1, 256].choose(rng)?;
    Some(())
}

/// Replaces the constraints and lookups by just what the relations call for.
fn rebuild(chip: &mut Chip) {
    let (circuit, definitions, valid) = (&mut chip.circuit, &chip.derivation.definitions, Linear::from(Slot::VALID));
    let in_columns = |linear: &Linear| {
        let term = |&(cell, factor): &(Slot, i64)| {
            let defined = definitions.binary_search_by_key(&cell, |definition| definition.0);
            (defined.map_or(cell.into(), |index| definitions[index].1.clone()) * factor).in_field()
        };
        (linear.terms.iter().map(term).sum::<Linear>() + linear.constant).in_field()
    };
    let bit = |value: &Linear| Polynomial::quadratic(0.into(), vec![[value - 1, value.clone()]]);
    circuit.messages.retain(|message| !message.is_lookup());
    circuit.constraints.clear();
    for (_, mut relation) in chip.derivation.relations.iter().cloned() {
        linears(&mut relation).into_iter().for_each(|linear| *linear = in_columns(linear));
        match relation {
            Relation::Zero(polynomial) => circuit.constraints.push(polynomial),
            Relation::Range { value, bits: 1 } => circuit.constraints.push(bit(&value)),
            Relation::Range { value, bits } => circuit.messages.push(range(&value, bits.into())),
            Relation::Xor([x, y, z]) => {
                circuit.messages.push(Message { bus: Bus::Bitwise, received: false, fields: vec![x, y, z, 1.into()] })
            }
        }
    }
    let linears = circuit.constraints.iter_mut().flat_map(Polynomial::linears_mut);
    linears.for_each(|linear| *linear = &*linear + (&valid - 1) * linear.constant);
    circuit.constraints.push(bit(&valid));
    let columns: BTreeSet<_> = circuit.linears().flat_map(|linear| &linear.terms).map(|term| term.0).collect();
    circuit.columns = columns.into_iter().collect();
}

/// Whether the mutant has all that the chip has, or something no weaker in its place.
fn is_equivalent(chip: &Chip, mutant: &Chip, rng: &mut ChaCha8Rng) -> bool {
    let (ours, theirs) = (&chip.circuit, &mutant.circuit);
    // Polynomials that are multiples of each other have one ratio at any two points.
    let points = [(); 2].map(|()| (0..mutant.steps.len()).map(|_| rng.random_range(0..P)).collect::<Vec<_>>());
    let has_multiple = |(index, constraint): (usize, &Polynomial)| {
        // The first makes the flag a bit. The others matter only where it is 1.
        let cell = |point: &[i64], slot: Slot| if slot == Slot::VALID && index > 0 { 1 } else { point[slot.index()] };
        let values = |zero: &Polynomial| points.each_ref().map(|point| zero.evaluate(|slot| cell(point, slot)));
        let [a, b] = values(constraint);
        a == 0 || theirs.constraints.iter().map(values).any(|[c, d]| c != 0 && (a * d - b * c) % P == 0)
    };
    let widths = |message: &Message| match message.bus {
        Bus::Range => vec![(message.fields[0].clone(), message.fields[1].constant)],
        Bus::Bitwise => message.fields[..3].iter().map(|field| (field.clone(), 8)).collect(),
        _ => Vec::new(),
    };
    let width = |value: &Linear| {
        let checks = theirs.messages.iter().flat_map(widths).filter(|check| check.0 == *value);
        checks.map(|check| check.1).chain((*value == 0.into()).then_some(0)).min()
    };
    // Any earlier timestamp will do, since the bus allows only the true one.
    let is_earlier = |received: &Message, next: usize| {
        // A register is touched as the row starts, and may not be sent back.
        let now = if received.fields[0] == 1.into() { &Slot::CLOCK.into() } else { &theirs.messages[next].fields[6] };
        let age: Linear = now - &received.fields[6];
        let most = |&(cell, factor): &(Slot, i64)| {
            let as_bit = [Linear::from(cell) - Slot::VALID, cell.into()];
            let is_bit = theirs.constraints.iter().any(|constraint| constraint.products == [as_bit.clone()]);
            Some(factor << width(&cell.into()).or(is_bit.then_some(1))?).filter(|_| factor > 0)
        };
        age.constant >= 1 && age.terms.iter().map(most).sum::<Option<i64>>().is_some_and(|most| most < 1 << 29)
    };
    let is_kept = |(index, message): (usize, &Message)| match message.bus {
        _ if theirs.messages.contains(message) => true,
        Bus::Memory if message.received => {
            let new = &theirs.messages[index];
            new.received && new.fields[..6] == message.fields[..6] && is_earlier(new, index + 1)
        }
        Bus::Bitwise if message.fields[3] == 1.into() => false,
        _ => {
            message.is_lookup()
                && widths(message).iter().all(|check| width(&check.0).is_some_and(|bits| bits <= check.1))
        }
    };
    let mut changed = ours.constraints.iter().enumerate().filter(|(_, zero)| !theirs.constraints.contains(zero));
    changed.all(has_multiple) && ours.messages.iter().enumerate().all(is_kept)
}

/// `passes` judges each mutant that the checker accepts, given the chip and one of its rows.
fn mutate(
    mutations: &[(&str, Mutation)],
    finish: fn(&mut Chip),
    passes: impl Fn(&Chip, &Chip, &[i64], &mut ChaCha8Rng) -> bool,
) {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    for (name, mutation) in mutations {
        let (mut rejected, mut all) = (0, 0);
        for guest in GUESTS.iter() {
            let used = guest.set.chips.iter().zip(&guest.run.rows).filter(|(_, rows)| !rows.is_empty());
            for (chip, rows) in used.choose_multiple(rng, CHIPS_A_GUEST) {
                // The first is the chip itself, so that no mutant fails for what `finish` does.
                let mut mutants = vec![chip.clone()];
                mutants.extend((0..MUTANTS_A_CHIP).filter_map(|_| {
                    let mut mutant = chip.clone();
                    mutation(&mut mutant, rng).map(|()| mutant)
                }));
                mutants.iter_mut().for_each(finish);
                let verdicts = check_chips(&guest.program, &mutants);
                assert_eq!(verdicts[0], Ok(()));
                for (mutant, verdict) in mutants.iter().zip(verdicts).skip(1) {
                    let place = format!("{}, chip at {:#x}", guest.name, chip.start());
                    assert!(verdict.is_err() || passes(chip, mutant, &rows[0], rng), "{name}: {place}");
                    (rejected, all) = (rejected + usize::from(verdict.is_err()), all + 1);
                }
            }
        }
        println!("{name}: {rejected} of {all} rejected");
        assert!(rejected >= 50, "{name} tests too little");
    }
}

#[test]
fn a_changed_circuit_is_rejected_unless_it_is_equivalent() {
    mutate(&OF_THE_CIRCUIT, |_| {}, |chip, mutant, _, rng| is_equivalent(chip, mutant, rng));
}

#[test]
fn a_changed_derivation_is_rejected_unless_its_circuit_admits_no_forgery() {
    mutate(&OF_THE_DERIVATION, rebuild, |chip, mutant, honest, _| {
        forgeries(&Chip { circuit: mutant.circuit.clone(), ..chip.clone() }, honest).next().is_none()
    });
}
