//! How a chip follows from its path, so that it can be checked without a search.

use serde::{Deserialize, Serialize};

use crate::{Linear, Polynomial, Slot, Step};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Derivation {
    /// The steps that lifting asked for and did not emit, in order.
    pub rewrites: Vec<Rewrite>,
    /// The bytes that stand for each word, where it has them.
    pub words: Vec<(Slot, [Linear; 4])>,
    /// What the gadgets introduced and asserted, in order.
    pub relations: Vec<(Gadget, Relation)>,
    /// Each cell that lost its column, with the index of the linear relation that defines it, in order.
    pub eliminations: Vec<(Slot, usize)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub rule: Rule,
    pub asked: Step,
    pub result: Slot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rule {
    FoldConstants,
    Commute,
    /// An operand is neutral or absorbing, or both are the same.
    Identity,
    MergeOffsets,
    /// A comparison becomes a test for equality of simpler words.
    SimplifyTest,
    /// A byte is taken from a word that was packed, or a word is packed from its own bytes.
    Repack,
    /// A choice inside a choice on the same address is already made.
    NestedPick,
    /// A select between two offsets from one word is linear in its flag.
    LinearSelect,
    /// A select between the two words that its flag compares does not care about a tie.
    MinMax,
    /// The path's branches fix the value.
    Assumed,
    /// A division, a signed product or a variable shift, in simpler operations.
    Expand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gadget {
    Access,
    Lanes,
    Address,
    Timestamp,
    Ripple,
    Cut,
    Bitwise,
    Product,
    Choice,
    Order,
    Equality,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Relation {
    /// From here on the cell counts as an integer in this range, which the gadget enforces.
    Within { cell: Slot, min: i64, max: i64 },
    /// Zero in the field.
    Zero(Polynomial),
    /// At least zero and below `2^bits`.
    Range { value: Linear, bits: u32 },
    /// Two bytes and their xor.
    Xor([Linear; 3]),
}
