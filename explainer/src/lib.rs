//! Says what chips prove and save, and what is left: as data, as text, and as a page of HTML.

mod accounts;
mod assembly;
mod chip;
mod circuit;
mod claims;
mod code;
mod observation;
mod origins;
mod overview;
mod page;
mod symbols;
pub mod table;
mod text;
mod values;

use accounts::Accounts;
pub use accounts::cell_factor;
pub use chip::{ChipExplanation, ChipSummary, Fact, PathStep, Place};
pub use circuit::CircuitText;
pub use code::{CodeExplanation, Reason, Stretch};
pub use observation::{ChipDrift, Drift, Failures, Observation, Observer};
use optiprof_chip::ChipSet;
use optiprof_profiler::Profile;
use optiprof_program::Program;
use optiprof_synthesizer::Outlook;
pub use overview::{FunctionCost, Overview};
pub use page::{Ladder, Rung};
use serde::Serialize;
use symbols::Symbols;

/// How many of the functions that match a name are listed.
const SUGGESTIONS: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum Unknown {
    #[error("there is no chip {number}: the set has {chips}, counted from 0. For a pc, write 0x and hex digits")]
    Chip { number: String, chips: usize },
    #[error("the guest has no instruction at {0}. Run `optiprof explain` to see its code and chips")]
    Pc(String),
    #[error("the guest has no function named {0:?}. It may have been inlined. Run `optiprof explain` to see the names")]
    Function(String),
    #[error("{count} functions match {name:?}. Name one, such as:\n{}", .costliest.join("\n"))]
    Ambiguous { name: String, count: usize, costliest: Vec<String> },
}

/// What the counts are of.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Basis {
    /// Runs of these inputs, of which so many are in the profile, and what their proofs cost in all.
    Measured { inputs: Vec<String>, profiled: u64, whole_cost: f64 },
    /// The profile's windows, as if every fact held.
    Estimated,
}

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub basis: Basis,
    #[serde(flatten)]
    pub subject: Subject,
}

#[derive(Debug, Serialize)]
#[serde(tag = "subject", rename_all = "lowercase")]
pub enum Subject {
    Overview(Overview),
    Chip(Box<ChipExplanation>),
    Code(CodeExplanation),
}

/// A set, with what is known of how it runs.
pub struct Evidence<'a> {
    pub program: &'a Program,
    pub elf: &'a [u8],
    pub set: &'a ChipSet,
    pub observation: &'a Observation,
    pub basis: Basis,
    /// It tells why code has no chip.
    pub profile: Option<(&'a Profile, &'a Outlook)>,
}

pub struct Explainer<'a> {
    evidence: Evidence<'a>,
    symbols: Symbols<'a>,
    accounts: Accounts,
}

impl<'a> Explainer<'a> {
    pub fn new(evidence: Evidence<'a>) -> Self {
        let accounts = Accounts::new(evidence.program, evidence.set, &evidence.observation.ledger, accounts::cost);
        Self { symbols: Symbols::new(evidence.elf), accounts, evidence }
    }

    /// A chip's number, a pc in hex after `0x`, or a function's name or a part of it. With none, the whole set.
    pub fn explain(&self, question: Option<&str>) -> Result<Explanation, Unknown> {
        let subject = match question.map(str::trim) {
            None => Subject::Overview(self.overview()),
            Some(text) if text.starts_with("0x") || text.starts_with("0X") => {
                let pc = u32::from_str_radix(&text[2..], 16).ok();
                Subject::Code(pc.and_then(|pc| self.instruction(pc)).ok_or_else(|| Unknown::Pc(text.to_owned()))?)
            }
            Some(text) if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) => {
                let chips = self.evidence.set.chips.len();
                let number = text.parse().ok().filter(|&number| number < chips);
                Subject::Chip(self.chip(number.ok_or_else(|| Unknown::Chip { number: text.to_owned(), chips })?).into())
            }
            Some(name) => Subject::Code(self.function(self.function_named(name)?)),
        };
        Ok(Explanation { basis: self.evidence.basis.clone(), subject })
    }

    fn function_named(&self, name: &str) -> Result<&str, Unknown> {
        let mut found = self.symbols.matching(name);
        let costs = self.function_costs();
        let rank = |name: &&str| costs.iter().position(|cost| cost.name == *name);
        // Code that never ran is seldom what was meant.
        if found.iter().any(|name| rank(name).is_some()) {
            found.retain(|name| rank(name).is_some());
            found.sort_by_cached_key(rank);
        }
        match found[..] {
            [] => Err(Unknown::Function(name.to_owned())),
            // As with `main`, a bare symbol is usually a wrapper of the function that is meant.
            [costliest, ..] if found.len() == 1 || found.contains(&name) => Ok(costliest),
            _ => {
                let costliest = found.iter().take(SUGGESTIONS).map(|name| format!("  {name}")).collect();
                Err(Unknown::Ambiguous { name: name.to_owned(), count: found.len(), costliest })
            }
        }
    }
}

/// `None` where there is nothing to divide by.
fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
