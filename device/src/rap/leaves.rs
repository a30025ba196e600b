//! The fractions that LogUp sums: for each message in each row, its count over `alpha` plus its fingerprint.
//!
//! They are computed each time that they are read. What is stored is a column in the base field for each distinct
//! count and field, and messages share most of those.

use std::ops::Range;

use itertools::{Itertools, izip};
use openvm_stark_sdk::config::baby_bear_poseidon2::{EF, F};
use p3_field::PrimeCharacteristicRing;
use rayon::prelude::*;

use super::air::{Air, Combination};
use super::columns::TILE_BLOCKS;
use super::compile;
use super::lanes::{Factor, LANES, Lanes, Quad};
use super::prefetch::prefetch;
use super::program::with_registers;

const TASK_TILES: usize = 8;
const PREFETCH_BLOCKS: usize = 16;

/// A leaf is sixteen fractions in a run, as numerators and denominators.
type Leaf = (Lanes, Quad);

pub struct Leaves {
    pub alpha: EF,
    /// The columns, one after another.
    values: Vec<Lanes>,
    /// Those that fill whole leaves, in the protocol's order.
    messages: Vec<Message>,
    /// The leaves that follow, which the messages of AIRs shorter than a block share.
    tail: Vec<Leaf>,
}

/// Its columns are given by where they start among the values.
struct Message {
    leaves: Range<usize>,
    count: usize,
    fields: Vec<(usize, Factor)>,
    constant: EF,
}

impl Leaves {
    pub fn new(airs: &[Air], alpha: EF, beta: EF) -> Self {
        let nodes: Vec<_> = airs.par_iter().map(distinct_nodes).collect();
        let sizes: Vec<_> = airs.iter().zip(&nodes).map(|(air, nodes)| air.columns.blocks() * nodes.len()).collect();
        let mut values: Vec<_> = rayon::iter::repeat_n(Lanes::ZERO, sizes.iter().sum()).collect();
        let mut rest = &mut values[..];
        let shares: Vec<_> = sizes.iter().flat_map(|&size| rest.split_off_mut(..size)).collect();
        (airs, &nodes, shares).into_par_iter().for_each(|(air, nodes, share)| evaluate(air, nodes, share));

        let (mut messages, mut short, mut start) = (Vec::new(), Vec::new(), 0);
        for (air, nodes, size) in izip!(airs, nodes, sizes) {
            let (blocks, count_scale) = (air.columns.blocks(), air.count_scale());
            let column = |node: usize| start + blocks * nodes.partition_point(|&other| other < node);
            for (first, message) in (air.fractions.start / LANES..).step_by(blocks).zip(air.messages) {
                let mut fingerprint = Combination::default();
                fingerprint.add_fingerprint(&air.graph, message, beta, EF::ONE);
                let message = Message {
                    leaves: first..first + blocks,
                    count: column(message.count),
                    fields: fingerprint.nodes.iter().map(|&(node, weight)| (column(node), weight.into())).collect(),
                    constant: alpha + fingerprint.constant,
                };
                if air.columns.height >= LANES {
                    messages.push(message);
                } else {
                    let (counts, denominators) = message.leaf(&values);
                    short.extend((0..air.rows()).map(|row| (counts.lane(row) * count_scale, denominators.lane(row))));
                }
            }
            start += size;
        }
        short.resize(short.len().next_multiple_of(LANES), (F::ZERO, alpha));
        let leaf = |run: &[(F, EF); LANES]| (Lanes::load(&run.map(|at| at.0)), Quad::from_lanes(run.map(|at| at.1)));
        Self { alpha, values, messages, tail: short.as_chunks().0.iter().map(leaf).collect() }
    }

    /// Without those that are all padding.
    pub fn count(&self) -> usize {
        self.start_of(self.messages.len()) + self.tail.len()
    }

