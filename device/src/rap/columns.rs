//! All that an AIR's expressions read, as numbered inputs, and the ways in which its traces are turned into lanes.
//!
//! A block is sixteen rows in a run. It holds one, two or four groups, which are the rows that the univariate round
//! takes together. A trace that is shorter than a group repeats, as the protocol has it, and we repeat it to a block.

use std::borrow::Cow;
use std::ops::Range;

use openvm_stark_backend::air_builders::symbolic::SymbolicExpressionNode::{IsFirstRow, IsLastRow, IsTransition};
use openvm_stark_backend::prover::{AirProvingContext, DeviceStarkProvingKey};
use openvm_stark_sdk::config::baby_bear_poseidon2::{EF, F};
use p3_field::PrimeCharacteristicRing;
use rayon::prelude::*;

use super::coset::Coset;
use super::lanes::{Factor, LANES, Lanes, Quad, four, transpose};
use super::prefetch::prefetch;
use crate::Backend;

/// The blocks that a register holds while its values are in the base field.
pub const TILE_BLOCKS: usize = 4;

/// A matrix, or the same a row later.
struct View<'a> {
    cells: Cow<'a, [F]>,
    rotation: usize,
    inputs: Range<usize>,
}

/// Up to sixteen neighbouring columns of a view.
pub struct Strip {
    view: usize,
    pub inputs: Range<usize>,
}

pub struct Columns<'a> {
    pub height: usize,
    /// Those of each part in the order of the openings, and then the selectors' if any is used.
    views: Vec<View<'a>>,
    parts: usize,
    views_per_part: usize,
    pub strips: Vec<Strip>,
}

impl<'a> Columns<'a> {
    pub fn new(key: &'a DeviceStarkProvingKey<Backend>, trace: &'a AirProvingContext<Backend>) -> Self {
        let committed = key.preprocessed_data.iter().chain(&trace.cached_mains).map(|part| &part.trace);
        let (height, views_per_part) = (trace.height(), 1 + usize::from(key.vk.params.need_rot));
        let mut columns = Self { height, views: Vec::new(), parts: 0, views_per_part, strips: Vec::new() };
        for part in [&trace.common_main].into_iter().chain(committed) {
            (0..views_per_part).for_each(|rotation| columns.push(Cow::Borrowed(&part.values), part.width, rotation));
            columns.parts += 1;
        }
        let nodes = &key.vk.symbolic_constraints.constraints.nodes;
        if nodes.iter().any(|node| matches!(node, IsFirstRow | IsLastRow | IsTransition)) {
            let selectors = (0..height).flat_map(|row| [row == 0, row + 1 == height, row + 1 < height]);
            columns.push(selectors.map(F::from_bool).collect(), 3, 0);
        }
        columns
    }

    fn push(&mut self, cells: Cow<'a, [F]>, width: usize, rotation: usize) {
        let (view, inputs) = (self.views.len(), self.inputs()..self.inputs() + width);
        let strip = |first: usize| Strip { view, inputs: first..inputs.end.min(first + LANES) };
        self.strips.extend(inputs.clone().step_by(LANES).map(strip));
        self.views.push(View { cells, rotation, inputs });
    }

    pub fn inputs(&self) -> usize {
        self.views.last().map_or(0, |view| view.inputs.end)
    }

    pub fn blocks(&self) -> usize {
        self.height.div_ceil(LANES)
    }

    pub fn input(&self, part: usize, rotation: usize, column: usize) -> usize {
        let mut inputs = self.views[part * self.views_per_part + rotation].inputs.clone();
        inputs.nth(column).expect("a trace is as wide as its AIR")
    }

    /// The input that is 1 in the first row. Those for the last row, and for all rows but the last, follow it.
    pub fn first_selector(&self) -> usize {
        self.input(self.parts, 0, 0)
    }

