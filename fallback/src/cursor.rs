//! Follows the scout's notes, and plans the stretch ahead. The selector has one, and so has the forecast.

use optiprof_chip::{Bundle, ChipSet};
use optiprof_program::{Block, Footprint, Interpreter, RunError};

use crate::Fare;
use crate::plan::{Choice, ToGo};
use crate::routes::Routes;
use crate::scout::{Mark, Scout};

/// Blocks planned at a time.
const STRETCH: usize = 1 << 15;
/// The end of a plan is planned again, since it could not see what follows.
const HORIZON: usize = 1 << 10;

/// What every cursor reads.
pub struct Map<'a> {
    pub scout: Scout<'a>,
    pub routes: Routes<'a>,
}

impl<'a> Map<'a> {
    /// Of the run from where the interpreter stands. Its memory is zero from `memory_extent` on.
    pub fn new(interpreter: Interpreter<'a>, memory_extent: usize, set: &'a ChipSet) -> Self {
        let mut scout = Scout::new(interpreter, memory_extent, &set.selects);
        Self { routes: Routes::new(scout.program(), set, &mut scout.blocks), scout }
    }
}

pub struct Cursor {
    pub mark: Mark,
    /// Infinite for closed chips. Those are still ranked, and no plan counts on them.
    open_fares: Vec<Fare>,
    /// The block at which the plan begins.
    planned: usize,
    to_go: Vec<ToGo>,
}

impl Cursor {
    pub fn new(map: &Map) -> Self {
        Self { mark: Mark::default(), open_fares: map.routes.fares.clone(), planned: 0, to_go: Vec::new() }
    }

    /// Ranks the paths that the run follows from here, for a selector that holds these registers.
    #[inline]
    pub fn rank(&mut self, map: &mut Map, held: Bundle, ranked: &mut Vec<Choice>) -> Result<(), RunError> {
        let end = self.to_go.len().checked_sub(1).map(|blocks| self.planned + blocks);
        if end.is_none_or(|end| end - self.mark.block < HORIZON && !map.scout.ends_at(end)) {
            self.plan(map)?;
        }
        map.routes.paths.rank(&self.to_go[self.mark.block - self.planned..], &map.routes.fares, held, ranked);
        Ok(())
    }

    fn plan(&mut self, Map { scout, routes }: &mut Map) -> Result<(), RunError> {
        self.planned = self.mark.block;
        scout.reach(self.planned + STRETCH)?;
        routes.price_new(&scout.blocks);
        let ids = scout.ids(self.planned..self.planned + STRETCH);
        self.to_go = routes.paths.costs_to_go(ids, &self.open_fares, &routes.stock_costs);
        Ok(())
    }

    /// Plans from here on are without the chips that are `closed`.
    pub fn avoid(&mut self, map: &Map, closed: &[bool]) {
        self.open_fares = map.routes.fares_without(|chip| closed[chip]);
        self.to_go.clear();
    }

    #[inline]
    pub fn next_block<'m>(&self, Map { scout, .. }: &'m Map) -> &'m Block {
        &scout.blocks[scout.id(self.mark.block)]
    }

    /// In the next `blocks` blocks.
    #[inline]
    pub fn instructions(&self, map: &Map, blocks: usize) -> u64 {
        map.scout.instructions(self.mark.block..self.mark.block + blocks)
    }

    #[inline]
    pub fn footprint<'m>(&self, map: &'m Map) -> Option<&'m Footprint> {
        map.scout.footprint(self.mark)
    }
}
