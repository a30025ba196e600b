//! The file of a set's derivations. Only `check` reads it, and trusts none of it, so no digest covers it.

use std::path::Path;

use optiprof_chip::{ChipSet, Derivation};
use serde::{Deserialize, Serialize};

use crate::{Error, stored};

pub const FILE: &str = "derivations.json";

#[derive(Serialize, Deserialize)]
struct Derivations<T> {
    chips_digest: String,
    /// One for each chip, in order.
    derivations: Vec<T>,
}

pub fn to_bytes(set: &ChipSet, chips_digest: &str) -> Vec<u8> {
    let derivations = set.chips.iter().map(|chip| &chip.derivation).collect();
    serde_json::to_vec(&Derivations { chips_digest: chips_digest.to_owned(), derivations }).expect("it is plain data")
}

pub fn load_into(set: &mut ChipSet, folder: &Path, chips_digest: &str) -> Result<(), Error> {
    let path = folder.join(FILE);
    let file: Derivations<Derivation> =
        serde_json::from_slice(&stored::read(&path, stored::CHIPS)?).map_err(stored::damaged(&path))?;
    if file.chips_digest != chips_digest || file.derivations.len() != set.chips.len() {
        return Err(stored::damaged(&path)("it belongs to another set"));
    }
    set.chips.iter_mut().zip(file.derivations).for_each(|(chip, derivation)| chip.derivation = derivation);
    Ok(())
}
