//! The `optiprof` command.

mod allocator;
mod args;
mod tables;

use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, anyhow};
use args::{Args, Command};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use optiprof::{Error, Failure, Job, Listener, Progress, Published, Set, Stage, Vm, Workspace};
use serde::Serialize;
use serde_json::{Value, json};

const REJECTED: u8 = 1;
const FAILED: u8 = 2;

/// The message of the last panic. The verifier's are caught and need no trace.
static PANIC: Mutex<String> = Mutex::new(String::new());

/// A result, for programs and for people.
struct Report {
    json: Value,
    text: String,
    /// The inputs that the result leaves out.
    failed: Vec<Failure>,
}

impl Report {
    fn new<T: Serialize>(result: &T, text: fn(&T) -> String) -> Result<Self> {
        Ok(Self { json: serde_json::to_value(result)?, text: text(result), failed: Vec::new() })
    }

    fn affirming(mut self, key: &str) -> Self {
        self.json[key] = true.into();
        self
    }

    fn without(self, failed: &[Failure]) -> Self {
        Self { failed: failed.to_vec(), ..self }
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    std::panic::set_hook(Box::new(|panic| *PANIC.lock().unwrap() = panic.to_string()));
    answer(&args).unwrap_or_else(|error| {
        tell("error", &error.to_string());
        ExitCode::from(FAILED)
    })
}

fn tell(label: &str, message: &str) {
    eprintln!("{label}: {}", message.lines().map(tables::printable).collect::<Vec<_>>().join("\n"));
}

fn answer(args: &Args) -> Result<ExitCode> {
    // OpenVM prints what the guest prints, so that goes to stderr and stdout holds results alone.
    let mut stdout = File::from(nix::unistd::dup(std::io::stdout())?);
    nix::unistd::dup2_stdout(std::io::stderr())?;

    let bar = ProgressBar::no_length();
    let listener = |progress| {
        match progress {
            Progress::Allowance(bytes) => allocator::keep_freed_memory_within(bytes),
            Progress::Stage(Stage::GeneratingRecursionKeys, _) => allocator::stop_keeping_freed_memory(),
            _ => {}
        }
        show(&bar, progress);
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| run(args, &listener)));
    bar.finish_and_clear();
    let error = match outcome.map_err(|_| anyhow!("internal fault, please report it: {}", PANIC.lock().unwrap()))? {
        Ok(Report { json, text, failed }) => {
            writeln!(stdout, "{}", if args.json { json.to_string() } else { text })?;
            failed.iter().for_each(|failure| tell("error", &failure.error));
            anyhow::ensure!(failed.is_empty(), "{} input(s) failed, and the result is of the others", failed.len());
            return Ok(ExitCode::SUCCESS);
        }
        Err(error) => error,
    };
    let (json, status) = match (error.downcast_ref(), &args.command) {
        (Some(Error::Inputs(failed)), _) => {
            failed.iter().for_each(|failure| tell("error", &failure.error));
            (json!({ "failed": failed }), FAILED)
        }
        (Some(error), Command::Verify { proof, .. }) if error.is_rejection() => {
            let advice = "If it was made with an earlier chip set, name that set with --set";
            tell("error", &format!("{}: {error}. {advice}", proof.display()));
            (json!({ "verified": false, "public_values": null, "reason": error.to_string() }), REJECTED)
        }
        (Some(error @ Error::Refuted(_)), Command::Check { .. }) => {
            tell("error", &error.to_string());
            (json!({ "sound": false, "reason": error.to_string() }), REJECTED)
        }
        _ => return Err(error),
    };
    if args.json {
        writeln!(stdout, "{json}")?;
    }
    Ok(ExitCode::from(status))
}

