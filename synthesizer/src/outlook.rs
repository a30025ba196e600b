//! How a finished set stands to a profile.

use optiprof_chip::ChipSet;
use optiprof_fallback::Ledger;
use optiprof_profiler::Profile;
use optiprof_program::Program;

use crate::compile::Size;
use crate::select::{Budget, Usage};
use crate::trace::Trace;
use crate::{Limit, Options};

/// Paths may take a little more than this share of a limit, and seldom fill it exactly.
const FULL: f32 = 0.85;

pub struct Outlook {
    /// What the selector would do on the profile's windows if no guard failed.
    pub ledger: Ledger,
    /// The limit that kept more chips out, if one did.
    pub binding: Option<Limit>,
}

impl Outlook {
    pub fn new(program: &Program, profile: &Profile, options: &Options, set: &ChipSet) -> Self {
        let mut trace = Trace::new(program, profile, &set.selects);
        let budget = Budget::new(&trace, options).whole();
        let usages = set.chips.iter().map(|chip| budget.usage(Size::of(&chip.circuit), chip.path.len()));
        let usage = usages.fold(Usage::default(), |total, usage| total.plus(usage, 1.0));
        let is_full = usage.greatest() >= FULL || options.max_chips == 0;
        let windows = trace.windows.iter().zip(profile.window_weights());
        // What rounding takes from one window goes to the next.
        let stretches = windows.scan(0.0, |owed, (window, weight)| {
            let due = *owed + weight;
            *owed = due - due.round();
            Some((&trace.ids[window.clone()], due.round() as u64))
        });
        Self {
            ledger: Ledger::planned(program, set, &mut trace.blocks, stretches),
            binding: is_full.then(|| usage.fullest()),
        }
    }
}