    /// For each part, each column's value, followed by its rotation's if the AIR has rotations.
    pub fn openings(&self, value: impl Fn(usize) -> EF) -> Vec<Vec<EF>> {
        let inputs = |views: &[View]| {
            let columns = 0..views[0].inputs.len();
            columns.flat_map(|column| views.iter().map(move |view| view.inputs.start + column)).map(&value).collect()
        };
        self.views.chunks(self.views_per_part).take(self.parts).map(inputs).collect()
    }

    /// A strip's columns are in the lanes. Lanes past its end hold whatever follows.
    #[inline(always)]
    fn rows(&self, strip: &Strip, block: usize, rows: &mut [Lanes; LANES]) {
        let view = &self.views[strip.view];
        let (cells, width) = (&view.cells[strip.inputs.start - view.inputs.start..], view.inputs.len());
        let first = block * LANES + view.rotation;
        if (first + LANES - 1) * width + LANES > cells.len() {
            return self.wrapping_rows(cells, width, first, rows);
        }
        // Strips are read in order, and then the next block.
        let ahead = if width > 32 * LANES { 4 * LANES } else { width * LANES };
        for (at, row) in rows.iter_mut().enumerate() {
            let cells = cells[(first + at) * width..].first_chunk().expect("the last row is within the cells");
            prefetch(&cells[0], ahead);
            *row = Lanes::load(cells);
        }
    }

    fn wrapping_rows(&self, cells: &[F], width: usize, first: usize, rows: &mut [Lanes; LANES]) {
        for (at, row) in rows.iter_mut().enumerate() {
            let cells = &cells[((first + at) & (self.height - 1)) * width..];
            *row = match cells.first_chunk() {
                Some(cells) => Lanes::load(cells),
                None => Lanes::load(&std::array::from_fn(|lane| cells.get(lane).copied().unwrap_or_default())),
            };
        }
    }

    /// Gives the inputs of `strips` their values in one tile: on its rows, or else on `coset`.
    pub fn load(&self, strips: &[&Strip], tile: usize, coset: Option<&Coset>, registers: &mut [Quad]) {
        let mut square = [Lanes::ZERO; LANES];
        for (at, block) in (tile * TILE_BLOCKS..self.blocks()).take(TILE_BLOCKS).enumerate() {
            for strip in strips {
                self.rows(strip, block, &mut square);
                if let Some(coset) = coset {
                    coset.extend(&mut square);
                }
                transpose(&mut square);
                for (register, column) in registers[strip.inputs.clone()].iter_mut().zip(&square) {
                    register.0[at] = *column;
                }
            }
        }
    }

    /// Adds up each group's rows under `weights`. The result has every input for each run of sixteen groups.
    pub fn fold_groups(&self, weights: &[[Factor; 4]]) -> Vec<Vec<Quad>> {
        let run_blocks = 4 * weights.len();
        let fold_run = |squares: &mut Vec<[[Lanes; LANES]; 4]>, run: usize| {
            let mut rows = [Lanes::ZERO; LANES];
            for (at, block) in (run * run_blocks..self.blocks()).take(run_blocks).enumerate() {
                for (strip, squares) in self.strips.iter().zip(squares.iter_mut()) {
                    self.rows(strip, block, &mut rows);
                    for (lane, group) in (at * LANES / run_blocks..).zip(rows.as_chunks().0.chunks(weights.len())) {
                        let mut sum = Quad::ZERO;
                        for (rows, weights) in group.iter().zip(weights) {
                            sum = sum + Quad::weigh(*rows, weights.each_ref());
                        }
                        squares.iter_mut().zip(sum.0).for_each(|(square, coefficient)| square[lane] = coefficient);
                    }
                }
            }
            let mut inputs = Vec::with_capacity(self.inputs());
            for (strip, squares) in self.strips.iter().zip(squares) {
                squares.iter_mut().for_each(transpose);
                inputs.extend((0..strip.inputs.len()).map(|column| Quad(four!(at => squares[at][column]))));
            }
            inputs
        };
        let squares = || vec![[[Lanes::ZERO; LANES]; 4]; self.strips.len()];
        (0..self.blocks().div_ceil(run_blocks)).into_par_iter().map_init(squares, fold_run).collect()
    }
}
