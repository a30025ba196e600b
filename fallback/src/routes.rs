//! The paths and tiles that a set offers, and what each costs.

use optiprof_chip::{ChipSet, cost};
use optiprof_program::{Blocks, Program};

use crate::plan::Paths;
use crate::{Fare, Tile, Tiling, Tolls};

/// A shape is priced by its first few sites.
const SAMPLED_SITES: usize = 8;

pub struct Routes<'a> {
    pub paths: Paths,
    /// The chip and the site of each path.
    pub sites: Vec<(usize, usize)>,
    pub fares: Vec<Fare>,
    pub tiling: Tiling<'a>,
    /// Of each block that has been priced, on tiles and stock rows.
    pub stock_costs: Vec<f32>,
}

impl<'a> Routes<'a> {
    pub fn new(program: &'a Program, set: &ChipSet, blocks: &mut Blocks) -> Self {
        let tolls = Tolls::new(&set.chips);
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
        let mut routes =
            Self { paths: Paths::new(&paths), sites, fares, tiling: Tiling::new(program, tiles), stock_costs: vec![] };
        routes.price_new(blocks);
        routes
    }

    pub fn price_new(&mut self, blocks: &Blocks) {
        let new = &blocks.all()[self.stock_costs.len()..];
        self.stock_costs.extend(new.iter().map(|block| self.tiling.cost(block)));
    }

    /// Infinite for the chips that are out.
    pub fn fares_without(&self, is_out: impl Fn(usize) -> bool) -> Vec<Fare> {
        let fares = self.sites.iter().zip(&self.fares);
        fares.map(|(&(chip, _), &fare)| if is_out(chip) { f32::INFINITY.into() } else { fare }).collect()
    }

    /// What the instructions of one of the chip's rows cost on a later twin, or else on other paths, tiles and stock
    /// rows.
    pub fn cost_without(&self, set: &ChipSet, index: usize, blocks: &mut Blocks) -> f32 {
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
        let fares = self.fares_without(|other| set.chips[other].blocks == chip.blocks);
        let cover = |(starts, _): (&[u32], _)| {
            let ids: Vec<_> = starts.iter().map_while(|&pc| blocks.at(pc)).collect();
            self.paths.costs_to_go(&ids, &fares, &self.stock_costs)[0].cost as f32
        };
        chip.sites().take(SAMPLED_SITES).map(cover).sum::<f32>() / chip.site_count().min(SAMPLED_SITES) as f32
    }
}
