//! Loads and stores on symbols, each through the accesses that the derivation names for it.
//!
//! The memory bus gives each word one history with rising timestamps. So two accesses at one tick are different words,
//! and an access receives what the latest one before it left. That is what the program finds there, provided that no
//! store has yet gone through a later tick and none will still go through an earlier one.

use optiprof_chip::{Slot, Spot, View};
use optiprof_program::AluOp;

use super::Machine;
use super::terms::{Head, Term};
use crate::{Checked, require};

/// The words that a load or store can touch.
struct Span<'a> {
    view: &'a View,
    /// Where the address is in the first word, if the lane is 0.
    start: i64,
    reads: &'a [Slot],
}

impl<'a> Machine<'a> {
    fn span(&mut self, address: Term, size: u8, storing: bool) -> Checked<Span<'a>> {
        let reach = self.reaches.next().ok_or("a load or store is unaccounted for")?;
        let view = self.chip.derivation.views.get(reach.view).ok_or("there is no such view")?;
        let base = self.steps.term(view.base)?;
        let [origin, reached] =
            [view.offset, reach.offset].map(|offset| self.steps.terms.with(AluOp::Add, base, offset));
        require(self.steps.is(view.origin, origin) && self.steps.terms.same(address, reached), "the address differs")?;

        // The origin less its lane is aligned, since the bus took it as a pointer.
        let (distance, size) = (i64::from(reach.offset.wrapping_sub(view.offset) as i32), i64::from(size));
        let starts: Vec<_> = view.lanes.iter().map(|&lane| i64::from(lane) + distance).collect();
        require(starts.iter().all(|start| start % size == 0), "an access may be misaligned")?;
        let [first, last] = [starts[0], starts[starts.len() - 1]].map(|start| start.div_euclid(4));
        require(reach.reads.len() as i64 == last - first + 1, "an access may touch a word that is not read")?;

        let mut ticks = Vec::new();
        for (&read, index) in reach.reads.iter().zip(first as i32..) {
            let spot = Spot { view: reach.view, index };
            let is_there = |&own: &Spot| own == spot || self.findings.same_words.contains(&[spot, own]);
            require(self.findings.spots.get(&read).is_some_and(is_there), "a read is of another word")?;
            ticks.push(self.exchange.access(read)?.tick);
        }
        self.latest_tick = ticks.iter().copied().fold(self.latest_tick, u32::max);
        if storing {
            self.stored_tick = self.latest_tick;
        }
        require(ticks.iter().all(|&tick| tick >= self.stored_tick), "a store and an access are out of order")?;

        Ok(Span { view, start: distance - 4 * first, reads: &reach.reads })
    }

    pub(super) fn word(&self, read: Slot) -> Checked<Term> {
        self.written.get(&read).copied().map_or_else(|| self.steps.term(read), Ok)
    }

    /// A byte that depends on the lane. `source` gives its word and its index, from where the span then starts.
    fn by_lane(&mut self, span: &Span, source: impl Fn(i64) -> (Term, i64)) -> Checked<Term> {
        let mut operands = vec![self.steps.term(span.view.lane)?];
        for lane in 0..4 {
            // A lane that cannot occur repeats one that can.
            let lane = if span.view.lanes.contains(&lane) { lane } else { span.view.lanes[0] };
            let (word, index) = source(span.start + i64::from(lane));
            operands.push(self.steps.terms.add(Head::Byte(index as u32), &[word]));
        }
        Ok(self.steps.terms.add(Head::Pick, &operands))
    }

    /// The value, not yet extended by its sign.
    pub(super) fn load(&mut self, address: Term, size: u8) -> Checked<Term> {
        let span = self.span(address, size, false)?;
        let words = span.reads.iter().map(|&read| self.word(read)).collect::<Checked<Vec<_>>>()?;
        if size == 4 {
            return Ok(words[0]);
        }
        let byte = |offset| self.by_lane(&span, |start| (words[start as usize / 4], start % 4 + offset));
        let bytes = (0..size.into()).map(byte).collect::<Checked<Vec<_>>>()?;
        Ok(if size == 1 { bytes[0] } else { self.steps.terms.add(Head::Pack, &bytes) })
    }

    pub(super) fn store(&mut self, address: Term, size: u8, value: Term) -> Checked {
        let span = self.span(address, size, true)?;
        for (&read, word_start) in span.reads.iter().zip((0..).step_by(4)) {
            let old = self.word(read)?;
            let byte = |index: i64| {
                self.by_lane(&span, |start| match word_start + index - start {
                    stored if (0..size.into()).contains(&stored) => (value, stored),
                    _ => (old, index),
                })
            };
            let bytes = (size < 4).then(|| (0..4).map(byte).collect::<Checked<Vec<_>>>()).transpose()?;
            self.written.insert(read, bytes.map_or(value, |bytes| self.steps.terms.add(Head::Pack, &bytes)));
        }
        Ok(())
    }
}
