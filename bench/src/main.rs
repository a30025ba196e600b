//! Measures optiprof against stock OpenVM, through its command line, on inputs that were not profiled.

mod cli;
mod ethereum;
mod generated;
mod report;
mod sweep;
mod workloads;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use cli::Cli;
use optiprof_datasets::Guest;
use report::Report;
use workloads::WORKLOADS;

/// Measures each guest against its targets. The exit status is 1 if one is missed.
#[derive(Parser)]
struct Args {
    /// ethereum reads its blocks from the folder in OPTIPROF_BLOCKS [default: json, regex, sort and sha256]
    guests: Vec<Guest>,
    /// Skip the long proofs, which take nearly all of the time
    #[arg(long)]
    no_prove: bool,
    /// Also aggregate each guest's optimised proof
    #[arg(long, conflicts_with = "no_prove")]
    aggregate: bool,
    /// For ethereum, skip the unbounded sets
    #[arg(long)]
    no_ladder: bool,
    /// For ethereum, also measure a block of ten billion instructions
    #[arg(long)]
    stress: bool,
    /// Measure other values of --min-hit and --max-chips against the defaults, and nothing else
    #[arg(long, conflicts_with_all = ["aggregate", "stress"])]
    sweep: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let generated = WORKLOADS.map(|workload| workload.guest);
    let guests = if args.guests.is_empty() { &generated[..] } else { &args.guests };
    let is_known = |guest: &Guest| *guest == Guest::Ethereum || generated.contains(guest);
    ensure!(guests.iter().all(is_known), "only ethereum, json, regex, sort and sha256 have benchmarks");
    let (binary, mut report) = (cli::build()?, Report::new(args.json));
    for &guest in guests {
        let (cli, report) = (&Cli::new(&binary)?, &mut report);
        match (WORKLOADS.iter().find(|workload| workload.guest == guest), args.sweep) {
            (Some(workload), false) => generated::measure(workload, cli, &args, report)?,
            (Some(workload), true) => {
                generated::record(workload, cli)?;
                sweep::sweep(cli, &guest.name(), &generated::SETTINGS, report)?;
            }
            (None, false) => ethereum::measure(cli, &args, report)?,
            (None, true) => {
                ethereum::record(cli)?;
                sweep::sweep(cli, &guest.name(), &ethereum::SETTINGS, report)?;
            }
        }
    }
    Ok(ExitCode::from(u8::from(!report.finish())))
}
