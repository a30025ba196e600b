//! How many chips a proof can afford. Recursion sets the limits, as it pays again for every column and message.

use optiprof_chip::cost;

use crate::compile::Size;
use crate::trace::Trace;
use crate::{Options, every_block};

/// What a leaf proof of four segments can take, less the stock AIRs' share.
const MAX_COLUMNS: f32 = 28_200.0;
const MAX_MESSAGES: f32 = 21_000.0;
/// The share of the budget that paths may take. Careful twins get the rest.
const PATHS_SHARE: f32 = 0.93;
/// The terms on which `--unbounded` is measured.
const UNBOUNDED_INSTRUCTIONS: f32 = 250_000.0;
const UNBOUNDED_PATH_INSTRUCTIONS: usize = 256;
const MAX_PATH_INSTRUCTIONS: usize = 4096;
/// The trace must be this many times as long as a path, or a few runs' trip counts would decide how loops unroll.
const TRACE_OVER_PATH: usize = 64;
/// A path this long is always allowed.
const SHORT_PATH_INSTRUCTIONS: usize = 64;
/// Roughly the share of a run's stock cost that chips save.
const TYPICAL_SAVING: f32 = 0.75;
/// The least share of it for which a chip is made.
const LEAST_SAVING: f64 = 2e-5;

/// What a set can run out of, in the order of a [`Usage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Chips,
    Columns,
    Messages,
    Recursion,
    Instructions,
}

/// The share of each [`Limit`] that something takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage(pub [f32; 5]);

#[derive(Clone)]
pub struct Budget {
    /// For the paths alone, and with their twins.
    limits: [f32; 5],
    whole_limits: [f32; 5],
    /// The longest superblock, in instructions.
    pub max_path: usize,
    /// What a path must save on the trace to be worth an AIR.
    pub least_saving: f64,
    /// The limits that bind count for more.
    weights: [f32; 5],
}

impl Usage {
    pub fn plus(self, other: Self, sign: f32) -> Self {
        Self(std::array::from_fn(|limit| self.0[limit] + sign * other.0[limit]))
    }

    /// The limit that is nearest.
    pub fn fullest(self) -> Limit {
        let limits = [Limit::Chips, Limit::Columns, Limit::Messages, Limit::Recursion, Limit::Instructions];
        limits[self.0.iter().position(|&share| share == self.greatest()).unwrap_or_default()]
    }

    pub fn greatest(self) -> f32 {
        self.0.into_iter().fold(0.0, f32::max)
    }
}

fn amounts(size: Size, instructions: usize) -> [f32; 5] {
    let recursion = cost::recursion(size.columns as usize, size.messages as usize);
    [1.0, size.columns, size.messages, recursion, instructions as f32]
}

impl Budget {
    pub fn new(trace: &Trace, options: &Options) -> Self {
        const ANY: f32 = f32::INFINITY;
        let profile = trace.profile;
        let sampled: f32 = profile.windows.iter().map(|window| window.instructions as f32).sum();
        let sampled_cost: f64 = trace.ids.iter().map(|id| f64::from(trace.stock_cost(*id))).sum();
        let [instructions, runs] = [profile.weighted_sum(|run| run.instructions), profile.weighted_sum(|_| 1)];
        let mean_run = sampled_cost as f32 / sampled.max(1.0) * instructions as f32 / runs.max(1) as f32;
        // A run like the profiled ones must be no slower than stock even when its proof is aggregated.
        let recursion = TYPICAL_SAVING * mean_run + cost::SECOND;
        let chips = options.max_chips as f32;
        // However wide the extensions are, half is left. OpenVM's calculator judges the key in any case.
        let columns = (MAX_COLUMNS - options.extension_columns as f32).max(MAX_COLUMNS / 2.0);
        let (whole_limits, max_path) = match options.unbounded {
            true => {
                let kept_back = trace.items(&every_block::blocks(trace)).count() as f32;
                ([ANY, ANY, ANY, ANY, UNBOUNDED_INSTRUCTIONS - kept_back], UNBOUNDED_PATH_INSTRUCTIONS)
            }
            false => ([chips, columns, MAX_MESSAGES, recursion, ANY], MAX_PATH_INSTRUCTIONS),
        };
        let max_path = (sampled as usize / TRACE_OVER_PATH).clamp(SHORT_PATH_INSTRUCTIONS, max_path);
        // A little over a whole number, so that rounding loses no chip.
        let share = |share: f32| whole_limits.map(|limit| (limit * share).ceil() + 0.01);
        let (limits, whole_limits) = (share(PATHS_SHARE), share(1.0));
        let least_saving = if options.unbounded { 0.0 } else { LEAST_SAVING * sampled_cost };
        Self {
            limits,
            whole_limits,
            least_saving,
            max_path: if options.superblocks { max_path } else { 0 },
            weights: [1.0; 5],
        }
    }

    /// With the share that was kept back for twins.
    pub fn whole(self) -> Self {
        Self { limits: self.whole_limits, ..self }
    }

    /// What is left beside chips of these sizes.
    pub fn less(&self, sizes: impl Iterator<Item = Size>) -> Self {
        let taken = sizes.fold(Usage::default(), |total, size| total.plus(Usage(amounts(size, 0)), 1.0));
        let [limits, whole_limits] = [self.limits, self.whole_limits].map(|limits| Usage(limits).plus(taken, -1.0).0);
        Self { limits, whole_limits, ..*self }
    }

    pub fn usage(&self, size: Size, instructions: usize) -> Usage {
        let amounts = amounts(size, instructions);
        Usage(std::array::from_fn(|limit| amounts[limit] / self.limits[limit]))
    }

    pub fn price(&self, usage: Usage) -> f64 {
        usage.0.iter().zip(self.weights).map(|(share, weight)| f64::from(share * weight)).sum()
    }

    /// Makes the limits that `total` leaves slack count for less.
    pub fn reweigh(&mut self, total: Usage) {
        let greatest = total.greatest().max(f32::MIN_POSITIVE);
        let weights: [f32; 5] = std::array::from_fn(|limit| self.weights[limit] * (total.0[limit] / greatest).sqrt());
        let heaviest = weights.into_iter().fold(f32::MIN_POSITIVE, f32::max);
        self.weights = weights.map(|weight| (weight / heaviest).max(0.02));
    }
}
