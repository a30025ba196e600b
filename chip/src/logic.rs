//! Bits of words, as functions of cells that are 0 or 1.

use serde::{Deserialize, Serialize};

use crate::{Linear, Slot};

/// The xor of some products of three cells. A shorter product is filled up with [`Slot::VALID`], which is 1.
pub type Gate = Vec<[Slot; 3]>;

/// What a constraint says of gates. Each has three cells at most, so it is a polynomial of degree 3.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Logic {
    /// The value has these bits, lowest first.
    Number {
        value: Linear,
        bits: Vec<Gate>,
    },
    Same([Gate; 2]),
}
