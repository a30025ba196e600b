//! Exact trace sizes without proving. The prover's own selector and segments give the rows.

use std::collections::BTreeSet;

use openvm_circuit::arch::{VmExecutor, execution_mode::MeteredCtx};
use openvm_sdk_config::SdkVmConfig;
use optiprof_chip::ChipSet;
use optiprof_fallback::{Layout, Limits, Selector, Tally, distinct_hashes};
use optiprof_program::{F, Input, Instruction, Program};
use serde::Serialize;

use crate::vm::{Vm, with_chips};
use crate::{Error, Parameters, SegmentLimits, openvm};

/// Of a whole proof as it is committed: padding, memory and lookup tables included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Sizes {
    pub cells: u64,
    pub messages: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Measurement {
    /// Of the stock RV32IM rows and of every row that optiprof adds, before padding.
    pub riscv_cells: u64,
    #[serde(flatten)]
    pub sizes: Sizes,
    pub segments: u64,
    #[serde(skip)]
    pub tally: Tally,
}

pub struct Meter<'a> {
    program: &'a Program,
    limits: SegmentLimits,
    stock_layout: Layout,
    executor: VmExecutor<F, SdkVmConfig>,
    metering: MeteredCtx,
}

impl<'a> Meter<'a> {
    pub fn new(program: &'a Program, parameters: &Parameters, limits: SegmentLimits) -> Result<Self, Error> {
        let config = limits.stock_config(&program.config);
        let (vm, executor) = (Vm::new(config.clone(), parameters)?, VmExecutor::new(config).map_err(openvm)?);
        Ok(Self {
            program,
            limits,
            stock_layout: vm.layout(program)?,
            executor,
            metering: vm.stock.build_metered_ctx(&program.exe),
        })
    }

    /// The run must be `instructions` long, as the interpreter found it.
    pub fn optimised(&self, set: &ChipSet, input: &Input, instructions: u64) -> Result<Measurement, Error> {
        self.run(set, input, instructions, self.limits.optimised, &[])
    }

    /// In the segments that OpenVM's own metering chooses.
    pub fn stock(&self, input: &Input, instructions: u64) -> Result<Measurement, Error> {
        let metered =
            self.executor.metered_instance(&self.program.exe, &self.stock_layout.air_of_executor).map_err(openvm)?;
        let (segments, _) = metered.execute_metered(input.reads.clone(), self.metering.clone()).map_err(openvm)?;
        let ends: Vec<_> = segments[1..].iter().map(|segment| segment.instret_start).collect();
        let unlimited = Limits { rows: u64::MAX, cells: u64::MAX, messages: u64::MAX, clock: u32::MAX };
        self.run(&ChipSet::default(), input, instructions, unlimited, &ends)
    }

    fn run(
        &self,
        set: &ChipSet,
        input: &Input,
        instructions: u64,
        limits: Limits,
        ends: &[u64],
    ) -> Result<Measurement, Error> {
        let (program, layout) = (self.program, with_chips(self.stock_layout.clone(), set));
        let riscv = (0..program.instructions().len()).map(|index| program.pc(index));
        let riscv =
            riscv.filter(|&pc| !matches!(program.at(pc), Instruction::System(_))).filter_map(|pc| program.executor(pc));
        let counted: BTreeSet<_> = riscv
            .map(|executor| layout.air_of_executor[executor])
            .chain(layout.first_chip..layout.airs.len())
            .collect();

        let mut selector = Selector::new(program, set, &layout, input, instructions);
        let mut total = Measurement::default();
        loop {
            let mut segment =
                selector.segment(limits, ends.get(total.segments as usize).copied().unwrap_or(u64::MAX))?;

            let before = segment.initial_memory.each_ref().map(Vec::as_slice);
            segment.rows[layout.hasher] = distinct_hashes(&segment.touched, before, selector.memory());
            for (air, (&rows, shape)) in
                segment.rows.iter().zip(&layout.airs).enumerate().filter(|(_, (rows, _))| **rows > 0)
            {
                total.riscv_cells += if counted.contains(&air) { rows * shape.columns } else { 0 };
                total.sizes.cells += rows.next_power_of_two() * shape.columns;
                total.sizes.messages += rows.next_power_of_two() * shape.messages;
            }

            total.segments += 1;
            if segment.ended {
                return Ok(Measurement { tally: selector.tally, ..total });
            }
        }
    }
}
