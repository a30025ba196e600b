//! What the comparison must show.

use anyhow::Result;

use super::summary::{MEMORY, Quantity, Summary, TIME, size_name};
use super::systems::{Role, Systems};
use crate::figure::{Target, Topic};
use crate::report::Report;

const EXTENSION_BYTES: u64 = 65_536;
const TIME_OVER_EXTENSION: Target = Target::AtMost(1.25);
/// From this size on, every SNARK that finishes is judged.
const SNARK_BYTES: u64 = 16_384;
const SNARK_TIME_OVER_OURS: Target = Target::AtLeast(2.0);
const SNARK_MEMORY_OVER_OURS: Target = Target::AtLeast(1.0);

pub fn judge(systems: &Systems, summary: &Summary, report: &mut Report) -> Result<()> {
    for &bytes in summary.sizes.iter().filter(|&&bytes| bytes >= SNARK_BYTES) {
        let least = |role: Role, quantity: Quantity| {
            let has_role = |name: &str| systems.all.iter().any(|system| system.name == name && system.role == role);
            let series = summary.series.iter().filter(|series| has_role(series.name()));
            series.filter_map(|series| Some(series.spread(bytes, quantity)?.median)).reduce(f64::min)
        };
        let (Some(seconds), Some(memory)) = (least(Role::Ours, TIME), least(Role::Ours, MEMORY)) else { continue };
        report.section(Topic::Pantheon, size_name(bytes))?;
        if let Some(extension) = least(Role::Extension, TIME) {
            let target = if bytes == EXTENSION_BYTES { TIME_OVER_EXTENSION } else { Target::None };
            report.add("our_time_over_extension", seconds / extension, target);
        }
        if let Some((their_seconds, their_memory)) = least(Role::Snark, TIME).zip(least(Role::Snark, MEMORY)) {
            report.add("best_snark_time_over_ours", their_seconds / seconds, SNARK_TIME_OVER_OURS);
            report.add("best_snark_memory_over_ours", their_memory / memory, SNARK_MEMORY_OVER_OURS);
        }
    }
    Ok(())
}
