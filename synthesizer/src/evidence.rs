//! A chip's steps so far, their values on recorded runs of its path, and the judge of every fact.
//!
//! A fact only ever *adds* a constraint, so a wrong judgement here costs hits and never soundness.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use optiprof_chip::{Check, FactKind, Linear, Slot, Step};
use rustc_hash::FxHasher;

/// The normal quantile of the one-sided 90% confidence bound on hit rates.
const Z: f64 = 1.28;
/// The samples on which two slots must agree before they are compared on all.
const SIGNATURE_SAMPLES: usize = 8;
const MANY_VALUES: usize = 8;
const FEW_RUNS: usize = 3;
/// A profile has few runs, so leaving a whole one out overstates what the rest would get wrong. With
/// only two, it says nothing.
const LONE_RUN_WEIGHT: f32 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Facts {
    None,
    /// Only what held in every execution of every profiled run.
    Exact,
    /// And those that seldom hold by chance.
    Sturdy,
    All,
}

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub facts: Facts,
    /// What a fact must gain on every row for each miss that it adds.
    pub miss_price: f32,
    /// The share of the samples that all facts together may give up.
    pub max_misses: f64,
}

#[derive(Clone)]
pub struct Evidence {
    pub steps: Vec<Step>,
    pub policy: Policy,
    /// By slot, then by sample.
    values: Vec<Arc<[i64]>>,
    /// By slot: whether it may follow from a secret.
    concealed: Vec<bool>,
    /// The profiled run that each sample is from, and the site that it is at.
    runs: Arc<[u32]>,
    sites: Arc<[u32]>,
    run_count: usize,
    /// Whether that is among the longer half of the runs.
    in_long_run: Arc<[bool]>,
    /// The samples on which the guard so far holds.
    hits: Vec<usize>,
    /// How far each sample counts as a miss because it, or its run, was alone in refuting some fact. Had it been left
    /// out, the fact would have been taken.
    lone: Vec<f32>,
}

/// Wilson's bounds on a rate of `hits` in `total`.
pub fn confidence(hits: f64, total: f64) -> [f64; 2] {
    let spread = Z * (hits * (total - hits) / total.max(1.0) + Z * Z / 4.0).sqrt();
    [-spread, spread].map(|side| (hits + Z * Z / 2.0 + side) / (total + Z * Z))
}

impl Evidence {
    /// `length` gives the instructions of a profiled run.
    pub fn new([runs, sites]: [Arc<[u32]>; 2], length: impl Fn(u32) -> u64, policy: Policy) -> Self {
        let mut by_length: Vec<_> = runs.chunk_by(PartialEq::eq).map(|run| (length(run[0]), run[0])).collect();
        by_length.sort_unstable();
        let middle = by_length.get(by_length.len() / 2).copied().unwrap_or_default();
        let in_long_run = runs.iter().map(|&run| (length(run), run) >= middle).collect();
        let (hits, lone) = ((0..runs.len()).collect(), vec![0.0; runs.len()]);
        let mut evidence = Self {
            steps: Vec::new(),
            policy,
            values: Vec::new(),
            concealed: Vec::new(),
            runs,
            sites,
            run_count: by_length.len(),
            in_long_run,
            hits,
            lone,
        };
        assert_eq!([Step::Constant(1), Step::Clock].map(|step| evidence.push(step)), [Slot::VALID, Slot::CLOCK]);
        evidence
    }

    pub fn push(&mut self, step: Step) -> Slot {
        if matches!(step, Step::Inverse(_) | Step::Write { .. } | Step::Require { .. }) {
            return self.push_unsampled(step);
        }
        // Most steps are of the first two kinds, which run in vector lanes if they go column by column.
        let values = match step {
            Step::Sum(ref linear) => self.sums(linear),
            Step::Bits { of, shift, width } => {
                self.values(of).iter().map(|&word| Step::Bits { of, shift, width }.apply(0, |_| word)).collect()
            }
            _ => {
                let value = |sample: usize| step.apply(self.sites[sample] as usize, |slot| self.values(slot)[sample]);
                (0..self.runs.len()).map(value).collect()
            }
        };
        self.append(step, values)
    }

    fn sums(&self, linear: &Linear) -> Arc<[i64]> {
        let mut sums: Arc<[i64]> = std::iter::repeat_n(linear.constant, self.runs.len()).collect();
        for &(slot, coefficient) in &linear.terms {
            let add = |(sum, value): (&mut i64, &i64)| *sum = sum.wrapping_add(value.wrapping_mul(coefficient));
            Arc::make_mut(&mut sums).iter_mut().zip(self.values(slot)).for_each(add);
        }
        sums
    }

