//! The straight-line program that checks a chip's guard and fills its row.

use optiprof_program::{AluOp, F, P, Space};
use p3_field::{Field, PrimeCharacteristicRing, PrimeField32};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Linear;

/// The integer that one step computes. Some slots are words of the lifted path, and some are columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot(pub u32);

impl Slot {
    /// 1 on a real row and 0 on padding.
    pub const VALID: Self = Self(0);
    pub const CLOCK: Self = Self(1);

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    Constant(i64),
    /// The timestamp at which the row starts.
    Clock,
    /// What the selector puts in the record: a bridge's pc, or one of its pointers.
    Given,
    /// Touches a word at the row's timestamp plus `tick`, and gives its value.
    Read {
        space: Space,
        pointer: Slot,
        tick: u32,
    },
    /// When the word of the `Read` just before was last touched.
    Previous,
    /// Leaves `value` in the word that `read` touched.
    Write {
        read: Slot,
        value: Slot,
    },
    Alu(AluOp, Slot, Slot),
    Select {
        flag: Slot,
        yes: Slot,
        no: Slot,
    },
    /// The option that the low two bits of `address` name.
    Pick {
        address: Slot,
        options: [Slot; 4],
    },
    /// The word with these bytes, lowest first.
    Pack([Slot; 4]),
    Bits {
        of: Slot,
        shift: u32,
        width: u32,
    },
    /// Division by `2^shift`, rounded down.
    Floor {
        of: Slot,
        shift: u32,
    },
    Sum(Linear),
    Product(Slot, Slot),
    /// In the field, with 0 for 0.
    Inverse(Slot),
    /// 1 for a multiple of the field's order other than zero, which the field cannot tell from zero.
    Vanishes(Slot),
    /// A value for each of the chip's sites.
    Parameter(Vec<i64>),
    /// The row is given up unless `zero` is.
    Require {
        zero: Slot,
        check: Check,
    },
}

/// Why a row needs something to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Check {
    /// A branch direction or a jump target of the path.
    Direction,
    /// A case that a gadget leaves to the stock chips, such as a divisor of zero.
    Domain,
    Fact(FactKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FactKind {
    /// A byte in the upper half of a word is zero, or is that of an address.
    UpperHalf,
    Constant,
    Equal,
    /// Into the second byte of a word.
    LowCarry,
    Carry,
    /// A difference is small, or keeps its sign.
    Range,
    Alignment,
    /// Two pointers are the same.
    Alias,
    /// The previous access is a fixed distance away, or as old as another's.
    Timestamp,
    /// The previous access is recent.
    Recent,
    /// There is no previous access in the segment.
    Untouched,
}

/// Visits a step's operands in order, by shared or by mutable reference.
macro_rules! operands {
    ($step:expr, $iter:ident, $visit:expr) => {
        match $step {
            Step::Constant(_) | Step::Parameter(_) | Step::Clock | Step::Given | Step::Previous => {}
            Step::Read { pointer: of, .. }
            | Step::Bits { of, .. }
            | Step::Floor { of, .. }
            | Step::Inverse(of)
            | Step::Vanishes(of)
            | Step::Require { zero: of, .. } => $visit(of),
            Step::Write { read: a, value: b } | Step::Alu(_, a, b) | Step::Product(a, b) => {
                [a, b].into_iter().for_each($visit)
            }
            Step::Select { flag, yes, no } => [flag, yes, no].into_iter().for_each($visit),
            Step::Pick { address, options } => [address].into_iter().chain(options).for_each($visit),
            Step::Pack(bytes) => bytes.$iter().for_each($visit),
            Step::Sum(linear) => linear.terms.$iter().map(|(slot, _)| slot).for_each($visit),
        }
    };
}

impl Step {
    /// The step's value at a site. Those that touch the machine give 0, and whoever runs the row supplies theirs.
    #[inline(always)]
    pub fn apply(&self, site: usize, value: impl Fn(Slot) -> i64) -> i64 {
        match *self {
            Self::Constant(constant) => constant,
            Self::Parameter(ref values) => values[site],
            Self::Alu(op, a, b) => op.apply(value(a) as u32, value(b) as u32).into(),
            Self::Select { flag, yes, no } => value(if value(flag) == 1 { yes } else { no }),
            Self::Pick { address, options } => value(options[value(address) as usize % 4]),
            Self::Pack(bytes) => u32::from_le_bytes(bytes.map(|byte| value(byte) as u8)).into(),
            Self::Bits { of, shift, width } => (value(of) >> shift) & ((1 << width) - 1),
            Self::Floor { of, shift } => value(of) >> shift,
            Self::Sum(ref linear) => linear.evaluate(value),
            Self::Product(a, b) => value(a).wrapping_mul(value(b)),
            Self::Inverse(of) => field_inverse(value(of)),
            Self::Vanishes(of) => (value(of) != 0 && value(of) % P == 0).into(),
            Self::Clock
            | Self::Given
            | Self::Read { .. }
            | Self::Previous
            | Self::Write { .. }
            | Self::Require { .. } => 0,
        }
    }

    /// Whether a row's record has the step's value.
    pub fn is_recorded(&self) -> bool {
        matches!(self, Self::Clock | Self::Given | Self::Read { .. } | Self::Previous)
    }

    /// The same step on other operands. The terms of a sum stay in their order.
    pub fn renamed(&self, mut rename: impl FnMut(Slot) -> Slot) -> Self {
        let mut step = self.clone();
        operands!(&mut step, iter_mut, |operand: &mut Slot| *operand = rename(*operand));
        step
    }

    pub fn operands(&self) -> SmallVec<[Slot; 6]> {
        let mut operands = SmallVec::new();
        operands!(self, iter, |&operand: &Slot| operands.push(operand));
        operands
    }
}

/// The inverse modulo the field's order, with 0 for 0.
pub fn field_inverse(value: i64) -> i64 {
    F::from_i64(value).try_inverse().map_or(0, |inverse| inverse.as_canonical_u32().into())
}
