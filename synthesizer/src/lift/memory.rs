//! Loads and stores, as accesses to whole words.
//!
//! Accesses that share a tick cannot meet in one word, because the memory bus gives each word a strictly
//! increasing history. So within a tick a store changes no other word, and each word is touched once. Where
//! words do meet in the samples, the row moves to its next tick, and the bus carries values from one to the next.
//! A word from an earlier tick still serves loads, until a store that might have reached it.

use optiprof_chip::{Check, FactKind, Linear, Reach, Slot, Spot, Step, View, cost};
use optiprof_program::AluOp;

use super::{Condition, Lifter, Place, per_site};
use crate::trace::{Sample, noise};

/// Roughly what a row loses by a needless tick.
const TICK_COST: f32 = cost::ACCESS / 2.0;
/// Roughly what it saves by one lane less.
const LANE_COST: f32 = 4.0 * cost::CELL;

#[derive(Default)]
pub struct Words {
    pub views: Vec<View>,
    /// The loads and stores so far.
    pub reaches: Vec<Reach>,
    /// The words whose values are known.
    cached: Vec<Cached>,
    tick: u32,
}

#[derive(Clone, Copy)]
struct Cached {
    spot: Spot,
    pointer: Slot,
    access: usize,
}

/// The bytes of one load or store, counted from a view's origin.
#[derive(Clone, Copy)]
struct Span {
    view: usize,
    start: i32,
    size: i32,
}

