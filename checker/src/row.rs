//! What the constraints and lookups say, in the field, of a row whose flag is set.
//!
//! A cell is a column, or a name for an expression of columns. A wrong definition only names something else, so
//! definitions need no check. A cell that is neither may have any value, and every answer here holds for them all.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use optiprof_chip::{Bus, Chip, Linear, Slot, field_inverse};

use crate::algebra::{Expansion, Expr, P, Poly, reduce};
use crate::{Checked, require};

/// The terms that may be handled for each part of a chip, which keeps the time linear.
const BUDGET_A_PART: usize = 4096;

/// The monomials of all constraints are kept. This is several times what a chip as wide as the budget has.
const MAX_MONOMIALS: usize = 1 << 23;

#[derive(Default)]
pub struct Row {
    definitions: HashMap<Slot, Expr>,
    zeros: HashSet<Expansion>,
    /// The fewest bits that a lookup allows a value.
    widths: HashMap<Expr, i128>,
    xors: HashSet<Vec<Expr>>,
    budget: Cell<Option<usize>>,
}

impl Row {
    pub fn new(chip: &Chip) -> Checked<Self> {
        let (circuit, derivation) = (&chip.circuit, &chip.derivation);
        let parts = circuit.constraints.len() + circuit.messages.len() + derivation.lemmas.len();
        let mut row = Self { budget: Some(BUDGET_A_PART * parts).into(), ..Self::default() };
        let constraints = circuit.constraints.iter().map(Poly::read).collect::<Checked<Vec<_>>>()?;

        require(constraints.iter().map(Poly::size).sum::<usize>() <= MAX_MONOMIALS, "its constraints are oversized")?;

        // The flag is every message's count, so a row with a flag of 0 sends nothing, whatever its other cells are.
        let flag_is_bit = Ok(row.canonical(&Poly::boolean(&Slot::VALID.into()))?);
        require(constraints.iter().any(|zero| row.canonical(zero) == flag_is_bit), "the row's flag may be no bit")?;
        for constraint in &circuit.constraints {
            require(constraint.evaluate(|_| 0) == 0, "a padding row of zeros fails a constraint")?;
        }

        for (cell, definition) in &derivation.definitions {
            require(circuit.columns.binary_search(cell).is_err(), "a column is also defined")?;
            row.definitions.insert(*cell, Expr::read(definition)?.modulo(P));
        }
        row.definitions.insert(Slot::VALID, 1.into());
        row.zeros = constraints.iter().map(|constraint| row.canonical(constraint)).collect::<Checked<_>>()?;
        for message in circuit.messages.iter().filter(|message| message.is_lookup()) {
            require(!message.received, "it adds a row to a lookup table")?;
            row.add_lookup(message.bus, &row.fields(&message.fields)?);
        }
        Ok(row)
    }

    fn add_lookup(&mut self, bus: Bus, fields: &[Expr]) {
        let (values, bits) = match (bus, fields) {
            (Bus::Range, [_, bits]) => (&fields[..1], bits.constant),
            (Bus::Bitwise, [_, _, _, kind]) if kind.is(0) => (&fields[..2], 8),
            (Bus::Bitwise, [_, _, _, kind]) if kind.is(1) => {
                self.xors.insert(fields[..3].to_vec());
                (&fields[..3], 8)
            }
            _ => return,
        };
        for value in values {
            self.widths.entry(value.clone()).and_modify(|width| *width = bits.min(*width)).or_insert(bits);
        }
    }

    pub fn spend(&self, terms: usize) -> Checked {
        self.budget.set(self.budget.get().and_then(|left| left.checked_sub(terms)));
        require(self.budget.get().is_some(), "the derivation takes too much work for its size")
    }

    pub fn fields(&self, fields: &[Linear]) -> Checked<Vec<Expr>> {
        fields.iter().map(|field| self.in_columns(&Expr::read(field)?)).collect()
    }

    fn in_columns(&self, value: &Expr) -> Checked<Expr> {
        let Expr { terms: cells, mut constant } = value.modulo(P);
        let mut terms = Vec::new();
        for (cell, factor) in cells {
            match self.definitions.get(&cell) {
                Some(definition) => {
                    self.spend(definition.terms.len())?;
                    terms.extend(definition.terms.iter().map(|&(column, weight)| (column, weight * factor)));
                    constant += definition.constant * factor;
                }
                None => terms.push((cell, factor)),
            }
        }
        Ok(Expr::new(terms, constant).modulo(P))
    }

    /// The same for polynomials that are multiples of each other.
    fn canonical(&self, value: &Poly) -> Checked<Expansion> {
        let products = value.products.iter().map(|[a, b]| Ok([self.in_columns(a)?, self.in_columns(b)?]));
        let cubes =
            value.cubes.iter().map(|[a, b, c]| Ok([self.in_columns(a)?, self.in_columns(b)?, self.in_columns(c)?]));
        let (products, cubes) = (products.collect::<Checked<_>>()?, cubes.collect::<Checked<_>>()?);
        let value = Poly { linear: self.in_columns(&value.linear)?, products, cubes };
        self.spend(value.size())?;
        let mut expansion = value.expand(P);
        let scale = match expansion.first() {
            None => 1,
            Some(&(_, sign @ (1 | -1))) => sign,
            Some(&(_, first)) => field_inverse(first as i64).into(),
        };
        expansion.iter_mut().for_each(|term| term.1 = reduce(term.1 * scale, P));
        Ok(expansion)
    }

    pub fn is_zero(&self, value: &Poly) -> bool {
        self.canonical(value).is_ok_and(|expansion| expansion.is_empty() || self.zeros.contains(&expansion))
    }

    pub fn are_equal(&self, a: &Expr, b: &Expr) -> bool {
        self.is_zero(&(a - b).into())
    }

    /// Whether the value is the field's element for an integer from 0 to below `2^bits`.
    pub fn fits(&self, value: &Expr, bits: u32) -> bool {
        let looked_up = |value: Expr| match value.as_constant() {
            Some(constant) => constant.rem_euclid(P) >> bits == 0,
            None => self.widths.get(&value).is_some_and(|&width| width <= bits.into()),
        };
        self.in_columns(value).is_ok_and(looked_up) || (bits > 0 && self.is_zero(&Poly::boolean(value)))
    }

    /// Whether the values are the field's elements for two bytes and their xor.
    pub fn is_xor(&self, values: [&Expr; 3]) -> bool {
        let [Ok(x), Ok(y), Ok(z)] = values.map(|value| self.in_columns(value)) else { return false };
        match [&x, &y, &z].map(Expr::as_constant) {
            [Some(x @ 0..256), Some(y @ 0..256), Some(z)] => z == x ^ y,
            _ => self.xors.contains(&vec![x.clone(), y.clone(), z.clone()]) || self.xors.contains(&vec![y, x, z]),
        }
    }
}
