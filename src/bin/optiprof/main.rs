//! The `optiprof` command.

mod allocator;
mod args;
mod commands;
mod examples;
mod next;
mod options;
mod prove;
mod screen;
mod tables;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Result, anyhow};
use args::{Args, Command};
use clap::Parser;
use commands::Answer;
use optiprof::{Error, Progress, Stage};
use screen::{Screen, tell};
use serde_json::json;

const REJECTED: u8 = 1;
const FAILED: u8 = 2;
/// As a shell gives it after Ctrl-C.
const INTERRUPTED: u8 = 130;

/// The message of the last panic. The verifier's are caught and need no trace.
static PANIC: Mutex<String> = Mutex::new(String::new());

fn main() -> ExitCode {
    let args = Args::parse();
    if let Some(jobs) = args.jobs {
        for pool in ["RAYON_NUM_THREADS", "POLARS_MAX_THREADS"] {
            // SAFETY: no other thread has started.
            unsafe { std::env::set_var(pool, jobs.to_string()) };
        }
    }
    std::panic::set_hook(Box::new(|panic| *PANIC.lock().unwrap() = panic.to_string()));
    answer(&args).unwrap_or_else(|error| {
        tell("error", &error.to_string());
        ExitCode::from(FAILED)
    })
}

fn answer(args: &Args) -> Result<ExitCode> {
    // OpenVM prints what the guest prints, so that goes to stderr and stdout holds results alone.
    let mut stdout = File::from(nix::unistd::dup(std::io::stdout())?);
    nix::unistd::dup2_stdout(std::io::stderr())?;
    let mut print = |result: String| match writeln!(stdout, "{result}") {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    };

    let screen = Screen::new(args.quiet);
    let listener = |progress| {
        match progress {
            Progress::Allowance(bytes) => allocator::keep_freed_memory_within(bytes),
            Progress::Stage(Stage::GeneratingRecursionKeys, _) => allocator::stop_keeping_freed_memory(),
            _ => {}
        }
        screen.show(progress);
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| commands::run(args, &screen, &listener)));
    screen.clear();
    let error = match outcome.map_err(|_| anyhow!("internal fault, please report it: {}", PANIC.lock().unwrap()))? {
        Ok(Answer { json, text, failed, shortfall, next }) => {
            print(if args.json { json.to_string() } else { text })?;
            failed.iter().for_each(|failure| tell("error", &failure.error));
            anyhow::ensure!(failed.is_empty(), "{} input(s) failed, and the result is of the others", failed.len());
            shortfall.iter().for_each(|shortfall| tell("error", shortfall));
            next.iter().for_each(|next| screen.note("next", next));
            return Ok(shortfall.map_or(ExitCode::SUCCESS, |_| REJECTED.into()));
        }
        Err(error) => error,
    };
    let (json, status) = match (error.downcast_ref(), &args.command) {
        (Some(Error::Inputs(failed)), _) => {
            failed.iter().for_each(|failure| tell("error", &failure.error));
            (json!({ "failed": failed }), FAILED)
        }
        (Some(Error::Shards(faults)), _) => {
            faults.iter().for_each(|fault| tell("error", fault));
            (json!({ "faults": faults }), FAILED)
        }
        (Some(error @ Error::Interrupted), _) => {
            tell("error", &error.to_string());
            return Ok(INTERRUPTED.into());
        }
        (Some(error), Command::Verify { proof, .. }) if error.is_rejection() => {
            let advice = "If it is of another build or chip set, name that set with --set. `optiprof sets` lists them";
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
        print(json.to_string())?;
    }
    Ok(ExitCode::from(status))
}
