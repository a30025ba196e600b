//! Which windows a profile keeps, and how much each stands for.
//!
//! Every window draws a ticket, which is divided by its weight, and the lowest are kept. When two samples merge, each
//! window draws again, with the weight of all that it stands for. That is priority sampling.

use std::collections::BTreeMap;

use crate::{MAX_WINDOWS, Profile, Run, WINDOW_LENGTH, Window};

/// SplitMix64's finaliser, which gives each place a different ticket, whatever thread meets it.
fn mix(place: u64) -> u64 {
    let mixed = (place ^ (place >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

pub fn ticket(run: u32, offset: u64) -> u64 {
    mix((u64::from(run) << 40) ^ (offset / u64::from(WINDOW_LENGTH)))
}

/// The windows with the lowest tickets so far, of runs that weigh the same.
#[derive(Default)]
pub struct Sample(pub BTreeMap<u64, Window>);

impl Sample {
    pub fn wants(&self, ticket: u64) -> bool {
        self.0.len() < MAX_WINDOWS || self.0.last_key_value().is_some_and(|(&last, _)| ticket < last)
    }

    pub fn add(&mut self, ticket: u64, window: Window) {
        self.0.insert(ticket, window);
        if self.0.len() > MAX_WINDOWS {
            self.0.pop_last();
        }
    }
}

impl Run {
    pub(crate) fn windows(&self) -> u64 {
        self.instructions.div_ceil(WINDOW_LENGTH.into())
    }
}

impl Profile {
    /// Keeps as many as a profile may have of these windows, each with its weight.
    pub(crate) fn sample_from(&mut self, windows: impl Iterator<Item = (Window, f64)>) {
        // Those that won before have low tickets, so the draw must be a new one.
        let draw = |window: &Window| mix(ticket(window.run, window.offset) ^ self.runs.len() as u64) as f64;
        let mut drawn = Vec::from_iter(windows.map(|(window, weight)| (draw(&window) / weight, window)));
        drawn.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.windows = drawn.into_iter().take(MAX_WINDOWS).map(|(_, window)| window).collect();
        self.windows.sort_by_key(|window| (window.run, window.offset));
    }

    /// For each window, how many it stands for: its run's weight, over its chance of being kept.
    pub fn window_weights(&self) -> Vec<f64> {
        // A window that weighs more than `least` is sure of its place. The others share the places that are left.
        let mut heaviest_first = Vec::from_iter(self.runs.iter().map(|run| (u64::from(run.weight), run.windows())));
        heaviest_first.sort_unstable_by(|a, b| b.cmp(a));
        let (mut weight_left, mut places, mut least) = (self.weighted_sum(Run::windows), MAX_WINDOWS as u64, 0.0);
        for (weight, windows) in heaviest_first {
            if weight * places <= weight_left {
                least = weight_left as f64 / places.max(1) as f64;
                break;
            }
            (weight_left, places) = (weight_left - weight * windows, places - windows);
        }
        self.windows.iter().map(|window| f64::from(self.runs[window.run as usize].weight).max(least)).collect()
    }
}
