//! A row's messages about the machine's state.
//!
//! Sound: each access receives a word at an earlier time and sends it at the row's time plus its tick, and the row
//! moves the clock past its last tick. Bytes that are read are trusted, since whoever wrote them checked them, and
//! every byte written here is a byte expression. A row has fewer ticks than messages, so the clock cannot wrap.
//! A carried register is received with the pc, or sent with the next, in place of that half of its access.

use optiprof_chip::{Bus, Gadget, Lemma, Linear, Message, Slot, Step};

use super::bridge::state;
use super::byte::Home;
use super::{Bytes, Lowering};
use crate::lift::{Access, Place};

impl Lowering<'_> {
    pub(super) fn read(&mut self, word: Slot) -> Bytes {
        let (is_pointer, ones) = (self.lifted.pointers.contains(&word), self.lifted.ones_ever.get(&word));
        let is_idle = !self.operands.contains(&word);
        std::array::from_fn(|index| {
            let slot = self.circuit.evidence.push(Step::Bits { of: word, shift: 8 * index as u32, width: 8 });
            let always_zero = ones.is_some_and(|ones| ones >> (8 * index) == 0);
            self.circuit.trusted_byte(
                slot,
                255,
                Some(Home { is_pointer, always_zero, is_idle, ..Home::new(word, index) }),
            )
        })
    }

    /// A word that the prover supplies, and the path's conditions pin down.
    pub(super) fn hinted(&mut self, word: Slot) -> Bytes {
        std::array::from_fn(|index| {
            let slot = self.circuit.evidence.push(Step::Bits { of: word, shift: 8 * index as u32, width: 8 });
            self.circuit.checked_byte(Gadget::Product, slot, Some(Home::new(word, index)))
        })
    }

    pub(super) fn messages(&mut self) {
        let pc = self.circuit.listed(self.lifted.pcs.iter().map(|&pc| pc.into()).collect());
        let clock = Linear::from(Slot::CLOCK);
        let next_pc = self.address(self.lifted.next_pc);
        self.circuit.lemmas.push(Lemma::NextPc(next_pc.clone()));

        let lifted = self.lifted;
        let fetched: Vec<_> = lifted.accesses.iter().copied().filter(|access| !lifted.carries(access)[0]).collect();
        let mut previous = self.circuit.previous_timestamps(&fetched).into_iter();
        let (mut carried, mut words) = ([Vec::new(), Vec::new()], Vec::new());
        for access in &lifted.accesses {
            let (space, pointer) = (Linear::from(access.place.space() as i64), self.pointer_of(access));
            for (side, word) in [access.before, access.after].into_iter().enumerate() {
                let (fields, received) = ([&[pointer.clone()][..], &self.bytes(word)].concat(), side == 0);
                if lifted.carries(access)[side] {
                    carried[side].push(fields);
                } else {
                    let time = if received { previous.next() } else { Some(&clock + i64::from(access.tick)) };
                    let fields = [space.clone()].into_iter().chain(fields).chain(time).collect();
                    words.push(Message { bus: Bus::Memory, received, fields });
                }
            }
        }
        // By their pointers, as every other row has them.
        carried.iter_mut().for_each(|registers| registers.sort());
        let ([received, sent], end) = (carried.map(|registers| registers.concat()), &clock + i64::from(lifted.ticks));
        self.circuit.messages.extend([state(true, [pc, clock], received), state(false, [next_pc, end], sent)]);
        self.circuit.messages.extend(words);
    }

    fn pointer_of(&mut self, access: &Access) -> Linear {
        match access.place {
            Place::Register => match &self.lifted.evidence.steps[access.pointer.index()] {
                Step::Parameter(pointers) => self.circuit.listed(pointers.clone()),
                constant => constant.apply(0, |_| 0).into(),
            },
            Place::Word(spot) => {
                let value = self.pointer(spot);
                self.circuit.lemmas.push(Lemma::Pointer { read: access.before, spot, value: value.clone() });
                value
            }
        }
    }
}
