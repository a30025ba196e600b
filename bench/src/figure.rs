//! One figure as it is kept, and the target that it is held to.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::origin::Origin;
use crate::store::Row;

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
    Between(f64, f64),
}

impl Target {
    pub fn is_met(self, value: f64) -> bool {
        match self {
            Self::None => true,
            Self::AtLeast(least) => value >= least,
            Self::AtMost(most) => value <= most,
            Self::Between(least, most) => (least..=most).contains(&value),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::None => Ok(()),
            Self::AtLeast(least) => write!(formatter, "at least {}", brief(least)),
            Self::AtMost(most) => write!(formatter, "at most {}", brief(most)),
            Self::Between(least, most) => write!(formatter, "{} to {}", brief(least), brief(most)),
        }
    }
}

/// The figures that share a table.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Pantheon,
    Commands,
    Guests,
    EthereumLadder,
    EthereumBlocks,
    Shards,
    DefaultHeight,
    Sweep,
    Techniques,
    Proofs,
    Weights,
    Fit,
    Blocks,
    Corpus,
}

impl Topic {
    /// The targets are set for a height of 21.
    pub fn has_targets(self) -> bool {
        self != Self::DefaultHeight
    }

    /// Results get published, and the rows of blocks hold another project's data.
    pub fn is_kept(self) -> bool {
        self != Self::Blocks
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Figure {
    pub topic: Topic,
    /// What it is of, such as a guest.
    pub section: String,
    pub name: String,
    pub value: f64,
    /// In words. It is empty if there is none.
    pub target: String,
    pub is_met: bool,
    pub command: String,
    /// The digest of the `optiprof` that ran, if one did.
    pub build: Option<String>,
    #[serde(flatten)]
    pub origin: Origin,
}

/// How the name of a figure ends that is only a bound, and the word for that.
const BOUNDS: [(&str, &str); 2] = [("_at_least", "over "), ("_at_most", "under ")];

impl Figure {
    /// What it measures, and the word that goes before its value if that is only a bound.
    pub fn quantity(&self) -> (&str, &'static str) {
        let bound = BOUNDS.iter().find_map(|(suffix, word)| Some((self.name.strip_suffix(suffix)?, *word)));
        bound.unwrap_or((&self.name, ""))
    }
}

impl Row for Figure {
    const TABLE: &str = "figures.parquet";

    fn replaces(&self, older: &Self) -> bool {
        (self.topic, &self.section, self.quantity().0) == (older.topic, &older.section, older.quantity().0)
    }
}

/// To three significant digits, or whole.
pub fn brief(value: f64) -> String {
    let decimals = if value.fract() == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 3.0) };
    let text = format!("{value:.*}", decimals as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}