fn show(bar: &ProgressBar, progress: Progress) {
    match progress {
        Progress::Allowance(_) => {}
        Progress::MoreWork(amount) => bar.inc_length(amount),
        Progress::Advance(amount) => bar.inc(amount),
        Progress::Warning(warning) => bar.suspend(|| tell("warning", &warning)),
        Progress::Stage(stage, _) if bar.is_hidden() => eprintln!("{}", stage.name()),
        Progress::Stage(stage, length) => {
            let template = if length.is_some() { "{msg} {wide_bar} {elapsed}" } else { "{spinner} {msg} {elapsed}" };
            bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
            bar.reset();
            bar.set_length(length.unwrap_or_default());
            bar.set_message(stage.name());
            bar.enable_steady_tick(Duration::from_millis(250));
        }
    }
}

fn run(args: &Args, listener: Listener) -> Result<Report> {
    let workspace = Workspace::new(&args.dir);
    let vm = |stock: bool| if stock { Vm::Stock } else { Vm::Optimised };
    let held_to = |set: Set, guest: &Option<PathBuf>, config: &Option<PathBuf>| match guest {
        Some(guest) => set.for_guest(guest, config.as_deref(), listener),
        None => Ok(set),
    };
    match &args.command {
        Command::Record { guest, inputs } => {
            let recorded = workspace.record(&guest.guest, guest.config.as_deref(), &inputs.inputs()?, listener)?;
            Ok(Report::new(&recorded, tables::recorded)?.without(&recorded.failed))
        }
        Command::Synthesize { settings } => {
            Report::new(&workspace.synthesize(&settings.announce()?, listener)?, tables::synthesized)
        }
        Command::Measure { inputs, set, without } => {
            let figures = set.open(&workspace, true)?.without(without).measure(&inputs.inputs()?, listener)?;
            Ok(Report::new(&figures, tables::figures)?.without(&figures.failed))
        }
        Command::Prove { inputs, set, stock, aggregate, output, without } => {
            let (set, inputs, vm) = (set.open(&workspace, !stock)?.without(without), inputs.inputs()?, vm(*stock));
            anyhow::ensure!(
                inputs.runs() == 1,
                "a proof is of one run, and --input names {} files. Name one",
                inputs.runs()
            );
            let output = &output.clone().unwrap_or_else(|| workspace.proof_path(vm, *aggregate));
            let is_input = |file: &PathBuf| {
                output.canonicalize().is_ok_and(|output| file.canonicalize().is_ok_and(|file| file == output))
            };
            anyhow::ensure!(
                !inputs.files.iter().any(is_input),
                "--output would overwrite the input. Name another file"
            );
            let job = Job { vm, aggregate: *aggregate, max_instructions: inputs.max_instructions, output };
            Report::new(&set.prove(&inputs.load(0)?, job, listener)?, tables::proved)
        }
        Command::Verify { proof, set, guest, config } => {
            let verified = held_to(set.open(&workspace, false)?, guest, config)?.verify(proof, listener)?;
            Ok(Report::new(&verified, tables::verified)?.affirming("verified"))
        }
        Command::Check { guest, config, set, key, commitment } => {
            let published = Published { key: key.as_deref(), vm_commitment: *commitment };
            let checked = held_to(set.open(&workspace, true)?, guest, config)?.check(published, listener)?;
            Ok(Report::new(&checked, tables::checked)?.affirming("sound"))
        }
        Command::Commit { set, stock } => {
            Report::new(&set.open(&workspace, !stock)?.commitments(vm(*stock), listener)?, tables::commitments)
        }
        Command::Tune { guest, inputs, test, settings, no_prove } => {
            let test = (!test.is_empty()).then(|| inputs.inputs_at(test)).transpose()?;
            let (settings, guest) = (settings.announce()?, (guest.guest.as_path(), guest.config.as_deref()));
            let tuned = workspace.tune(guest, (&inputs.inputs()?, test.as_ref()), &settings, !no_prove, listener)?;
            Ok(Report::new(&tuned, tables::tuned)?.without(&tuned.figures.failed))
        }
    }
}
