//! A plain run that keeps ahead of the selector, so that it knows the way before it picks a chip.

use std::collections::VecDeque;

use optiprof_chip::{Bundle, ChipSet, cost};
use optiprof_program::{Block, BlockId, Blocks, Footprint, Input, Instruction, Interpreter, Program, RunError, Space};

use crate::ages::Ages;
use crate::plan::{Choice, Paths, ToGo};
use crate::{Fare, Tile, Tiling, Tolls};

/// Blocks planned at a time.
const STRETCH: usize = 1 << 15;
/// The end of a plan is planned again, since it could not see what follows.
const HORIZON: usize = 1 << 10;
/// A shape is priced by its first few sites.
const SAMPLED_SITES: usize = 8;

pub struct Scout<'a> {
    interpreter: Interpreter<'a>,
    blocks: Blocks<'a>,
    paths: Paths,
    /// The chip and the site of each path.
    pub sites: Vec<(usize, usize)>,
    pub tiling: Tiling<'a>,
    fares: Vec<Fare>,
    /// The same, but infinite for closed chips. Those are still ranked, and no plan counts on them.
    open_fares: Vec<Fare>,
    stock_costs: Vec<f32>,
    ahead: Vec<BlockId>,
    /// How many instructions the run has behind it at each block of `ahead`, and after the last.
    offsets: Vec<u64>,
    to_go: Vec<ToGo>,
    position: usize,
    /// Of the system instructions that the selector has yet to run.
    pub footprints: VecDeque<Footprint>,
    /// Kept for a forecast only.
    pub ages: Option<Ages>,
}

impl<'a> Scout<'a> {
    pub fn new(program: &'a Program, set: &'a ChipSet, input: &Input, max_instructions: u64) -> Self {
        let (mut blocks, tolls) = (Blocks::new(program, &set.selects), Tolls::new(&set.chips));
        let (mut paths, mut sites, mut fares, mut tiles) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, chip) in set.chips.iter().enumerate() {
            for (site, (starts, path)) in chip.sites().enumerate() {
                if chip.is_tile() {
                    tiles.push(Tile { chip: index, site, pc: path[0].pc, length: path.len(), cost: chip.planned_cost });
                } else if let Some(ids) = starts.iter().map(|&pc| blocks.at(pc)).collect::<Option<Vec<_>>>() {
                    paths.push(ids);
                    sites.push((index, site));
                    fares.push(tolls.fare(chip.planned_cost, chip.bundles));
                }
            }
        }
        Self {
            interpreter: Interpreter::new(program, input, max_instructions),
            blocks,
            paths: Paths::new(&paths),
            sites,
            tiling: Tiling::new(program, tiles),
            open_fares: fares.clone(),
            fares,
            stock_costs: Vec::new(),
            ahead: Vec::new(),
            offsets: vec![0],
            to_go: Vec::new(),
            position: 0,
            footprints: VecDeque::new(),
            ages: None,
        }
    }

    /// Ranks the paths that the run follows from here, for a selector that holds these registers.
    pub fn rank(&mut self, held: Bundle, ranked: &mut Vec<Choice>) -> Result<(), RunError> {
        if self.ahead.len() - self.position < HORIZON && !self.interpreter.ended {
            self.look_ahead()?;
        }
        self.paths.rank(&self.to_go[self.position..], &self.fares, held, ranked);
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

    pub fn has_ended(&self) -> bool {
        self.interpreter.ended && self.position == self.ahead.len()
    }

    /// Plans again, without the chips that are `closed`.
    pub fn avoid(&mut self, closed: &[bool]) {
        self.open_fares = self.fares_without(|chip| closed[chip]);
        self.plan();
    }

    fn fares_without(&self, is_out: impl Fn(usize) -> bool) -> Vec<Fare> {
        let fares = self.sites.iter().zip(&self.fares);
        fares.map(|(&(chip, _), &fare)| if is_out(chip) { f32::INFINITY.into() } else { fare }).collect()
    }

    /// What the instructions of one of the chip's rows cost on a later twin, or else on other paths, tiles and stock
    /// rows.
    pub fn cost_without(&mut self, set: &ChipSet, index: usize) -> f32 {
        let chip = &set.chips[index];
        if chip.bridge().is_some() {
            return f32::INFINITY;
        }
        if chip.is_tile() {
            return chip.path.iter().map(|item| cost::stock_row(item.instruction)).sum();
        }
        if let Some(twin) = set.chips[index + 1..].iter().find(|twin| twin.blocks == chip.blocks) {
            return cost::row(&twin.circuit);
        }
        self.price_new_blocks();
        let fares = self.fares_without(|other| set.chips[other].blocks == chip.blocks);
        let cover = |(starts, _): (&[u32], _)| {
            let blocks: Vec<_> = starts.iter().filter_map(|&pc| self.blocks.at(pc)).collect();
            self.paths.costs_to_go(&blocks, &fares, &self.stock_costs)[0].cost as f32
        };
        chip.sites().take(SAMPLED_SITES).map(cover).sum::<f32>() / chip.site_count().min(SAMPLED_SITES) as f32
    }

    fn look_ahead(&mut self) -> Result<(), RunError> {
        let (interpreter, ages) = (&mut self.interpreter, &mut self.ages);
        let program = interpreter.vm.program;
        while self.ahead.len() - self.position < STRETCH && !interpreter.ended {
            let id = self.blocks.at(interpreter.cpu.pc).ok_or(RunError::NoInstruction { pc: interpreter.cpu.pc })?;
            match ages {
                Some(ages) => run_with_ages(interpreter, &self.blocks[id], ages)?,
                None => {
                    self.blocks[id].run(program, |pc| interpreter.step(program.at(pc)).map(|_| interpreter.cpu.pc))?
                }
            }
            if self.blocks[id].is_system() {
                self.footprints.push_back(interpreter.vm.footprint().clone());
            }
            self.ahead.push(id);
            self.offsets.push(interpreter.instructions);
        }
        self.plan();
        Ok(())
    }

    fn plan(&mut self) {
        self.ahead.drain(..self.position);
        self.offsets.drain(..self.position);
        self.position = 0;
        self.price_new_blocks();
        self.to_go = self.paths.costs_to_go(&self.ahead, &self.open_fares, &self.stock_costs);
    }

    fn price_new_blocks(&mut self) {
        let new = &self.blocks.all()[self.stock_costs.len()..];
        self.stock_costs.extend(new.iter().map(|block| self.tiling.cost(block)));
    }
}

fn run_with_ages(interpreter: &mut Interpreter, block: &Block, ages: &mut Ages) -> Result<(), RunError> {
    let program = interpreter.vm.program;
    ages.advance(interpreter.instructions);
    block.run(program, |pc| {
        let instruction = program.at(pc);
        match (interpreter.step(instruction)?.access, instruction) {
            (_, Instruction::System(_)) => {
                interpreter.vm.footprint().words().for_each(|(space, pointer)| ages.touch(space, pointer, true));
            }
            (Some((address, _)), _) => {
                ages.touch(Space::Memory, address, matches!(instruction, Instruction::Store { .. }));
            }
            (None, _) => {}
        }
        Ok(interpreter.cpu.pc)
    })
}
