//! The fixture's published set, as the other half of whichever of its files is fuzzed.

use std::sync::LazyLock;

use optiprof_chip::{ChipSet, Derivation};
use optiprof_program::{Config, Program};
use serde_json::Value;

pub const CHIPS: &[u8] = crate::fixture!("published/chips.json");
pub const DERIVATIONS: &[u8] = crate::fixture!("published/derivations.json");
const ELF: &[u8] = crate::fixture!("published/guest.elf");

static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::from_elf(&ELF.to_vec(), Config::default()).unwrap());

/// Whether the set passes, if both files parse.
pub fn check(chips: &[u8], derivations: &[u8]) -> Option<bool> {
    let mut set: ChipSet = serde_json::from_slice(chips).ok()?;
    let list = serde_json::from_slice::<Value>(derivations).ok()?.get_mut("derivations")?.take();
    let derivations: Vec<Derivation> = serde_json::from_value(list).ok()?;
    set.chips.iter_mut().zip(derivations).for_each(|(chip, derivation)| chip.derivation = derivation);
    let sound = optiprof_checker::check_chips(&PROGRAM, &set.chips).iter().all(Result::is_ok);
    Some(set.wellformed(&PROGRAM).is_ok() && sound)
}
