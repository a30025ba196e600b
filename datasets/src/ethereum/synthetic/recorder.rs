//! A contract that passes its call data to a precompile, stores the first word of the answer in its caller's slot, and
//! logs that word as both topic and data. A wrong answer thus changes the state root.

use super::state::{Address, Word};

#[derive(Clone, Copy)]
pub enum Recorder {
    Ecrecover = 1,
    Sha256 = 2,
    Identity = 4,
}

impl Recorder {
    pub const ALL: [Self; 3] = [Self::Ecrecover, Self::Sha256, Self::Identity];

    pub fn address(self) -> Address {
        [0xc0 + self as u8; 20]
    }

    pub fn code(self) -> Vec<u8> {
        let steps: [&[u8]; 4] = [
            // CALLDATACOPY(0, 0, CALLDATASIZE)
            &[0x36, 0x5f, 0x5f, 0x37],
            // POP(STATICCALL(GAS, precompile, 0, CALLDATASIZE, 0, 32))
            &[0x60, 32, 0x5f, 0x36, 0x5f, 0x60, self as u8, 0x5a, 0xfa, 0x50],
            // answer = MLOAD(0); SSTORE(CALLER, answer)
            &[0x5f, 0x51, 0x80, 0x33, 0x55],
            // LOG1(0, 32, answer)
            &[0x60, 32, 0x5f, 0xa1],
        ];
        steps.concat()
    }

    /// The gas that a call spends and the gas that it earns back, for call data of 1 to 22 words that changes the slot.
    pub fn gas(self, data: &[u8], old: &Word, new: &Word) -> (u64, u64) {
        let words = data.len().div_ceil(32) as u64;
        let precompile = match self {
            Self::Ecrecover => 3000,
            Self::Sha256 => 60 + 12 * words,
            Self::Identity => 15 + 3 * words,
        };
        let cold_store = 2100 + if *old == [0; 32] { 20_000 } else { 2900 };
        let steps = [9 + 6 * words, 116 + precompile, 10 + cold_store, 1011];
        (steps.iter().sum(), if *new == [0; 32] { 4800 } else { 0 })
    }
}
