//! The options that several commands share.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use optiprof::{
    DEFAULT_MAX_INSTRUCTIONS, DEFAULT_MEMORY_GIB, Error, GuestFiles, InputFormat, Inputs, Listener, Options, Set,
    Settings, Target, Technique, Workspace,
};

use crate::screen::tell;

const CARGO: &str = "As for `cargo openvm build`";

#[derive(clap::Args)]
pub struct GuestArgs {
    /// The guest's cargo package, or the ELF that `cargo openvm build` makes [default: the package here]
    guest: Option<PathBuf>,
    /// The guest's openvm.toml [default: its package's, or else OpenVM's defaults]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    target: TargetArgs,
}

#[derive(clap::Args)]
pub struct TargetArgs {
    /// The guest's package, in a workspace of several
    #[arg(short, long, value_name = "NAME", help_heading = CARGO)]
    package: Option<String>,
    /// The guest's binary, in a package of several
    #[arg(long, value_name = "NAME", help_heading = CARGO)]
    bin: Option<String>,
    /// The example that is the guest
    #[arg(long, value_name = "NAME", conflicts_with = "bin", help_heading = CARGO)]
    example: Option<String>,
    /// The cargo profile that it was built with [default: release]
    #[arg(long, value_name = "NAME", help_heading = CARGO)]
    profile: Option<String>,
    /// Where it was built [default: cargo's]
    #[arg(long, value_name = "DIR", help_heading = CARGO)]
    target_dir: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct InputArgs {
    /// Input files, folders of them, or hex as `cargo openvm run` takes it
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
    pub set: Option<String>,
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

impl GuestArgs {
    pub fn find(&self, inputs: &InputArgs, listener: Listener) -> Result<GuestFiles, Error> {
        let looks_like_a_guest = |path: &&PathBuf| {
            let mut magic = [0; 4];
            let is_elf = path.is_file()
                && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
                && magic == *b"\x7fELF";
            is_elf || path.join("Cargo.toml").exists()
        };
        if let Some(last) =
            inputs.input.iter().skip(1).last().filter(|_| self.guest.is_none()).filter(looks_like_a_guest)
        {
            return Err(Error::Usage(format!(
                "--input takes all that follows it, {} too. Name the guest before --input",
                last.display()
            )));
        }
        self.target.find(self.guest.as_deref().unwrap_or(Path::new(".")), self.config.as_deref(), listener)
    }
}

impl TargetArgs {
    fn target(&self) -> Target {
        let [package, bin, example, profile] =
            [&self.package, &self.bin, &self.example, &self.profile].map(Clone::clone);
        Target { package, bin, example, profile, target_dir: self.target_dir.clone() }
    }

    fn find(&self, guest: &Path, config: Option<&Path>, listener: Listener) -> Result<GuestFiles, Error> {
        GuestFiles::find(guest, config, &self.target(), listener)
    }

    /// The user's own guest, if they name one by its path or by these options.
    pub fn named(
        &self,
        guest: Option<&Path>,
        config: Option<&Path>,
        listener: Listener,
    ) -> Result<Option<GuestFiles>, Error> {
        let guest = guest.or((self.target() != Target::default()).then_some(Path::new(".")));
        guest.map(|guest| self.find(guest, config, listener)).transpose()
    }
}

impl InputArgs {
    pub fn inputs(&self) -> Result<Inputs, Error> {
        self.inputs_at(&self.input)
    }

    /// For a command that does not need any.
    pub fn given(&self) -> Result<Option<Inputs>, Error> {
        (!self.input.is_empty()).then(|| self.inputs()).transpose()
    }

    /// Other paths, with the same format and limit.
    pub fn inputs_at(&self, paths: &[PathBuf]) -> Result<Inputs, Error> {
        let format = self.input_format.map(|format| match format {
            Format::Raw => InputFormat::Raw,
            Format::Openvm => InputFormat::OpenVm,
        });
        let inputs = Inputs { format, max_instructions: self.max_instructions, ..Inputs::new(paths)? };
        for bare in inputs.values.iter().filter(|input| !input.name.to_lowercase().starts_with("0x")) {
            tell("warning", &format!("no file is named {}, so it is taken as hex. Write 0x before hex", bare.name));
        }
        Ok(inputs)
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
