//! The `optiprof` command.

mod allocator;
mod args;
mod tables;

use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, anyhow};
use args::{Args, Command};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use optiprof::{Error, Job, Listener, Progress, Stage, Vm, Workspace};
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
}

impl Report {
    fn new<T: Serialize>(result: &T, text: fn(&T) -> String) -> Result<Self> {
        Ok(Self { json: serde_json::to_value(result)?, text: text(result) })
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    std::panic::set_hook(Box::new(|panic| *PANIC.lock().unwrap() = panic.to_string()));
    answer(&args).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(FAILED)
    })
}

fn answer(args: &Args) -> Result<ExitCode> {
    // OpenVM prints what the guest prints, so that goes to stderr and stdout holds results alone.
    let mut stdout = File::from(nix::unistd::dup(std::io::stdout())?);
    nix::unistd::dup2_stdout(std::io::stderr())?;

    let bar = ProgressBar::no_length();
    let listener = |progress| {
        if let Progress::Stage(Stage::Aggregating, _) = progress {
            allocator::stop_keeping_freed_memory();
        }
        show(&bar, progress);
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| run(args, &listener)));
    bar.finish_and_clear();
    match outcome.map_err(|_| anyhow!("internal fault, please report it: {}", PANIC.lock().unwrap()))? {
        Ok(report) => {
            writeln!(stdout, "{}", if args.json { report.json.to_string() } else { report.text })?;
            Ok(ExitCode::SUCCESS)
        }
        Err(error)
            if error.downcast_ref().is_some_and(Error::is_rejection)
                && matches!(args.command, Command::Verify { .. }) =>
        {
            eprintln!("error: {error}. If it was made with an earlier chip set, name that set with --set");
            if args.json {
                writeln!(
                    stdout,
                    "{}",
                    json!({ "verified": false, "public_values": null, "reason": error.to_string() })
                )?;
            }
            Ok(ExitCode::from(REJECTED))
        }
        Err(error) => Err(error),
    }
}

fn show(bar: &ProgressBar, progress: Progress) {
    match progress {
        Progress::Advance(amount) => bar.inc(amount),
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
    match &args.command {
        Command::Record { guest, inputs } => Report::new(
            &workspace.record(&guest.guest, guest.config.as_deref(), &inputs.inputs()?, listener)?,
            tables::recorded,
        ),
        Command::Synthesize { settings } => {
            Report::new(&workspace.synthesize(&settings.announce()?, listener)?, tables::synthesized)
        }
        Command::Measure { inputs, set } => {
            Report::new(&set.open(&workspace, true)?.measure(&inputs.inputs()?, listener)?, tables::figures)
        }
        Command::Prove { inputs, set, stock, aggregate, output } => {
            let (set, inputs, vm) = (set.open(&workspace, !stock)?, inputs.inputs()?, vm(*stock));
            anyhow::ensure!(
                inputs.runs() == 1,
                "a proof is of one run, and --input names {} files. Name one",
                inputs.runs()
            );
            let output = &output.clone().unwrap_or_else(|| workspace.proof_path(vm, *aggregate));
            let is_input = |file: &std::path::PathBuf| {
                output.canonicalize().is_ok_and(|output| file.canonicalize().is_ok_and(|file| file == output))
            };
            anyhow::ensure!(
                !inputs.files.iter().any(is_input),
                "--output would overwrite the input. Name another file"
            );
            let job = Job { vm, aggregate: *aggregate, max_instructions: inputs.max_instructions, output };
            Report::new(&set.prove(&inputs.load(0)?, job, listener)?, tables::proved)
        }
        Command::Verify { proof, set } => {
            let mut report = Report::new(&set.open(&workspace, false)?.verify(proof, listener)?, tables::verified)?;
            report.json["verified"] = true.into();
            Ok(report)
        }
        Command::Commit { set, stock } => {
            Report::new(&set.open(&workspace, !stock)?.commitments(vm(*stock), listener)?, tables::commitments)
        }
        Command::Tune { guest, inputs, test, settings, no_prove } => {
            let test = (!test.is_empty()).then(|| optiprof::Inputs::new(test)).transpose()?;
            let (settings, split) = (settings.announce()?, inputs.inputs()?.hold_out(test)?);
            Report::new(
                &workspace.tune((&guest.guest, guest.config.as_deref()), &split, &settings, !no_prove, listener)?,
                tables::tuned,
            )
        }
    }
}
