//! Exact trace sizes without proving. The prover's own selector and segments give the rows.

use openvm_circuit::arch::{VmExecutor, execution_mode::MeteredCtx};
use openvm_sdk_config::SdkVmConfig;
use openvm_stark_backend::air_builders::symbolic::{SymbolicConstraintsDag, get_symbolic_builder};
use openvm_stark_backend::keygen::types::TraceWidth;
use optiprof_chip::ChipSet;
use optiprof_chip::outline::Buses;
use optiprof_fallback::{Audit, Census, Layout, Ledger, OnMiss, Selector, Tally};
use optiprof_program::{F, Input, Instruction, Program, System};
use p3_air::BaseAir;
use serde::Serialize;

use crate::air::added_airs;
use crate::tables::Tables;
use crate::vm::{Vm, with_chips};
use crate::{Error, Parameters, Part, Parts, SegmentLimits, Sizes, Speedup, openvm};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Measurement {
    /// Of the stock RV32IM rows and of every row that optiprof adds, before padding.
    pub riscv_cells: u64,
    #[serde(flatten)]
    pub sizes: Sizes,
    /// The fields of those messages.
    pub message_fields: u64,
    /// Rows, with padding, times the nodes of their AIR's expressions in the key: its constraints and its messages.
    pub constraint_nodes: u64,
    /// They add up to `sizes`.
    pub parts: Parts,
    pub segments: u64,
    #[serde(skip)]
    pub tally: Tally,
    /// The stock side has its executions alone, and the optimised one all the rest.
    #[serde(skip)]
    pub ledger: Ledger,
    /// The padded rows of each AIR, in all segments.
    #[serde(skip)]
    heights: Vec<u64>,
}

/// The message fields and the expression nodes of one row.
type Expressions = [u64; 2];

fn expressions(dag: &SymbolicConstraintsDag<F>) -> Expressions {
    [dag.interactions.iter().map(|message| message.message.len() as u64).sum(), dag.constraints.nodes.len() as u64]
}

impl Measurement {
    fn add_expressions(&mut self, air: usize, [fields, nodes]: Expressions) {
        self.message_fields += self.heights[air] * fields;
        self.constraint_nodes += self.heights[air] * nodes;
    }
}

pub struct Meter<'a> {
    pub without: &'a [Speedup],
    program: &'a Program,
    limits: SegmentLimits,
    stock_layout: Layout,
    /// For each stock AIR, the part that its rows are of, and whether they are of RV32IM instructions.
    stock_kinds: Vec<(Part, bool)>,
    stock_expressions: Vec<Expressions>,
    tables: Tables,
    buses: Buses,
    executor: VmExecutor<F, SdkVmConfig>,
    metering: MeteredCtx,
}

impl<'a> Meter<'a> {
    pub fn new(program: &'a Program, parameters: &Parameters, limits: SegmentLimits) -> Result<Self, Error> {
        let config = limits.stock_config(&program.config);
        let (vm, executor) = (Vm::new(config.clone(), parameters)?, VmExecutor::new(config).map_err(openvm)?);
        let (stock_layout, metering) = (vm.layout(program)?, vm.stock.build_metered_ctx(&program.exe));
        Ok(Self {
            without: &[],
            program,
            limits,
            stock_kinds: stock_kinds(program, &stock_layout),
            stock_layout,
            stock_expressions: vm
                .stock
                .pk()
                .per_air
                .iter()
                .map(|air| expressions(&air.vk.symbolic_constraints))
                .collect(),
            tables: Tables::new(&vm),
            buses: vm.shared.buses,
            executor,
            metering,
        })
    }

