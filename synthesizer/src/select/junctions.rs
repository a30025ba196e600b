//! Finds the registers that are worth handing from row to row.
//!
//! A path has two *ports*, where its rows start and where they end. Ports that often meet in the parse form a
//! *junction*, which has one bundle. Rows that meet across junctions, or meet stock rows, pay for bridges.

use std::cmp::Reverse;

use optiprof_chip::{Bridge, Bundle, Bus, Chip, Message, Slot, Step, cost};
use optiprof_fallback::Tolls;
use optiprof_program::{Reg, Space};
use rustc_hash::FxHashMap;

use super::Unit;

/// The share of rows that miss, so that their registers go back to memory and have to be fetched again.
const MISSES: f64 = 0.02;
/// One limb of a timestamp, which is a byte or wider.
const LIMB: f32 = cost::CELL + (cost::LOOKUP + cost::BYTE_CHECK) / 2.0;
/// The bytes of a register that a row only passes on.
const IDLE: f32 = 4.0 * cost::CELL;
/// How often each junction chooses again, given what the others have chosen.
const SWEEPS: usize = 3;

/// How a path's chip uses registers when it carries none.
#[derive(Clone, Copy)]
pub struct Registers {
    touched: Bundle,
    /// Those that only some of a shape's sites touch, or not in the same role. It cannot carry them.
    barred: Bundle,
    /// What the row pays for the timestamp of each.
    timestamps: [f32; 32],
}

impl Registers {
    pub fn new(chip: &Chip) -> Self {
        let mut own = Self { touched: Bundle::EMPTY, barred: Bundle::EMPTY, timestamps: [LIMB; 32] };
        let is_receipt = |message: &&Message| message.bus == Bus::Memory && message.received;
        let limbs = chip.circuit.messages.iter().filter(is_receipt).map(|message| {
            Vec::from_iter(message.fields[6].terms.iter().map(|term| term.0).filter(|&cell| cell != Slot::CLOCK))
        });
        let (limbs, mut users) = (Vec::from_iter(limbs), FxHashMap::<_, f32>::default());
        limbs.iter().flatten().for_each(|&limb| *users.entry(limb).or_default() += 1.0);
        let reads = chip.steps.iter().filter(|step| matches!(step, Step::Read { .. }));
        for (read, limbs) in reads.zip(&limbs) {
            let Step::Read { space: Space::Registers, pointer, .. } = *read else { continue };
            match chip.steps[pointer.index()] {
                Step::Constant(pointer) => {
                    own.touched.0 |= 1 << (pointer / 4);
                    own.timestamps[pointer as usize / 4] = limbs.iter().map(|limb| LIMB / users[limb]).sum();
                }
                ref other => other.as_parameter().into_iter().flatten().for_each(|at| own.barred.0 |= 1 << (at / 4)),
            }
        }
        own
    }

    /// What a row pays for the register, if it is handed in and on as `carried` says.
    fn cost(&self, register: Reg, carried: [bool; 2]) -> f32 {
        let through_memory = [cost::ACCESS / 2.0 + self.timestamps[register.index()], cost::ACCESS / 2.0];
        let messages: f32 =
            [0, 1].map(|side| if carried[side] { cost::CARRIED } else { through_memory[side] }).iter().sum();
        match carried.contains(&true) {
            true if self.barred.has(register) => f32::INFINITY,
            _ if self.touched.has(register) => messages,
            true => messages + IDLE,
            false => 0.0,
        }
    }

    /// What the bundles take off a row.
    pub fn saving(&self, bundles: [Bundle; 2]) -> f32 {
        let of = |register| self.cost(register, [false; 2]) - self.cost(register, bundles.map(|own| own.has(register)));
        Bundle(bundles[0].0 | bundles[1].0).registers().map(of).sum()
    }
}

/// Path `n` starts at port `2n` and ends at port `2n + 1`.
pub struct Junctions<'a> {
    /// By path, and `None` for a tile.
    registers: &'a [Option<Registers>],
    tolls: &'a Tolls,
    rows: Vec<f64>,
    /// By port: the ports that come right after it, and how often.
    next: Vec<Vec<(usize, u32)>>,
    /// The ports of each, in order.
    junctions: Vec<Vec<usize>>,
}

