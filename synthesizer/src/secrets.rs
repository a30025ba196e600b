//! Tells the words that may be part of a secret that the training runs share, such as a key.
//!
//! Where a path meets the same few values time and again, every carry, sign and coincidence that follows from them is
//! steady, and as a fact it would give away a bit of them. So no fact is taken about such a word or what it flows into.

use optiprof_profiler::Profile;

use crate::trace::Sample;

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

/// The samples of each site. Sites are judged apart, or one that varies would hide another's secret.
pub struct BySite(Vec<Vec<usize>>);

impl BySite {
    pub fn new(samples: &[Sample], sites: usize) -> Self {
        let mut by_site = vec![Vec::new(); sites];
        samples.iter().enumerate().for_each(|(index, sample)| by_site[sample.site as usize].push(index));
        Self(by_site)
    }

    /// Whether, more than rarely, the value is one that `counts` and is at a site that has few.
    fn often_among_few(&self, values: &[i64], counts: impl Fn(i64) -> bool) -> bool {
        let counted = |samples: &Vec<usize>| {
            let count = samples.iter().filter(|&&sample| counts(values[sample])).count();
            if count > 0 && are_few(samples, values) { count } else { 0 }
        };
        RARE * self.0.iter().map(counted).sum::<usize>() > values.len()
    }

    pub fn has_few(&self, values: &[i64]) -> bool {
        self.often_among_few(values, |_| true)
    }

    pub fn may_be_secret(&self, values: &[i64], plain_size: u32) -> bool {
        self.often_among_few(values, |value| (value as i32).unsigned_abs() > plain_size)
    }
}

fn are_few(samples: &[usize], values: &[i64]) -> bool {
    let mut spread: Vec<_> =
        samples.iter().step_by(samples.len().div_ceil(SAMPLES)).map(|&sample| values[sample]).collect();
    spread.sort_unstable();
    spread.dedup();
    spread.len() <= FEW_VALUES
}
