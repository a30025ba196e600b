//! Reads OpenVM's transpiled instructions, which are what its circuits prove, and not the ELF's words.

use openvm_instructions::{LocalOpcode, SystemOpcode, instruction::Instruction as Transpiled};
use openvm_rv32im_transpiler::{
    BaseAluOpcode, BranchEqualOpcode, BranchLessThanOpcode, DivRemOpcode, LessThanOpcode, MulHOpcode, MulOpcode,
    Rv32AuipcOpcode, Rv32HintStoreOpcode, Rv32JalLuiOpcode, Rv32JalrOpcode, Rv32LoadStoreOpcode, Rv32Phantom,
    ShiftOpcode,
};
use p3_field::PrimeField32;

use crate::{AluOp, F, Instruction, Operand, P, Program, Reg, Space, System};

/// Each class of opcodes: where it starts, and its operations in OpenVM's order.
const ALU_CLASSES: [(usize, &[AluOp]); 6] = [
    (BaseAluOpcode::CLASS_OFFSET, &[AluOp::Add, AluOp::Sub, AluOp::Xor, AluOp::Or, AluOp::And]),
    (ShiftOpcode::CLASS_OFFSET, &[AluOp::Sll, AluOp::Srl, AluOp::Sra]),
    (LessThanOpcode::CLASS_OFFSET, &[AluOp::Slt, AluOp::Sltu]),
    (MulOpcode::CLASS_OFFSET, &[AluOp::Mul]),
    (MulHOpcode::CLASS_OFFSET, &[AluOp::Mulh, AluOp::Mulhsu, AluOp::Mulhu]),
    (DivRemOpcode::CLASS_OFFSET, &[AluOp::Div, AluOp::Divu, AluOp::Rem, AluOp::Remu]),
];

impl Program {
    /// A pc, an opcode and seven operands.
    pub const BUS_FIELDS: usize = 9;

    /// The instruction as the program bus has it: its pc, its opcode and its seven operands.
    pub fn bus_row(&self, pc: u32) -> Option<[u32; Self::BUS_FIELDS]> {
        let &Transpiled { opcode, a, b, c, d, e, f, g } = self.transpiled(pc)?;
        let [a, b, c, d, e, f, g] = [a, b, c, d, e, f, g].map(|operand| operand.as_canonical_u32());
        Some([pc, opcode.as_usize() as u32, a, b, c, d, e, f, g])
    }
}

pub(crate) fn decode(pc: u32, transpiled: &Transpiled<F>) -> Instruction {
    let Transpiled { opcode, a, b, c, e, g, .. } = *transpiled;
    let [a, b, c, e, g] = [a, b, c, e, g].map(|operand| operand.as_canonical_u32());
    let reg = |pointer: u32| Reg((pointer / 4) as u8);

    for (class, (first, ops)) in ALU_CLASSES.into_iter().enumerate() {
        if let Some(&op) = opcode.as_usize().checked_sub(first).and_then(|local| ops.get(local)) {
            // Only the first three classes take immediates: 24 bits, signed, marked by `e` = 0.
            let operand = if class < 3 && e == 0 {
                Operand::Immediate(((c << 8) as i32 >> 8) as u32)
            } else {
                Operand::Reg(reg(c))
            };
            return Instruction::Alu { op, rd: reg(a), rs1: reg(b), operand };
        }
    }

    let (offset, link) = (c | (g * 0xffff_0000), pc + 4);
    let target = ((i64::from(pc) + i64::from(c)) % P) as u32;
    let load = |size, signed| Instruction::Load { rd: reg(a), base: reg(b), offset, size, signed };
    let store = |size| Instruction::Store { source: reg(a), base: reg(b), offset, size };
    let branch = |test, if_true, if_false| Instruction::Branch { test, rs1: reg(a), rs2: reg(b), if_true, if_false };
    macro_rules! by_opcode {
        ($($name:path $(, if $condition:expr)? => $meaning:expr,)*) => {
            $(if opcode == $name.global_opcode() $(&& $condition)? { return $meaning; })*
        };
    }
    by_opcode! {
        Rv32LoadStoreOpcode::LOADW => load(4, false),
        Rv32LoadStoreOpcode::LOADHU => load(2, false),
        Rv32LoadStoreOpcode::LOADBU => load(1, false),
        Rv32LoadStoreOpcode::LOADH => load(2, true),
        Rv32LoadStoreOpcode::LOADB => load(1, true),
        Rv32LoadStoreOpcode::STOREW, if e == Space::Memory as u32 => store(4),
        Rv32LoadStoreOpcode::STOREW => Instruction::System(System::Reveal { source: reg(a), base: reg(b), offset }),
        Rv32LoadStoreOpcode::STOREH => store(2),
        Rv32LoadStoreOpcode::STOREB => store(1),
        BranchEqualOpcode::BEQ => branch(AluOp::Equal, target, link),
        BranchEqualOpcode::BNE => branch(AluOp::Equal, link, target),
        BranchLessThanOpcode::BLT => branch(AluOp::Slt, target, link),
        BranchLessThanOpcode::BGE => branch(AluOp::Slt, link, target),
        BranchLessThanOpcode::BLTU => branch(AluOp::Sltu, target, link),
        BranchLessThanOpcode::BGEU => branch(AluOp::Sltu, link, target),
        Rv32JalLuiOpcode::JAL => Instruction::Jump { rd: reg(a), link, target },
        Rv32JalrOpcode::JALR => Instruction::JumpRegister { rd: reg(a), link, base: reg(b), offset },
        Rv32JalLuiOpcode::LUI => Instruction::Constant { rd: reg(a), value: c << 12 },
        Rv32AuipcOpcode::AUIPC => Instruction::Constant { rd: reg(a), value: pc.wrapping_add(c << 8) },
        Rv32HintStoreOpcode::HINT_STOREW => Instruction::System(System::Hint { pointer: reg(b), words: None }),
        Rv32HintStoreOpcode::HINT_BUFFER => Instruction::System(System::Hint { pointer: reg(b), words: Some(reg(a)) }),
        SystemOpcode::TERMINATE => Instruction::System(System::Terminate { code: c }),
        SystemOpcode::PHANTOM, if c == Rv32Phantom::PrintStr as u32 =>
            Instruction::System(System::Print { pointer: reg(a), length: reg(b) }),
        SystemOpcode::PHANTOM => Instruction::System(System::Phantom),
    }
    Instruction::System(System::Extension { first: reg(a) })
}
