//! What one row must satisfy. All arithmetic here is in the field.

use optiprof_program::P;
use serde::{Deserialize, Serialize};

use crate::{Linear, Slot};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Circuit {
    /// The slot that each column holds, in rising order.
    pub columns: Vec<Slot>,
    /// Each is zero on every row, padding rows of zeros included.
    pub constraints: Vec<Polynomial>,
    /// Each is sent or received once by a valid row, and not at all by padding.
    pub messages: Vec<Message>,
}

/// A linear expression plus products of two and of three, so of degree 3 at most.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Polynomial {
    pub linear: Linear,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub products: Vec<[Linear; 2]>,
    /// Each has its weight apart, so that the prover evaluates a factor once for all that share it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cubes: Vec<(i64, [Linear; 3])>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Bus {
    /// `(pc, timestamp)`.
    Execution,
    /// `(space, pointer, 4 bytes, timestamp)`.
    Memory,
    /// `(value, bits)`.
    Range,
    /// `(x, y, 0, 0)` for two bytes, or `(x, y, x ^ y, 1)`.
    Bitwise,
    /// The columns that differ between a shape's sites. The AIR puts the chip's number before them.
    Sites,
    /// `(pc, timestamp)`, and then `(pointer, 4 bytes)` for each register of a bundle.
    Carried,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub bus: Bus,
    pub received: bool,
    pub fields: Vec<Linear>,
}

/// A row of one of OpenVM's lookup tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    Range { value: u32, bits: u32 },
    Bytes(u32, u32),
    Xor(u32, u32),
}

impl Polynomial {
    pub fn quadratic(linear: Linear, products: Vec<[Linear; 2]>) -> Self {
        Self { linear, products, cubes: Vec::new() }
    }

    pub fn is_linear(&self) -> bool {
        self.products.is_empty() && self.cubes.is_empty()
    }

    pub fn linears(&self) -> impl Iterator<Item = &Linear> {
        [&self.linear]
            .into_iter()
            .chain(self.products.iter().flatten())
            .chain(self.cubes.iter().flat_map(|cube| &cube.1))
    }

    pub fn linears_mut(&mut self) -> impl Iterator<Item = &mut Linear> {
        let cubes = self.cubes.iter_mut().flat_map(|cube| &mut cube.1);
        [&mut self.linear].into_iter().chain(self.products.iter_mut().flatten()).chain(cubes)
    }

    pub fn evaluate(&self, value: impl Fn(Slot) -> i64 + Copy) -> i64 {
        let product = |weight: i64, factors: &[Linear]| {
            factors.iter().fold(weight.rem_euclid(P), |product, factor| product * factor.evaluate_in_field(value) % P)
        };
        let products = self.products.iter().map(|factors| product(1, factors));
        let cubes = self.cubes.iter().map(|(weight, factors)| product(*weight, factors));
        (self.linear.evaluate_in_field(value) + products.chain(cubes).sum::<i64>()) % P
    }
}

impl From<Linear> for Polynomial {
    fn from(linear: Linear) -> Self {
        Self { linear, ..Self::default() }
    }
}

impl Message {
    /// In one of OpenVM's tables.
    pub fn is_lookup(&self) -> bool {
        matches!(self.bus, Bus::Range | Bus::Bitwise)
    }

    /// The table row that the message asks for, if it is a lookup and a table has such a row.
    #[inline]
    pub fn lookup(&self, value: impl Fn(Slot) -> i64 + Copy) -> Option<Lookup> {
        self.lookup_of(|index| self.fields[index].evaluate_in_field(value) as u32)
    }

    /// As [`Self::lookup`], from the values of the fields.
    #[inline(always)]
    pub fn lookup_of(&self, field: impl Fn(usize) -> u32) -> Option<Lookup> {
        match self.bus {
            Bus::Range => {
                let (value, bits) = (field(0), field(1));
                (value.checked_shr(bits) == Some(0)).then_some(Lookup::Range { value, bits })
            }
            Bus::Bitwise => match [0, 1, 2, 3].map(field) {
                [x @ 0..256, y @ 0..256, 0, 0] => Some(Lookup::Bytes(x, y)),
                [x @ 0..256, y @ 0..256, z, 1] if z == x ^ y => Some(Lookup::Xor(x, y)),
                _ => None,
            },
            Bus::Execution | Bus::Memory | Bus::Sites | Bus::Carried => None,
        }
    }
}

impl Circuit {
    pub fn linears(&self) -> impl Iterator<Item = &Linear> {
        let fields = self.messages.iter().flat_map(|message| &message.fields);
        self.constraints.iter().flat_map(Polynomial::linears).chain(fields)
    }

    /// Whether a valid row meets every constraint and finds every lookup in OpenVM's tables.
    pub fn accepts(&self, value: impl Fn(Slot) -> i64 + Copy) -> bool {
        self.constraints.iter().all(|constraint| constraint.evaluate(value) == 0)
            && self.messages.iter().all(|message| !message.is_lookup() || message.lookup(value).is_some())
    }
}
