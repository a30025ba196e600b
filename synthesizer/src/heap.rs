//! Finds the part of the heap that larger inputs will push past 16 MiB, where a pointer's top byte stops being zero.

use std::ops::Range;

use optiprof_profiler::Profile;
use optiprof_program::Program;

use crate::lower::HEADROOM_BITS;

const THREE_BYTES: i64 = 1 << 24;

/// Empty if the heap has room to grow, or if the profile has seen it pass that mark, so that samples can tell.
pub fn outgrowing_addresses(program: &Program, profile: &Profile) -> Range<i64> {
    let start = i64::from(program.image_end());
    let mut tops: Vec<_> = profile.runs.iter().map(|run| (run.instructions, start)).collect();
    for window in &profile.windows {
        let top = &mut tops[window.run as usize].1;
        *top = window.accesses.iter().map(|access| access.address.into()).fold(*top, i64::max);
    }
    tops.sort_unstable();
    let highest = |runs: &[(u64, i64)]| runs.iter().map(|run| run.1).fold(start, i64::max);
    // The shorter runs are taken to be half as long as the longest.
    let (top, growth) = (highest(&tops), 2 * (highest(&tops) - highest(&tops[..tops.len() / 2])));
    if top >= THREE_BYTES || top + (growth << HEADROOM_BITS) < THREE_BYTES {
        return 0..0;
    }
    // Windows are a sample, so the real top is a little higher.
    start + ((THREE_BYTES - start) >> HEADROOM_BITS)..THREE_BYTES.min(top + growth)
}
