//! The command line.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand, ValueEnum};
use optiprof_datasets::Guest;

use crate::cli;
use crate::techniques::TECHNIQUES;
use crate::workloads::WORKLOADS;

/// Measures each guest against its targets. The exit status is 1 if one is missed, and 2 on an error.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// ethereum reads its blocks from the folder in OPTIPROF_BLOCKS [default: all the others]
    #[arg(value_parser = benchmarked_guest())]
    guests: Vec<Guest>,
    /// Run only these parts, besides `sizes`, which the others need
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    only: Vec<Part>,
    /// Skip the long proofs, which take nearly all of the time
    #[arg(long)]
    no_prove: bool,
    /// Skip stock's long proof
    #[arg(long)]
    no_stock: bool,
    /// Stop stock's long proof after so many seconds, and judge by the lower bounds that this gives
    #[arg(long, value_name = "SECONDS")]
    pub stop_stock: Option<u32>,
    /// Also aggregate the long proofs, and compare the total times
    #[arg(long, conflicts_with = "no_prove")]
    pub aggregate: bool,
    /// Use OpenVM's stacked height and not 21. No target applies [default guests: sha256 and json]
    #[arg(long)]
    pub default_height: bool,
    /// Skip the sets that are only measured
    #[arg(long)]
    no_ladder: bool,
    /// For ethereum, also measure a block of ten billion instructions
    #[arg(long)]
    pub stress: bool,
    /// Measure other values of --min-hit and --max-chips against the defaults, and nothing else
    #[arg(long, conflicts_with_all = ["aggregate", "stress", "only"])]
    pub sweep: bool,
    /// Measure this optiprof, and do not build one
    #[arg(long, global = true, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Print one JSON object at the end, and the figures on stderr as they come
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Tabulate what each technique contributes, by turning it off
    Techniques {
        /// [default: for each technique, a guest that it suits]
        #[arg(value_parser = benchmarked_guest())]
        guests: Vec<Guest>,
        /// Take only these techniques
        #[arg(long, value_name = "TECHNIQUE", value_delimiter = ',')]
        #[arg(value_parser = TECHNIQUES.map(|technique| technique.name))]
        only: Vec<String>,
    },
    /// Fit the cost model's weights to real proofs
    Weights,
    /// Compile basic blocks with no profile, and compare the circuits with powdr's
    Corpus {
        /// A JSON list of blocks with the sizes of powdr's circuits
        file: PathBuf,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Part {
    /// Record, synthesize, and measure on the test input
    Sizes,
    /// Sets without facts and without superblocks; for ethereum, the unbounded sets
    Ladder,
    /// The time of `check`
    Check,
    /// Measure on an input ten times as large
    Tenfold,
    /// A short proof on each side
    Short,
    /// Our long proof, twice
    Ours,
    /// Stock's long proof
    Stock,
}

impl Args {
    pub fn binary(&self) -> Result<PathBuf> {
        let Some(given) = &self.binary else { return cli::build() };
        given.canonicalize().with_context(|| format!("cannot find {}", given.display()))
    }

    pub fn guests(&self) -> Vec<Guest> {
        match self.guests[..] {
            [] if self.default_height => vec![Guest::Sha256, Guest::Json],
            [] => WORKLOADS.map(|workload| workload.guest).into(),
            _ => self.guests.clone(),
        }
    }

    pub fn runs(&self, part: Part) -> bool {
        let is_skipped = match part {
            Part::Ladder => self.no_ladder,
            Part::Ours => self.no_prove,
            Part::Stock => self.no_prove || self.no_stock,
            _ => false,
        };
        !is_skipped && (self.only.is_empty() || self.only.contains(&part))
    }
}

fn benchmarked_guest() -> impl TypedValueParser<Value = Guest> {
    let guests = WORKLOADS.iter().map(|workload| workload.guest).chain([Guest::Ethereum]);
    PossibleValuesParser::new(guests.filter_map(|guest| guest.to_possible_value()))
        .try_map(|name| Guest::from_str(&name, false))
}
