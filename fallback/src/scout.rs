//! A plain run that keeps ahead of the selector and notes the way, so that the way is known before a chip is picked.

use std::collections::VecDeque;
use std::ops::Range;

use optiprof_program::{BlockId, Blocks, Footprint, Interpreter, Irregular, Program, RunError, Selects, Space};

use crate::ages::Ages;

/// The notes that a forecast may pile up. Either takes about 100 MB.
const MAX_BLOCKS: usize = 1 << 24;
const MAX_FOOTPRINTS: usize = 1 << 19;

/// A point in the run, by the blocks and the system instructions that come before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub block: usize,
    pub footprint: usize,
}

pub struct Scout<'a> {
    interpreter: Interpreter<'a>,
    /// Where it began, the guest's memory was zero from here on.
    pub memory_extent: usize,
    pub blocks: Blocks<'a>,
    /// Where the notes begin.
    first: Mark,
    ids: Vec<BlockId>,
    /// How many instructions the run has behind it at each of those and after the last, modulo 2^32.
    offsets: Vec<u32>,
    footprints: VecDeque<Footprint>,
    /// Kept if there is a forecast.
    pub ages: Option<Ages>,
}

impl<'a> Scout<'a> {
    /// It begins where the interpreter stands.
    pub fn new(interpreter: Interpreter<'a>, memory_extent: usize, selects: &'a Selects) -> Self {
        Self {
            blocks: Blocks::new(interpreter.vm.program, selects),
            interpreter,
            memory_extent,
            first: Mark::default(),
            ids: Vec::new(),
            offsets: vec![0],
            footprints: VecDeque::new(),
            ages: None,
        }
    }

    pub fn program(&self) -> &'a Program {
        self.interpreter.vm.program
    }

    /// The blocks with these numbers in the run, as far as it has come.
    pub fn ids(&self, blocks: Range<usize>) -> &[BlockId] {
        &self.ids[blocks.start - self.first.block..self.ids.len().min(blocks.end - self.first.block)]
    }

    #[inline]
    pub fn id(&self, block: usize) -> BlockId {
        self.ids[block - self.first.block]
    }

    #[inline]
    pub fn instructions(&self, blocks: Range<usize>) -> u64 {
        let offset = |block: usize| self.offsets[block - self.first.block];
        offset(blocks.end).wrapping_sub(offset(blocks.start)).into()
    }

    /// That of the next system instruction.
    #[inline]
    pub fn footprint(&self, mark: Mark) -> Option<&Footprint> {
        self.footprints.get(mark.footprint - self.first.footprint)
    }

    /// Whether the run has just so many blocks.
    #[inline]
    pub fn ends_at(&self, block: usize) -> bool {
        self.interpreter.ended && block == self.first.block + self.ids.len()
    }

    pub fn is_laden(&self) -> bool {
        self.ids.len() >= MAX_BLOCKS || self.footprints.len() >= MAX_FOOTPRINTS
    }

    pub fn forget_before(&mut self, mark: Mark) {
        self.ids.drain(..mark.block - self.first.block);
        self.offsets.drain(..mark.block - self.first.block);
        self.footprints.drain(..mark.footprint - self.first.footprint);
        self.first = mark;
    }

    /// Goes on until the run has so many blocks, or ends.
    pub fn reach(&mut self, blocks: usize) -> Result<(), RunError> {
        let noted = blocks - self.first.block;
        while self.ids.len() < noted && !self.interpreter.ended {
            if self.run_blocks(noted).is_err() {
                self.run_system_block()?;
            }
        }
        Ok(())
    }

    /// Until so many are noted.
    fn run_blocks(&mut self, noted: usize) -> Result<(), Irregular> {
        let Self { interpreter, blocks, ids, offsets, ages, .. } = self;
        let program = interpreter.vm.program;
        interpreter.burst(|burst| {
            while ids.len() < noted {
                let id = blocks.at(burst.pc()).ok_or(Irregular)?;
                ages.iter_mut().for_each(|ages| ages.advance(burst.instructions));
                blocks[id].run(
                    program,
                    #[inline(always)]
                    |pc| {
                        burst.step(
                            pc,
                            #[inline(always)]
                            |address, writes| {
                                if let Some(ages) = ages {
                                    ages.touch(Space::Memory, address, writes)
                                }
                            },
                        )
                    },
                )?;
                ids.push(id);
                offsets.push(burst.instructions as u32);
            }
            Ok(())
        })
    }

    /// Whatever else has stopped a burst is an error here.
    fn run_system_block(&mut self) -> Result<(), RunError> {
        let (pc, interpreter) = (self.interpreter.cpu.pc, &mut self.interpreter);
        let id = self.blocks.at(pc).ok_or(RunError::NoInstruction { pc })?;
        interpreter.step(interpreter.vm.program.at(pc))?;
        let footprint = interpreter.vm.footprint();
        if let Some(ages) = &mut self.ages {
            footprint.words().for_each(|(space, pointer)| ages.touch(space, pointer, true));
        }
        self.footprints.push_back(footprint.clone());
        self.ids.push(id);
        self.offsets.push(interpreter.instructions as u32);
        Ok(())
    }
}