    /// For a step that no fact depends on.
    pub fn push_unsampled(&mut self, step: Step) -> Slot {
        self.append(step, self.values[0].clone())
    }

    fn append(&mut self, step: Step, values: Arc<[i64]>) -> Slot {
        // Whoever reads a word judges it.
        let is_derived = !matches!(step, Step::Read { .. });
        self.concealed.push(is_derived && step.operands().iter().any(|operand| self.concealed[operand.index()]));
        self.values.push(values);
        self.steps.push(step);
        Slot(self.steps.len() as u32 - 1)
    }

    /// Supplies the values of a step that reads the machine.
    pub fn observe(&mut self, slot: Slot, values: impl Iterator<Item = i64>) {
        self.values[slot.index()] = values.collect();
    }

    /// Rules out facts about the slot and about what is later computed from it.
    pub fn conceal(&mut self, slot: Slot) {
        self.concealed[slot.index()] = true;
    }

    pub fn is_concealed(&self, value: &Linear) -> bool {
        value.terms.iter().any(|term| self.concealed[term.0.index()])
    }

    pub fn slot(&mut self, value: &Linear) -> Slot {
        match value.terms[..] {
            [(slot, 1)] if value.constant == 0 => slot,
            _ => self.push(Step::Sum(value.clone())),
        }
    }

    pub fn values(&self, slot: Slot) -> &[i64] {
        &self.values[slot.index()]
    }

    fn at(&self, value: &Linear, sample: usize) -> i64 {
        value.evaluate(|slot| self.values[slot.index()][sample])
    }

    /// The value that a fact would be about: the median of three samples, so that one outlier hides nothing.
    pub fn typical(&self, value: &Linear) -> Option<i64> {
        let last = self.hits.len().checked_sub(1)?;
        let mut three = [0, last / 2, last].map(|index| self.at(value, self.hits[index]));
        three.sort_unstable();
        Some(three[1])
    }

    /// The slot's value, if it has that one in most samples.
    pub fn usual(&self, slot: Slot) -> Option<i64> {
        let typical = self.typical(&slot.into())?;
        let same = self.hits.iter().filter(|&&sample| self.values(slot)[sample] == typical).count();
        (2 * same > self.hits.len()).then_some(typical)
    }

    /// Equal for slots that are always equal.
    pub fn signature(&self, slot: Slot) -> u64 {
        let mut hasher = FxHasher::default();
        let stride = self.runs.len().div_ceil(SIGNATURE_SAMPLES).max(1);
        self.values(slot).iter().step_by(stride).for_each(|value| value.hash(&mut hasher));
        hasher.finish()
    }

    /// The least and greatest of the slot's values, as `view` sees them, in the shorter runs and in the longer.
    fn extremes(&self, slot: Slot, view: impl Fn(i64) -> i64) -> [Option<[i64; 2]>; 2] {
        let mut extremes = [None; 2];
        for &sample in &self.hits {
            let value = view(self.values(slot)[sample]);
            let [min, max] = extremes[usize::from(self.in_long_run[sample])].get_or_insert([value; 2]);
            (*min, *max) = (value.min(*min), value.max(*max));
        }
        extremes
    }

    /// Whether a byte takes so many values that agreeing with it is no accident.
    pub fn varies(&self, slot: Slot) -> bool {
        let mut seen = [false; 256];
        let mut new = self
            .hits
            .iter()
            .filter(|&&sample| !std::mem::replace(&mut seen[self.values(slot)[sample] as u8 as usize], true));
        new.nth(MANY_VALUES).is_some()
    }

    pub fn extent(&self, slot: Slot) -> [i64; 2] {
        let ends = self.extremes(slot, |value| value).into_iter().flatten().flatten();
        [ends.clone().min(), ends.max()].map(Option::unwrap_or_default)
    }

    /// Whether the slot's value, as `view` sees it, gets `reach` above `floor` (or above its least value) and gets
    /// further in longer runs. With only one run to go by, it might.
    pub fn grows(&self, slot: Slot, view: impl Fn(i64) -> i64, floor: Option<i64>, reach: i64) -> bool {
        match self.extremes(slot, view) {
            [Some(short), Some(long)] => {
                let floor = floor.unwrap_or(short[0].min(long[0]));
                let [short, long] = [short[1] - floor, long[1] - floor];
                // A few runs may be near each other in length, so then any growth counts.
                long >= reach && long > short + if self.run_count > FEW_RUNS { short / 4 } else { 0 }
            }
            [short, long] => short.or(long).is_some_and(|[_, max]| floor.is_none_or(|floor| max - floor >= reach)),
        }
    }