impl Lifter<'_> {
    pub(super) fn load(&mut self, address: Slot, size: i32) -> Slot {
        let span = self.span(address, size);
        let words = self.reach(span, false);
        if let (4, [(_, access)]) = (size, &words[..]) {
            return self.graph.known(self.accesses[*access].after);
        }
        let mut bytes = [self.graph.constant(0); 4];
        for (offset, byte) in (span.start..span.start + size).zip(&mut bytes) {
            *byte = self.pick(span.view, |lifter, lane| {
                let index = (lane + offset).div_euclid(4);
                let access = words[words.partition_point(|word| word.0 < index)].1;
                lifter.graph.byte(lifter.accesses[access].after, (lane + offset).rem_euclid(4) as u32)
            });
        }
        if size == 1 { bytes[0] } else { self.graph.build(Step::Pack(bytes)) }
    }

    pub(super) fn store(&mut self, address: Slot, size: i32, value: Slot) {
        let span = self.span(address, size);
        for (index, access) in self.reach(span, true) {
            let old = self.accesses[access].after;
            let mut byte = |position: i32| {
                self.pick(span.view, |lifter, lane| match 4 * index + position - lane - span.start {
                    stored if (0..size).contains(&stored) => lifter.graph.byte(value, stored as u32),
                    _ => lifter.graph.byte(old, position as u32),
                })
            };
            let merged = (size < 4).then(|| [0, 1, 2, 3].map(&mut byte));
            self.accesses[access].after = merged.map_or(value, |bytes| self.graph.build(Step::Pack(bytes)));
        }
        let (accesses, tick) = (&self.accesses, self.words.tick);
        self.words.cached.retain(|word| accesses[word.access].tick == tick);
    }

    /// Writes the current tick's words back and starts the next tick, whose number it returns.
    pub(super) fn tick(&mut self) -> u32 {
        for access in 0..self.accesses.len() {
            if self.accesses[access].tick == self.words.tick && matches!(self.accesses[access].place, Place::Word(_)) {
                self.write_back(access);
            }
        }
        self.words.tick += 1;
        self.words.tick
    }

    fn pick(&mut self, view: usize, mut option: impl FnMut(&mut Self, i32) -> Slot) -> Slot {
        let (address, lanes) = (self.words.views[view].lane, self.words.views[view].lanes.clone());
        let options = [0, 1, 2, 3].map(|lane| option(self, if lanes.contains(&lane) { lane } else { lanes[0] } as i32));
        self.graph.build(Step::Pick { address, options })
    }

    /// Finds a view in which the access is aligned whatever the lane, or starts one at its address.
    fn span(&mut self, address: Slot, size: i32) -> Span {
        let (base, offset) = self.graph.split_offset(address);
        self.note_pointer(base, offset);
        for (view, seen) in self.words.views.iter().enumerate() {
            let start = offset.wrapping_sub(seen.offset) as i32;
            let aligned = |&lane: &u32| (lane as i32 + start) % size == 0;
            if seen.base == base && start.unsigned_abs() < 1 << 24 && seen.lanes.iter().all(aligned) {
                return Span { view, start, size };
            }
        }
        let lane = self.graph.evidence.push(Step::Bits { of: address, shift: 0, width: 2 });
        let lanes = self.lanes(address, lane, size as u32);
        self.words.views.push(View { origin: address, base, offset, lane, lanes });
        Span { view: self.words.views.len() - 1, start: 0, size }
    }

    /// A word that is further from the address than an instruction's offset reaches is an index, not a pointer.
    pub(super) fn note_pointer(&mut self, base: Slot, offset: u32) {
        let is_offset = |word: u32| (word as i32).unsigned_abs() <= 1 << 11;
        let steps = &self.graph.evidence.steps;
        let is_listed_offset = |slot| per_site(steps, slot).is_some_and(|words| words.into_iter().all(is_offset));
        let base = match steps[base.index()] {
            Step::Alu(AluOp::Add, a, b) if is_listed_offset(b) => a,
            Step::Alu(AluOp::Add, a, b) if is_listed_offset(a) => b,
            _ => base,
        };
        self.pointers.extend(is_offset(offset).then_some(base));
    }

    fn lanes(&mut self, address: Slot, lane: Slot, size: u32) -> Vec<u32> {
        let mut lanes: Vec<_> = (0..4).step_by(size as usize).collect();
        if let Some(address) = self.graph.as_constant(address) {
            self.graph.contradicted |= !lanes.contains(&(address % 4));
            return vec![address % 4 / size * size];
        }
        let evidence = &mut self.graph.evidence;
        if size > 1 {
            let misalignment = evidence.push(Step::Bits { of: lane, shift: 0, width: size.ilog2() });
            evidence.require(Check::Domain, &misalignment.into(), 0);
        }
        for unused in lanes.clone() {
            let evidence = &mut self.graph.evidence;
            if lanes.len() > 1
                && evidence.likely(FactKind::Alignment, LANE_COST, &lane.into(), |lane| lane != i64::from(unused))
            {
                let used = self.graph.with(AluOp::Equal, lane, unused);
                self.graph.evidence.require(Check::Fact(FactKind::Alignment), &used.into(), 0);
                lanes.retain(|&lane| lane != unused);
            }
        }
        lanes
    }

    /// The index and access of every word that the span can touch, in order. A store's are all in this tick.
    fn reach(&mut self, span: Span, storing: bool) -> Vec<(i32, usize)> {
        let Span { view, start, size } = span;
        let lanes = &self.words.views[view].lanes;
        let index = |lane: u32, offset: i32| (lane as i32 + start + offset).div_euclid(4);
        let spots = (index(lanes[0], 0)..=index(lanes[lanes.len() - 1], size - 1)).map(|index| Spot { view, index });

        let mut clash = false;
        for spot in spots.clone() {
            if self.find(spot, storing).is_none() {
                clash |= !self.merge(spot, storing) && self.clashes(spot);
            }
        }
        if clash {
            self.tick();
        }
        let words: Vec<_> =
            spots.map(|spot| (spot.index, self.find(spot, storing).unwrap_or_else(|| self.open_word(spot)))).collect();
        let reads = words.iter().map(|&(_, access)| self.accesses[access].before).collect();
        self.words.reaches.push(Reach {
            view,
            offset: self.words.views[view].offset.wrapping_add_signed(start),
            reads,
        });
        words
    }

    /// The cached words that an access may use.
    fn usable(&self, storing: bool) -> Vec<Cached> {
        let usable = |word: &&Cached| !storing || self.accesses[word.access].tick == self.words.tick;
        self.words.cached.iter().filter(usable).copied().collect()
    }

    fn find(&self, spot: Spot, storing: bool) -> Option<usize> {
        let word = self.words.cached.iter().rev().find(|word| word.spot == spot)?;
        (!storing || self.accesses[word.access].tick == self.words.tick).then_some(word.access)
    }

    fn pointer(&mut self, Spot { view, index }: Spot) -> Slot {
        let first = self.graph.with(AluOp::And, self.words.views[view].origin, !3);
        self.graph.with(AluOp::Add, first, (4 * index) as u32)
    }

    /// Lets the word share the access of another view's word, if the two are nearly always one.
    fn merge(&mut self, spot: Spot, storing: bool) -> bool {
        let pointer = self.pointer(spot);
        for other in self.usable(storing).into_iter().filter(|other| other.spot.view != spot.view) {
            let (evidence, distance) = (&mut self.graph.evidence, Linear::from(pointer) - other.pointer);
            if evidence.typical(&distance) == Some(0) && evidence.guess(FactKind::Alias, cost::ACCESS, &distance, 0) {
                let Place::Word(own) = self.accesses[other.access].place else { unreachable!("only words are cached") };
                self.graph.conditions.push(Condition::SameWord([spot, own]));
                self.words.cached.push(Cached { spot, pointer, access: other.access });
                return true;
            }
        }
        false
    }

    /// Whether the word meets another of this tick too often to count those rows as misses, or whether it does is secret.
    fn clashes(&mut self, spot: Spot) -> bool {
        let pointer = self.pointer(spot);
        let others: Vec<_> = self.usable(true).into_iter().filter(|other| other.spot.view != spot.view).collect();
        let mut pointers = others.iter().map(|other| other.pointer).chain([pointer]);
        if !others.is_empty() && pointers.any(|pointer| self.is_secret_address(pointer)) {
            return true;
        }
        let distances: Vec<_> = others.iter().map(|other| Linear::from(pointer) - other.pointer).collect();
        distances.iter().any(|distance| {
            let apart = self.graph.evidence.tolerates(TICK_COST, distance, |distance| distance != 0);
            if apart {
                self.graph.evidence.give_up(distance, |distance| distance == 0);
            }
            !apart
        })
    }

    fn open_word(&mut self, spot: Spot) -> usize {
        let (pointer, skipped) = (self.pointer(spot), self.words.reaches.len());
        let pointers = self.graph.evidence.values(pointer).iter().map(|&pointer| pointer as u32);
        let word = |(&sample, pointer): (&Sample, _)| {
            self.trace
                .next_access(sample, skipped, pointer)
                .map_or(noise(sample.position, pointer), |access| access.word)
                .into()
        };
        let values: Vec<i64> = self.samples.iter().zip(pointers).map(word).collect();
        let access = self.open(Place::Word(spot), pointer, self.words.tick, values.into_iter());
        self.words.cached.push(Cached { spot, pointer, access });
        access
    }
}
