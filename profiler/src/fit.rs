//! Whether stored tables agree with each other and with the program, as a recording does.

use std::collections::BTreeMap;

use optiprof_program::{Instruction, Memory, Program, System};

use crate::tables::{ACCESSES, CELLS, EDGES, RUNS, WINDOWS};
use crate::{MAX_WEIGHT, MAX_WINDOWS, Profile, Run, TableError, WINDOW_LENGTH, Window};

const MISSING: Instruction = Instruction::System(System::Missing);
/// Years of recording, and low enough that no sum of counts overflows.
pub const MAX_INSTRUCTIONS: u128 = 1 << 56;

fn require(holds: bool, table: &'static str, against: &str) -> Result<(), TableError> {
    if holds { Ok(()) } else { Err(TableError { table, reason: format!("it does not fit {against}") }) }
}

impl Profile {
    pub(crate) fn check_fit(&self, program: &Program) -> Result<(), TableError> {
        let instructions: u128 =
            self.runs.iter().map(|run| u128::from(run.instructions) * u128::from(run.weight)).sum();
        let are_weights = self.runs.iter().all(|run| (1..=MAX_WEIGHT).contains(&run.weight));
        require(are_weights && (1..MAX_INSTRUCTIONS).contains(&instructions), RUNS, "any recording")?;
        require(self.cells.keys().all(|&pc| program.at(pc) != MISSING), CELLS, "the program")?;
        require(self.edges.keys().all(|&edge| can_take(program, edge)), EDGES, "the program")?;

        let executions = self.cells.iter().map(|(&pc, cells)| (pc, u128::from(cells.executions)));
        require(executions.clone().map(|(_, count)| count).sum::<u128>() == instructions, CELLS, RUNS)?;
        let mut departures = BTreeMap::new();
        self.edges.iter().for_each(|(&(pc, _), &count)| *departures.entry(pc).or_default() += u128::from(count));
        require(executions.filter(|&(pc, _)| program.at(pc).transfers_control()).eq(departures), EDGES, CELLS)?;

        let length = u64::from(WINDOW_LENGTH);
        let all_windows: u64 = self.runs.iter().map(Run::windows).sum();
        let lies_in_its_run = |window: &Window| {
            let left = self.runs.get(window.run as usize).and_then(|run| run.instructions.checked_sub(window.offset));
            left.is_some_and(|left| left.min(length) == u64::from(window.instructions))
        };
        let is_sample = self.windows.len() as u64 == all_windows.min(MAX_WINDOWS as u64)
            && self.windows.is_sorted_by(|a, b| (a.run, a.offset) < (b.run, b.offset));
        require(is_sample && self.windows.iter().all(lies_in_its_run), WINDOWS, RUNS)?;
        let against = format!("{WINDOWS} and the program");
        require(self.windows.iter().all(|window| replays(program, window)), ACCESSES, &against)
    }
}

fn can_take(program: &Program, (pc, to): (u32, u32)) -> bool {
    match program.at(pc) {
        Instruction::Branch { if_true, if_false, .. } => to == if_true || to == if_false,
        Instruction::Jump { target, .. } => to == target,
        Instruction::JumpRegister { .. } => program.at(to) != MISSING,
        _ => false,
    }
}

/// One recorded access, which stands at every address.
struct Recorded {
    address: u32,
    word: [u8; 4],
}

impl Memory for Recorded {
    fn word(&mut self, _: u32) -> Option<&mut [u8; 4]> {
        Some(&mut self.word)
    }

    fn extension(&mut self) -> Option<(u32, u32)> {
        Some((self.address, u32::from_le_bytes(self.word)))
    }
}

/// Whether the program, run from the window's start, makes exactly the window's accesses.
fn replays(program: &Program, window: &Window) -> bool {
    let (mut cpu, mut accesses) = (window.start, window.accesses.iter());
    let memory_bytes = program.config.bounds().memory_bytes;
    let step = |_| {
        let (pc, instruction) = (cpu.pc, program.at(cpu.pc));
        let is_extension = matches!(instruction, Instruction::System(System::Extension { .. }));
        let recorded = (is_extension || instruction.accesses_memory()).then(|| accesses.next()).flatten();
        let recorded = recorded.filter(|access| access.pc == pc && (is_extension || access.address < memory_bytes));
        let recorded = recorded.map(|access| (access.address, access.word));
        let (address, word) = recorded.unwrap_or_default();
        let effect = cpu.step(instruction, &mut Recorded { address, word: word.to_le_bytes() });
        instruction != MISSING && effect.is_ok_and(|effect| effect.access == recorded)
    };
    (0..window.instructions).all(step) && accesses.next().is_none()
}
