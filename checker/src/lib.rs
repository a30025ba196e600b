//! Decides whether chips are sound, knowing nothing of the compiler that made them.
//!
//! Take any row of a chip that meets its constraints, with its flag set, in a proof whose buses balance. Each stage
//! below establishes something about every such row, from the stage before it and from hints that it verifies:
//!
//! 1. `row`: which polynomials are zero and which values are in a table. This alone reads the constraints. `sites`
//!    adds that the cells which a shape looks up are those of one of its sites.
//! 2. `exchange`: the row's messages are one step of the clock and one access for each word that it touches. A
//!    bridge has no path, so `bridge` shows that it sends what it receives, and the later stages do not apply.
//! 3. `integers`: cells have ranges, so some equations of the field hold between integers.
//! 4. `words`: bytes made of cells are the values of the chip's steps, some flags are fixed, and the messages carry
//!    those values and addresses.
//! 5. `path`: the program's own instructions, run on symbols, compute what those steps compute, at every site.
//!
//! `key` then shows that a verifying key holds exactly these circuits, and binds them to the program. The guard and the
//! profile play no part, so a fact counts only where a constraint enforces it. `docs/soundness.md` has the argument.

mod algebra;
mod bridge;
mod exchange;
mod gate;
mod integers;
mod key;
mod path;
#[cfg(test)]
mod proofs;
mod row;
mod sites;
mod words;

pub use key::check_key;
use optiprof_chip::Chip;
use optiprof_program::Program;
use rayon::prelude::*;

/// Something that the checker could not establish.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason} ({place})")]
pub struct Fault {
    pub place: String,
    pub reason: &'static str,
}

/// The error is the reason of a [`Fault`].
type Checked<T = ()> = Result<T, &'static str>;

fn require(holds: bool, reason: &'static str) -> Checked {
    holds.then_some(()).ok_or(reason)
}

fn at(place: impl std::fmt::Display) -> impl FnOnce(&'static str) -> Fault {
    move |reason| Fault { place: place.to_string(), reason }
}

/// Checks each item in turn, and numbers the first that fails.
fn each<T>(name: &str, items: impl IntoIterator<Item = T>, mut check: impl FnMut(T) -> Checked) -> Result<(), Fault> {
    let mut numbered = items.into_iter().enumerate();
    numbered.try_for_each(|(index, item)| check(item).map_err(|reason| at(format!("{name} {index}"))(reason)))
}

/// The verdict on each chip. The time is linear in the size of the chips and their derivations.
pub fn check_chips(program: &Program, chips: &[Chip]) -> Vec<Result<(), Fault>> {
    chips.par_iter().map(|chip| check_chip(program, chip)).collect()
}

fn check_chip(program: &Program, chip: &Chip) -> Result<(), Fault> {
    chip.wellformed(program).map_err(at("the chip"))?;
    let row = row::Row::new(chip).map_err(at("the circuit"))?;
    let replay = || {
        if let Some(kind) = chip.bridge() {
            return bridge::check(chip, kind, &row).map_err(at("the bridge"));
        }
        let exchange = exchange::Exchange::new(chip, &row).map_err(at("the messages"))?;
        let sites = sites::Sites::new(chip).map_err(at("the sites"))?;
        let findings = words::replay(chip, &row, &exchange, &sites)?;
        chip.sites().enumerate().try_for_each(|(site, (_, path))| {
            let registers = exchange.registers_at(&sites, site, path[0].pc).map_err(at(format!("site {site}")))?;
            path::follow(program, chip, (site, path), &registers, &exchange, &findings)
        })
    };
    // Past its budget the row answers no to every question.
    replay().map_err(|fault| Fault { reason: row.spend(0).err().unwrap_or(fault.reason), ..fault })
}
