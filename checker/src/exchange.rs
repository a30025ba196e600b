//! The row's messages on the execution and memory buses, which must be one step of the clock and whole accesses.

use std::collections::HashMap;

use optiprof_chip::{Bus, Chip, Slot, Step};
use optiprof_program::{Reg, Space};

use crate::algebra::{Expr, P};
use crate::row::Row;
use crate::sites::Sites;
use crate::{Checked, require};

/// All expressions are of columns.
pub struct Exchange {
    pc: Expr,
    pub next_pc: Expr,
    /// In the order of their `Read` steps.
    pub accesses: Vec<Access>,
}

pub struct Access {
    /// The steps that the bytes received and the bytes sent are to be the values of.
    pub words: [Slot; 2],
    pub bytes: [Vec<Expr>; 2],
    pub is_register: bool,
    pub pointer: Expr,
    pub tick: u32,
    /// How much earlier than the access the word's previous timestamp is, unless that is 0.
    pub age: Option<Expr>,
}

impl Exchange {
    pub fn new(chip: &Chip, row: &Row) -> Checked<Self> {
        let mut messages =
            chip.circuit.messages.iter().filter(|message| matches!(message.bus, Bus::Execution | Bus::Memory));
        let mut next = |bus: Bus, received: bool| {
            let message = messages.next().filter(|message| message.bus == bus && message.received == received);
            row.fields(&message.ok_or("a message is missing or out of turn")?.fields)
        };
        let (start, end) = (next(Bus::Execution, true)?, next(Bus::Execution, false)?);
        let since_start = |time: &Expr| (time - &start[1]).modulo(P);

        require(since_start(&end[1]).is(chip.ticks.into()), "the row does not advance the clock by its ticks")?;

        let written = |step: &Step| if let Step::Write { read, value } = *step { Some((read, value)) } else { None };
        let written: HashMap<_, _> = chip.steps.iter().filter_map(written).collect();
        let mut accesses = Vec::new();
        for (step, read) in chip.steps.iter().zip((0..).map(Slot)) {
            let Step::Read { space, tick, .. } = *step else { continue };
            let (before, after) = (next(Bus::Memory, true)?, next(Bus::Memory, false)?);
            require(before[..2] == after[..2] && before[0].is(space as i128), "an access moves a word elsewhere")?;
            require(since_start(&after[6]).is(tick.into()), "an access is not at its tick")?;
            require(space != Space::PublicValues, "an access is neither to memory nor to a register")?;
            accesses.push(Access {
                words: [read, written.get(&read).copied().unwrap_or(read)],
                age: (!before[6].is(0)).then(|| (&after[6] - &before[6]).modulo(P)),
                bytes: [&before, &after].map(|fields| fields[2..6].to_vec()),
                pointer: before[1].clone(),
                is_register: space == Space::Registers,
                tick,
            });
        }
        require(messages.next().is_none(), "a message belongs to no access")?;
        Ok(Self { pc: start[0].clone(), next_pc: end[0].clone(), accesses })
    }

    /// Shows that a row for the site starts at `pc`. Gives the register of each access, or `None` for memory.
    pub fn registers_at(&self, sites: &Sites, site: usize, pc: u32) -> Checked<Vec<Option<Reg>>> {
        require(sites.value(&self.pc, site) == Ok(pc.into()), "the row does not start at its path's pc")?;
        let mut touched = [false; 32];
        let register = |access: &Access| match sites.value(&access.pointer, site) {
            _ if !access.is_register => Ok(None),
            Ok(pointer @ 4..128) if pointer % 4 == 0 => {
                let again = std::mem::replace(&mut touched[pointer as usize / 4], true);
                require(!again, "a register is touched twice").map(|()| Some(Reg(pointer as u8 / 4)))
            }
            _ => Err("an access is neither to memory nor to one of x1 to x31"),
        };
        self.accesses.iter().map(register).collect()
    }

    pub fn access(&self, read: Slot) -> Checked<&Access> {
        let found = self.accesses.binary_search_by_key(&read, |access| access.words[0]);
        found.map(|index| &self.accesses[index]).map_err(|_| "a slot is taken for a read and is none")
    }
}
