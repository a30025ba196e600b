//! What two stretches of code must have in common to share a chip.

use std::hash::{Hash, Hasher};

use optiprof_program::{AluOp, Instruction, Item, Operand, Reg, Role};
use rustc_hash::FxHasher;

const STACK_POINTER: Reg = Reg(2);

/// The more alike the sites are, the fewer columns their chip needs and the more facts hold in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Likeness {
    /// The same opcodes and dataflow.
    Dataflow,
    /// And the same distances between the words that one register points at, and the stack in the same role.
    Layout,
    /// And the same registers.
    Registers,
}

/// An item, less what its sites may differ in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Token {
    instruction: Instruction,
    role: Role,
    /// Which of the last branch's targets the item is.
    follows: [bool; 2],
}

impl Likeness {
    pub const ALL: [Self; 3] = [Self::Dataflow, Self::Layout, Self::Registers];

    pub fn tokens<'a>(self, items: impl IntoIterator<Item = &'a Item>) -> impl Iterator<Item = Token> {
        let mut namer = Namer { likeness: self, names: [None; 32], named: 0, offsets: Vec::new(), targets: None };
        items.into_iter().map(move |item| namer.token(item))
    }

    /// Equal for stretches that are alike. No order may depend on it, since the hash may change with its crate.
    pub fn digest<'a>(self, items: impl IntoIterator<Item = &'a Item>) -> u64 {
        let mut hasher = FxHasher::default();
        self.hash(&mut hasher);
        self.tokens(items).for_each(|token| token.hash(&mut hasher));
        hasher.finish()
    }
}

/// An instruction's immediate, offset or target, and then its link. A branch has its targets for a test of 0 and of 1.
pub fn numbers(instruction: Instruction) -> [u32; 2] {
    match instruction {
        Instruction::Alu { operand: Operand::Immediate(number), .. }
        | Instruction::Constant { value: number, .. }
        | Instruction::Load { offset: number, .. }
        | Instruction::Store { offset: number, .. } => [number, 0],
        Instruction::Branch { if_true, if_false, .. } => [if_false, if_true],
        Instruction::Jump { target: number, link, .. } | Instruction::JumpRegister { offset: number, link, .. } => {
            [number, link]
        }
        Instruction::Alu { .. } | Instruction::System(_) => [0; 2],
    }
}

struct Namer {
    likeness: Likeness,
    names: [Option<Reg>; 32],
    named: u8,
    /// The base and offset of each load and store so far, while the base keeps its value.
    offsets: Vec<(Reg, u32)>,
    targets: Option<[u32; 2]>,
}

impl Namer {
    fn token(&mut self, &Item { pc, instruction: own, role }: &Item) -> Token {
        let mut instruction = own;
        match &mut instruction {
            Instruction::Alu { op, rd, rs1, operand } => {
                self.rename([rs1, rd]);
                match operand {
                    Operand::Reg(rs2) => self.rename([rs2]),
                    Operand::Immediate(value) => *value = immediate_class(*op, *value),
                }
            }
            Instruction::Constant { rd, value } => *value = self.erase([rd]),
            Instruction::Load { rd: other, base, offset, size, .. }
            | Instruction::Store { source: other, base, offset, size } => {
                *offset = self.offset_class(*base, *offset, *size);
                self.rename([base, other]);
            }
            Instruction::Branch { rs1, rs2, if_true, if_false, .. } => {
                [*if_true, *if_false] = [self.erase([rs1, rs2]); 2]
            }
            Instruction::Jump { rd, link, target } => [*link, *target] = [self.erase([rd]); 2],
            Instruction::JumpRegister { rd, link, base, offset } => [*link, *offset] = [self.erase([base, rd]); 2],
            Instruction::System(_) => {}
        }
        self.offsets.retain(|&(base, _)| Some(base) != own.registers()[2]);
        let is_asserted = role == Role::Always && matches!(own, Instruction::Branch { .. });
        let targets = std::mem::replace(&mut self.targets, is_asserted.then(|| numbers(own)));
        Token { instruction, role, follows: targets.map_or([false; 2], |targets| targets.map(|target| target == pc)) }
    }

    fn rename<const N: usize>(&mut self, registers: [&mut Reg; N]) {
        for register in registers {
            let is_kept = match self.likeness {
                Likeness::Dataflow => *register == Reg::ZERO,
                Likeness::Layout => [Reg::ZERO, STACK_POINTER].contains(register),
                Likeness::Registers => true,
            };
            if !is_kept {
                *register = *self.names[register.index()].get_or_insert_with(|| {
                    self.named += 1;
                    Reg(32 + self.named)
                });
            }
        }
    }

    /// Renames the registers, and gives what stands for any number.
    fn erase<const N: usize>(&mut self, registers: [&mut Reg; N]) -> u32 {
        self.rename(registers);
        0
    }

    /// Bytes of one word share an access only at a fixed distance, and whole words only if they are the same.
    fn offset_class(&mut self, base: Reg, offset: u32, size: u8) -> u32 {
        self.offsets.push((base, offset));
        let mut earlier = self.offsets.iter().filter(|earlier| earlier.0 == base).map(|earlier| earlier.1);
        if size < 4 || self.likeness >= Likeness::Layout {
            earlier.next().map_or(0, |first| offset.wrapping_sub(first))
        } else {
            earlier.position(|earlier| earlier == offset).unwrap_or_default() as u32
        }
    }
}

/// Immediates that fold away stay as they are, and so do shifts, which are wiring. Masks go by the bytes that they set.
fn immediate_class(op: AluOp, value: u32) -> u32 {
    match (op, value as i32) {
        (AluOp::Sll | AluOp::Srl | AluOp::Sra, _)
        | (_, 0)
        | (AluOp::Sltu, 1)
        | (AluOp::Xor, -1)
        | (AluOp::And, 255) => value,
        (AluOp::And | AluOp::Or | AluOp::Xor, ..0) => 1 << 31,
        (AluOp::And | AluOp::Or | AluOp::Xor, ..256) => 1 << 30,
        _ => 1 << 29,
    }
}
