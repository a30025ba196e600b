//! Where the intervals of a forecast end.

use optiprof_program::{Interpreter, RunError, Space};

use crate::Layout;
use crate::ages::WINDOW;

/// A run is cut into so many intervals, unless those would be shorter or longer than this.
const INTERVALS: u64 = 256;
const INTERVAL_INSTRUCTIONS: [u64; 2] = [1 << 12, 1 << 18];

/// Roughly, in cells: an RV32IM instruction, and a byte of memory that a system instruction touches.
const INSTRUCTION_WEIGHT: u64 = 24;
const BYTE_WEIGHT: u64 = 16;

#[derive(Clone)]
pub enum Grid {
    /// Of so many instructions each.
    Even(u64),
    /// The last is the run's end.
    Ends(Vec<u64>),
}

impl Grid {
    /// For a run of so many instructions.
    pub fn even(instructions: u64) -> Self {
        Self::Even((instructions / INTERVALS).clamp(INTERVAL_INSTRUCTIONS[0], INTERVAL_INSTRUCTIONS[1]))
    }

    /// At most a window of intervals that cost about the same, since a few instructions that call precompiles may be
    /// much of a run's cost. The interpreter is yet to begin.
    pub fn by_weight(mut interpreter: Interpreter, layout: &Layout) -> Result<Self, RunError> {
        // The instructions at which the weight has passed each step. Whenever there are too many, every other one goes.
        let (mut marks, mut step, mut weight) = (Vec::new(), INTERVAL_INSTRUCTIONS[0] * INSTRUCTION_WEIGHT, 0);
        while !interpreter.ended {
            let (before, room) = (interpreter.instructions, step * (marks.len() as u64 + 1) - weight);
            let system = interpreter.stride(before + room.div_ceil(INSTRUCTION_WEIGHT), |_| {})?;
            weight += system.map_or(0, |pc| system_weight(&interpreter, pc, layout));
            weight += (interpreter.instructions - before) * INSTRUCTION_WEIGHT;
            while weight >= step * (marks.len() as u64 + 1) {
                marks.push(interpreter.instructions);
                if marks.len() == WINDOW {
                    (marks, step) = (marks.into_iter().skip(1).step_by(2).collect(), 2 * step);
                }
            }
        }
        marks.push(interpreter.instructions);
        marks.dedup();
        Ok(Self::Ends(marks))
    }

    /// The instruction at which an interval begins.
    #[inline]
    pub fn start(&self, interval: u64) -> u64 {
        match self {
            Self::Even(length) => interval * length,
            Self::Ends(ends) => interval.checked_sub(1).map_or(0, |last| *ends.get(last as usize).unwrap_or(&u64::MAX)),
        }
    }
}

/// Of the system instruction that has just run.
fn system_weight(interpreter: &Interpreter, pc: u32, layout: &Layout) -> u64 {
    let (program, footprint) = (interpreter.vm.program, interpreter.vm.footprint());
    let air = program.executor(pc).map_or(0, |executor| layout.air_of_executor[executor]);
    let cells = footprint.rows.iter().map(|&(offset, rows)| rows * layout.airs[air + offset].columns);
    let bytes = footprint.spans.iter().filter(|span| span.space == Space::Memory).map(|span| u64::from(span.bytes));
    cells.sum::<u64>() + BYTE_WEIGHT * bytes.sum::<u64>()
}