    /// The run must be `instructions` long, as the interpreter found it. `progress` hears of instructions measured.
    pub fn optimised(
        &self,
        set: &ChipSet,
        input: &Input,
        instructions: u64,
        progress: &dyn Fn(u64),
        on_miss: OnMiss,
    ) -> Result<Measurement, Error> {
        let layout = with_chips(self.stock_layout.clone(), set);
        let mut selector = Selector::new(self.program, set, &layout, input, instructions);
        selector.audit = Some(Audit { ledger: Ledger::new(set), on_miss });
        selector.segmenter.counts_only = true;
        if self.without.contains(&Speedup::Padding) {
            selector.ignore_padding();
        }
        let (mut total, mut ended) = (Measurement::default(), false);
        while !ended {
            let mut segment = selector.segment(self.limits.optimised_without(self.without))?;
            if !self.without.contains(&Speedup::TableSizing) {
                self.tables.idle(&segment.rows).into_iter().for_each(|table| segment.rows[table] = 0);
            }
            self.add_segment(&mut total, &layout, &segment.rows);
            progress(selector.tally.all - total.tally.all);
            (total.tally, ended) = (selector.tally, segment.ended);
        }
        total.ledger = selector.audit.map(|audit| audit.ledger).unwrap_or_default();
        if let Some(spare) = layout.spare_hasher {
            total.add_expressions(spare, self.stock_expressions[layout.hasher]);
        }
        for (air, added) in (layout.first_chip..).zip(added_airs(self.program, set, self.buses)) {
            if total.heights[air] > 0 {
                let preprocessed = BaseAir::<F>::preprocessed_trace(&*added).map(|table| table.width);
                let width =
                    TraceWidth { preprocessed, cached_mains: Vec::new(), common_main: BaseAir::<F>::width(&*added) };
                total.add_expressions(air, expressions(&get_symbolic_builder(&*added, &width).constraints().into()));
            }
        }
        Ok(self.with_stock_expressions(total))
    }

    /// In the segments that OpenVM's own metering chooses, which also counts the rows of instructions.
    pub fn stock(&self, input: &Input, instructions: u64) -> Result<Measurement, Error> {
        let layout = &self.stock_layout;
        let metered = self.executor.metered_instance(&self.program.exe, &layout.air_of_executor).map_err(openvm)?;
        let (segments, _) = metered.execute_metered(input.reads.clone(), self.metering.clone()).map_err(openvm)?;
        let stops = segments[1..].iter().map(|next| next.instret_start).chain([u64::MAX]);
        let (mut total, mut census) = (Measurement::default(), Census::new(self.program, input, instructions));
        for (segment, stop) in segments.iter().zip(stops) {
            let airs = layout.airs.iter().zip(&segment.trace_heights);
            let mut rows: Vec<_> =
                airs.map(|(air, &rows)| if air.fixed_rows > 0 { air.fixed_rows } else { rows.into() }).collect();
            [rows[layout.boundary], rows[layout.merkle], rows[layout.hasher]] = census.segment(stop)?;
            self.add_segment(&mut total, layout, &rows);
        }
        total.ledger.executions = census.executions();
        Ok(self.with_stock_expressions(total))
    }

    fn with_stock_expressions(&self, mut total: Measurement) -> Measurement {
        self.stock_expressions.iter().enumerate().for_each(|(air, &row)| total.add_expressions(air, row));
        total
    }

    fn add_segment(&self, total: &mut Measurement, layout: &Layout, rows: &[u64]) {
        total.heights.resize(rows.len(), 0);
        for (air, (&rows, size)) in rows.iter().zip(&layout.airs).enumerate().filter(|(_, (rows, _))| **rows > 0) {
            let added = (if size.fixed_rows > 0 { Part::Tables } else { Part::Fused }, true);
            let kind = self.stock_kinds.get(air).copied().unwrap_or(added);
            let (part, is_riscv) = if layout.is_of_memory(air) { (Part::Memory, false) } else { kind };
            let sizes = |rows: u64| Sizes { cells: rows * size.columns, messages: rows * size.messages };
            total.riscv_cells += if is_riscv { sizes(rows).cells } else { 0 };
            total.parts.0[part as usize] += sizes(rows);
            total.parts.0[Part::Padding as usize] += sizes(rows.next_power_of_two() - rows);
            total.heights[air] += rows.next_power_of_two();
        }
        total.sizes = total.parts.total();
        total.segments += 1;
    }
}

fn stock_kinds(program: &Program, layout: &Layout) -> Vec<(Part, bool)> {
    let part = |fixed_rows| if fixed_rows > 0 { Part::Tables } else { Part::Precompiles };
    let mut kinds: Vec<_> = layout.airs.iter().map(|air| (part(air.fixed_rows), false)).collect();
    for (index, instruction) in program.instructions().iter().enumerate() {
        let Some(executor) = program.executor(program.pc(index)) else { continue };
        let kind = &mut kinds[layout.air_of_executor[executor]];
        match instruction {
            Instruction::System(System::Extension { .. }) => {}
            Instruction::System(_) => kind.0 = Part::Fallback,
            _ => *kind = (Part::Fallback, true),
        }
    }
    kinds
}
