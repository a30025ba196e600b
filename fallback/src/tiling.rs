//! The cheapest way to cover straight code with tiles. It does not depend on the run, so it is worked out once.

use std::ops::Range;

use optiprof_chip::cost;
use optiprof_program::{Block, Instruction, Item, Program, Role};

/// One site of a tile.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    pub chip: usize,
    pub site: usize,
    pub pc: u32,
    /// In instructions.
    pub length: usize,
    pub cost: f32,
}

pub struct Tiling<'a> {
    program: &'a Program,
    /// Those that beat a stock row, by pc and then best first.
    tiles: Vec<Tile>,
    /// For each instruction, and for the end: its first tile, and the least cost of the straight code from it on.
    first_tiles: Vec<u32>,
    to_go: Vec<f32>,
}

impl<'a> Tiling<'a> {
    pub fn new(program: &'a Program, mut offered: Vec<Tile>) -> Self {
        let count = program.instructions().len();
        let mut tiling =
            Self { program, tiles: Vec::new(), first_tiles: vec![0; count + 1], to_go: vec![0.0; count + 1] };
        offered.sort_by_key(|tile| tile.pc);
        for (index, &instruction) in program.instructions().iter().enumerate().rev() {
            if !matches!(instruction, Instruction::System(_)) {
                let stock = cost::stock_row(instruction) + tiling.after(index);
                let total = |tile: &Tile| tile.cost + tiling.after(index + tile.length - 1);
                let here = offered.iter().rev().take_while(|tile| tile.pc == program.pc(index)).count();
                let mut here = offered.split_off(offered.len() - here);
                here.retain(|tile| total(tile) < stock);
                here.sort_by(|a, b| total(a).total_cmp(&total(b)));
                tiling.to_go[index] = here.first().map_or(stock, total);
                tiling.tiles.extend(here.into_iter().rev());
            }
            tiling.first_tiles[index] = tiling.tiles.len() as u32;
        }
        tiling.tiles.reverse();
        tiling.first_tiles.iter_mut().for_each(|from_end| *from_end = tiling.tiles.len() as u32 - *from_end);
        tiling
    }

    /// The cost of the straight code that follows an instruction.
    fn after(&self, index: usize) -> f32 {
        if self.program.instructions()[index].transfers_control() { 0.0 } else { self.to_go[index + 1] }
    }

    /// The tiles that start at `pc`, best first.
    #[inline]
    pub fn at(&self, pc: u32) -> &[Tile] {
        match self.first_tiles.get(self.program.index(pc)..) {
            Some(&[first, end, ..]) => &self.tiles[first as usize..end as usize],
            _ => &[],
        }
    }

    /// The rows of a block that no path covers: where each starts, and its best tile if it has one.
    pub fn cover<'b>(&'b self, block: &'b Block) -> impl Iterator<Item = (&'b Item, Option<&'b Tile>)> {
        let mut items = &block.items[..];
        std::iter::from_fn(move || {
            let item = items.first()?;
            let tile = self.at(item.pc).iter().find(|tile| tile.length <= items.len());
            items = &items[tile.map_or(1, |tile| tile.length)..];
            Some((item, tile))
        })
    }

    /// What the instructions with these indices add to the cost of their straight code.
    pub fn stretch_cost(&self, indices: Range<usize>) -> f32 {
        self.to_go[indices.start] - self.after(indices.end - 1)
    }

    /// One run of a block on tiles and stock rows, with each arm taken half of the time.
    pub fn cost(&self, block: &Block) -> f32 {
        let items = block.items.iter().filter(|item| !matches!(item.instruction, Instruction::System(_)));
        let costs = items.map(|item| match (item.role, self.program.index(item.pc)) {
            (Role::Arm(_), _) => cost::stock_row(item.instruction) / 2.0,
            (_, index) => self.stretch_cost(index..index + 1),
        });
        costs.sum()
    }
}