    /// Whether the samples on which `holds` fails are few enough to give up for `gain` on every other row.
    pub fn tolerates(&mut self, gain: f32, value: &Linear, holds: impl Fn(i64) -> bool) -> bool {
        let budget = self.policy.max_misses * self.runs.len() as f64 - (self.runs.len() - self.hits.len()) as f64;
        let allowed = budget.min(f64::from(gain / self.policy.miss_price) * self.hits.len() as f64) as usize;
        let fails = |&sample: &usize| !holds(self.at(value, sample));
        let Some(first) = self.hits.iter().position(fails) else { return true };
        let count = self.hits[first..].iter().copied().filter(fails).take(allowed.max(1) + 1).count();
        let run = self.runs[self.hits[first]];
        let later_runs = self.hits.partition_point(|&sample| self.runs[sample] <= run);
        let is_lone_run = self.run_count > 2 && !self.hits[later_runs..].iter().any(fails);
        if count == 1 || is_lone_run {
            let lone: Vec<_> = self.hits[first..later_runs].iter().copied().filter(fails).collect();
            let weight = if count == 1 { 1.0 } else { LONE_RUN_WEIGHT };
            lone.into_iter().for_each(|sample| self.lone[sample] = self.lone[sample].max(weight));
        }
        count <= allowed
    }

    /// Whether the policy takes such a fact, and the samples bear it out.
    pub fn likely(&mut self, kind: FactKind, gain: f32, value: &Linear, holds: impl Fn(i64) -> bool) -> bool {
        let allowed = match self.policy.facts {
            Facts::None | Facts::Exact => false,
            Facts::Sturdy => matches!(kind, FactKind::UpperHalf | FactKind::Carry | FactKind::Recent),
            Facts::All => true,
        };
        allowed && !self.is_concealed(value) && self.tolerates(gain, value, holds)
    }

    /// Adds `0 <= value < 2^bits` to the guard if that is likely. The caller must enforce it in the circuit.
    pub fn guess(&mut self, kind: FactKind, gain: f32, value: &Linear, bits: u32) -> bool {
        self.guess_with_headroom(kind, gain, value, bits, 0)
    }

    /// As [`Self::guess`], for a value that may be `2^headroom` times larger on inputs to come.
    pub fn guess_with_headroom(&mut self, kind: FactKind, gain: f32, value: &Linear, bits: u32, headroom: u32) -> bool {
        let likely = self.likely(kind, gain, value, |value| value >> (bits - headroom) == 0);
        if likely {
            self.require(Check::Fact(kind), value, bits);
        }
        likely
    }

    /// Adds `0 <= value < 2^bits` to the guard.
    pub fn require(&mut self, check: Check, value: &Linear, bits: u32) {
        let of = self.slot(value);
        let zero = if bits == 0 { of } else { self.push(Step::Floor { of, shift: bits }) };
        self.push(Step::Require { zero, check });
        self.give_up(&zero.into(), |value| value != 0);
    }

    /// Counts as misses the samples on which `fails`.
    pub fn give_up(&mut self, value: &Linear, fails: impl Fn(i64) -> bool) {
        let mut hits = std::mem::take(&mut self.hits);
        hits.retain(|&sample| !fails(self.at(value, sample)));
        self.hits = hits;
    }

    /// The hit rate to expect on runs that were not sampled, by leaving out one sample or one run at a time.
    pub fn expected_hit_rate(&self) -> f64 {
        let held: f64 = self.hits.iter().map(|&sample| f64::from(1.0 - self.lone[sample])).sum();
        // With no samples there are no facts either.
        if self.runs.is_empty() { 1.0 } else { held / self.runs.len() as f64 }
    }

    /// Whether the hit rate is confidently at least `min_hit`, and clearly below it in no single run.
    pub fn meets(&self, min_hit: f64) -> bool {
        let total = self.runs.len() as f64;
        let in_each_run = self.runs.chunk_by(PartialEq::eq).all(|run| {
            let hits = self.hits.iter().filter(|&&sample| self.runs[sample] == run[0]).count();
            confidence(hits as f64, run.len() as f64)[1] >= min_hit
        });
        in_each_run && confidence(self.expected_hit_rate() * total, total)[0] >= min_hit
    }
}
