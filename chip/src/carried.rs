//! Carried state: registers that one row hands to the next, in the message that holds the pc and the clock.
//!
//! That message goes on a bus of our own, with a pointer and four bytes for each register. While a register is carried
//! it is not in memory, so stock rows and a segment's end need it put back first. Rows with no path, the *bridges*, do
//! that and the reverse. They take the pointers as cells, so one pair serves every bundle of its size.

use optiprof_program::Reg;
use serde::{Deserialize, Serialize};

use crate::{Bus, Chip};

/// The fields of one carried register.
pub const REGISTER_FIELDS: usize = 5;
/// What OpenVM's default parameters allow.
pub const MAX_MESSAGE_FIELDS: usize = 127;
/// The pc and the clock take two fields.
pub const MAX_BUNDLE: usize = (MAX_MESSAGE_FIELDS - 2) / REGISTER_FIELDS;

/// A set of registers, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bundle(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bridge {
    /// Takes registers out of memory.
    Entry,
    /// Puts them back, whatever they hold.
    Exit,
}

impl Bundle {
    pub const EMPTY: Self = Self(0);

    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn has(self, register: Reg) -> bool {
        self.0 >> register.index() & 1 == 1
    }

    /// In the order that a message has them.
    #[inline]
    pub fn registers(self) -> impl Iterator<Item = Reg> {
        (0..32).map(Reg).filter(move |&register| self.has(register))
    }

    pub(crate) fn are_empty(bundles: &[Self; 2]) -> bool {
        *bundles == [Self::EMPTY; 2]
    }
}

impl FromIterator<Reg> for Bundle {
    fn from_iter<I: IntoIterator<Item = Reg>>(registers: I) -> Self {
        Self(registers.into_iter().fold(0, |bits, register| bits | 1 << register.index()))
    }
}

impl Chip {
    /// A bridge's bundles have as many registers as it [reads](Self::reads).
    pub fn bridge(&self) -> Option<Bridge> {
        let enters = || self.circuit.messages.first().is_some_and(|message| message.bus == Bus::Execution);
        self.path.is_empty().then(|| if enters() { Bridge::Entry } else { Bridge::Exit })
    }
}
