//! A plain, fast run with no trace. It refuses whatever the stock VM cannot prove.

use openvm_circuit::arch::Arena as _;
use openvm_instructions::SysPhantom;
use openvm_rv32im_transpiler::{MAX_HINT_BUFFER_WORDS, Rv32Phantom};
use p3_field::PrimeField32;

use crate::{Arena, Input, Instruction, Operand, Program, Reg, RunError, Space, StockVm, System, without_panic};

pub const DEFAULT_MAX_INSTRUCTIONS: u64 = 10_000_000_000;
/// How much of the guest's output is kept to explain a failure.
const KEPT_OUTPUT: usize = 600;
/// Wider than the row of any system instruction.
const SCRATCH_WIDTH: usize = 64;

/// The words behind loads and stores: a live guest's memory, or a recording of it.
pub trait Memory {
    /// The word that holds `address`, or `None` past the end.
    fn word(&mut self, address: u32) -> Option<&mut [u8; 4]>;
}

impl Memory for [u8] {
    #[inline(always)]
    fn word(&mut self, address: u32) -> Option<&mut [u8; 4]> {
        self.as_chunks_mut().0.get_mut(address as usize / 4)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    pub pc: u32,
    pub registers: [u32; 32],
}

/// What one instruction wrote, and what it replaced: a register, or for a store the memory word.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effect {
    pub result: u32,
    pub overwritten: u32,
    /// The address of a load or store, and the word there before it.
    pub access: Option<(u32, u32)>,
}

impl Cpu {
    #[inline(always)]
    pub fn get(&self, register: Reg) -> u32 {
        self.registers[register.index()]
    }

    /// Runs one instruction. A system instruction only moves the pc on.
    #[inline(always)]
    pub fn step(&mut self, instruction: Instruction, memory: &mut (impl Memory + ?Sized)) -> Result<Effect, RunError> {
        let (pc, mut next, mut access) = (self.pc, self.pc.wrapping_add(4), None);
        let (rd, result) = match instruction {
            Instruction::Alu { op, rd, rs1, operand } => match operand {
                Operand::Reg(rs2) => (rd, op.apply(self.get(rs1), self.get(rs2))),
                Operand::Immediate(value) => (rd, op.apply(self.get(rs1), value)),
            },
            Instruction::Constant { rd, value } => (rd, value),
            Instruction::Load { rd, base, offset, size, signed } => {
                let address = self.get(base).wrapping_add(offset);
                let word = u32::from_le_bytes(*aligned_word(memory, pc, address, size)?);
                access = Some((address, word));
                let spare = 32 - 8 * u32::from(size);
                let top = (word >> (8 * (address % 4))) << spare;
                (rd, if signed { (top as i32 >> spare) as u32 } else { top >> spare })
            }
            Instruction::Store { source, base, offset, size } => {
                let address = self.get(base).wrapping_add(offset);
                let bytes = aligned_word(memory, pc, address, size)?;
                let (overwritten, shift) = (u32::from_le_bytes(*bytes), 8 * (address % 4));
                let mask = (u32::MAX >> (32 - 8 * u32::from(size))) << shift;
                let result = (overwritten & !mask) | ((self.get(source) << shift) & mask);
                (*bytes, self.pc) = (result.to_le_bytes(), next);
                return Ok(Effect { result, overwritten, access: Some((address, overwritten)) });
            }
            Instruction::Branch { test, rs1, rs2, if_true, if_false } => {
                next = if test.apply(self.get(rs1), self.get(rs2)) == 1 { if_true } else { if_false };
                (Reg::ZERO, 0)
            }
            Instruction::Jump { rd, link, target } => {
                next = target;
                (rd, link)
            }
            Instruction::JumpRegister { rd, link, base, offset } => {
                next = self.get(base).wrapping_add(offset) & !1;
                (rd, link)
            }
            Instruction::System(_) => (Reg::ZERO, 0),
        };
        let overwritten = std::mem::replace(&mut self.registers[rd.index()], result);
        (self.registers[0], self.pc) = (0, next);
        Ok(Effect { result, overwritten, access })
    }
}

#[inline(always)]
fn aligned_word(
    memory: &mut (impl Memory + ?Sized),
    pc: u32,
    address: u32,
    size: u8,
) -> Result<&mut [u8; 4], RunError> {
    match memory.word(address) {
        Some(word) if address & (u32::from(size) - 1) == 0 => Ok(word),
        _ => Err(RunError::Access { pc, address }),
    }
}

/// How a successful run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub instructions: u64,
    pub public_values: Vec<u8>,
}

