//! The optimised app proof: the selector runs each segment, and the device proves it.

use openvm_circuit::arch::hasher::poseidon2::vm_poseidon2_hasher;
use openvm_circuit::arch::{ContinuationVmProof, ExitCode};
use openvm_circuit::system::SystemRecords;
use openvm_circuit::system::memory::merkle::public_values::UserPublicValuesProof;
use openvm_circuit::system::memory::online::{AddressMap, GuestMemory, LinearMemory, MemoryBackend, PAGE_SIZE};
use openvm_stark_backend::StarkEngine;
use openvm_stark_backend::prover::{AirProvingContext, ProvingContext};
use optiprof_chip::ChipSet;
use optiprof_fallback::{Layout, Limits, Segment, Selector};
use optiprof_program::{F, Input, Program, Space};
use p3_field::PrimeCharacteristicRing;
use p3_matrix::dense::RowMajorMatrix;
use rayon::prelude::*;

use crate::air::pin_rows;
use crate::keys::{ProvingKey, proving_key, verifying_key};
use crate::tables::Tables;
use crate::vm::{Vm, with_chips};
use crate::{AppKey, AppProof, Backend, Error, Parameters, Speedup, openvm, trace};

/// Holds the keys for one program and chip set, and serves many proofs.
pub struct Prover<'a> {
    program: &'a Program,
    set: &'a ChipSet,
    vm: Vm,
    layout: Layout,
    proving_key: ProvingKey,
    pub key: AppKey,
    pub without: &'a [Speedup],
}

impl<'a> Prover<'a> {
    pub fn new(program: &'a Program, parameters: &Parameters, set: &'a ChipSet) -> Result<Self, Error> {
        let mut vm = Vm::new(program.config.app.app_vm_config.clone(), parameters)?;
        let (layout, proving_key) = (with_chips(vm.layout(program)?, set), proving_key(&vm, program, set)?);
        vm.stock.load_program(vm.stock.commit_program_on_device(&program.exe.program));
        let key = AppKey::of(program, verifying_key(&proving_key))?;
        Ok(Self { program, set, vm, layout, proving_key, key, without: &[] })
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
        let layout = self.layout.clone();
        let mut selector = Selector::new(self.program, self.set, &layout, input, instructions);
        if self.without.contains(&Speedup::Padding) {
            selector.ignore_padding();
        }
        prepare(&mut selector);
        let (mut per_segment, mut ended) = (Vec::new(), false);
        while !ended {
            let proved = selector.tally.all;

            let segment = selector.segment(limits)?;
            ended = segment.ended;
            let traces = self.traces(segment, &mut selector)?;
            per_segment.push(if self.without.contains(&Speedup::Device) {
                self.vm.stock.engine.prove(&self.proving_key, traces).map_err(openvm)?
            } else {
                optiprof_device::prove(&self.proving_key, traces).map_err(openvm)?
            });
            progress(selector.tally.all - proved);
        }
        let user_public_values = UserPublicValuesProof::compute(
            self.key.0.memory_dimensions,
            self.key.0.num_user_pvs,
            &vm_poseidon2_hasher(),
            &selector.vm.state.memory.data.memory,
            self.vm.stock.memory_top_tree().expect("a segment has been generated"),
        );
        Ok(AppProof(ContinuationVmProof { per_segment, user_public_values }))
    }

    /// OpenVM copies and scans all of the memory that it is given, so it is given only the part in use.
    fn initial_memory(&self, segment: &Segment) -> GuestMemory {
        let mut spaces = self.program.config.system().memory_config.addr_spaces.clone();
        spaces[Space::Memory as usize].num_cells = segment.touched.memory_extent.max(1).next_multiple_of(PAGE_SIZE);
        let mut memory = AddressMap::<MemoryBackend>::new(spaces);
        for (space, bytes) in memory.mem[Space::Registers as usize..].iter_mut().zip(&segment.initial_memory) {
            space.as_mut_slice()[..bytes.len()].copy_from_slice(bytes);
        }
        GuestMemory::new(memory)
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

    fn traces(&mut self, mut segment: Segment, selector: &mut Selector) -> Result<ProvingContext<Backend>, Error> {
        self.vm.stock.transport_init_memory_to_device(&self.initial_memory(&segment));
        // Ours come first, so that their lookups are counted before the stock tables are filled.
        let chips =
            self.set.chips.par_iter().zip(&segment.records).enumerate().filter(|(_, (_, records))| !records.is_empty());
        let tables = &self.vm.shared;
        let mut added: Vec<_> =
            chips.map(|(index, (chip, records))| (index, trace::fill(chip, records, tables))).collect();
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
            touched_memory: selector.vm.state.memory.finalize(),
        };
        let mut traces = self.vm.stock.generate_proving_ctx(system, segment.arenas).map_err(openvm)?;
        if !self.without.contains(&Speedup::TableSizing) {
            let idle = Tables::new(&self.vm).idle(&segment.rows);
            traces.per_trace.retain(|(air, _)| !idle.contains(air));
        }
        let context = |(index, trace)| (self.layout.first_chip + index, AirProvingContext::simple_no_pis(trace));
        traces.per_trace.extend(added.into_iter().map(context));
        Ok(traces)
    }
}