impl<'a> Junctions<'a> {
    /// Joins ports along their busiest edges first, wherever that loses nothing with bundles of these sizes.
    pub fn new(parse: &[Vec<Unit>], registers: &'a [Option<Registers>], tolls: &'a Tolls, sizes: &[usize]) -> Self {
        let (ports, mut rows, mut counts) = (2 * registers.len(), vec![0.0; registers.len()], FxHashMap::default());
        parse.iter().flatten().filter_map(|unit| unit.path).for_each(|path| rows[path] += 1.0);
        for (first, second) in
            parse.iter().flat_map(|units| units.windows(2)).filter_map(|two| two[0].path.zip(two[1].path))
        {
            *counts.entry([2 * first + 1, 2 * second]).or_default() += 1;
        }
        let (mut edges, mut next) = (Vec::from_iter(counts), vec![Vec::new(); ports]);
        edges.sort_unstable_by_key(|&(ends, count)| (Reverse(count), ends));
        edges.iter().for_each(|&([from, to], count)| next[from].push((to, count)));
        let mut own = Self { registers, tolls, rows, next, junctions: (0..ports).map(|port| vec![port]).collect() };

        let (mut homes, mut gains) = (Vec::from_iter(0..ports), vec![0.0; ports]);
        let nothing = vec![Bundle::EMPTY; ports];
        // An edge that is turned down at first may pay once the junctions have grown.
        for [a, b] in edges.iter().chain(&edges).map(|edge| edge.0) {
            let (a, b) = (homes[a], homes[b]);
            if a == b {
                continue;
            }
            let mut joined = [&own.junctions[a][..], &own.junctions[b]].concat();
            joined.sort_unstable();
            let (gain, _) = own.best(&joined, &nothing, sizes);
            // A junction may gain nothing until it has most of its ports, but a shape could keep it from ever gaining.
            let is_free = |port: &usize| registers[port / 2].is_some_and(|path| path.barred.is_empty());
            if gain > gains[a] + gains[b] || (gain == gains[a] + gains[b] && joined.iter().all(is_free)) {
                joined.iter().for_each(|&port| homes[port] = a);
                (own.junctions[a], own.junctions[b], gains[a]) = (joined, Vec::new(), gain);
            }
        }
        own.junctions.retain(|ports| ports.len() > 1);
        own
    }

    /// The bundles of each path, all of these sizes, and what they save on the parse with their bridges paid for.
    pub fn bundles(&self, sizes: &[usize]) -> (Vec<[Bundle; 2]>, f64) {
        let mut bundles = vec![Bundle::EMPTY; self.next.len()];
        for ports in std::iter::repeat_n(&self.junctions, SWEEPS).flatten() {
            let (_, bundle) = self.best(ports, &bundles, sizes);
            ports.iter().for_each(|&port| bundles[port] = bundle);
        }
        let tolls: f64 =
            self.junctions.iter().map(|ports| self.toll(self.crossings(ports), bundles[ports[0]].len())).sum();
        let by_path = bundles.as_chunks().0.to_vec();
        let paths = by_path.iter().zip(self.registers).zip(&self.rows);
        let saved = paths.map(|((&bundles, own), rows)| rows * f64::from(own.map_or(0.0, |own| own.saving(bundles))));
        let gain = saved.sum::<f64>() - tolls;
        (by_path, gain)
    }

    /// The entries and the exits of a junction.
    fn crossings(&self, ports: &[usize]) -> [f64; 2] {
        let inner = ports.iter().flat_map(|&port| &self.next[port]).filter(|edge| ports.binary_search(&edge.0).is_ok());
        let inner: f64 = inner.map(|edge| f64::from(edge.1)).sum();
        let rows = |side| ports.iter().filter(|&port| port % 2 == side).map(|port| self.rows[port / 2]).sum::<f64>();
        [0, 1].map(|side| rows(side) - inner + MISSES * rows(1 - side))
    }

    fn toll(&self, [entries, exits]: [f64; 2], size: usize) -> f64 {
        entries * f64::from(self.tolls.of(Bridge::Entry, size)) + exits * f64::from(self.tolls.of(Bridge::Exit, size))
    }

    /// The most that a junction gains, and with which bundle, if the other ports have theirs.
    fn best(&self, ports: &[usize], bundles: &[Bundle], sizes: &[usize]) -> (f64, Bundle) {
        let mut gains: Vec<_> = (1..32).map(|register| (0.0, Reg(register))).collect();
        for both in ports.chunk_by(|a, b| a / 2 == b / 2) {
            let (path, ends) = (both[0] / 2, [both[0] & !1, both[0] | 1]);
            let Some(own) = &self.registers[path] else { continue };
            for (gain, register) in &mut gains {
                let [without, with] = [false, true].map(|here| {
                    own.cost(
                        *register,
                        ends.map(|end| if both.contains(&end) { here } else { bundles[end].has(*register) }),
                    )
                });
                *gain += self.rows[path] * f64::from(without - with);
            }
        }
        gains.sort_by(|a, b| b.0.total_cmp(&a.0));
        let crossings = self.crossings(ports);
        let net = |size: usize| gains[..size].iter().map(|gain| gain.0).sum::<f64>() - self.toll(crossings, size);
        let better = |best: (f64, usize), &size: &usize| if net(size) > best.0 { (net(size), size) } else { best };
        let (gain, size) = sizes.iter().fold((0.0, 0), better);
        (gain, gains[..size].iter().map(|gain| gain.1).collect())
    }
}
