//! The optimised app proof: the selector runs each segment, and the device proves it.

use std::time::{Duration, Instant};

use openvm_circuit::arch::hasher::poseidon2::vm_poseidon2_hasher;
use openvm_circuit::arch::{ContinuationVmProof, ExitCode};
use openvm_circuit::system::SystemRecords;
use openvm_circuit::system::memory::CHUNK;
use openvm_circuit::system::memory::merkle::public_values::UserPublicValuesProof;
use openvm_circuit::system::memory::online::{AddressMap, GuestMemory, PAGE_SIZE};
use openvm_stark_backend::StarkEngine;
use openvm_stark_backend::prover::{AirProvingContext, CommittedTraceData};
use optiprof_chip::ChipSet;
use optiprof_chip::lanes::LANES;
use optiprof_device::{MAX_KEPT_CELLS, Traces, leaves};
use optiprof_fallback::{Layout, Limits, Selector};
use optiprof_program::{F, Input, Program};
use p3_field::PrimeCharacteristicRing;
use p3_matrix::dense::RowMajorMatrix;

use crate::air::pin_rows;
use crate::execute::{Executed, each_segment};
use crate::hashed::{Hashed, restored_key, table_leaves};
use crate::keys::{ProvingKey, airs, proving_key, verifying_key};
use crate::memory::{self, MemoryTree};
use crate::tables::Tables;
use crate::vm::{Vm, with_chips};
use crate::{AppKey, AppProof, Backend, Error, Parameters, Sizes, Speedup, openvm, rehearsal, trace};

/// Parts of a proof's time. Execution overlaps the rest, except in the first segment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    pub execution: Duration,
    pub traces: Duration,
}

/// Holds the keys for one program and chip set, and serves many proofs.
pub struct Prover<'a> {
    program: &'a Program,
    set: &'a ChipSet,
    vm: Vm,
    layout: Layout,
    proving_key: ProvingKey,
    pub key: AppKey,
    pub without: &'a [Speedup],
    /// Of the last proof.
    pub times: Times,
}

impl<'a> Prover<'a> {
    pub fn new(program: &'a Program, parameters: &Parameters, set: &'a ChipSet) -> Result<Self, Error> {
        Ok(Self::hashing(program, parameters, set)?.0)
    }

    /// Also gives what [`Self::restore`] needs.
    pub fn hashing(program: &'a Program, parameters: &Parameters, set: &'a ChipSet) -> Result<(Self, Hashed), Error> {
        let vm = Vm::new(program.config.app.app_vm_config.clone(), parameters)?;
        let layout = vm.layout(program)?;
        let (proving_key, committed) = (proving_key(&vm, program, set)?, vm.commit(program, None)?);
        let hashed = Hashed { program: leaves(&committed), tables: table_leaves(&proving_key) };
        let key = AppKey::of(program, verifying_key(&proving_key))?;
        Ok((Self::assemble(program, set, (vm, layout), (proving_key, key), committed), hashed))
    }

    /// Many times quicker than [`Self::new`]. `key` must be the one that these chips give.
    pub fn restore(program: &'a Program, set: &'a ChipSet, key: AppKey, hashed: Hashed) -> Result<Self, Error> {
        let vm = Vm::with_key(program.config.app.app_vm_config.clone(), &key)?;
        let proving_key = restored_key(&key, airs(&vm, program, set)?, hashed.tables)?;
        let (layout, committed) = (vm.layout(program)?, vm.commit(program, Some(hashed.program))?);
        Ok(Self::assemble(program, set, (vm, layout), (proving_key, key), committed))
    }

    fn assemble(
        program: &'a Program,
        set: &'a ChipSet,
        (mut vm, layout): (Vm, Layout),
        (proving_key, key): (ProvingKey, AppKey),
        committed_program: CommittedTraceData<Backend>,
    ) -> Self {
        let layout = with_chips(layout, set);
        vm.stock.load_program(committed_program);
        vm.stock.transport_init_memory_to_device(&blank_memory(program));
        Self { program, set, vm, layout, proving_key, key, without: &[], times: Times::default() }
    }

    /// The run must be `instructions` long, as the interpreter found it. `progress` hears of instructions proved.
    pub fn prove(
        &mut self,
        input: &Input,
        instructions: u64,
        limits: Limits,
        progress: &dyn Fn(u64),
    ) -> Result<AppProof, Error> {
        self.prove_with(input, instructions, limits, progress, |_| {})
    }

    /// As [`Self::prove`], with a selector that `prepare` may change first.
    pub fn prove_with(
        &mut self,
        input: &Input,
        instructions: u64,
        limits: Limits,
        progress: &dyn Fn(u64),
        prepare: impl FnOnce(&mut Selector),
    ) -> Result<AppProof, Error> {
        let mut per_segment = Vec::new();
        let user_public_values =
            self.run(input, instructions, limits, prepare, &mut |prover, traces, instructions| {
                // Each of the device's three steps counts as a third of the segment.
                let third = || progress(instructions / 3);
                per_segment.push(if prover.uses(Speedup::Device) {
                    optiprof_device::prove_in_steps(&prover.proving_key, traces, MAX_KEPT_CELLS, &third)
                        .map_err(openvm)?
                } else {
                    prover.vm.stock.engine.prove(&prover.proving_key, traces).map_err(openvm)?
                });
                progress(instructions - if prover.uses(Speedup::Device) { instructions / 3 * 2 } else { 0 });
                Ok(())
            })?;
        Ok(AppProof(ContinuationVmProof { per_segment, user_public_values }))
    }

