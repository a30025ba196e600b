//! A plain, fast run with no trace. It refuses whatever the stock VM cannot prove.

use openvm_instructions::{LocalOpcode, SysPhantom};
use openvm_keccak256_guest::KECCAK_RATE;
use openvm_keccak256_transpiler::XorinOpcode;
use openvm_rv32im_transpiler::Rv32Phantom;
use p3_field::PrimeField32;

use crate::{Burst, F, Input, Instruction, MeteredVm, Operand, Program, Reg, RunError, Space, Span, System};

pub const DEFAULT_MAX_INSTRUCTIONS: u64 = 20_000_000_000;
/// How much of the guest's output is kept to explain a failure.
const KEPT_OUTPUT: usize = 600;

/// The words behind loads and stores: a live guest's memory, or a recording of it.
pub trait Memory {
    /// The word that holds `address`, or `None` past the end.
    fn word(&mut self, address: u32) -> Option<&mut [u8; 4]>;

    /// For a recording, what the extension's instruction that runs now did: [`Effect::access`].
    fn extension(&mut self) -> Option<(u32, u32)> {
        None
    }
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
    /// The address of a load or store, and the word there before it. For an extension's instruction, the next pc
    /// and what its first register holds afterwards.
    pub access: Option<(u32, u32)>,
}

impl Cpu {
    #[inline(always)]
    pub fn get(&self, register: Reg) -> u32 {
        self.registers[register.index()]
    }

    /// Runs one instruction. A system instruction only moves the pc on, unless it is an extension's.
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
            Instruction::System(System::Extension { first }) => {
                let (next, result) = memory.extension().ok_or(RunError::Astray)?;
                return Ok(self.end_extension(first, result, next));
            }
            Instruction::System(_) => (Reg::ZERO, 0),
        };
        Ok(Effect { access, ..self.write(rd, result, next) })
    }

    #[inline(always)]
    fn write(&mut self, rd: Reg, result: u32, next: u32) -> Effect {
        let overwritten = std::mem::replace(&mut self.registers[rd.index()], result);
        (self.registers[0], self.pc) = (0, next);
        Effect { result, overwritten, access: None }
    }

    fn end_extension(&mut self, first: Reg, result: u32, next: u32) -> Effect {
        Effect { access: Some((next, result)), ..self.write(first, result, next) }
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
    pub vm: MeteredVm<'a>,
    limit: u64,
    memory_bytes: usize,
    output: Vec<u8>,
}

impl<'a> Interpreter<'a> {
    pub fn new(program: &'a Program, input: &Input, max_instructions: u64) -> Self {
        Self {
            cpu: Cpu { pc: program.exe.pc_start, registers: [0; 32] },
            instructions: 0,
            ended: false,
            vm: MeteredVm::new(program, input),
            limit: max_instructions,
            memory_bytes: program.config.bounds().memory_bytes as usize,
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
            Instruction::System(system) => return self.system(system),
            Instruction::Jump { target, .. } if target == self.cpu.pc => return Err(RunError::Stuck { pc: target }),
            _ => {}
        }
        self.cpu.step(instruction, &mut self.vm.bytes_mut(Space::Memory)[..self.memory_bytes])
    }

    /// Lets `run` take steps, about twice as fast as [`Self::step`] does.
    #[inline(always)]
    pub fn burst<T>(&mut self, run: impl FnOnce(&mut Burst) -> T) -> T {
        let program = self.vm.program;
        let mut burst = Burst {
            program,
            code: &program.flat,
            first_pc: program.pc(0),
            cpu: &mut self.cpu,
            memory: &mut self.vm.bytes_mut(Space::Memory)[..self.memory_bytes],
            limit: self.limit,
            instructions: self.instructions,
        };
        let result = run(&mut burst);
        self.instructions = burst.instructions;
        result
    }

    /// Runs until the run is `stop` instructions long, or through a system instruction, whose pc it then returns. `touch`
    /// hears of the addresses of loads and stores.
    #[inline(always)]
    pub fn stride(&mut self, stop: u64, mut touch: impl FnMut(u32)) -> Result<Option<u32>, RunError> {
        self.burst(|burst| {
            burst.limit = burst.limit.min(stop);
            let mut pc = burst.pc();
            while let Ok(next) = burst.step(pc, |address, _| touch(address)) {
                pc = next;
            }
        });
        // Whatever else has stopped the burst is an error here.
        let pc = self.cpu.pc;
        (self.instructions < stop).then(|| self.step(self.vm.program.at(pc)).map(|_| pc)).transpose()
    }

    /// Runs to the end.
    pub fn finish(&mut self) -> Result<Outcome, RunError> {
        while !self.ended {
            self.stride(u64::MAX, |_| {})?;
        }
        Ok(Outcome { instructions: self.instructions, public_values: self.vm.bytes(Space::PublicValues).to_vec() })
    }

