//! The stock VM, which still generates every stock trace, and the layout of its AIRs with ours after them.

use std::sync::{Arc, OnceLock};

use openvm_circuit::arch::{
    AirInventory, BOUNDARY_AIR_ID, CONNECTOR_AIR_ID, ChipInventoryError, ExitCode, MERKLE_AIR_ID, PROGRAM_AIR_ID,
    VirtualMachine, VirtualMachineError, VmBuilder, VmChipComplex, VmCircuitConfig,
};
use openvm_circuit::system::SystemChipInventory;
use openvm_circuit::system::program::ProgramExecutionCols;
use openvm_circuit_primitives::bitwise_op_lookup::SharedBitwiseOperationLookupChip;
use openvm_circuit_primitives::var_range::SharedVariableRangeCheckerChip;
use openvm_instructions::instruction::Instruction;
use openvm_instructions::program::DEFAULT_PC_STEP;
use openvm_instructions::{LocalOpcode, SystemOpcode};
use openvm_sdk_config::{SdkVmConfig, SdkVmCpuBuilder};
use openvm_stark_backend::prover::CommittedTraceData;
use openvm_stark_backend::{AirRef, EngineDeviceCtx, StarkEngine};
use optiprof_chip::ChipSet;
use optiprof_chip::outline::Buses;
use optiprof_device::{Leaves, recommit_trace};
use optiprof_fallback::{AirSize, Layout};
use optiprof_program::{Arena, Config, F, Program, without_panic};
use p3_air::BaseAir;
use p3_field::PrimeCharacteristicRing;
use p3_matrix::dense::RowMajorMatrix;

use crate::air::{SITES_BUS, pin_rows, site_rows};
use crate::hashed::restored_key;
use crate::{AppKey, Backend, Engine, Error, Parameters, Protocol, openvm};

/// What OpenVM's recursion can verify.
const MAX_AIRS: usize = 256;

/// What a configuration's own AIRs take of the recursion's budget.
pub struct Room {
    /// How many chips fit beside them, the spare hasher, the pin and the table of sites.
    pub free_airs: usize,
    /// Their columns beyond those of RV32IM and I/O.
    pub extension_columns: usize,
}

impl Room {
    pub fn new(config: &Config) -> Result<Self, Error> {
        let widths = |config: &Config| -> Result<Vec<usize>, Error> {
            Ok(stock_airs(&config.app.app_vm_config)?.iter().map(|air| BaseAir::<F>::width(&**air)).collect())
        };
        let (own, plain) = (widths(config)?, widths(&Config::default())?);
        Ok(Self {
            free_airs: MAX_AIRS.saturating_sub(own.len() + 3),
            extension_columns: own.iter().sum::<usize>().saturating_sub(plain.iter().sum()),
        })
    }
}

pub fn stock_airs(config: &SdkVmConfig) -> Result<Vec<AirRef<Protocol>>, Error> {
    let airs = VmCircuitConfig::<Protocol>::create_airs(config).map_err(openvm)?;
    Ok(airs.into_airs().map(|air| air as AirRef<_>).collect())
}

/// What fused rows need of the stock chips.
#[derive(Clone)]
pub struct Shared {
    pub range: SharedVariableRangeCheckerChip,
    pub bitwise: SharedBitwiseOperationLookupChip<8>,
    pub buses: Buses,
    pub table_heights: Vec<Option<usize>>,
}

/// OpenVM's own builder, tapped for the chips that its VM keeps private.
pub struct Tap(Arc<OnceLock<Shared>>);

impl VmBuilder<Engine> for Tap {
    type VmConfig = SdkVmConfig;
    type RecordArena = Arena;
    type SystemChipInventory = SystemChipInventory<Protocol>;

    fn create_chip_complex(
        &self,
        config: &SdkVmConfig,
        airs: AirInventory<Protocol>,
        device: &EngineDeviceCtx<Engine>,
    ) -> Result<VmChipComplex<Protocol, Arena, Backend, Self::SystemChipInventory>, ChipInventoryError> {
        let port = airs.system().port();
        let complex = VmBuilder::<Engine>::create_chip_complex(&SdkVmCpuBuilder, config, airs, device)?;
        let range = complex.inventory.range_checker()?.clone();
        let bitwise = complex.inventory.find_chip::<SharedBitwiseOperationLookupChip<8>>().next().cloned();
        let bitwise = bitwise.ok_or(ChipInventoryError::ChipNotFound { name: "BitwiseOperationLookupChip".into() })?;
        let buses = Buses {
            execution: port.execution_bus.index(),
            memory: port.memory_bridge.memory_bus().index(),
            program: port.program_bus.index(),
            range: range.bus().index(),
            bitwise: bitwise.bus().inner.index,
            sites: SITES_BUS,
            carried: crate::air::CARRIED_BUS,
        };
        self.0.get_or_init(|| Shared {
            range,
            bitwise,
            buses,
            table_heights: complex.inventory.constant_trace_heights(),
        });
        Ok(complex)
    }
}

