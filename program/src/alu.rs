//! RV32IM's arithmetic on words.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum AluOp {
    Add,
    Sub,
    Xor,
    Or,
    And,
    Sll,
    Srl,
    Sra,
    Slt,
    Sltu,
    /// The test of `beq`, as a value.
    Equal,
    Mul,
    Mulh,
    Mulhsu,
    Mulhu,
    Div,
    Divu,
    Rem,
    Remu,
}

impl AluOp {
    #[inline(always)]
    pub fn apply(self, a: u32, b: u32) -> u32 {
        let (signed_a, signed_b) = (a as i32, b as i32);
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Xor => a ^ b,
            Self::Or => a | b,
            Self::And => a & b,
            Self::Sll => a.wrapping_shl(b),
            Self::Srl => a.wrapping_shr(b),
            Self::Sra => signed_a.wrapping_shr(b) as u32,
            Self::Slt => (signed_a < signed_b).into(),
            Self::Sltu => (a < b).into(),
            Self::Equal => (a == b).into(),
            Self::Mul => a.wrapping_mul(b),
            Self::Mulh => ((i64::from(signed_a) * i64::from(signed_b)) >> 32) as u32,
            Self::Mulhsu => ((i64::from(signed_a) * i64::from(b)) >> 32) as u32,
            Self::Mulhu => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            Self::Div if b == 0 => u32::MAX,
            Self::Div => signed_a.wrapping_div(signed_b) as u32,
            Self::Divu => a.checked_div(b).unwrap_or(u32::MAX),
            Self::Rem if b == 0 => a,
            Self::Rem => signed_a.wrapping_rem(signed_b) as u32,
            Self::Remu => a.checked_rem(b).unwrap_or(a),
        }
    }
}
