//! The interpreter's inner loop. Each common kind of instruction has a number, so that one jump finds its code, and
//! that code is [`Cpu::step`] with the kind known.

use AluOp::*;
use Operand::Immediate;

use crate::{AluOp, Cpu, Instruction, Operand, Program, Reg};

/// An instruction with its operands at fixed places.
#[derive(Clone, Copy)]
pub(crate) struct Flat {
    kind: Kind,
    registers: [Reg; 3],
    words: [u32; 2],
}

/// Runs RV32IM instructions, with all that they need at hand.
pub struct Burst<'a> {
    pub(crate) program: &'a Program,
    pub(crate) code: &'a [Flat],
    pub(crate) first_pc: u32,
    pub(crate) cpu: &'a mut Cpu,
    pub(crate) memory: &'a mut [u8],
    pub(crate) limit: u64,
    /// Of the whole run.
    pub instructions: u64,
}

/// The instruction did not run. [`Interpreter::step`](crate::Interpreter::step) runs it, or says why it cannot.
pub struct Irregular;

/// A kind's fields are both the pattern that takes an instruction apart and the expression that rebuilds it.
macro_rules! kinds {
    ([$rd:ident, $rs1:ident, $rs2:ident], [$a:ident, $b:ident], $($kind:ident: $variant:ident $fields:tt,)*) => {
        #[derive(Clone, Copy)]
        enum Kind {
            $($kind,)*
            Rare,
            Irregular,
        }

        impl Flat {
            pub(crate) fn new(pc: u32, instruction: Instruction) -> Self {
                let ([$rd, $rs1, $rs2], [$a, $b]) = ([Reg::ZERO; 3], [0; 2]);
                let bare = |kind| Self { kind, registers: [$rd, $rs1, $rs2], words: [$a, $b] };
                match instruction {
                    Instruction::System(_) => bare(Kind::Irregular),
                    Instruction::Jump { target, .. } if target == pc => bare(Kind::Irregular),
                    $(Instruction::$variant $fields => {
                        Self { kind: Kind::$kind, registers: [$rd, $rs1, $rs2], words: [$a, $b] }
                    })*
                    _ => bare(Kind::Rare),
                }
            }
        }

        impl Burst<'_> {
            /// Runs the instruction at `pc`, and returns the next pc. `touch` hears of an address, and whether it
            /// is written.
            #[inline(always)]
            pub fn step(&mut self, pc: u32, touch: impl FnOnce(u32, bool)) -> Result<u32, Irregular> {
                let index = pc.wrapping_sub(self.first_pc).rotate_right(2) as usize;
                let flat = self.code.get(index).filter(|_| self.instructions < self.limit).ok_or(Irregular)?;
                let Flat { kind, registers: [$rd, $rs1, $rs2], words: [$a, $b] } = *flat;
                match kind {
                    $(Kind::$kind => self.run(pc, Instruction::$variant $fields, touch),)*
                    Kind::Rare => self.run(pc, self.program.at(pc), touch),
                    Kind::Irregular => Err(Irregular),
                }
            }
        }
    };
}

kinds! {
    [rd, rs1, rs2], [a, b],
    Add: Alu { op: Add, rd, rs1, operand: Operand::Reg(rs2) },
    Sub: Alu { op: Sub, rd, rs1, operand: Operand::Reg(rs2) },
    Xor: Alu { op: Xor, rd, rs1, operand: Operand::Reg(rs2) },
    Or: Alu { op: Or, rd, rs1, operand: Operand::Reg(rs2) },
    And: Alu { op: And, rd, rs1, operand: Operand::Reg(rs2) },
    Sll: Alu { op: Sll, rd, rs1, operand: Operand::Reg(rs2) },
    Srl: Alu { op: Srl, rd, rs1, operand: Operand::Reg(rs2) },
    Sltu: Alu { op: Sltu, rd, rs1, operand: Operand::Reg(rs2) },
    Mul: Alu { op: Mul, rd, rs1, operand: Operand::Reg(rs2) },
    Mulhu: Alu { op: Mulhu, rd, rs1, operand: Operand::Reg(rs2) },
    Addi: Alu { op: Add, rd, rs1, operand: Immediate(a) },
    Xori: Alu { op: Xor, rd, rs1, operand: Immediate(a) },
    Andi: Alu { op: And, rd, rs1, operand: Immediate(a) },
    Slli: Alu { op: Sll, rd, rs1, operand: Immediate(a) },
    Srli: Alu { op: Srl, rd, rs1, operand: Immediate(a) },
    Sltiu: Alu { op: Sltu, rd, rs1, operand: Immediate(a) },
    Lui: Constant { rd, value: a },
    Lw: Load { rd, base: rs1, offset: a, size: 4, signed: false },
    Lbu: Load { rd, base: rs1, offset: a, size: 1, signed: false },
    Sw: Store { source: rs2, base: rs1, offset: a, size: 4 },
    Sb: Store { source: rs2, base: rs1, offset: a, size: 1 },
    Beq: Branch { test: Equal, rs1, rs2, if_true: a, if_false: b },
    Blt: Branch { test: Slt, rs1, rs2, if_true: a, if_false: b },
    Bltu: Branch { test: Sltu, rs1, rs2, if_true: a, if_false: b },
    Jal: Jump { rd, link: a, target: b },
    Jalr: JumpRegister { rd, link: a, base: rs1, offset: b },
}

impl Burst<'_> {
    #[inline(always)]
    pub fn pc(&self) -> u32 {
        self.cpu.pc
    }

    #[inline(always)]
    fn run(&mut self, pc: u32, instruction: Instruction, touch: impl FnOnce(u32, bool)) -> Result<u32, Irregular> {
        self.cpu.pc = pc;
        let access = self.cpu.step(instruction, self.memory).map_err(|_| Irregular)?.access;
        let next = self.cpu.pc;
        if let Some((address, _)) = access {
            touch(address, matches!(instruction, Instruction::Store { .. }));
        }
        self.instructions += 1;
        Ok(next)
    }
}
