//! Runs one instruction on its stock chip.

use openvm_circuit::arch::RowMajorMatrixArena;
use optiprof_program::{Footprint, Instruction, RunError, Space, StockVm, System, without_panic};

use crate::meter::Meter;
use crate::segment::{Full, Segment};

/// More than an RV32IM instruction takes, and than a system instruction takes for each access.
const STOCK_TICKS: u32 = 4;

/// `footprint` is the one that the scout found for the instruction, if that is a system instruction.
#[inline]
pub fn run(
    vm: &mut StockVm,
    footprint: Option<&Footprint>,
    segment: &mut Segment,
    meter: &mut Meter,
    may_refuse: bool,
) -> Result<Result<(), Full>, RunError> {
    let (program, pc) = (vm.program, vm.state.pc());
    let instruction = program.at(pc);
    if let Some(executor) = program.executor(pc) {
        let (air, clock) = (meter.layout.air_of_executor[executor], vm.state.memory.timestamp + STOCK_TICKS);
        let rows_before = meter.rows[air];
        let admitted = match instruction {
            Instruction::System(_) => admit_system(footprint.ok_or(RunError::Astray)?, air, clock, meter, may_refuse),
            _ => admit_riscv(vm, instruction, air, clock, meter, may_refuse),
        };
        if admitted.is_err() {
            return Ok(admitted);
        }
        let arena = &mut segment.arenas[air];
        if segment.counts_only {
            arena.trace_offset = 0;
        }
        let cells = arena.trace_offset + (meter.rows[air] - rows_before) as usize * arena.width;
        if cells > arena.trace_buffer.len() {
            arena.set_capacity((cells / arena.width).next_power_of_two());
        }
        // Only the failure goes through the unwinding guard, since copying a whole result out of it is slow.
        let mut failure = None;
        let ran = without_panic(|| vm.execute(arena).unwrap_or_else(|error| failure = Some(error)));
        ran.map_err(|reason| match instruction {
            Instruction::System(System::Extension { .. }) => RunError::Refused { pc, reason },
            _ => RunError::Astray,
        })?;
        failure.map_or(Ok(()), Err)?;
    }
    segment.ended = matches!(instruction, Instruction::System(System::Terminate { .. }));
    *segment.frequencies.get_mut(program.index(pc)).ok_or(RunError::Astray)? += 1;
    Ok(Ok(()))
}

#[inline(always)]
fn admit_riscv(
    vm: &StockVm,
    instruction: Instruction,
    air: usize,
    clock: u32,
    meter: &mut Meter,
    may_refuse: bool,
) -> Result<(), Full> {
    if !meter.has_room(air, 1, clock) && may_refuse {
        return Err(Full);
    }
    meter.add_rows(air, 1);
    if let Instruction::Load { base, offset, .. } | Instruction::Store { base, offset, .. } = instruction {
        let pointer = vm.word(Space::Registers, base.pointer()).wrapping_add(offset);
        meter.touched.add(Space::Memory, pointer);
        if let Instruction::Store { .. } = instruction {
            meter.touched.write(Space::Memory, pointer);
        }
    }
    meter.touched.add_registers(instruction);
    Ok(())
}

#[inline(never)]
fn admit_system(
    footprint: &Footprint,
    air: usize,
    clock: u32,
    meter: &mut Meter,
    may_refuse: bool,
) -> Result<(), Full> {
    let rows = footprint.rows.iter().map(|&(offset, rows)| (air + offset, rows));
    let ticks = STOCK_TICKS * footprint.words().count() as u32;
    if !meter.has_room_for_all(rows.clone(), clock + ticks) && may_refuse {
        return Err(Full);
    }
    rows.for_each(|(air, rows)| meter.add_rows(air, rows));
    for (space, pointer) in footprint.words() {
        meter.touched.add(space, pointer);
        meter.touched.write(space, pointer);
    }
    Ok(())
}
