//! Measures optiprof through its command line, against stock OpenVM and against other proof systems, on inputs that
//! were not profiled.

mod all;
mod args;
mod cli;
mod corpus;
mod ethereum;
mod figure;
mod fit;
mod generated;
mod origin;
mod page;
mod pantheon;
mod prediction;
mod process;
mod race;
mod report;
mod shards;
mod store;
mod subject;
mod sweep;
mod techniques;
mod weights;
mod workloads;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use args::{Args, Command};
use clap::Parser;
use prediction::Calibration;
use report::Report;
use subject::Subject;
use workloads::Workload;

fn main() -> ExitCode {
    let args = Args::parse();
    let mut report = Report::new(args.store(), args::as_typed(), args.json);
    // What was measured before an error is kept too.
    match run(&args, &mut report).and(report.save()) {
        Ok(()) => ExitCode::from(u8::from(!report.finish())),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(args: &Args, report: &mut Report) -> Result<()> {
    match &args.command {
        Some(Command::All(options)) => all::measure(&args.binary(report)?, options, report),
        Some(Command::Corpus { file }) => corpus::measure(file, report),
        Some(Command::Page { output }) => page::write(&report.store, output),
        Some(Command::Pantheon(options)) => pantheon::measure(options, |report| args.binary(report), report),
        Some(Command::Shards(options)) => shards::measure(&args.binary(report)?, options, report),
        Some(Command::Techniques { guests, only }) => techniques::measure(&args.binary(report)?, guests, only, report),
        Some(Command::Weights) => weights::measure(&args.binary(report)?, report),
        None => measure_guests(&args.binary(report)?, args, report),
    }
}

fn measure_guests(binary: &Path, args: &Args, report: &mut Report) -> Result<()> {
    let mut calibration = Calibration::new(binary);
    for guest in args.guests() {
        let mut subject = Subject::new(binary, guest)?;
        subject.has_default_height = args.default_height;
        match Workload::of(guest) {
            _ if args.sweep => sweep::sweep(&subject, report)?,
            Some(workload) => generated::measure(&workload, &subject, args, &mut calibration, report)?,
            None => ethereum::measure(&subject, args, &mut calibration, report)?,
        }
    }
    Ok(())
}
