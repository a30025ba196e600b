//! Tells the words that may be part of a secret that the training runs share, such as a key.
//!
//! Where a path meets the same few values time and again, every carry, sign and coincidence that follows from them is
//! steady, and as a fact it would give away a bit of them. So no fact is taken about such a word or what it flows into.

use optiprof_profiler::Profile;

/// A fact that holds of more different values than this is about their kind, and not about them.
const FEW_VALUES: usize = 16;
const SAMPLES: usize = 64;
/// A fact need not hold of what comes only once in this many samples, and so says little of it.
const RARE: usize = 20;

/// The greatest size of a word that is taken for an address or a count.
pub fn plain_size(profile: &Profile) -> u32 {
    let addresses = profile.windows.iter().flat_map(|window| &window.accesses).map(|access| access.address);
    addresses.max().unwrap_or_default().next_power_of_two()
}

pub fn are_few(values: &[i64]) -> bool {
    let mut spread: Vec<_> = values.iter().step_by(values.len().div_ceil(SAMPLES).max(1)).collect();
    spread.sort_unstable();
    spread.dedup();
    spread.len() <= FEW_VALUES
}

pub fn may_be_secret(values: &[i64], plain_size: u32) -> bool {
    let opaque = values.iter().filter(|&&value| (value as i32).unsigned_abs() > plain_size);
    RARE * opaque.count() > values.len() && are_few(values)
}
