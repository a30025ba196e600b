//! A plain run that keeps ahead of the selector, so that it knows the way before it picks a chip.

use std::collections::VecDeque;

use optiprof_chip::ChipSet;
use optiprof_program::{Block, BlockId, Blocks, Footprint, Input, Interpreter, Program, RunError};

use crate::plan::{Choice, Paths};
use crate::{Tile, Tiling};

/// Blocks planned at a time.
const STRETCH: usize = 1 << 15;
/// The end of a plan is planned again, since it could not see what follows.
const HORIZON: usize = 1 << 10;

pub struct Scout<'a> {
    interpreter: Interpreter<'a>,
    blocks: Blocks<'a>,
    paths: Paths,
    /// The chip and the site of each path.
    pub sites: Vec<(usize, usize)>,
    pub tiling: Tiling<'a>,
    path_costs: Vec<f32>,
    stock_costs: Vec<f32>,
    ahead: Vec<BlockId>,
    /// How many instructions the run has behind it at each block of `ahead`, and after the last.
    offsets: Vec<u64>,
    to_go: Vec<f64>,
    position: usize,
    /// Of the system instructions that the selector has yet to run.
    pub footprints: VecDeque<Footprint>,
}

impl<'a> Scout<'a> {
    pub fn new(program: &'a Program, set: &'a ChipSet, input: &Input, max_instructions: u64) -> Self {
        let (mut blocks, mut paths) = (Blocks::new(program, &set.selects), Paths::default());
        let (mut sites, mut path_costs, mut tiles) = (Vec::new(), Vec::new(), Vec::new());
        for (index, chip) in set.chips.iter().enumerate() {
            for (site, (starts, path)) in chip.sites().enumerate() {
                if chip.is_tile() {
                    tiles.push(Tile { chip: index, site, pc: path[0].pc, length: path.len(), cost: chip.planned_cost });
                } else if let Some(ids) = starts.iter().map(|&pc| blocks.at(pc)).collect::<Option<Vec<_>>>() {
                    paths.add(&ids, sites.len());
                    sites.push((index, site));
                    path_costs.push(chip.planned_cost);
                }
            }
        }
        Self {
            interpreter: Interpreter::new(program, input, max_instructions),
            blocks,
            paths,
            sites,
            tiling: Tiling::new(program, tiles),
            path_costs,
            stock_costs: Vec::new(),
            ahead: Vec::new(),
            offsets: vec![0],
            to_go: Vec::new(),
            position: 0,
            footprints: VecDeque::new(),
        }
    }

    /// Ranks the paths that the run follows from here.
    pub fn rank(&mut self, ranked: &mut Vec<Choice>) -> Result<(), RunError> {
        if self.ahead.len() - self.position < HORIZON && !self.interpreter.ended {
            self.look_ahead()?;
        }
        let (ahead, to_go) = (&self.ahead[self.position..], &self.to_go[self.position..]);
        self.paths.rank(ahead, to_go, &self.path_costs, self.stock_costs[ahead[0].0 as usize], ranked);
        Ok(())
    }

    pub fn next_block(&self) -> &Block {
        &self.blocks[self.ahead[self.position]]
    }

    /// The instructions in the next `blocks` blocks.
    pub fn instructions(&self, blocks: usize) -> u64 {
        self.offsets[self.position + blocks] - self.offsets[self.position]
    }

    pub fn advance(&mut self, blocks: usize) {
        self.position += blocks;
    }

    fn look_ahead(&mut self) -> Result<(), RunError> {
        self.ahead.drain(..self.position);
        self.offsets.drain(..self.position);
        self.position = 0;
        let interpreter = &mut self.interpreter;
        let program = interpreter.vm.program;
        while self.ahead.len() < STRETCH && !interpreter.ended {
            let id = self.blocks.at(interpreter.cpu.pc).ok_or(RunError::NoInstruction { pc: interpreter.cpu.pc })?;
            self.blocks[id].run(program, |pc| interpreter.step(program.at(pc)).map(|_| interpreter.cpu.pc))?;
            self.footprints.extend(self.blocks[id].is_system().then(|| interpreter.vm.footprint().clone()));
            self.ahead.push(id);
            self.offsets.push(interpreter.instructions);
        }
        self.stock_costs
            .extend(self.blocks.all()[self.stock_costs.len()..].iter().map(|block| self.tiling.cost(block)));
        self.to_go = self.paths.costs_to_go(&self.ahead, &self.path_costs, &self.stock_costs);
        Ok(())
    }
}
