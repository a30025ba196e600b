//! How a chip follows from its path, so that it can be checked without a search. A checker trusts none of it.

use serde::{Deserialize, Serialize};

use crate::{Linear, Logic, Polynomial, Slot, Step};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Derivation {
    /// The steps that lifting asked for and did not emit, each after those that it builds on.
    pub rewrites: Vec<Rewrite>,
    pub views: Vec<View>,
    /// One for each load and store of the path, in order.
    pub reaches: Vec<Reach>,
    /// What the gadgets assert of their cells.
    pub relations: Vec<(Gadget, Relation)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub logic: Vec<Logic>,
    /// Why the relations make the cells stand for the words, in order.
    pub lemmas: Vec<Lemma>,
    /// Each cell that lost its column, in terms of those that kept theirs.
    pub definitions: Vec<(Slot, Linear)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub rule: Rule,
    pub asked: Step,
    pub result: Slot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rule {
    Commute,
    /// An operand is neutral or absorbing, or both are the same.
    Identity,
    MergeOffsets,
    /// Constants move out of both sides of a sum.
    Regroup,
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
    /// The carry out of two words and a flag is that of one addition plus that of the other.
    SplitCarry,
    /// A remainder, a signed division or product, or a variable shift, in simpler operations.
    Expand,
    /// The word that the prover supplies meets the conditions that only the quotient meets.
    Divide,
}

/// Memory as seen from one address, whose alignment may differ from row to row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// The address, which is `base` plus `offset`.
    pub origin: Slot,
    pub base: Slot,
    pub offset: u32,
    /// The origin's low two bits.
    pub lane: Slot,
    /// The values that those bits may have, rising.
    pub lanes: Vec<u32>,
}

/// A word of memory, counted from the one that holds a view's origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Spot {
    pub view: usize,
    pub index: i32,
}

/// Where a load or store goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reach {
    pub view: usize,
    /// From the view's base.
    pub offset: u32,
    /// The `Read` of each word that it can touch, lowest first.
    pub reads: Vec<Slot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gadget {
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
    Logic,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Relation {
    /// Zero in the field.
    Zero(Polynomial),
    /// At least zero and below `2^bits`.
    Range { value: Linear, bits: u32 },
    /// Two bytes and their xor.
    Xor([Linear; 3]),
}

/// A relation's expression, read over the integers, times `2^shift`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub relation: usize,
    pub shift: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Lemma {
    /// The relation is an equation that bounds the cell.
    Bound { cell: Slot, relation: usize },
    /// A byte's bits below `bit`, and the rest shifted down.
    Cut { byte: Linear, bit: u32, parts: [Linear; 2] },
    /// The flag says whether `value` is negative, since `value + 2^bits * flag` is from 0 to below `2^bits`.
    Sign { value: Linear, flag: Linear, bits: u32, by: Vec<Citation> },
    /// `value` is at least zero.
    Order { value: Linear, by: Vec<Citation> },
    /// A flag for each of the view's lanes, of which exactly one is 1.
    Lanes { view: usize, flags: Vec<Linear> },
    /// The word is a sum of multiples of its operands, as they are represented by now.
    Sum(Slot),
    /// The word is fixed at each site, and `value`, of cells that the table lists, is equal to it modulo 2^32.
    Listed { word: Slot, value: Linear },
    /// The word is the product of two others, and `value` is equal to that modulo 2^32.
    Scaled { word: Slot, value: Linear, by: Vec<Citation> },
    /// The low four or all eight bytes of the product of two words.
    Product { factors: [Slot; 2], bytes: Vec<Linear>, by: Vec<Citation> },
    /// The word's gates follow from its operands'.
    Wired(Slot),
    /// Each of these bits of the word is xored with a gate that is zero, by that entry of the logic.
    Restated { word: Slot, by: Vec<(u32, usize)> },
    /// The word's gates make these halves, the lower first.
    Halves { word: Slot, halves: [Linear; 2] },
    /// The carries add up to `value`, by multiples of the cited equations. Of the words that they come from, each has
    /// bytes, or is a sum that is `exact`, or is among the `earlier` carries, whose sum a lemma has given.
    Carries { carries: Vec<Carry>, exact: Vec<Chain>, earlier: Vec<Carry>, value: Linear, by: Vec<(usize, i64)> },
    /// The word is equal modulo 2^32 to its carries' sum, which a lemma has given, plus its other parts.
    Chain(Chain),
    /// These bytes stand for the word from here on.
    Word { word: Slot, bytes: [Linear; 4], reason: Reason },
    /// The flag has this value on every row.
    Holds { flag: Slot, outcome: bool, reason: Reason },
    /// The memory bus gets `value` as the pointer of a `Read`, and that is the spot's address.
    Pointer { read: Slot, spot: Spot, value: Linear },
    /// Two spots are one word, since their distance is zero.
    SameWord { spots: [Spot; 2], distance: Linear },
    /// The execution bus gets this as the next pc.
    NextPc(Linear),
}

/// A multiple of a carry, a borrow or the high half of a product.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Carry {
    pub word: Slot,
    /// The sum, the difference or the low half.
    pub wrapped: Slot,
    pub times: i64,
}

/// A word as carries and other words, once each of `sums` in turn has given way to its operands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    pub word: Slot,
    pub sums: Vec<Slot>,
    pub carries: Vec<Carry>,
}

/// Why some bytes are a word's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reason {
    /// The word's step and its operands' bytes say it all.
    Step,
    /// The word's gates make them.
    Gates,
    /// They add up to what stood for the word before.
    Residue(Vec<Citation>),
    /// The flag is the sign of the difference of two numbers, with `weight` in place of 2^32.
    Less { numbers: Box<[Number; 2]>, weight: i64 },
    /// The words' bytes are compared, or else their one `difference` is. `inverse` shows that they differ.
    Equal { difference: Option<Linear>, inverse: Option<Slot> },
}

/// A word as the integer `value + 2^32 * wrapped`, for a flag `wrapped`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Number {
    pub value: Linear,
    pub wrapped: Linear,
}
