//! The optimised app proof: the selector runs each segment, and the device proves it.

use std::ops::Range;
use std::time::{Duration, Instant};

use openvm_circuit::arch::ExitCode;
use openvm_circuit::arch::hasher::poseidon2::vm_poseidon2_hasher;
use openvm_circuit::system::SystemRecords;
use openvm_circuit::system::memory::CHUNK;
use openvm_circuit::system::memory::merkle::public_values::UserPublicValuesProof;
use openvm_circuit::system::memory::online::{AddressMap, GuestMemory, PAGE_SIZE};
use openvm_stark_backend::StarkEngine;
use openvm_stark_backend::prover::{AirProvingContext, CommittedTraceData};
use optiprof_chip::ChipSet;
use optiprof_chip::lanes::LANES;
use optiprof_device::{MAX_KEPT_CELLS, Traces, leaves};
use optiprof_fallback::{Layout, Limits, Selector, Tree, cuts};
use optiprof_program::{F, Input, Interpreter, Program, Space};
use p3_field::PrimeCharacteristicRing;
use p3_matrix::dense::RowMajorMatrix;

use crate::air::pin_rows;
use crate::execute::{Executed, each_segment};
use crate::hashed::{Hashed, restored_key, table_leaves};
use crate::keys::{ProvingKey, airs, proving_key, verifying_key};
use crate::memory::{self, MemoryTree};
use crate::tables::Tables;
use crate::vm::{Vm, with_chips};
use crate::{AppKey, AppProof, Backend, Error, Parameters, Piece, Pieces, Sizes, Speedup, openvm, rehearsal, trace};

/// Parts of a proof's time. Execution overlaps the rest, except in the first segment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    pub execution: Duration,
    pub traces: Duration,
}

/// A run to prove.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub input: &'a Input,
    /// Its length, as the interpreter found it.
    pub instructions: u64,
    pub limits: Limits,
}

struct Traced {
    traces: Traces,
    instructions: u64,
    /// If the guest has ended.
    public_values: Option<UserPublicValuesProof<CHUNK, F>>,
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
    /// Of all proofs so far.
    pub times: Times,
    /// Makes this a dishonest prover, who changes the trace of an AIR once it is filled.
    pub forgery: Option<fn(&Layout, usize, &mut RowMajorMatrix<F>)>,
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
        Self { program, set, vm, layout, proving_key, key, without: &[], times: Times::default(), forgery: None }
    }

    /// The instruction at which each of so many shards begins, and last the run's length.
    pub fn cuts(&self, Run { input, instructions, limits }: Run, shards: usize) -> Result<Vec<u64>, Error> {
        Ok(cuts((self.program, self.set, &self.layout), (input, instructions), limits, shards)?)
    }

    /// With a selector that `prepare` may change first.
    pub fn prove_whole(&mut self, run: Run, prepare: impl FnOnce(&mut Selector)) -> Result<AppProof, Error> {
        let mut pieces = Pieces::default();
        self.prove(run, 0..run.instructions, prepare, &|_| {}, &mut |segment| pieces.segments.push(segment))?;
        pieces.app_proof()
    }

    /// Proves these instructions of the run, and gives each segment to `finished`. `progress` hears of instructions proved.
    pub fn prove(
        &mut self,
        run: Run,
        span: Range<u64>,
        prepare: impl FnOnce(&mut Selector),
        progress: &dyn Fn(u64),
        finished: &mut dyn FnMut(Piece),
    ) -> Result<(), Error> {
        let mut reached = span.start;
        self.run(run, span, prepare, &mut |prover, Traced { traces, instructions, public_values }| {
            // Each of the device's three steps counts as a third of the segment.
            let third = || progress(instructions / 3);
            let proof = if prover.uses(Speedup::Device) {
                optiprof_device::prove_in_steps(&prover.proving_key, traces, MAX_KEPT_CELLS, &third).map_err(openvm)?
            } else {
                prover.vm.stock.engine.prove(&prover.proving_key, traces).map_err(openvm)?
            };
            progress(instructions - if prover.uses(Speedup::Device) { instructions / 3 * 2 } else { 0 });
            reached += instructions;
            finished(Piece { instructions: reached - instructions..reached, proof, public_values });
            Ok(())
        })
    }

    /// As [`Self::prove_whole`], but each segment's traces are checked and not proved. Returns their sizes.
    pub fn rehearse(
        &mut self,
        run: Run,
        prepare: impl FnOnce(&mut Selector),
        progress: &dyn Fn(u64),
    ) -> Result<Vec<Sizes>, Error> {
        let mut segments = Vec::new();
        self.run(run, 0..run.instructions, prepare, &mut |prover, Traced { traces, instructions, .. }| {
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

    /// Gives `take` each segment of the span.
    fn run(
        &mut self,
        Run { input, instructions, limits }: Run,
        span: Range<u64>,
        prepare: impl FnOnce(&mut Selector),
        take: &mut dyn FnMut(&Self, Traced) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (started, layout) = (Instant::now(), self.layout.clone());
        let mut selector =
            Selector::over(self.set, &layout, Interpreter::new(self.program, input, instructions), span)?;
        if !self.uses(Speedup::Padding) {
            selector.ignore_padding();
        }
        prepare(&mut selector);
        self.times.execution += started.elapsed();
        let mut tree = MemoryTree::new(Tree::new(&self.program.config), &selector.segmenter.image);
        let ahead = self.uses(Speedup::Pipelining) && rayon::current_num_threads() > 1;
        each_segment(&mut selector, limits, ahead, |mut executed| {
            let (started, instructions, revealed) = (Instant::now(), executed.instructions, executed.revealed.take());
            self.times.execution += executed.elapsed;
            let traces = self.traces(executed, &mut tree)?;
            self.times.traces += started.elapsed();
            let public_values = revealed.map(|bytes| self.public_values(&bytes, &tree));
            take(self, Traced { traces, instructions, public_values })
        })
    }

    /// OpenVM reads no more of memory for this than the values themselves.
    fn public_values(&self, revealed: &[u8], tree: &MemoryTree) -> UserPublicValuesProof<CHUNK, F> {
        let (AppKey(key), mut memory) = (&self.key, blank_memory(self.program));
        Space::PublicValues.bytes_mut(&mut memory).copy_from_slice(revealed);
        let hasher = vm_poseidon2_hasher();
        UserPublicValuesProof::compute(key.memory_dimensions, key.num_user_pvs, &hasher, &memory.memory, &tree.top())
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
        if let Some(forge) = self.forgery {
            traces.per_trace.iter_mut().for_each(|(air, trace)| forge(&self.layout, *air, &mut trace.common_main));
        }
        Ok(traces)
    }
}

/// OpenVM's VM cannot be told to leave out memory's traces. So it gets this to make them of, and we replace them.
/// Only the public values have all their room.
fn blank_memory(program: &Program) -> GuestMemory {
    let mut spaces = program.config.system().memory_config.addr_spaces.clone();
    let others = spaces.iter_mut().enumerate().filter(|&(space, _)| space != Space::PublicValues as usize);
    others.for_each(|(_, space)| space.num_cells = space.num_cells.min(PAGE_SIZE));
    GuestMemory::new(AddressMap::new(spaces))
}
