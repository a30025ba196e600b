//! The fractions that LogUp sums: for each message in each row, its count over `alpha` plus its fingerprint.

use openvm_stark_sdk::config::baby_bear_poseidon2::{EF, F};
use p3_field::PrimeCharacteristicRing;
use rayon::prelude::*;

use super::air::{Air, Combination};
use super::columns::TILE_BLOCKS;
use super::compile;
use super::lanes::{Factor, Lanes, Quad, factors, four};
use super::program::{Register, with_registers};

const TASK_TILES: usize = 8;

/// Sixteen fractions.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub numerator: Lanes,
    pub denominator: Quad,
}

enum Count {
    Constant(F),
    Computed(Register),
}

/// Where a message is, once the AIR's program has run.
struct Message {
    count: Count,
    fields: Vec<([Register; 4], [Factor; 4])>,
    constant: EF,
}

/// In the protocol's order, without the padding to a power of two.
pub fn leaves(airs: &[Air], alpha: EF, beta: EF) -> Vec<Leaf> {
    let blank = Leaf { numerator: Lanes::ZERO, denominator: Quad::ZERO };
    let mut leaves: Vec<_> = rayon::iter::repeat_n(blank, airs.iter().map(Air::leaves).sum()).collect();
    let mut rest = &mut leaves[..];
    let shares: Vec<_> = airs.iter().flat_map(|air| rest.split_off_mut(..air.leaves())).collect();
    airs.par_iter().zip(shares).for_each(|(air, share)| fill(air, share, alpha, beta));
    leaves
}

fn fill(air: &Air, leaves: &mut [Leaf], alpha: EF, beta: EF) {
    let (graph, blocks) = (&air.graph, air.columns.blocks());
    let nodes = air.messages.iter().flat_map(|message| [&message.count].into_iter().chain(&message.message));
    let outputs: Vec<_> = nodes.copied().filter(|&node| graph.constant(node).is_none()).collect();
    let (program, homes) = compile::keeping(graph, &outputs);
    let mut homes = homes.into_iter();
    let mut next_home = || homes.next().expect("each output has a register");
    let messages = air.messages.iter().map(|message| {
        let count = graph.constant(message.count).map_or_else(|| Count::Computed(next_home()), Count::Constant);
        let mut fingerprint = Combination::default();
        fingerprint.add_fingerprint(graph, message, beta, EF::ONE);
        let (homes, weights): (Vec<_>, Vec<_>) = fingerprint.nodes.iter().map(|node| (next_home(), node.1)).unzip();
        let groups = homes.chunks(4).map(|group| four!(at => group[at % group.len()]));
        Message { count, fields: groups.zip(factors(&weights)).collect(), constant: alpha + fingerprint.constant }
    });
    let messages: Vec<_> = messages.collect();

    // A task has some rows, and so a piece of each message's leaves.
    let task_blocks = TASK_TILES * TILE_BLOCKS;
    let mut tasks: Vec<Vec<&mut [Leaf]>> = (0..blocks.div_ceil(task_blocks)).map(|_| Vec::new()).collect();
    for of_message in leaves.chunks_mut(blocks) {
        tasks.iter_mut().zip(of_message.chunks_mut(task_blocks)).for_each(|(task, piece)| task.push(piece));
    }
    let (strips, count_scale) = (air.strips([&program].into_iter()), air.count_scale());
    tasks.into_par_iter().enumerate().for_each(|(task, mut pieces)| {
        with_registers(program.registers, |registers| {
            for tile in 0..blocks.div_ceil(TILE_BLOCKS).min(TASK_TILES) {
                air.columns.load(&strips, task * TASK_TILES + tile, None, registers);
                program.run::<false>(registers, |_, _| ());
                for (message, piece) in messages.iter().zip(&mut pieces) {
                    for (block, leaf) in piece[tile * TILE_BLOCKS..].iter_mut().take(TILE_BLOCKS).enumerate() {
                        *leaf = message.leaf(registers, block, count_scale);
                    }
                }
            }
        });
    });
}

impl Message {
    #[inline(always)]
    fn leaf(&self, registers: &[Quad], block: usize, count_scale: F) -> Leaf {
        let value = |register: Register| registers[register as usize].0[block];
        let count = match self.count {
            Count::Constant(count) => Lanes::splat(count),
            Count::Computed(register) => value(register),
        };
        let mut denominator = Quad::splat(self.constant);
        for (homes, weights) in &self.fields {
            denominator = denominator + Quad::weigh(four!(at => value(homes[at])), weights);
        }
        Leaf { numerator: count * Lanes::splat(count_scale), denominator }
    }
}
