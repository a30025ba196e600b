//! Whether time and memory grow faster than the run.

use super::steps::INSTRUCTIONS;
use crate::figure::{Figure, Target};

/// In step with the run is 1. The rest is for the noise in two single timings.
pub const LIMIT: Target = Target::AtMost(1.25);

/// For each command that both cases have: how many times more it took in the larger, over how many times longer that
/// run is.
pub fn between(smaller: &[Figure], larger: &[Figure]) -> Vec<(String, f64)> {
    let ratio = |name: &str| {
        let [before, after] = [smaller, larger].map(|case| case.iter().find(|figure| figure.name == name));
        Some(after?.value / before?.value)
    };
    let growth = |Figure { name, .. }: &Figure| {
        let kinds = [("_seconds", "time"), ("_gib", "memory")];
        let (command, kind) = kinds.into_iter().find_map(|(unit, kind)| Some((name.strip_suffix(unit)?, kind)))?;
        // A run that is hardly longer, since its fixed work is most of it, may still take as long.
        Some((format!("{command}_{kind}_growth"), ratio(name)? / ratio(INSTRUCTIONS)?.max(1.0)))
    };
    larger.iter().filter_map(growth).collect()
}
