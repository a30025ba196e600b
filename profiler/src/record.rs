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

/// As [`Recorder::record`], but the first input that fails is an error.
pub fn record(
    program: &Program,
    count: usize,
    load: impl Fn(usize) -> Result<Input, optiprof_program::Error> + Sync,
    max_instructions: u64,
    progress: impl Fn(u64) + Sync,
) -> Result<Profile, RecordError> {
    let recorder = Recorder { program, max_instructions, first_seed: 0 };
    let (profile, mut failures) = recorder.record(count, |run| load(run).map(Some), progress);
    failures.pop_first().map_or(Ok(profile), |(_, error)| Err(error))
}

#[derive(Clone, Copy)]
pub struct Recorder<'a> {
    pub program: &'a Program,
    pub max_instructions: u64,
    /// The runs of the profile that this one will be added to, so that each run has a seed of its own.
    pub first_seed: u32,
}

impl Recorder<'_> {
    /// Runs `count` inputs in parallel, loading each only when its turn comes. `load` may pass one over, and
    /// `progress` hears of inputs done. One that fails leaves nothing in the profile, and is returned by its number.
    pub fn record(
        self,
        count: usize,
        load: impl Fn(usize) -> Result<Option<Input>, optiprof_program::Error> + Sync,
        progress: impl Fn(u64) + Sync,
    ) -> (Profile, BTreeMap<usize, RecordError>) {
        let (sample, totals) = (Mutex::new(Sample::default()), Mutex::new(Profile::default()));
        let outcomes = (0..count).into_par_iter().map(|run| {
            let Some(input) = load(run)? else { return Ok(None) };
            let mut taping = Taping::new(self, &input, run as u32);
            while !taping.interpreter.ended {
                taping.window(&sample).map_err(|cause| RecordError::Run { name: input.name.clone(), cause })?;
            }
            taping.add_to(&mut totals.lock().unwrap());
            taping.sample.0.into_iter().for_each(|(ticket, window)| sample.lock().unwrap().add(ticket, window));
            let (instructions, digest) = (taping.interpreter.instructions, Some(input.digest()));
            Ok(Some(Run { name: input.name, instructions, weight: 1, seed: taping.seed, digest }))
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
        let windows = windows.map(|window| Window { run: numbers[window.run as usize], ..window }).collect();
        let mut profile = Profile { runs, windows, ..totals.into_inner().unwrap() };
        profile.settle_sample();
        (profile, failures)
    }
}

/// One run, as it is recorded.
struct Taping<'a> {
    program: &'a Program,
    run: u32,
    seed: u32,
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

impl<'a> Taping<'a> {
    fn new(Recorder { program, max_instructions, first_seed }: Recorder<'a>, input: &Input, run: u32) -> Self {
        Self {
            program,
            run,
            seed: first_seed + run,
            interpreter: Interpreter::new(program, input, max_instructions),
            cells: vec![Cells::default(); program.instructions().len()],
            fall_throughs: vec![0; program.instructions().len()],
            indirect_jumps: FxHashMap::default(),
            last_touch: PagedVec::new(program.config.bounds().memory_bytes as usize / 4),
            sample: Sample::default(),
        }
    }

    fn window(&mut self, finished: &Mutex<Sample>) -> Result<(), RunError> {
        let (offset, start) = (self.interpreter.instructions, self.interpreter.cpu);
        let ticket = ticket(self.seed, offset);
        let wanted = self.sample.wants(ticket) && finished.lock().unwrap().wants(ticket);
        let (mut accesses, mut instructions) = (Vec::new(), 0);
        while instructions < WINDOW_LENGTH && !self.interpreter.ended {
            accesses.extend(self.step()?.filter(|_| wanted));
            instructions += 1;
        }
        if wanted {
            self.sample.add(ticket, Window { run: self.run, offset, instructions, start, accesses });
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