pub struct Interpreter<'a> {
    pub cpu: Cpu,
    pub instructions: u64,
    pub ended: bool,
    /// Holds the memory and runs the system instructions.
    pub vm: StockVm<'a>,
    limit: u64,
    memory_bytes: usize,
    scratch: Arena,
    output: Vec<u8>,
}

impl<'a> Interpreter<'a> {
    pub fn new(program: &'a Program, input: &Input, max_instructions: u64) -> Self {
        Self {
            cpu: Cpu { pc: program.exe.pc_start, registers: [0; 32] },
            instructions: 0,
            ended: false,
            vm: StockVm::new(program, input),
            limit: max_instructions,
            memory_bytes: program.config.bounds().memory_bytes as usize,
            scratch: Arena::with_capacity(MAX_HINT_BUFFER_WORDS, SCRATCH_WIDTH),
            output: Vec::new(),
        }
    }

    /// Runs `instruction`, which must be the one at the pc.
    #[inline(always)]
    pub fn step(&mut self, instruction: Instruction) -> Result<Effect, RunError> {
        if self.instructions == self.limit {
            return Err(RunError::TooLong { limit: self.limit });
        }
        self.instructions += 1;
        match instruction {
            Instruction::System(system) => self.system(system)?,
            Instruction::Jump { target, .. } if target == self.cpu.pc => return Err(RunError::Stuck { pc: target }),
            _ => {}
        }
        self.cpu.step(instruction, &mut self.vm.bytes_mut(Space::Memory)[..self.memory_bytes])
    }

    /// Runs to the end.
    pub fn finish(&mut self) -> Result<Outcome, RunError> {
        while !self.ended {
            self.step(self.vm.program.at(self.cpu.pc))?;
        }
        Ok(Outcome { instructions: self.instructions, public_values: self.vm.bytes(Space::PublicValues).to_vec() })
    }

    #[cold]
    fn system(&mut self, system: System) -> Result<(), RunError> {
        let pc = self.cpu.pc;
        if let Some((space, address, words)) = system.stores(|register| self.cpu.get(register)) {
            let end = u64::from(address) + 4 * u64::from(words);
            if !address.is_multiple_of(4) || end > self.vm.bytes(space).len().min(self.memory_bytes) as u64 {
                return Err(RunError::Access { pc, address });
            }
        }
        match system {
            System::Terminate { code: 0 } => self.ended = true,
            System::Terminate { code } => {
                return Err(RunError::Exit { code, output: String::from_utf8_lossy(&self.output).into_owned() });
            }
            System::Missing => return Err(RunError::NoInstruction { pc }),
            System::Extension { opcode } => return Err(RunError::Extension { pc, opcode }),
            System::Print { length, .. } if self.cpu.get(length) == 0 => {}
            System::Print { pointer, length } => {
                let (address, length) = (self.cpu.get(pointer), self.cpu.get(length) as usize);
                let text = self.vm.bytes(Space::Memory).get(address as usize..address as usize + length);
                self.output
                    .extend(&text.ok_or(RunError::Access { pc, address })?[length.saturating_sub(KEPT_OUTPUT)..]);
                self.output.drain(..self.output.len().saturating_sub(KEPT_OUTPUT));
            }
            System::Phantom => self.phantom()?,
            System::Hint { .. } | System::Reveal { .. } => self.run_stock()?,
        }
        Ok(())
    }

    fn phantom(&mut self) -> Result<(), RunError> {
        let pc = self.cpu.pc;
        let transpiled = self.vm.program.transpiled(pc).ok_or(RunError::NoInstruction { pc })?;
        let kind = transpiled.c.as_canonical_u32() as u16;
        // OpenVM draws all the random words at once, so one instruction could exhaust the host's memory.
        let words = || self.cpu.registers[transpiled.a.as_canonical_u32() as usize / 4] as usize;
        if kind == Rv32Phantom::HintRandom as u16 && 4 * words() > self.memory_bytes {
            return Err(RunError::TooMuchRandomness { pc });
        }
        if kind == SysPhantom::Nop as u16 { Ok(()) } else { self.run_stock() }
    }

    fn run_stock(&mut self) -> Result<(), RunError> {
        for (pointer, value) in (0..).step_by(4).zip(self.cpu.registers) {
            self.vm.set_word(Space::Registers, pointer, value);
        }
        self.vm.state.set_pc(self.cpu.pc);
        (self.scratch.trace_offset, self.vm.state.memory.timestamp) = (0, 1);
        // OpenVM asserts what it takes for granted, such as that a hint is of 1 to 1,023 words.
        without_panic(|| self.vm.execute(&mut self.scratch)).map_err(RunError::Stock)?
    }
}