    /// Runs so many instructions, and counts from there as if the run began there. Returns the address from which the
    /// guest's memory is still zero.
    pub fn skip(&mut self, instructions: u64) -> Result<usize, RunError> {
        let mut last = self.vm.program.image_end();
        while self.instructions < instructions && !self.ended {
            if self.stride(instructions, |address| last = last.max(address))?.is_some() {
                let spans = self.vm.footprint().spans.iter().filter(|span| span.space == Space::Memory);
                last = spans.map(|span| span.start + span.bytes).fold(last, u32::max);
            }
        }
        self.limit -= std::mem::take(&mut self.instructions);
        Ok((last as usize + 1).next_multiple_of(8).min(self.vm.bytes(Space::Memory).len()))
    }

    #[cold]
    fn system(&mut self, system: System) -> Result<Effect, RunError> {
        let pc = self.cpu.pc;
        match system {
            System::Terminate { code: 0 } => {
                self.ended = true;
                self.vm.skip(0);
            }
            System::Terminate { code } => {
                return Err(RunError::Exit { code, output: String::from_utf8_lossy(&self.output).into_owned() });
            }
            System::Missing => return Err(RunError::NoInstruction { pc }),
            System::Extension { first } => return self.extension(first),
            System::Print { pointer, length } => self.print(self.cpu.get(pointer), self.cpu.get(length) as usize)?,
            System::Phantom => self.phantom()?,
            System::Hint { .. } => _ = self.run_stock()?,
            System::Reveal { base, offset, .. } => {
                // OpenVM would round the address down, or complain on standard output.
                let start = self.cpu.get(base).wrapping_add(offset);
                if !self.vm.holds(&Span { space: Space::PublicValues, start, bytes: 4 }) {
                    return Err(RunError::Access { pc, address: start });
                }
                self.run_stock()?;
            }
        }
        Ok(self.cpu.write(Reg::ZERO, 0, pc.wrapping_add(4)))
    }

    fn print(&mut self, address: u32, length: usize) -> Result<(), RunError> {
        self.vm.skip(1);
        if length > 0 {
            let text = self.vm.bytes(Space::Memory).get(address as usize..address as usize + length);
            let text = text.ok_or(RunError::Access { pc: self.cpu.pc, address })?;
            self.output.extend(&text[length.saturating_sub(KEPT_OUTPUT)..]);
            self.output.drain(..self.output.len().saturating_sub(KEPT_OUTPUT));
        }
        Ok(())
    }

    fn phantom(&mut self) -> Result<(), RunError> {
        let pc = self.cpu.pc;
        let transpiled = self.vm.program.stock(pc)?.1;
        let kind = transpiled.c.as_canonical_u32() as u16;
        // OpenVM draws all the random words at once, so one instruction could exhaust the host's memory.
        if kind == Rv32Phantom::HintRandom as u16 && 4 * self.register(transpiled.a) > self.memory_bytes {
            return Err(RunError::TooMuchRandomness { pc });
        }
        if kind == SysPhantom::Nop as u16 {
            self.vm.skip(1);
            return Ok(());
        }
        self.run_stock().map(drop)
    }

    fn extension(&mut self, first: Reg) -> Result<Effect, RunError> {
        let pc = self.cpu.pc;
        let transpiled = self.vm.program.stock(pc)?.1;
        // The one precompile that takes a length runs with any, though its circuit does not.
        if transpiled.opcode == XorinOpcode::XORIN.global_opcode() {
            let length = self.register(transpiled.c);
            if length > KECCAK_RATE || !length.is_multiple_of(4) {
                let reason = format!("Keccak absorbs whole words, up to {KECCAK_RATE} bytes, and not {length} bytes");
                return Err(RunError::Refused { pc, reason });
            }
        }
        let next = self.run_stock()?;
        if next == pc {
            return Err(RunError::Stuck { pc });
        }
        let result = u32::from_le_bytes(self.vm.bytes(Space::Registers).as_chunks().0[first.index()]);
        Ok(self.cpu.end_extension(first, result, next))
    }

    /// The value of the register that an operand points to.
    fn register(&self, operand: F) -> usize {
        self.cpu.registers[operand.as_canonical_u32() as usize / 4] as usize
    }

    /// Returns the next pc.
    fn run_stock(&mut self) -> Result<u32, RunError> {
        let words = self.vm.bytes_mut(Space::Registers).as_chunks_mut().0;
        words[..32].copy_from_slice(&self.cpu.registers.map(u32::to_le_bytes));
        self.vm.execute(self.cpu.pc)
    }
}
