//! Measures optiprof against stock OpenVM, through its command line, on inputs that were not profiled.

mod args;
mod cli;
mod corpus;
mod ethereum;
mod fit;
mod generated;
mod prediction;
mod race;
mod report;
mod subject;
mod sweep;
mod techniques;
mod weights;
mod workloads;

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
    let mut report = Report::new(args.json, !args.default_height);
    match run(&args, &mut report) {
        Ok(()) => ExitCode::from(u8::from(!report.finish())),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(args: &Args, report: &mut Report) -> Result<()> {
    match &args.command {
        Some(Command::Corpus { file }) => corpus::measure(file, report),
        Some(Command::Techniques { guests, only }) => techniques::measure(&args.binary()?, guests, only, report),
        Some(Command::Weights) => weights::measure(&args.binary()?, report),
        None => measure_guests(args, report),
    }
}

fn measure_guests(args: &Args, report: &mut Report) -> Result<()> {
    let binary = args.binary()?;
    let mut calibration = Calibration::new(&binary);
    for guest in args.guests() {
        let mut subject = Subject::new(&binary, guest)?;
        subject.has_default_height = args.default_height;
        match Workload::of(guest) {
            _ if args.sweep => sweep::sweep(&subject, report)?,
            Some(workload) => generated::measure(&workload, &subject, args, &mut calibration, report)?,
            None => ethereum::measure(&subject, args, &mut calibration, report)?,
        }
    }
    Ok(())
}
