//! Shows that a row with no path only moves registers between memory and the carried state.
//!
//! Its pc, pointers and bytes may be anything, provided that it sends what it receives. Memory holds each word once, so
//! an entry can take only words that exist, and none of them twice. An exit puts back only what was taken.

use optiprof_chip::{Bridge, Bus, Chip, REGISTER_FIELDS};
use optiprof_program::Space;

use crate::algebra::P;
use crate::exchange::Messages;
use crate::integers::Integers;
use crate::row::Row;
use crate::words::AGE;
use crate::{Checked, require};

pub fn check(chip: &Chip, bridge: Bridge, row: &Row) -> Checked {
    let mut integers = Integers::new(row);
    chip.derivation.relations.iter().try_for_each(|(_, relation)| integers.admit(relation))?;

    let (mut messages, enters) = (Messages::new(chip, row), bridge == Bridge::Entry);
    let [from, to] = if enters { [Bus::Execution, Bus::Carried] } else { [Bus::Carried, Bus::Execution] };
    let (start, end) = (messages.next(&[from], true)?, messages.next(&[to], false)?);
    require(start[0] == end[0], "a bridge changes the pc")?;
    require((&end[1] - &start[1]).modulo(P).is(chip.ticks.into()), "the row does not advance the clock by its ticks")?;

    for register in [&start[2..], &end[2..]].concat().chunks(REGISTER_FIELDS) {
        let word = messages.next(&[Bus::Memory], enters)?;
        require(word[0].is(Space::Registers as i128) && word[1..6] == *register, "a bridge changes a register")?;
        let age = (&start[1] - &word[6]).modulo(P);
        match bridge {
            Bridge::Entry => {
                require(integers.is_within(&age, AGE), "an access may not be later than the one before it")
            }
            Bridge::Exit => require(age.is(0), "an access is not at its tick"),
        }?;
    }
    messages.end()
}
