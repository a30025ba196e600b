//! Instructions by what they mean, with absolute targets.

use serde::{Deserialize, Serialize};

use crate::AluOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reg(pub u8);

impl Reg {
    pub const ZERO: Self = Self(0);

    #[inline(always)]
    pub fn index(self) -> usize {
        usize::from(self.0 % 32)
    }

    /// Where the register lies in OpenVM's register space.
    pub fn pointer(self) -> u32 {
        4 * u32::from(self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Operand {
    Reg(Reg),
    Immediate(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Instruction {
    Alu {
        op: AluOp,
        rd: Reg,
        rs1: Reg,
        operand: Operand,
    },
    /// `lui` and `auipc`.
    Constant {
        rd: Reg,
        value: u32,
    },
    Load {
        rd: Reg,
        base: Reg,
        offset: u32,
        size: u8,
        signed: bool,
    },
    Store {
        source: Reg,
        base: Reg,
        offset: u32,
        size: u8,
    },
    /// `bne`, `bge` and `bgeu` are the opposite tests with their targets swapped.
    Branch {
        test: AluOp,
        rs1: Reg,
        rs2: Reg,
        if_true: u32,
        if_false: u32,
    },
    Jump {
        rd: Reg,
        link: u32,
        target: u32,
    },
    JumpRegister {
        rd: Reg,
        link: u32,
        base: Reg,
        offset: u32,
    },
    /// Only the stock chips prove these, so paths end before them.
    System(System),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum System {
    Terminate {
        code: u32,
    },
    /// Stores one word of input, or as many as `words` says.
    Hint {
        pointer: Reg,
        words: Option<Reg>,
    },
    Reveal {
        source: Reg,
        base: Reg,
        offset: u32,
    },
    Print {
        pointer: Reg,
        length: Reg,
    },
    Phantom,
    /// A precompile. Beside memory, it may change the pc and the register that is its first operand.
    Extension {
        first: Reg,
    },
    /// The program has no instruction at this pc.
    Missing,
}

impl Instruction {
    /// The two registers that the stock chip reads, and the one that it writes.
    #[inline(always)]
    pub fn registers(self) -> [Option<Reg>; 3] {
        let written = |rd: Reg| (rd != Reg::ZERO).then_some(rd);
        match self {
            Self::Alu { rd, rs1, operand: Operand::Reg(rs2), .. } => [Some(rs1), Some(rs2), written(rd)],
            Self::Constant { rd, .. } | Self::Jump { rd, .. } => [None, None, written(rd)],
            Self::Alu { rd, rs1: base, .. } | Self::Load { rd, base, .. } | Self::JumpRegister { rd, base, .. } => {
                [Some(base), None, written(rd)]
            }
            Self::Store { source, base, .. } | Self::System(System::Reveal { source, base, .. }) => {
                [Some(base), Some(source), None]
            }
            Self::Branch { rs1, rs2, .. } => [Some(rs1), Some(rs2), None],
            Self::System(System::Hint { pointer, words }) => [Some(pointer), words, None],
            Self::System(_) => [None; 3],
        }
    }

    pub fn accesses_memory(self) -> bool {
        matches!(self, Self::Load { .. } | Self::Store { .. })
    }

    pub fn transfers_control(self) -> bool {
        matches!(self, Self::Branch { .. } | Self::Jump { .. } | Self::JumpRegister { .. })
    }
}
