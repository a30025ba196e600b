//! Tells the words that may be part of a secret that the training runs share, such as a key.
//!
//! Where a path meets the same few values time and again, every carry, sign and coincidence that follows from them is
//! steady, and as a fact it would give away a bit of them. So no fact is taken about such a word or what it flows into.

use optiprof_profiler::Profile;
use optiprof_program::{BlockId, Instruction};

use crate::trace::{Position, Sample, Trace};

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

/// How many of the block's items come before the first that takes in a word that may be secret. A tile that starts
/// after that one could meet small pieces of the word, and not know them for such.
pub fn plain_items(trace: &Trace, block: BlockId, plain_size: u32) -> usize {
    let runs = trace.positions(block);
    let runs = runs.iter().step_by(runs.len().div_ceil(SAMPLES).max(1));
    let samples: Vec<_> = runs.map(|&position| Sample::at(position, 0)).collect();
    let judge = BySite::new(&samples, 1);
    let is_secret = |word: &dyn Fn(Position) -> u32| {
        judge.may_be_secret(&Vec::from_iter(samples.iter().map(|sample| word(sample.position).into())), plain_size)
    };
    let (mut is_new, mut accesses) = ([true; 32], 0);
    let plain = trace.blocks[block].items.iter().take_while(|item| {
        let [rs1, rs2, rd] = item.instruction.registers();
        let mut new = [rs1, rs2].into_iter().flatten().filter(|own| std::mem::take(&mut is_new[own.index()]));
        let has_secret = new
            .any(|register| is_secret(&|position| trace.registers(Sample::at(position, 0))[register.index()]))
            || (matches!(item.instruction, Instruction::Load { .. })
                && is_secret(&|position| trace.accesses(position)[accesses].word));
        rd.inspect(|rd| is_new[rd.index()] = false);
        accesses += usize::from(item.instruction.accesses_memory());
        !has_secret
    });
    plain.count()
}

/// The samples of each site. Sites are judged apart, or one that varies would hide another's secret.
pub struct BySite(Vec<Vec<usize>>);

impl BySite {
    pub fn new(samples: &[Sample], sites: usize) -> Self {
        let mut by_site = vec![Vec::new(); sites];
        samples.iter().enumerate().for_each(|(index, sample)| by_site[sample.site as usize].push(index));
        Self(by_site)
    }

    /// Whether, more than rarely, the value is one that `counts` and is at a site that has few: at one site that has
    /// runs enough to tell, or over all of them.
    fn often_among_few(&self, values: &[i64], counts: impl Fn(i64) -> bool) -> bool {
        let counted = |samples: &Vec<usize>| {
            let count = samples.iter().filter(|&&sample| counts(values[sample])).count();
            if count > 0 && are_few(samples, values) { count } else { 0 }
        };
        let counts: Vec<_> = self.0.iter().map(|samples| (counted(samples), samples.len())).collect();
        counts.iter().any(|&(count, runs)| runs > FEW_VALUES && RARE * count > runs)
            || RARE * counts.iter().map(|site| site.0).sum::<usize>() > values.len()
    }

    pub fn is_sampled(&self, site: usize) -> bool {
        !self.0[site].is_empty()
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
