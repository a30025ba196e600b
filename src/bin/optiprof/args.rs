//! The command line's grammar.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};
use optiprof::{
    Commitment, DEFAULT_MAX_INSTRUCTIONS, DEFAULT_MEMORY_GIB, Error, InputFormat, Inputs, Options, Set, Settings,
    Speedup, Technique, Workspace,
};

/// Makes OpenVM proofs cheaper, with circuits compiled from a profile of the guest.
#[derive(Parser)]
#[command(name = "optiprof", version)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    /// The folder that holds the profile, the chips and the keys, or the folder of one chip set
    #[arg(long, global = true, default_value = "optiprof")]
    pub dir: PathBuf,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the guest on typical inputs and write its profile
    Record {
        #[command(flatten)]
        guest: GuestArgs,
        #[command(flatten)]
        inputs: InputArgs,
    },
    /// Compile the profile into chips and a verifying key
    Synthesize {
        #[command(flatten)]
        settings: SettingArgs,
    },
    /// Give exact trace sizes, stock and optimised, without proving
    Measure {
        #[command(flatten)]
        inputs: InputArgs,
        #[command(flatten)]
        set: SetArgs,
        /// Turn the prover's techniques off, to measure what they contribute
        #[arg(long, value_name = "TECHNIQUE", value_delimiter = ',')]
        without: Vec<Speedup>,
    },
    /// Prove one run
    Prove {
        #[command(flatten)]
        inputs: InputArgs,
        #[command(flatten)]
        set: SetArgs,
        /// Use OpenVM's own prover and no chips
        #[arg(long)]
        stock: bool,
        /// Go on from the segments' proofs to one STARK
        #[arg(long)]
        aggregate: bool,
        /// Where the proof goes [default: in the --dir folder]
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Turn the prover's techniques off, to measure what they contribute
        #[arg(long, value_name = "TECHNIQUE", value_delimiter = ',', conflicts_with = "stock")]
        without: Vec<Speedup>,
    },
    /// Check a proof and print its public values; the exit status is 1 if it does not verify
    Verify {
        proof: PathBuf,
        #[command(flatten)]
        set: SetArgs,
        /// The ELF that the proof must be of [default: the one that the set names]
        #[arg(long)]
        guest: Option<PathBuf>,
        /// That guest's openvm.toml [default: the set's]
        #[arg(long, value_name = "FILE", requires = "guest")]
        config: Option<PathBuf>,
    },
    /// Check that the chips are sound and give the key; the exit status is 1 if not
    Check {
        /// Your own build of the guest's ELF [default: the set's copy]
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
    },
    /// Record, synthesize, measure, prove and verify, judged on inputs that are held out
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
    Commit {
        #[command(flatten)]
        set: SetArgs,
        /// Of the stock VM, with the same parameters
        #[arg(long)]
        stock: bool,
    },
}

#[derive(clap::Args)]
pub struct GuestArgs {
    /// The ELF that `cargo openvm build` makes
    pub guest: PathBuf,
    /// The guest's openvm.toml [default: OpenVM's defaults]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct InputArgs {
    /// Input files, or folders of them [default: the guest gets no input]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    input: Vec<PathBuf>,
    /// [default: openvm for a .json file with a top-level `input` key, and raw for any other]
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<Format>,
    /// Refuse a run that is longer
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_INSTRUCTIONS)]
    max_instructions: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The bytes of the guest's first read
    Raw,
    /// The JSON that `cargo openvm` takes
    Openvm,
}

#[derive(clap::Args)]
pub struct SetArgs {
    /// An earlier chip set, by the name of its folder [default: the last one made]
    #[arg(long, value_name = "ID")]
    set: Option<String>,
}

#[derive(clap::Args)]
pub struct SettingArgs {
    /// The least share of a path's runs on which all of its chip's facts must hold
    #[arg(long, value_name = "SHARE", default_value_t = Options::default().min_hit, allow_negative_numbers = true)]
    min_hit: f64,
    /// The most chips to make; fewer are made if a proof cannot hold so many
    #[arg(long, value_name = "N", default_value_t = Options::default().max_chips, conflicts_with = "unbounded")]
    max_chips: usize,
    /// Use no facts about values or timing
    #[arg(long)]
    no_optimism: bool,
    /// Make chips for basic blocks only
    #[arg(long)]
    no_superblocks: bool,
    /// Make no chips that serve several places in the program
    #[arg(long)]
    no_shapes: bool,
    /// Turn techniques off, to measure what they contribute
    #[arg(long, value_name = "TECHNIQUE", value_delimiter = ',')]
    without: Vec<Technique>,
    /// Ignore what a proof can hold; such chips can be measured and not proved
    #[arg(long)]
    unbounded: bool,
    /// The training inputs are public, so their bytes may become constants in the chips
    #[arg(long)]
    public_inputs: bool,
    /// From 19 to 24; lower makes short proofs quicker, --stock too, and changes the executable's commitment
    #[arg(long, value_name = "N")]
    log_stacked_height: Option<usize>,
    /// Size segments to be proved in this much memory
    #[arg(long, value_name = "GIB", default_value_t = DEFAULT_MEMORY_GIB)]
    max_memory: u32,
}

fn commitment(text: &str) -> Result<Commitment, String> {
    serde_json::from_value(text.trim().to_lowercase().into())
        .map_err(|error| format!("{error}. Give the 64 hex digits that `optiprof commit` prints for the VM"))
}

impl InputArgs {
    pub fn inputs(&self) -> Result<Inputs, Error> {
        self.inputs_at(&self.input)
    }

    /// Other paths, with the same format and limit.
    pub fn inputs_at(&self, paths: &[PathBuf]) -> Result<Inputs, Error> {
        let format = self.input_format.map(|format| match format {
            Format::Raw => InputFormat::Raw,
            Format::Openvm => InputFormat::OpenVm,
        });
        Ok(Inputs { format, max_instructions: self.max_instructions, ..Inputs::new(paths)? })
    }
}

impl SetArgs {
    pub fn open(&self, workspace: &Workspace, needs_chips: bool) -> Result<Set, Error> {
        if needs_chips { workspace.set(self.set.as_deref()) } else { workspace.set_or_guest(self.set.as_deref()) }
    }
}

impl SettingArgs {
    /// The settings, once the user has been told what they change.
    pub fn announce(&self) -> Result<Settings, Error> {
        let Self {
            min_hit,
            max_chips,
            no_optimism,
            no_superblocks,
            no_shapes,
            ref without,
            unbounded,
            public_inputs,
            log_stacked_height,
            max_memory,
        } = *self;
        let options = Options {
            min_hit,
            max_chips,
            optimism: !no_optimism,
            superblocks: !no_superblocks,
            shapes: !no_shapes,
            unbounded,
            public_inputs,
            without: without.iter().copied().collect(),
            ..Options::default()
        };
        let settings = Settings { options, log_stacked_height, memory_gib: max_memory };
        settings.check()?;
        if log_stacked_height.is_some() {
            eprintln!("note: --log-stacked-height changes the executable's commitment, for --stock proofs too");
        }
        Ok(settings)
    }
}
