//! What a set did on some runs: where its rows went, and which facts missed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use optiprof_chip::{Chip, ChipSet};
use optiprof_fallback::{Ledger, Miss};
use serde::{Deserialize, Serialize};

use crate::claims::{Claim, claims};
use crate::ratio;
use crate::symbols::Symbols;
use crate::values::Values;

/// The chips that [`Drift`] lists.
const WORST: usize = 5;
/// One row in so many.
const OFTEN: u64 = 100;
pub(crate) const NO_MEETING: &str = "no two of its pointers meet in one word";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    pub ledger: Ledger,
    /// For the chips that missed.
    pub failures: BTreeMap<usize, Failures>,
}

/// One chip's misses.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failures {
    /// How often each claim failed, and last how often two pointers met.
    pub claims: Vec<u64>,
    pub sites: Vec<u64>,
}

/// A chip that has missed.
struct Observed {
    claims: Vec<Claim>,
    failures: Failures,
    misses: u64,
}

/// Finds what failed in each miss of one run.
pub struct Observer<'a> {
    set: &'a ChipSet,
    chips: BTreeMap<usize, Observed>,
    slots: Vec<i64>,
}

/// How the hit rate stands to what the compiler expected of the same chips.
#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    pub expected_hit_rate: f64,
    /// Those whose misses held the most instructions.
    pub chips: Vec<ChipDrift>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ChipDrift {
    pub chip: usize,
    pub function: String,
    pub missed_instructions: u64,
    pub expected_hit_rate: f64,
    pub hit_rate: f64,
    /// The one that failed most often.
    pub fact: String,
}

/// How many of a chip's misses the one with this number, from 1, stands for. Finding the facts that failed takes a whole
/// witness, so the later ones are sampled. The stride is prime, so that few loops keep in step with it.
fn weight(miss: u64) -> u64 {
    const EXACT: u64 = 50_000;
    const STRIDE: u64 = 61;
    if miss <= EXACT { 1 } else { STRIDE * u64::from((miss - EXACT).is_multiple_of(STRIDE)) }
}

/// The position of the first of the greatest counts.
fn greatest(counts: &[u64]) -> usize {
    (0..counts.len()).min_by_key(|&index| Reverse(counts[index])).unwrap_or_default()
}

impl<'a> Observer<'a> {
    pub fn new(set: &'a ChipSet) -> Self {
        Self { set, chips: BTreeMap::new(), slots: Vec::new() }
    }

    pub fn miss(&mut self, Miss { chip: number, site, record }: Miss) {
        let chip = &self.set.chips[number];
        let Observed { claims, failures, misses } = self.chips.entry(number).or_insert_with(|| {
            let claims = claims(chip);
            let failures = Failures { claims: vec![0; claims.len() + 1], sites: vec![0; chip.site_count()] };
            Observed { claims, failures, misses: 0 }
        });
        failures.sites[site] += 1;
        *misses += 1;
        let weight = weight(*misses);
        if weight > 0 {
            chip.witness(&record(), &mut self.slots);
            let fails = |claim: &Claim| claim.zeros.iter().any(|zero| self.slots[zero.index()] != 0);
            let failed = claims.iter().map(fails).chain([!claims.iter().any(fails)]);
            failures.claims.iter_mut().zip(failed).for_each(|(count, failed)| *count += weight * u64::from(failed));
        }
    }

    pub fn finish(self, ledger: Ledger) -> Observation {
        Observation {
            ledger,
            failures: self.chips.into_iter().map(|(chip, observed)| (chip, observed.failures)).collect(),
        }
    }
}

impl From<Ledger> for Observation {
    fn from(ledger: Ledger) -> Self {
        Self { ledger, failures: BTreeMap::new() }
    }
}

impl Observation {
    pub fn new(set: &ChipSet) -> Self {
        Ledger::new(set).into()
    }

    /// Whether it has a count for each of the set's chips, sites and claims.
    pub fn fits(&self, set: &ChipSet) -> bool {
        let failures_fit = |(&chip, Failures { claims: counts, sites }): (&usize, &Failures)| {
            set.chips
                .get(chip)
                .is_some_and(|chip| (claims(chip).len() + 1, chip.site_count()) == (counts.len(), sites.len()))
        };
        self.ledger.chips.iter().map(|entry| entry.rows.len()).eq(set.chips.iter().map(Chip::site_count))
            && self.failures.iter().all(failures_fit)
    }

    /// Both must be of one set.
    pub fn add(&mut self, other: Self) {
        self.ledger.add(other.ledger);
        for (chip, failures) in other.failures {
            let add = |Failures { claims, sites }: &mut Failures| {
                let counts = claims.iter_mut().zip(&failures.claims).chain(sites.iter_mut().zip(&failures.sites));
                counts.for_each(|(total, count)| *total += count);
            };
            self.failures.entry(chip).and_modify(add).or_insert(failures);
        }
    }

    /// The site by which a shape is shown: where it misses most, if that is often, or else its busiest.
    pub(crate) fn main_site(&self, chip: usize) -> usize {
        let entry = &self.ledger.chips[chip];
        let misses_often = OFTEN * entry.misses > entry.rows.iter().sum();
        greatest(self.failures.get(&chip).filter(|_| misses_often).map_or(&entry.rows, |failures| &failures.sites))
    }

    pub fn drift(&self, set: &ChipSet, elf: &[u8]) -> Drift {
        let (entries, symbols) = (&self.ledger.chips, Symbols::new(elf));
        let expected = |chip: usize| f64::from(set.chips[chip].expected_hit_rate);
        let expected_hits = entries.iter().enumerate().map(|(chip, entry)| expected(chip) * entry.attempted as f64);
        let attempted = entries.iter().map(|entry| entry.attempted).sum::<u64>();
        let missed = |chip: usize| entries[chip].attempted - entries[chip].hit;
        let mut worst: Vec<_> = self.failures.iter().filter(|(chip, _)| missed(**chip) > 0).collect();
        worst.sort_by_key(|(chip, _)| Reverse(missed(**chip)));
        let chips = worst.into_iter().take(WORST).map(|(&number, failures)| {
            let (chip, entry) = (&set.chips[number], &entries[number]);
            let (claim, values) = (greatest(&failures.claims), Values::new(chip, greatest(&failures.sites)));
            ChipDrift {
                chip: number,
                function: symbols.function(values.path[0].pc).to_owned(),
                missed_instructions: missed(number),
                expected_hit_rate: expected(number),
                hit_rate: entry.hit as f64 / entry.attempted as f64,
                fact: claims(chip).get(claim).map_or(NO_MEETING.to_owned(), |claim| claim.words(&values)),
            }
        });
        Drift { expected_hit_rate: ratio(expected_hits.sum(), attempted as f64).unwrap_or(1.0), chips: chips.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::weight;

    #[test]
    fn few_misses_are_sampled_and_they_stand_for_nearly_all() {
        for misses in [1, 50_000, 50_060, 50_061, 3_000_000] {
            let (total, sampled) = (1..=misses).map(weight).fold((0, 0), |(a, b), own| (a + own, b + own.min(1)));
            assert!(total <= misses && misses - total <= 60 && sampled <= 50_000 + misses / 60, "{misses}");
        }
    }
}
