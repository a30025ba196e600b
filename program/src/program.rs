//! A guest's executable, loaded as `cargo openvm` loads it.

use std::sync::Arc;

use object::read::elf::{ElfFile32, FileHeader, ProgramHeader};
use object::{LittleEndian, elf};
use openvm_circuit::arch::{ExecutorInventory, VmExecutionConfig};
use openvm_instructions::{exe::VmExe, instruction::Instruction as Transpiled};
use openvm_sdk_config::{SdkVmConfig, TranspilerConfig};
use openvm_transpiler::{FromElf, elf::Elf, openvm_platform::memory::MEM_SIZE};

use crate::burst::Flat;
use crate::{Config, Error, F, Instruction, RunError, System, decode::decode, without_panic};

/// OpenVM keeps each byte of code and static data, zero or not, as an entry of a map.
const MAX_IMAGE_MIB: u64 = 64;

type Executor = <SdkVmConfig as VmExecutionConfig<F>>::Executor;

pub struct Program {
    pub exe: Arc<VmExe<F>>,
    pub config: Config,
    instructions: Vec<Instruction>,
    pub(crate) flat: Vec<Flat>,
    executors: ExecutorInventory<Executor>,
    /// The stock executor of each instruction, if it has one.
    executor_ids: Vec<Option<u32>>,
}

impl Program {
    pub fn from_elf(bytes: &[u8], config: Config) -> Result<Self, Error> {
        let not_elf = |reason: &str| Error::NotElf(reason.to_owned());
        let file = ElfFile32::<LittleEndian>::parse(bytes).map_err(|_| not_elf("it is not a whole 32-bit ELF file"))?;
        if file.elf_header().e_machine(LittleEndian) != elf::EM_RISCV {
            return Err(not_elf("it was built for another processor"));
        }
        if file.elf_header().e_flags(LittleEndian) & (elf::EF_RISCV_RVC | elf::EF_RISCV_FLOAT_ABI) != 0 {
            return Err(not_elf("it uses compressed or floating-point instructions"));
        }
        let segments = file.elf_program_headers().iter().filter(|header| header.p_type(LittleEndian) == elf::PT_LOAD);
        let (mut image_bytes, mut image_end) = (0, 0);
        for segment in segments {
            let size = u64::from(segment.p_memsz(LittleEndian));
            image_bytes += size;
            image_end = image_end.max(u64::from(segment.p_vaddr(LittleEndian)) + size);
        }
        if image_bytes > MAX_IMAGE_MIB << 20 {
            return Err(Error::ImageTooLarge { mebibytes: image_bytes.div_ceil(1 << 20), limit: MAX_IMAGE_MIB });
        }
        let elf = Elf::decode(bytes, MEM_SIZE as u32).map_err(|error| Error::NotElf(error.to_string()))?;
        if image_end > config.bounds().memory_bytes.into() {
            return Err(Error::Config(format!(
                "its memory ends below the guest's data, at {image_end:#x}. Enlarge it"
            )));
        }
        let exe = without_panic(|| VmExe::from_elf(elf, config.app.app_vm_config.transpiler()));
        Self::from_exe(exe.map_err(Error::Transpile)?.map_err(|error| Error::Transpile(error.to_string()))?, config)
    }

    /// The executable must come from OpenVM's transpiler, whose conventions decoding relies on.
    pub fn from_exe(exe: VmExe<F>, config: Config) -> Result<Self, Error> {
        let executors = without_panic(|| VmExecutionConfig::<F>::create_executors(&config.app.app_vm_config))
            .map_err(Error::Config)?
            .map_err(|error| Error::Config(error.to_string()))?;
        let slots = exe.program.instructions_and_debug_infos.iter().zip((exe.program.pc_base..).step_by(4));
        let (instructions, executor_ids): (Vec<_>, _) = slots
            .map(|(slot, pc)| match slot {
                Some((found, _)) => (decode(pc, found), executors.instruction_lookup.get(&found.opcode).copied()),
                None => (Instruction::System(System::Missing), None),
            })
            .unzip();
        let pcs = (exe.program.pc_base..).step_by(4);
        let flat = pcs.zip(&instructions).map(|(pc, &instruction)| Flat::new(pc, instruction)).collect();
        Ok(Self { exe: Arc::new(exe), config, instructions, flat, executors, executor_ids })
    }

    /// Memory starts as zero from here on.
    pub fn image_end(&self) -> u32 {
        self.exe.init_memory.keys().last().map_or(0, |&(_, address)| address + 1)
    }

    /// Every instruction, in the order of [`Self::index`].
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The position of `pc` in the program. A pc that is misaligned or outside it gives a position past the end.
    #[inline(always)]
    pub fn index(&self, pc: u32) -> usize {
        pc.wrapping_sub(self.exe.program.pc_base).rotate_right(2) as usize
    }

    pub fn pc(&self, index: usize) -> u32 {
        self.exe.program.pc_base + 4 * index as u32
    }

    #[inline(always)]
    pub fn at(&self, pc: u32) -> Instruction {
        self.instructions.get(self.index(pc)).copied().unwrap_or(Instruction::System(System::Missing))
    }

    /// The instruction at `pc` as OpenVM has it.
    pub(crate) fn transpiled(&self, pc: u32) -> Option<&Transpiled<F>> {
        self.exe.program.get_instruction_and_debug_info(self.index(pc)).map(|(instruction, _)| instruction)
    }

    /// The instruction at `pc` as OpenVM has it, and its executor.
    #[inline(always)]
    pub(crate) fn stock(&self, pc: u32) -> Result<(&Executor, &Transpiled<F>), RunError> {
        let instruction = self.transpiled(pc).ok_or(RunError::NoInstruction { pc })?;
        let executor = self.executor(pc).ok_or(RunError::NotEnabled { pc })?;
        Ok((&self.executors.executors[executor], instruction))
    }

    /// The index of the stock executor that runs the instruction at `pc`.
    pub fn executor(&self, pc: u32) -> Option<usize> {
        Some((*self.executor_ids.get(self.index(pc))?)? as usize)
    }
}
