//! The row's messages about the machine's state, which must be one step of the clock and whole accesses.
//!
//! Either half of a register's access may be part of the step's message, on the bus of carried state. Rows form one
//! chain with a rising clock, so what a row is handed is what the row before it left, and the register is then in no
//! other place: the row that took it out of memory did not put it back.

use std::collections::HashMap;

use optiprof_chip::{Bus, Chip, Message, REGISTER_FIELDS, Slot, Step};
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
    /// How much earlier than the access the word's previous timestamp is, unless that is 0 or the word is carried.
    pub age: Option<Expr>,
}

/// The fields of the row's messages about the machine's state, in turn.
pub struct Messages<'a> {
    left: std::vec::IntoIter<&'a Message>,
    row: &'a Row,
}

impl<'a> Messages<'a> {
    pub fn new(chip: &'a Chip, row: &'a Row) -> Self {
        let of_state = chip.circuit.messages.iter().filter(|message| !message.is_lookup() && message.bus != Bus::Sites);
        Self { left: Vec::from_iter(of_state).into_iter(), row }
    }

    pub fn next(&mut self, buses: &[Bus], received: bool) -> Checked<Vec<Expr>> {
        let message = self.left.next().filter(|message| buses.contains(&message.bus) && message.received == received);
        self.row.fields(&message.ok_or("a message is missing or out of turn")?.fields)
    }

    pub fn end(mut self) -> Checked {
        require(self.left.next().is_none(), "a message belongs to no access")
    }
}

/// Takes a register out of those that are carried, as the message that memory would have for it at `time`.
fn take(carried: &mut Vec<&[Expr]>, pointer: &Step, time: Expr) -> Option<Vec<Expr>> {
    let Step::Constant(pointer) = *pointer else { return None };
    let register = carried.remove(carried.iter().position(|register| register[0].is(pointer.into()))?);
    Some([&[(Space::Registers as i128).into()], register, &[time]].concat())
}

impl Exchange {
    pub fn new(chip: &Chip, row: &Row) -> Checked<Self> {
        let (mut messages, of_steps) = (Messages::new(chip, row), [Bus::Execution, Bus::Carried]);
        let (start, end) = (messages.next(&of_steps, true)?, messages.next(&of_steps, false)?);
        let mut carried = [&start, &end].map(|state| Vec::from_iter(state[2..].chunks(REGISTER_FIELDS)));
        let since_start = |time: &Expr| (time - &start[1]).modulo(P);

        require(since_start(&end[1]).is(chip.ticks.into()), "the row does not advance the clock by its ticks")?;

        let written = |step: &Step| if let Step::Write { read, value } = *step { Some((read, value)) } else { None };
        let written: HashMap<_, _> = chip.steps.iter().filter_map(written).collect();
        let mut accesses = Vec::new();
        for (step, read) in chip.steps.iter().zip((0..).map(Slot)) {
            let Step::Read { space, pointer, tick } = *step else { continue };
            let mut half = |side: usize, time: Expr| {
                let handed =
                    (space == Space::Registers).then(|| take(&mut carried[side], &chip.steps[pointer.index()], time));
                handed.flatten().map_or_else(|| messages.next(&[Bus::Memory], side == 0), Ok)
            };
            let (before, after) = (half(0, 0.into())?, half(1, &start[1] + i128::from(tick))?);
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
        require(carried.iter().all(Vec::is_empty), "a carried register belongs to no access")?;
        messages.end()?;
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
