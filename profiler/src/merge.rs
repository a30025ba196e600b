//! Adds one profile of a program to another.

use std::collections::BTreeSet;

use crate::fit::MAX_INSTRUCTIONS;
use crate::{Profile, Window};

pub const MAX_WEIGHT: u32 = 1_000_000;

#[derive(Debug, thiserror::Error)]
#[error("an input may weigh at most {MAX_WEIGHT}, and a profile at most 2^56 instructions. Lower --weight")]
pub struct TooHeavy;

impl Profile {
    /// Adds `other`, with its weights times `weight`, which is at least 1. An error changes nothing.
    pub fn merge(&mut self, other: Self, weight: u32) -> Result<(), TooHeavy> {
        let total = |profile: &Self| u128::from(profile.weighted_sum(|run| run.instructions));
        let heaviest = other.runs.iter().map(|run| run.weight).max().unwrap_or_default();
        if heaviest.saturating_mul(weight) > MAX_WEIGHT
            || total(self) + u128::from(weight) * total(&other) >= MAX_INSTRUCTIONS
        {
            return Err(TooHeavy);
        }
        let (first, times) = (self.runs.len() as u32, u64::from(weight));
        let theirs = other.window_weights().into_iter().map(|own| own * f64::from(weight));
        let weights = self.window_weights().into_iter().chain(theirs);
        self.runs.extend(other.runs);
        self.runs[first as usize..].iter_mut().for_each(|run| run.weight *= weight);
        for (pc, mut cells) in other.cells {
            cells.executions *= times;
            self.cells.entry(pc).or_default().merge(&cells);
        }
        other.edges.into_iter().for_each(|(edge, count)| *self.edges.entry(edge).or_default() += times * count);
        let (own, added) = (std::mem::take(&mut self.windows), other.windows.into_iter());
        let windows = own.into_iter().chain(added.map(|window| Window { run: first + window.run, ..window }));
        self.sample_from(windows.zip(weights));
        Ok(())
    }

    /// How many of its runs are of inputs with these digests.
    pub fn runs_among(&self, digests: &BTreeSet<String>) -> usize {
        self.runs.iter().filter(|run| run.digest.as_ref().is_some_and(|digest| digests.contains(digest))).count()
    }

    /// Of the inputs that it is known to hold.
    pub fn digests(&self) -> BTreeSet<String> {
        self.runs.iter().filter_map(|run| run.digest.clone()).collect()
    }
}
