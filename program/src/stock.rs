//! OpenVM's own machine state and executors.

use openvm_circuit::arch::{ExecutionError, MatrixRecordArena, PreflightExecutor, Streams, VmState};
use openvm_circuit::system::memory::online::{GuestMemory, TracingMemory};
use openvm_rv32im_transpiler::Rv32Phantom;
use serde::{Deserialize, Serialize};

use crate::{F, Input, Interpreter, Program, RunError};

const PAGE_BYTES: usize = 4096;

/// Where a stock executor leaves the records of its rows.
pub type Arena = MatrixRecordArena<F>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    Registers = 1,
    Memory = 2,
    PublicValues = 3,
}

impl Space {
    pub const ALL: [Self; 3] = [Self::Registers, Self::Memory, Self::PublicValues];

    /// OpenVM's `as_slice` is not inlined, and a run needs this at every instruction.
    #[inline(always)]
    pub(crate) fn bytes(self, GuestMemory { memory }: &GuestMemory) -> &[u8] {
        let cells = memory.config[self as usize].num_cells;
        // SAFETY: the space is mapped whole, with at least a byte for each cell.
        unsafe { std::slice::from_raw_parts(memory.mem[self as usize].as_ptr(), cells) }
    }

    #[inline(always)]
    pub fn bytes_mut(self, GuestMemory { memory }: &mut GuestMemory) -> &mut [u8] {
        let cells = memory.config[self as usize].num_cells;
        // SAFETY: as in `bytes`.
        unsafe { std::slice::from_raw_parts_mut(memory.mem[self as usize].as_mut_ptr(), cells) }
    }
}

pub struct StockVm<'a> {
    pub program: &'a Program,
    pub state: VmState<F, TracingMemory>,
}

impl<'a> StockVm<'a> {
    pub fn new(program: &'a Program, input: &Input) -> Self {
        let initial = initial_state(program, input);
        let state = VmState::new(initial.pc(), TracingMemory::from_image(initial.memory), initial.streams, initial.rng);
        Self { program, state }
    }

    /// The machine as the interpreter has it, whose memory is zero from `extent` on.
    pub fn after(Interpreter { cpu, vm: source, .. }: &Interpreter<'a>, extent: usize) -> Self {
        let mut vm = Self::new(source.program, &Input::default());
        vm.state.set_pc(cpu.pc);
        (vm.state.streams, vm.state.rng) = (source.state.streams.clone(), source.state.rng.clone());
        vm.bytes_mut(Space::Registers).as_chunks_mut().0[..32].copy_from_slice(&cpu.registers.map(u32::to_le_bytes));
        vm.bytes_mut(Space::PublicValues).copy_from_slice(source.bytes(Space::PublicValues));
        let pages = vm.bytes_mut(Space::Memory)[..extent].chunks_mut(PAGE_BYTES);
        // A page that stays zero takes no memory.
        for (page, source) in pages.zip(source.bytes(Space::Memory)[..extent].chunks(PAGE_BYTES)) {
            if page != source {
                page.copy_from_slice(source);
            }
        }
        vm
    }

    /// Restarts the clock and forgets every access, as a new segment does.
    pub fn restart_clock(&mut self) {
        let placeholder = TracingMemory::new(&self.program.config.system().memory_config);
        let finished = std::mem::replace(&mut self.state.memory, placeholder);
        self.state.memory = TracingMemory::from_image(finished.data);
    }

    #[inline(always)]
    pub fn bytes(&self, space: Space) -> &[u8] {
        space.bytes(&self.state.memory.data)
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self, space: Space) -> &mut [u8] {
        space.bytes_mut(&mut self.state.memory.data)
    }

    #[inline(always)]
    pub fn word(&self, space: Space, pointer: u32) -> u32 {
        u32::from_le_bytes(self.bytes(space).as_chunks().0[pointer as usize / 4])
    }

    #[inline(always)]
    pub fn set_word(&mut self, space: Space, pointer: u32, word: u32) {
        self.bytes_mut(space).as_chunks_mut().0[pointer as usize / 4] = word.to_le_bytes();
    }

    /// Marks an aligned word as touched at `time`. Returns when it was touched before, and its value.
    #[inline(always)]
    pub fn stamp(&mut self, space: Space, pointer: u32, time: u32) -> (u32, u32) {
        assert!(pointer as usize + 4 <= self.bytes(space).len());
        let memory = &mut self.state.memory;
        let clock = std::mem::replace(&mut memory.timestamp, time);
        // SAFETY: every `Space` holds bytes, and the word is in bounds.
        let (previous, bytes) = unsafe { memory.read::<u8, 4>(space as u32, pointer) };
        memory.timestamp = clock;
        (previous, u32::from_le_bytes(bytes))
    }

    /// Runs the instruction at the pc. OpenVM panics on a bad address, so the interpreter must have run it first.
    pub fn execute(&mut self, arena: &mut Arena) -> Result<(), RunError> {
        let (executor, instruction) = self.program.stock(self.state.pc())?;
        PreflightExecutor::execute(executor, self.state.into_mut(arena), instruction).map_err(run_error)
    }
}

pub(crate) fn initial_state(program: &Program, input: &Input) -> VmState<F, GuestMemory> {
    let streams = Streams::from(input.reads.clone());
    VmState::initial(program.config.system(), &program.exe.init_memory, program.exe.pc_start, streams)
}

pub(crate) fn run_error(error: ExecutionError) -> RunError {
    match error {
        ExecutionError::HintOutOfBounds { pc } => RunError::InputExhausted { pc },
        ExecutionError::Phantom { pc, discriminant, .. } if discriminant.0 == Rv32Phantom::HintInput as u16 => {
            RunError::InputExhausted { pc }
        }
        ExecutionError::Fail { pc, msg } => RunError::Refused { pc, reason: msg.to_owned() },
        other => RunError::Stock(other.to_string()),
    }
}
