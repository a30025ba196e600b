//! The row's messages on the execution and memory buses, which must be one step of the clock and whole accesses.

use std::collections::HashMap;

use optiprof_chip::{Bus, Chip, Slot, Step};
use optiprof_program::{Reg, Space};

use crate::algebra::{Expr, P};
use crate::row::Row;
use crate::{Checked, require};

/// All expressions are of columns.
pub struct Exchange {
    pub next_pc: Expr,
    /// In the order of their `Read` steps.
    pub accesses: Vec<Access>,
}

pub struct Access {
    /// The steps that the bytes received and the bytes sent are to be the values of.
    pub words: [Slot; 2],
    pub bytes: [Vec<Expr>; 2],
    /// `None` for a word of memory.
    pub register: Option<Reg>,
    pub pointer: Expr,
    pub tick: u32,
    /// How much earlier than the access the word's previous timestamp is, unless that is 0.
    pub age: Option<Expr>,
}

impl Exchange {
    pub fn new(chip: &Chip, row: &Row) -> Checked<Self> {
        let mut messages = chip.circuit.messages.iter().filter(|message| !message.is_lookup());
        let mut next = |bus: Bus, received: bool| {
            let message = messages.next().filter(|message| message.bus == bus && message.received == received);
            row.fields(&message.ok_or("a message is missing or out of turn")?.fields)
        };
        let (start, end) = (next(Bus::Execution, true)?, next(Bus::Execution, false)?);
        let since_start = |time: &Expr| (time - &start[1]).modulo(P);
        require(start[0].is(chip.blocks[0].into()), "the row does not start at its path's pc")?;
        require(since_start(&end[1]).is(chip.ticks.into()), "the row does not advance the clock by its ticks")?;

        let written = |step: &Step| if let Step::Write { read, value } = *step { Some((read, value)) } else { None };
        let written: HashMap<_, _> = chip.steps.iter().filter_map(written).collect();
        let (mut accesses, mut touched) = (Vec::new(), [false; 32]);
        for (step, read) in chip.steps.iter().zip((0..).map(Slot)) {
            let Step::Read { space, tick, .. } = *step else { continue };
            let (before, after) = (next(Bus::Memory, true)?, next(Bus::Memory, false)?);
            require(before[..2] == after[..2] && before[0].is(space as i128), "an access moves a word elsewhere")?;
            require(since_start(&after[6]).is(tick.into()), "an access is not at its tick")?;
            let register = match (space, before[1].as_constant()) {
                (Space::Memory, _) => None,
                (Space::Registers, Some(pointer @ 4..128)) if pointer % 4 == 0 => Some(Reg(pointer as u8 / 4)),
                _ => return Err("an access is neither to memory nor to one of x1 to x31"),
            };
            let again = register.is_some_and(|register| std::mem::replace(&mut touched[register.index()], true));
            require(!again, "a register is touched twice")?;
            accesses.push(Access {
                words: [read, written.get(&read).copied().unwrap_or(read)],
                age: (!before[6].is(0)).then(|| (&after[6] - &before[6]).modulo(P)),
                bytes: [&before, &after].map(|fields| fields[2..6].to_vec()),
                pointer: before[1].clone(),
                register,
                tick,
            });
        }
        require(messages.next().is_none(), "a message belongs to no access")?;
        Ok(Self { next_pc: end[0].clone(), accesses })
    }

    pub fn access(&self, read: Slot) -> Checked<&Access> {
        let found = self.accesses.binary_search_by_key(&read, |access| access.words[0]);
        found.map(|index| &self.accesses[index]).map_err(|_| "a slot is taken for a read and is none")
    }
}
