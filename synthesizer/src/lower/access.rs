//! A row's messages on the execution and memory buses.
//!
//! Sound: each access receives a word at an earlier time and sends it at the row's time plus its tick, and the row
//! moves the clock past its last tick. Bytes that are read are trusted, since whoever wrote them checked them, and
//! every byte written here is a byte expression. A row has fewer ticks than messages, so the clock cannot wrap.

use optiprof_chip::{Bus, Gadget, Lemma, Linear, Message, Slot, Step};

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
        let next = vec![next_pc, &clock + i64::from(self.lifted.ticks)];
        self.exchange(Bus::Execution, vec![pc, clock.clone()], next);
        for (access, previous) in
            self.lifted.accesses.iter().zip(self.circuit.previous_timestamps(&self.lifted.accesses))
        {
            let place = [(access.place.space() as i64).into(), self.pointer_of(access)];
            let [before, after] = [(access.before, previous), (access.after, &clock + i64::from(access.tick))]
                .map(|(word, time)| [&place[..], &self.bytes(word), &[time]].concat());
            self.exchange(Bus::Memory, before, after);
        }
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

    fn exchange(&mut self, bus: Bus, received: Vec<Linear>, sent: Vec<Linear>) {
        let messages = [(true, received), (false, sent)].map(|(received, fields)| Message { bus, received, fields });
        self.circuit.messages.extend(messages);
    }
}