pub struct Vm {
    pub stock: VirtualMachine<Engine, Tap>,
    pub shared: Shared,
}

impl Vm {
    pub fn new(config: SdkVmConfig, parameters: &Parameters) -> Result<Self, Error> {
        Self::built(parameters, |engine, tap| Ok(VirtualMachine::new_with_keygen(engine, tap, config)?.0))
    }

    /// With no keygen, from a key whose first AIRs are those of `config`.
    pub fn with_key(config: SdkVmConfig, key: &AppKey) -> Result<Self, Error> {
        let stock = restored_key(key, stock_airs(&config)?, Vec::new())?;
        Self::built(&key.0.vk.inner.params, |engine, tap| VirtualMachine::new(engine, tap, config, stock))
    }

    fn built(
        parameters: &Parameters,
        build: impl FnOnce(Engine, Tap) -> Result<VirtualMachine<Engine, Tap>, VirtualMachineError>,
    ) -> Result<Self, Error> {
        let shared = Arc::new(OnceLock::new());
        let stock = without_panic(|| build(Engine::new(parameters.clone()), Tap(shared.clone())));
        let stock = stock.map_err(Error::Mismatch)?.map_err(openvm)?;
        Ok(Self { stock, shared: shared.get().expect("the VM has built its chips").clone() })
    }

    /// The table of the program's instructions, as OpenVM commits to it. Rows beyond them stop with a failure.
    pub fn commit(&self, program: &Program, hashed: Option<Leaves>) -> Result<CommittedTraceData<Backend>, Error> {
        let code = &program.exe.program;
        let mut rows: Vec<_> =
            code.enumerate_by_pc().into_iter().map(|(pc, instruction, _)| (pc, instruction)).collect();
        let fail = Instruction::from_usize(SystemOpcode::TERMINATE.global_opcode(), [0, 0, ExitCode::Error as usize]);
        let spare = rows.len() as u32..rows.len().next_power_of_two() as u32;
        rows.extend(spare.map(|row| (code.pc_base + row * DEFAULT_PC_STEP, fail.clone())));
        let cells = |(pc, Instruction { opcode, a, b, c, d, e, f, g })| {
            [F::from_u32(pc), opcode.to_field(), a, b, c, d, e, f, g]
        };
        let trace = RowMajorMatrix::new(rows.into_iter().flat_map(cells).collect(), ProgramExecutionCols::<F>::width());
        recommit_trace(self.stock.engine.params(), trace, hashed).map_err(openvm)
    }

    /// Of the stock AIRs alone.
    pub fn layout(&self, program: &Program) -> Result<Layout, Error> {
        let stock = self.stock.pk().per_air.iter().zip(&self.shared.table_heights).map(|(air, height)| AirSize {
            columns: air.vk.params.width.total_width() as u64,
            messages: air.vk.num_interactions() as u64,
            fixed_rows: height.unwrap_or_default() as u64,
        });
        let mut airs: Vec<_> = stock.collect();
        airs[PROGRAM_AIR_ID].fixed_rows =
            program.exe.program.instructions_and_debug_infos.iter().flatten().count() as u64;
        airs[CONNECTOR_AIR_ID].fixed_rows = 2;
        let rows = airs.iter().map(|air| air.fixed_rows).max().unwrap_or_default();
        if rows > 1 << self.stock.engine.params().log_stacked_height() {
            return Err(Error::TooLow { rows });
        }
        Ok(Layout {
            first_chip: airs.len(),
            airs,
            air_of_executor: self.stock.executor_idx_to_air_idx(),
            boundary: BOUNDARY_AIR_ID,
            merkle: MERKLE_AIR_ID,
            hasher: self.hasher(),
            spare_hasher: None,
        })
    }

    /// OpenVM lists its extensions' AIRs in reverse, and adds the range table and then the hasher first.
    pub fn hasher(&self) -> usize {
        self.stock.num_airs() - 2
    }
}

pub fn with_chips(mut layout: Layout, set: &ChipSet) -> Layout {
    if set.spare_hasher {
        layout.spare_hasher = Some(layout.first_chip);
        layout.airs.push(layout.airs[layout.hasher]);
        layout.first_chip += 1;
    }
    layout.airs.extend(set.chips.iter().map(|chip| AirSize {
        columns: chip.circuit.columns.len() as u64,
        messages: chip.circuit.messages.len() as u64,
        fixed_rows: 0,
    }));
    let tables = [(Program::BUS_FIELDS, pin_rows(set).len()), (set.site_table_width(), site_rows(set).len())];
    layout.airs.extend(tables.map(|(fields, rows)| AirSize {
        columns: fields as u64 + 1,
        messages: 1,
        fixed_rows: rows as u64,
    }));
    layout
}
