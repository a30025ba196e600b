//! The command line.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand, ValueEnum};
use itertools::Itertools;
use optiprof_datasets::Guest;
use sha2::{Digest, Sha256};

use crate::cli::{self, ROOT};
use crate::report::Report;
use crate::store::Store;
use crate::techniques::TECHNIQUES;
use crate::workloads::WORKLOADS;
use crate::{all, pantheon, shards};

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
    /// Keep the results in this folder, and go on from those that it has [default: target/results]
    #[arg(long, global = true, value_name = "FOLDER")]
    results: Option<PathBuf>,
    /// Print one JSON object at the end, and the figures on stderr as they come
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Prove SHA-256 of 64 bytes to 64 KiB in optiprof and in other proof systems
    Pantheon(pantheon::Options),
    /// Time every command on every guest, on small, large and real inputs
    All(all::Options),
    /// Time the shards of an Ethereum block, and their merge
    Shards(shards::Options),
    /// Make the page of figures from the kept results
    Page {
        /// The folder that gets figures.md and its plots
        output: PathBuf,
    },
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
    /// Also tells `report` which build its figures are of.
    pub fn binary(&self, report: &mut Report) -> Result<PathBuf> {
        let binary = match &self.binary {
            Some(given) => given.canonicalize().with_context(|| format!("cannot find {}", given.display()))?,
            None => cli::build()?,
        };
        let mut hasher = Sha256::new();
        // A child's peak memory starts from this process's, so the file is never held whole.
        io::copy(&mut File::open(&binary)?, &mut hasher)
            .with_context(|| format!("cannot read {}", binary.display()))?;
        report.build = Some(hex::encode(&hasher.finalize()[..4]));
        Ok(binary)
    }

    pub fn store(&self) -> Store {
        Store(self.results.clone().unwrap_or_else(|| Path::new(ROOT).join("target/results")))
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

/// The command as it is published beside the figures: without the options that say where the binary and the results are,
/// and without the folders of any other path.
pub fn as_typed() -> String {
    let (mut kept, mut is_value) = (vec![env!("CARGO_PKG_NAME").to_owned()], false);
    for argument in std::env::args_os().skip(1) {
        let text = argument.to_string_lossy();
        let option = ["--binary", "--results"].into_iter().find(|option| text.starts_with(option));
        if !is_value && option.is_none() {
            kept.push(Path::new(&argument).file_name().unwrap_or(&argument).to_string_lossy().into_owned());
        }
        is_value = option == Some(&text);
    }
    // A list such as `sizes,ours` is plain to a shell.
    let quoted = |text: &String| text.split(',').map(|part| shlex::try_quote(part).unwrap_or_default()).join(",");
    kept.iter().map(quoted).join(" ")
}

fn benchmarked_guest() -> impl TypedValueParser<Value = Guest> {
    let guests = WORKLOADS.iter().map(|workload| workload.guest).chain([Guest::Ethereum]);
    PossibleValuesParser::new(guests.filter_map(|guest| guest.to_possible_value()))
        .try_map(|name| Guest::from_str(&name, false))
}