    /// Reads the leaves from `next` on, and then padding without end.
    pub fn reader(&self, next: usize) -> Reader<'_> {
        let message = self.messages.partition_point(|message| message.leaves.end <= next);
        Reader { leaves: self, message, block: next - self.start_of(message) }
    }

    fn start_of(&self, message: usize) -> usize {
        self.messages[..message].last().map_or(0, |before| before.leaves.end)
    }
}

/// Its counts, and the fields that are not constants, in rising order.
fn distinct_nodes(air: &Air) -> Vec<usize> {
    let fields = air.messages.iter().flat_map(|message| &message.message).copied();
    let varying = fields.filter(|&node| air.graph.constant(node).is_none());
    varying.chain(air.messages.iter().map(|message| message.count)).sorted_unstable().dedup().collect()
}

/// Writes a column for each of `nodes`.
fn evaluate(air: &Air, nodes: &[usize], columns: &mut [Lanes]) {
    let (program, homes) = compile::keeping(&air.graph, nodes);
    let (strips, blocks) = (air.strips([&program].into_iter()), air.columns.blocks());
    // A task has some rows, and so a piece of each column.
    let task_blocks = TASK_TILES * TILE_BLOCKS;
    let mut tasks: Vec<Vec<&mut [Lanes]>> = (0..blocks.div_ceil(task_blocks)).map(|_| Vec::new()).collect();
    for column in columns.chunks_mut(blocks) {
        tasks.iter_mut().zip(column.chunks_mut(task_blocks)).for_each(|(task, piece)| task.push(piece));
    }
    tasks.into_par_iter().enumerate().for_each(|(task, mut pieces)| {
        with_registers(program.registers, |registers| {
            for tile in 0..blocks.div_ceil(TILE_BLOCKS).min(TASK_TILES) {
                air.columns.load(&strips, task * TASK_TILES + tile, None, registers);
                program.run::<false>(registers, |_, _| ());
                for (&home, piece) in homes.iter().zip(&mut pieces) {
                    for (value, computed) in piece[tile * TILE_BLOCKS..].iter_mut().zip(&registers[home as usize].0) {
                        prefetch(value, TILE_BLOCKS);
                        *value = *computed;
                    }
                }
            }
        });
    });
}

pub struct Reader<'a> {
    leaves: &'a Leaves,
    message: usize,
    block: usize,
}

impl Reader<'_> {
    #[inline(always)]
    pub fn read(&mut self) -> Leaf {
        let (leaves, block) = (self.leaves, self.block);
        self.block += 1;
        let Some(message) = leaves.messages.get(self.message) else {
            return leaves.tail.get(block).copied().unwrap_or((Lanes::ZERO, Quad::splat(leaves.alpha)));
        };
        if self.block == message.leaves.len() {
            (self.message, self.block) = (self.message + 1, 0);
        }
        message.leaf(&leaves.values[block..])
    }
}

impl Message {
    /// For the block that `values` has been moved on by.
    #[inline(always)]
    fn leaf(&self, values: &[Lanes]) -> Leaf {
        let mut denominator = Quad::splat(self.constant);
        let rest = add_fields::<4>(&mut denominator, &self.fields, values);
        let rest = add_fields::<2>(&mut denominator, rest, values);
        add_fields::<1>(&mut denominator, rest, values);
        (fetch(&values[self.count]), denominator)
    }
}

/// Adds `N` at a time, and returns those left over.
#[inline(always)]
fn add_fields<'a, const N: usize>(
    sum: &mut Quad,
    fields: &'a [(usize, Factor)],
    values: &[Lanes],
) -> &'a [(usize, Factor)] {
    let (groups, rest) = fields.as_chunks::<N>();
    for group in groups.iter().map(<[_; N]>::each_ref) {
        *sum = *sum + Quad::weigh(group.map(|field| fetch(&values[field.0])), group.map(|field| &field.1));
    }
    rest
}

#[inline(always)]
fn fetch(value: &Lanes) -> Lanes {
    prefetch(value, PREFETCH_BLOCKS);
    *value
}