    /// As [`Self::prove_with`], but each segment's traces are checked and not proved. Returns their sizes.
    pub fn rehearse(
        &mut self,
        input: &Input,
        instructions: u64,
        limits: Limits,
        progress: &dyn Fn(u64),
        prepare: impl FnOnce(&mut Selector),
    ) -> Result<Vec<Sizes>, Error> {
        let mut segments = Vec::new();
        self.run(input, instructions, limits, prepare, &mut |prover, traces, instructions| {
            rehearsal::check(&prover.proving_key, &traces).map_err(|fault| Error::Unsatisfied {
                segment: segments.len(),
                fault: fault.describe(&prover.proving_key, &prover.layout, prover.vm.shared.buses),
            })?;
            let heights = traces.per_trace.iter().map(|(air, trace)| (*air, trace.height() as u64));
            segments.push(prover.key.sizes(heights));
            progress(instructions);
            Ok(())
        })?;
        Ok(segments)
    }

    /// Gives `take` the traces of each segment, and its instructions.
    fn run(
        &mut self,
        input: &Input,
        instructions: u64,
        limits: Limits,
        prepare: impl FnOnce(&mut Selector),
        take: &mut dyn FnMut(&Self, Traces, u64) -> Result<(), Error>,
    ) -> Result<UserPublicValuesProof<CHUNK, F>, Error> {
        let (started, layout) = (Instant::now(), self.layout.clone());
        let mut selector = Selector::new(self.program, self.set, &layout, input, instructions);
        if !self.uses(Speedup::Padding) {
            selector.ignore_padding();
        }
        prepare(&mut selector);
        self.times = Times { execution: started.elapsed(), traces: Duration::ZERO };
        let mut tree = MemoryTree::new(self.program);
        let ahead = self.uses(Speedup::Pipelining) && rayon::current_num_threads() > 1;
        each_segment(&mut selector, limits, ahead, |executed| {
            let (started, instructions) = (Instant::now(), executed.instructions);
            self.times.execution += executed.elapsed;
            let traces = self.traces(executed, &mut tree)?;
            self.times.traces += started.elapsed();
            take(self, traces, instructions)
        })?;
        Ok(UserPublicValuesProof::compute(
            self.key.0.memory_dimensions,
            self.key.0.num_user_pvs,
            &vm_poseidon2_hasher(),
            &selector.vm.state.memory.data.memory,
            &tree.top(),
        ))
    }

    fn uses(&self, speedup: Speedup) -> bool {
        !self.without.contains(&speedup)
    }

    /// Makes this a dishonest prover of another executable, under the same key. The pin must stop it.
    pub fn impersonate(&mut self, program: &'a Program) {
        self.vm.stock.load_program(self.vm.stock.commit_program_on_device(&program.exe.program));
        self.program = program;
    }

    /// Makes this a dishonest prover who fills the key's circuits by the steps of other chips.
    pub fn borrow_rows(&mut self, set: &'a ChipSet) {
        self.set = set;
    }

    fn traces(&mut self, executed: Executed, tree: &mut MemoryTree) -> Result<Traces, Error> {
        let Executed { mut segment, touched, .. } = executed;
        // Ours come first, so that their lookups are counted before the stock tables are filled.
        let batch = if self.uses(Speedup::Lanes) { LANES } else { 1 };
        let (set, shared, layout) = (self.set, &self.vm.shared, &self.layout);
        let (mut added, memory) = rayon::join(
            || trace::fill(set, &segment.records, batch, shared),
            || memory::traces(tree, &touched, layout),
        );
        let pinned = pin_rows(self.set);
        if !pinned.is_empty() {
            pinned.iter().for_each(|&pc| segment.frequencies[self.program.index(pc)] += 1);
            added.push((self.set.chips.len(), RowMajorMatrix::new_col(vec![F::ONE; pinned.len()])));
        }
        added.extend(trace::site_counts(self.set, &segment.records).map(|counts| (self.set.chips.len() + 1, counts)));
        let slots = self.program.exe.program.instructions_and_debug_infos.iter().zip(segment.frequencies);
        let system = SystemRecords {
            from_state: segment.from,
            to_state: segment.to,
            exit_code: segment.ended.then_some(ExitCode::Success as u32),
            filtered_exec_frequencies: slots.filter_map(|(slot, frequency)| slot.as_ref().map(|_| frequency)).collect(),
            touched_memory: Vec::new(),
        };
        let mut traces = self.vm.stock.generate_proving_ctx(system, segment.arenas).map_err(openvm)?;
        let idle = if self.uses(Speedup::TableSizing) { Tables::new(&self.vm).idle(&segment.rows) } else { Vec::new() };
        traces.per_trace.retain(|(air, _)| !idle.contains(air) && memory.iter().all(|ours| ours.0 != *air));
        traces.per_trace.extend(memory);
        let context = |(index, trace)| (self.layout.first_chip + index, AirProvingContext::simple_no_pis(trace));
        traces.per_trace.extend(added.into_iter().map(context));
        traces.per_trace.sort_by_key(|(air, _)| *air);
        Ok(traces)
    }
}

/// OpenVM's VM cannot be told to leave out memory's traces. So it gets this to make them of, and we replace them.
fn blank_memory(program: &Program) -> GuestMemory {
    let mut spaces = program.config.system().memory_config.addr_spaces.clone();
    spaces.iter_mut().for_each(|space| space.num_cells = space.num_cells.min(PAGE_SIZE));
    GuestMemory::new(AddressMap::new(spaces))
}
