//! The recording run.

use std::collections::BTreeMap;
use std::sync::Mutex;

use openvm_circuit::system::memory::online::{PAGE_SIZE, PagedVec};
use optiprof_program::{Input, Instruction, Interpreter, Program, RunError, Space};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::sample::{Sample, ticket};
use crate::{Access, Cells, Profile, Run, WINDOW_LENGTH, Window};

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error(transparent)]
    Input(#[from] optiprof_program::Error),
    #[error("on {name}: {cause}")]
    Run { name: String, cause: RunError },
}

/// As [`record_each`], but the first input that fails is an error.
pub fn record(
    program: &Program,
    count: usize,
    load: impl Fn(usize) -> Result<Input, optiprof_program::Error> + Sync,
    max_instructions: u64,
    progress: impl Fn(u64) + Sync,
) -> Result<Profile, RecordError> {
    let (profile, mut failures) = record_each(program, count, |run| load(run).map(Some), max_instructions, progress);
    failures.pop_first().map_or(Ok(profile), |(_, error)| Err(error))
}

/// Runs `count` inputs in parallel, loading each only when its turn comes. `load` may pass one over, and `progress`
/// hears of inputs done. An input that fails leaves nothing in the profile, and is returned by its number.
pub fn record_each(
    program: &Program,
    count: usize,
    load: impl Fn(usize) -> Result<Option<Input>, optiprof_program::Error> + Sync,
    max_instructions: u64,
    progress: impl Fn(u64) + Sync,
) -> (Profile, BTreeMap<usize, RecordError>) {
    let (sample, totals) = (Mutex::new(Sample::default()), Mutex::new(Profile::default()));
    let outcomes = (0..count).into_par_iter().map(|run| {
        let Some(input) = load(run)? else { return Ok(None) };
        let mut recorder = Recorder::new(program, &input, max_instructions);
        while !recorder.interpreter.ended {
            let window = recorder.window(run as u32, &sample);
            window.map_err(|cause| RecordError::Run { name: input.name.clone(), cause })?;
        }
        recorder.add_to(&mut totals.lock().unwrap());
        recorder.sample.0.into_iter().for_each(|(ticket, window)| sample.lock().unwrap().add(ticket, window));
        let (instructions, digest) = (recorder.interpreter.instructions, Some(input.digest()));
        Ok(Some(Run { name: input.name, instructions, weight: 1, digest }))
    });
    let (mut runs, mut failures, mut numbers) = (Vec::new(), BTreeMap::new(), Vec::new());
    for (input, outcome) in outcomes.inspect(|_| progress(1)).collect::<Vec<_>>().into_iter().enumerate() {
        numbers.push(runs.len() as u32);
        match outcome {
            Ok(run) => runs.extend(run),
            Err(error) => _ = failures.insert(input, error),
        }
    }
    let windows = sample.into_inner().unwrap().0.into_values();
    let mut windows: Vec<_> = windows.map(|window| Window { run: numbers[window.run as usize], ..window }).collect();
    windows.sort_by_key(|window| (window.run, window.offset));
    (Profile { runs, windows, ..totals.into_inner().unwrap() }, failures)
}

struct Recorder<'a> {
    program: &'a Program,
    interpreter: Interpreter<'a>,
    cells: Vec<Cells>,
    /// How often each instruction went on to the next.
    fall_throughs: Vec<u64>,
    indirect_jumps: FxHashMap<(u32, u32), u64>,
    /// For each word, the number of the instruction that last touched it. Untouched pages take no memory.
    last_touch: PagedVec<u32, PAGE_SIZE>,
    /// Kept apart until the run succeeds, so that one that fails displaces no other's windows.
    sample: Sample,
}

impl<'a> Recorder<'a> {
    fn new(program: &'a Program, input: &Input, max_instructions: u64) -> Self {
        Self {
            program,
            interpreter: Interpreter::new(program, input, max_instructions),
            cells: vec![Cells::default(); program.instructions().len()],
            fall_throughs: vec![0; program.instructions().len()],
            indirect_jumps: FxHashMap::default(),
            last_touch: PagedVec::new(program.config.bounds().memory_bytes as usize / 4),
            sample: Sample::default(),
        }
    }

    fn window(&mut self, run: u32, finished: &Mutex<Sample>) -> Result<(), RunError> {
        let (offset, start) = (self.interpreter.instructions, self.interpreter.cpu);
        let ticket = ticket(run, offset);
        let wanted = self.sample.wants(ticket) && finished.lock().unwrap().wants(ticket);
        let (mut accesses, mut instructions) = (Vec::new(), 0);
        while instructions < WINDOW_LENGTH && !self.interpreter.ended {
            accesses.extend(self.step()?.filter(|_| wanted));
            instructions += 1;
        }
        if wanted {
            self.sample.add(ticket, Window { run, offset, instructions, start, accesses });
        }
        Ok(())
    }

    #[inline(always)]
    fn step(&mut self) -> Result<Option<Access>, RunError> {
        let pc = self.interpreter.cpu.pc;
        let instruction = self.program.at(pc);
        let [rs1, rs2, _] =
            instruction.registers().map(|register| register.map_or(0, |register| self.interpreter.cpu.get(register)));
        let effect = self.interpreter.step(instruction)?;
        let (index, cpu) = (self.program.index(pc), &self.interpreter.cpu);
        let now = (self.interpreter.instructions as u32).max(1);
        self.cells[index].observe([rs2, rs1, effect.result, effect.overwritten]);
        match instruction {
            Instruction::Branch { .. } => self.fall_throughs[index] += u64::from(cpu.pc == pc + 4),
            Instruction::JumpRegister { .. } => *self.indirect_jumps.entry((pc, cpu.pc)).or_default() += 1,
            Instruction::System(_) => {
                let words = self.interpreter.vm.footprint().words().filter(|&(space, _)| space == Space::Memory);
                words.for_each(|(_, pointer)| self.last_touch.set(pointer as usize / 4, now));
                return Ok(effect.access.map(|(address, word)| Access { pc, address, word, age: 0 }));
            }
            _ => {}
        }
        Ok(effect.access.map(|(address, word)| {
            let last = self.last_touch.get(address as usize / 4);
            self.last_touch.set(address as usize / 4, now);
            Access { pc, address, word, age: if last == 0 { 0 } else { now.wrapping_sub(last) } }
        }))
    }

    fn add_to(&self, profile: &mut Profile) {
        let mut edges: Vec<_> = self.indirect_jumps.iter().map(|(&edge, &count)| (edge, count)).collect();
        for (index, cells) in self.cells.iter().enumerate().filter(|(_, cells)| cells.executions > 0) {
            let (pc, falls) = (self.program.pc(index), self.fall_throughs[index]);
            profile.cells.entry(pc).or_default().merge(cells);
            match self.program.at(pc) {
                Instruction::Jump { target, .. } => edges.push(((pc, target), cells.executions)),
                Instruction::Branch { if_true, if_false, .. } => {
                    let target = if if_true == pc + 4 { if_false } else { if_true };
                    edges.extend([((pc, pc + 4), falls), ((pc, target), cells.executions - falls)]);
                }
                _ => {}
            }
        }
        for (edge, count) in edges.into_iter().filter(|&(_, count)| count > 0) {
            *profile.edges.entry(edge).or_default() += count;
        }
    }
}
