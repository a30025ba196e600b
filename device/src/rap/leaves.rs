//! The fractions that LogUp sums: for each message in each row, its count over `alpha` plus its fingerprint.
//!
//! They are computed each time that they are read. What is stored is a column in the base field for each distinct
//! count and field, and messages share most of those.

use itertools::Itertools;
use openvm_stark_sdk::config::baby_bear_poseidon2::{EF, F};
use p3_field::PrimeCharacteristicRing;
use rayon::prelude::*;

use super::air::{Air, Combination};
use super::columns::TILE_BLOCKS;
use super::compile;
use super::lanes::{Factor, Lanes, Quad};
use super::prefetch::prefetch;
use super::program::with_registers;

const TASK_TILES: usize = 8;
const PREFETCH_BLOCKS: usize = 16;

/// In the protocol's order: all rows of one message, and then the next. A leaf is the sixteen fractions of a block.
pub struct Leaves {
    pub alpha: EF,
    /// The columns, one after another.
    values: Vec<Lanes>,
    messages: Vec<Message>,
}

/// Its columns are given by where they start among the values.
struct Message {
    first_leaf: usize,
    blocks: usize,
    count: usize,
    count_scale: F,
    fields: Vec<(usize, Factor)>,
    constant: EF,
}

impl Leaves {
    pub fn new(airs: &[Air], alpha: EF, beta: EF) -> Self {
        let (mut messages, mut nodes_by_air, mut stored) = (Vec::new(), Vec::new(), 0);
        for air in airs {
            let (blocks, count_scale) = (air.columns.blocks(), air.count_scale());
            let fields = air.messages.iter().flat_map(|message| &message.message);
            let nodes = fields.copied().filter(|&node| air.graph.constant(node).is_none());
            let nodes = nodes.chain(air.messages.iter().map(|message| message.count));
            let nodes: Vec<_> = nodes.sorted_unstable().dedup().collect();
            let column = |node: usize| stored + blocks * nodes.partition_point(|&other| other < node);
            for (index, message) in air.messages.iter().enumerate() {
                let mut fingerprint = Combination::default();
                fingerprint.add_fingerprint(&air.graph, message, beta, EF::ONE);
                messages.push(Message {
                    first_leaf: air.first_leaf + index * blocks,
                    blocks,
                    count: column(message.count),
                    count_scale,
                    fields: fingerprint.nodes.iter().map(|&(node, weight)| (column(node), weight.into())).collect(),
                    constant: alpha + fingerprint.constant,
                });
            }
            stored += blocks * nodes.len();
            nodes_by_air.push(nodes);
        }
        let mut values: Vec<_> = rayon::iter::repeat_n(Lanes::ZERO, stored).collect();
        let mut rest = &mut values[..];
        let share = |(air, nodes): (&Air, &Vec<usize>)| rest.split_off_mut(..air.columns.blocks() * nodes.len());
        let shares: Vec<_> = airs.iter().zip(&nodes_by_air).flat_map(share).collect();
        (airs, nodes_by_air, shares).into_par_iter().for_each(|(air, nodes, share)| evaluate(air, &nodes, share));
        Self { alpha, values, messages }
    }

    /// Without the padding.
    pub fn count(&self) -> usize {
        self.messages.last().map_or(0, |message| message.first_leaf + message.blocks)
    }

    /// Reads the leaves from `next` on, and then padding without end.
    pub fn reader(&self, next: usize) -> Reader<'_> {
        let passed = self.messages.partition_point(|message| message.first_leaf + message.blocks <= next);
        let block = self.messages.get(passed).map_or(0, |message| next - message.first_leaf);
        Reader { leaves: self, message: passed, block }
    }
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
    /// Numerators and denominators.
    #[inline(always)]
    pub fn read(&mut self) -> (Lanes, Quad) {
        let Some(message) = self.leaves.messages.get(self.message) else {
            return (Lanes::ZERO, Quad::splat(self.leaves.alpha));
        };
        let values = &self.leaves.values[self.block..];
        self.block += 1;
        if self.block == message.blocks {
            (self.message, self.block) = (self.message + 1, 0);
        }
        let mut denominator = Quad::splat(message.constant);
        let rest = add_fields::<4>(&mut denominator, &message.fields, values);
        let rest = add_fields::<2>(&mut denominator, rest, values);
        add_fields::<1>(&mut denominator, rest, values);
        let count = fetch(&values[message.count]);
        (if message.count_scale == F::ONE { count } else { count * Lanes::splat(message.count_scale) }, denominator)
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
