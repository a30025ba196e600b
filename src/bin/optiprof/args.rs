//! The command line's grammar.

use std::path::PathBuf;

use clap::{Parser, Subcommand, value_parser};
use clap_complete::Shell;
use optiprof::{Commitment, Speedup};

use crate::examples;
use crate::options::{GuestArgs, InputArgs, SetArgs, SettingArgs, TargetArgs};
use crate::prove::ProveArgs;

pub const DEFAULT_FOLDER: &str = "optiprof";
const COMMON: &str = "For every command";

/// Makes OpenVM proofs cheaper, with circuits compiled from a profile of the guest.
#[derive(Parser)]
#[command(name = "optiprof", version, after_help = examples::START)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    /// The folder that holds the profile, the chips and the keys, or the folder of one chip set
    #[arg(long, global = true, default_value = DEFAULT_FOLDER, help_heading = COMMON)]
    pub dir: PathBuf,
    /// Print the result as one JSON object
    #[arg(long, global = true, help_heading = COMMON)]
    pub json: bool,
    /// Print only the result, warnings and errors
    #[arg(short, long, global = true, help_heading = COMMON)]
    pub quiet: bool,
    /// The threads to work in [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024), help_heading = COMMON)]
    pub jobs: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the guest on typical inputs and write its profile
    #[command(after_help = examples::RECORD)]
    Record {
        #[command(flatten)]
        guest: GuestArgs,
        #[command(flatten)]
        inputs: InputArgs,
        /// Add the inputs to the profile, and do not replace it
        #[arg(long)]
        append: bool,
        /// Count each of these inputs as so many like it
        #[arg(long, value_name = "N", default_value_t = 1)]
        weight: u32,
    },
    /// Add profiles that were recorded elsewhere to this one
    #[command(after_help = examples::MERGE_PROFILES)]
    MergeProfiles {
        /// Each is a --dir folder, or the `profile` folder of one
        #[arg(required = true, value_name = "FOLDER")]
        folders: Vec<PathBuf>,
        /// Multiply their weights by this
        #[arg(long, value_name = "N", default_value_t = 1)]
        weight: u32,
    },
    /// Compile the profile into chips and a verifying key
    #[command(after_help = examples::SYNTHESIZE)]
    Synthesize {
        #[command(flatten)]
        settings: SettingArgs,
    },
    /// Give exact trace sizes, stock and optimised, without proving
    #[command(after_help = examples::MEASURE)]
    Measure {
        #[command(flatten)]
        inputs: InputArgs,
        #[command(flatten)]
        set: SetArgs,
        /// End with status 1 if the factor in RISC-V cells, over all the inputs, is below this
        #[arg(long, value_name = "FACTOR", value_parser = factor)]
        fail_under: Option<f64>,
        /// Turn the prover's techniques off, to measure what they contribute
        #[arg(long, value_name = "TECHNIQUE", value_delimiter = ',')]
        without: Vec<Speedup>,
    },
    /// Say what a chip assumes and saves, or why some code has none
    #[command(after_help = examples::EXPLAIN)]
    Explain {
        /// A chip's number, a function's name or a part of it, or a pc such as 0x200a14 [default: the whole set]
        #[arg(value_name = "CHIP|FUNCTION|PC")]
        subject: Option<String>,
        #[command(flatten)]
        inputs: InputArgs,
        #[command(flatten)]
        set: SetArgs,
        /// Show long lists whole
        #[arg(long)]
        all: bool,
    },
    /// Write one HTML page on where the gain comes from, and what is left
    #[command(after_help = examples::REPORT)]
    Report {
        #[command(flatten)]
        inputs: InputArgs,
        #[command(flatten)]
        set: SetArgs,
        /// Where the page goes [default: report.html in the --dir folder]
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Do not synthesize the ladder's plainer sets, which takes most of the time
        #[arg(long)]
        no_ladder: bool,
    },
    /// Prove one run
    #[command(after_help = examples::PROVE)]
    Prove(ProveArgs),
    /// Join the shards of one run into its proof
    #[command(after_help = examples::MERGE)]
    Merge {
        /// The files that `prove --shard` wrote, in any order
        #[arg(required = true, value_name = "SHARD")]
        shards: Vec<PathBuf>,
        #[command(flatten)]
        set: SetArgs,
        /// Go on to one STARK [default: if any shard was proved with --aggregate]
        #[arg(long)]
        aggregate: bool,
        /// Where the proof goes [default: in the --dir folder]
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Check a proof and print its public values; the exit status is 1 if it does not verify
    #[command(after_help = examples::VERIFY)]
    Verify {
        proof: PathBuf,
        #[command(flatten)]
        set: SetArgs,
        /// The ELF or cargo package that the proof must be of [default: the one that the set names]
        #[arg(long)]
        guest: Option<PathBuf>,
        /// That guest's openvm.toml [default: the set's]
        #[arg(long, value_name = "FILE", requires = "guest")]
        config: Option<PathBuf>,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Check that the chips are sound and give the key; the exit status is 1 if not
    #[command(after_help = examples::CHECK)]
    Check {
        /// Your own build of the guest: its ELF or its cargo package [default: the set's copy]
        guest: Option<PathBuf>,
        /// That guest's openvm.toml [default: the set's]
        #[arg(long, value_name = "FILE", requires = "guest")]
        config: Option<PathBuf>,
        #[command(flatten)]
        set: SetArgs,
        /// A verifying key that the chips must give, besides the set's own
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
        /// A VM commitment that the chips must give, as `commit` prints it
        #[arg(long, value_name = "HEX", value_parser = commitment)]
        commitment: Option<Commitment>,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Record, synthesize, measure, prove and verify, judged on inputs that are held out
    #[command(after_help = examples::TUNE)]
    Tune {
        #[command(flatten)]
        guest: GuestArgs,
        #[command(flatten)]
        inputs: InputArgs,
        /// The inputs to hold out [default: every fourth of --input]
        #[arg(long, value_name = "PATH", num_args = 1..)]
        test: Vec<PathBuf>,
        #[command(flatten)]
        settings: SettingArgs,
        /// Stop after measuring
        #[arg(long)]
        no_prove: bool,
    },
    /// Print the commitments to the executable and to the VM
    #[command(after_help = examples::COMMIT)]
    Commit {
        #[command(flatten)]
        set: SetArgs,
        /// Of the stock VM, with the same parameters
        #[arg(long)]
        stock: bool,
    },
    /// List the chip sets, the newest first
    #[command(after_help = examples::SETS)]
    Sets,
    /// Print a script that completes optiprof's commands and options
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: Shell },
}

fn commitment(text: &str) -> Result<Commitment, String> {
    serde_json::from_value(text.trim().to_lowercase().into())
        .map_err(|error| format!("{error}. Give the 64 hex digits that `optiprof commit` prints for the VM"))
}

fn factor(text: &str) -> Result<f64, &'static str> {
    let factor = text.trim().trim_end_matches(['x', 'X']).parse().ok();
    factor.filter(|factor: &f64| factor.is_finite() && *factor > 0.0).ok_or("give a factor above 0, such as 8 or 2.5")
}
