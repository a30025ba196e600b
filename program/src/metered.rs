//! Runs system instructions with the executors that OpenVM meters a run with, and keeps what they report.

use openvm_circuit::arch::execution_mode::{ExecutionCtxTrait, MeteredExecutionCtxTrait};
use openvm_circuit::arch::{ExecuteFunc, InterpreterMeteredExecutor, VmExecState};
use openvm_circuit::system::memory::online::GuestMemory;
use rustc_hash::FxHashMap;

use crate::stock::{initial_state, run_error};
use crate::{F, Input, Program, RunError, Space, without_panic};

/// What one system instruction takes of a segment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// The rows that it adds to each AIR, counted from its executor's own. Hash functions fill a second one.
    pub rows: Vec<(usize, u64)>,
    /// What it reads or writes, in order and with repeats.
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub space: Space,
    pub start: u32,
    pub bytes: u32,
}

impl Footprint {
    /// The pointer of each access.
    pub fn words(&self) -> impl Iterator<Item = (Space, u32)> {
        let words = |&Span { space, start, bytes }| (start..start + bytes).step_by(4).map(move |word| (space, word));
        self.spans.iter().flat_map(words)
    }
}

impl ExecutionCtxTrait for Footprint {
    #[inline]
    fn on_memory_operation(&mut self, space: u32, start: u32, bytes: u32) {
        let space = Space::ALL[space as usize - 1];
        match self.spans.last_mut() {
            Some(last) if last.space == space && last.start.wrapping_add(last.bytes) == start => last.bytes += bytes,
            _ => self.spans.push(Span { space, start, bytes }),
        }
    }

    fn should_suspend<T>(_: &mut VmExecState<T, GuestMemory, Self>) -> bool {
        false
    }
}

impl MeteredExecutionCtxTrait for Footprint {
    fn on_height_change(&mut self, air: usize, rows: u32) {
        self.rows.push((air, rows.into()));
    }
}

/// An instruction as its executor has prepared it.
struct Prepared {
    execute: ExecuteFunc<F, Footprint>,
    /// In units that are aligned for whatever the executor keeps in them.
    operands: Vec<u128>,
}

/// A guest's memory and input, with no clock and no trace.
pub struct MeteredVm<'a> {
    pub program: &'a Program,
    pub(crate) state: VmExecState<F, GuestMemory, Footprint>,
    prepared: FxHashMap<u32, Prepared>,
}

impl<'a> MeteredVm<'a> {
    pub(crate) fn new(program: &'a Program, input: &Input) -> Self {
        let state = VmExecState::new(initial_state(program, input), Footprint::default());
        Self { program, state, prepared: FxHashMap::default() }
    }

    #[inline(always)]
    pub fn bytes(&self, space: Space) -> &[u8] {
        space.bytes(&self.state.memory)
    }

    #[inline(always)]
    pub(crate) fn bytes_mut(&mut self, space: Space) -> &mut [u8] {
        space.bytes_mut(&mut self.state.memory)
    }

    /// Of the last system instruction.
    pub fn footprint(&self) -> &Footprint {
        &self.state.ctx
    }

    /// Notes an instruction that takes `rows` rows and touches nothing, and that need not run.
    pub(crate) fn skip(&mut self, rows: u64) {
        self.state.ctx.spans.clear();
        self.state.ctx.rows.clear();
        self.state.ctx.rows.extend((rows > 0).then_some((0, rows)));
    }

    /// Runs the instruction at `pc`, and returns the next pc.
    pub(crate) fn execute(&mut self, pc: u32) -> Result<u32, RunError> {
        self.skip(0);
        if !self.prepared.contains_key(&pc) {
            self.prepared.insert(pc, prepare(self.program, pc)?);
        }
        let Prepared { execute, operands } = &self.prepared[&pc];
        self.state.set_pc(pc);
        // SAFETY: the executor chose this function for these operands, and OpenVM checks the bounds of every access.
        let ran = without_panic(|| unsafe { execute(operands.as_ptr().cast(), &mut self.state) });
        // An access is reported before it is made, so this also explains a panic at the end of memory.
        if let Some(span) = self.footprint().spans.iter().find(|span| !self.holds(span)) {
            return Err(RunError::Access { pc, address: span.start });
        }
        ran.map_err(|reason| RunError::Refused { pc, reason })?;
        std::mem::replace(&mut self.state.exit_code, Ok(None)).map_err(run_error)?;
        Ok(self.state.pc())
    }

    /// Whether a circuit can reach the span.
    pub(crate) fn holds(&self, &Span { space, start, bytes }: &Span) -> bool {
        let end = self.bytes(space).len().min(self.program.config.bounds().memory_bytes as usize);
        start.is_multiple_of(4) && start as usize + bytes as usize <= end
    }
}

fn prepare(program: &Program, pc: u32) -> Result<Prepared, RunError> {
    let (executor, instruction) = program.stock(pc)?;
    let size = executor.metered_pre_compute_size();
    let mut operands = vec![0u128; size.div_ceil(size_of::<u128>())];
    // SAFETY: the bytes lie within `operands`, and any bytes are a `u128`.
    let bytes = unsafe { std::slice::from_raw_parts_mut(operands.as_mut_ptr().cast(), size) };
    let execute = without_panic(|| executor.metered_pre_compute(0, pc, instruction, bytes))
        .and_then(|prepared| prepared.map_err(|error| error.to_string()))
        .map_err(|reason| RunError::Refused { pc, reason })?;
    Ok(Prepared { execute, operands })
}
