//! What a key says of the AIRs that a chip set adds, as plain data for a checker.

use std::collections::BTreeSet;

use crate::Bus;

#[derive(Clone, Debug)]
pub struct KeyOutline {
    pub buses: Buses,
    /// Every bus that a stock AIR uses.
    pub stock_buses: BTreeSet<u16>,
    /// OpenVM's Poseidon2 AIR, and then all AIRs between the stock ones and the chips.
    pub hashers: Vec<AirOutline>,
    /// All after those: the chips in order, the pin, and the table of sites if a chip uses it.
    pub airs: Vec<AirOutline>,
    /// The verifier holds every proof to each of these.
    pub height_limits: Vec<HeightLimit>,
}

/// The indices of the stock VM's buses, and of ours.
#[derive(Clone, Copy, Debug)]
pub struct Buses {
    pub execution: u16,
    pub memory: u16,
    pub program: u16,
    pub range: u16,
    pub bitwise: u16,
    pub sites: u16,
    pub carried: u16,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AirOutline {
    /// No proof may leave the AIR out.
    pub required: bool,
    /// The rows that the key commits to, which are all the rows that the AIR then has.
    pub table: Vec<Vec<u32>>,
    /// Expressions, each of earlier ones. Constraints and interactions name them by position.
    pub nodes: Vec<Node>,
    pub constraints: Vec<usize>,
    pub interactions: Vec<Interaction>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node {
    Constant(u32),
    /// A cell of the row, by its column.
    Cell(usize),
    /// A cell of the table's row.
    Fixed(usize),
    Add(usize, usize),
    Sub(usize, usize),
    Mul(usize, usize),
    Neg(usize),
    /// Anything else, such as a cell of the next row.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Interaction {
    pub bus: u16,
    pub fields: Vec<usize>,
    pub count: usize,
    /// The most that the verifier takes the count to be, either way.
    pub weight: u32,
}

/// The heights of the AIRs, each times its coefficient, add up to less than `threshold`.
#[derive(Clone, Debug)]
pub struct HeightLimit {
    /// For each of [`KeyOutline::airs`].
    pub coefficients: Vec<u32>,
    pub threshold: u32,
}

impl Buses {
    pub fn index(&self, bus: Bus) -> u16 {
        match bus {
            Bus::Execution => self.execution,
            Bus::Memory => self.memory,
            Bus::Range => self.range,
            Bus::Bitwise => self.bitwise,
            Bus::Sites => self.sites,
            Bus::Carried => self.carried,
        }
    }
}
