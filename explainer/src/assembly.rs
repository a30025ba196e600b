//! Instructions as RISC-V assembly.

use optiprof_program::{AluOp, Instruction, Operand, Reg, System};

const REGISTERS: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "s2",
    "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];

pub fn register(register: Reg) -> &'static str {
    REGISTERS[register.index()]
}

/// In decimal if it is small, and otherwise in hex.
pub fn number(value: i64) -> String {
    match value {
        -4096..=4096 => value.to_string(),
        ..-4096 => format!("-{:#x}", value.unsigned_abs()),
        _ => format!("{value:#x}"),
    }
}

/// As [`number`], for a word that may be a small negative one.
pub fn word(value: u32) -> String {
    number(if value as i32 >= -4096 && (value as i32) < 0 { (value as i32).into() } else { value.into() })
}

pub fn mnemonic(op: AluOp) -> String {
    format!("{op:?}").to_lowercase()
}

pub fn disassemble(pc: u32, instruction: Instruction) -> String {
    let width = |size: u8| ["b", "h", "w"][size.ilog2() as usize];
    let place = |base, offset| format!("{}({})", word(offset), register(base));
    match instruction {
        Instruction::Alu { op, rd, rs1, operand } => {
            let (name, last) = match (op, operand) {
                (_, Operand::Reg(rs2)) => (mnemonic(op), register(rs2).to_owned()),
                (AluOp::Sltu, Operand::Immediate(value)) => ("sltiu".to_owned(), word(value)),
                (_, Operand::Immediate(value)) => (mnemonic(op) + "i", word(value)),
            };
            format!("{name} {}, {}, {last}", register(rd), register(rs1))
        }
        Instruction::Constant { rd, value } => format!("li {}, {}", register(rd), word(value)),
        Instruction::Load { rd, base, offset, size, signed } => {
            let unsigned = if signed || size == 4 { "" } else { "u" };
            format!("l{}{unsigned} {}, {}", width(size), register(rd), place(base, offset))
        }
        Instruction::Store { source, base, offset, size } => {
            format!("s{} {}, {}", width(size), register(source), place(base, offset))
        }
        Instruction::Branch { test, rs1, rs2, if_true, if_false } => {
            let is_negated = if_true == pc + 4;
            let names = match test {
                AluOp::Equal => ["beq", "bne"],
                AluOp::Slt => ["blt", "bge"],
                _ => ["bltu", "bgeu"],
            };
            let target = if is_negated { if_false } else { if_true };
            format!("{} {}, {}, {target:#x}", names[usize::from(is_negated)], register(rs1), register(rs2))
        }
        Instruction::Jump { rd: Reg::ZERO, target, .. } => format!("j {target:#x}"),
        Instruction::Jump { rd, target, .. } => format!("jal {}, {target:#x}", register(rd)),
        Instruction::JumpRegister { rd, base, offset, .. } => format!("jalr {}, {}", register(rd), place(base, offset)),
        Instruction::System(system) => match system {
            System::Terminate { code } => format!("terminate {code}"),
            System::Hint { pointer, .. } => format!("hint ({})", register(pointer)),
            System::Reveal { source, base, offset } => format!("reveal {}, {}", register(source), place(base, offset)),
            System::Print { .. } => "print".to_owned(),
            System::Phantom => "phantom".to_owned(),
            System::Extension { .. } => "(an extension's instruction)".to_owned(),
            System::Missing => "(none)".to_owned(),
        },
    }
}
