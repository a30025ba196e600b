//! Measures optiprof against stock OpenVM, through its command line, on inputs that were not profiled.

mod cli;
mod workloads;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use cli::{Cli, number};
use optiprof_datasets::Guest;
use serde_json::{Value, json};
use workloads::{
    MAX_CHECK_SHARE, MAX_PEAK_GIB, MAX_SLOWDOWN, MAX_SYNTHESIZE_SECONDS, MIN_INSTRUCTIONS, MIN_RECORD_RATE, WORKLOADS,
    Workload,
};

/// Measures each guest against its targets. The exit status is 1 if one is missed.
#[derive(Parser)]
struct Args {
    /// [default: json, regex, sort and sha256]
    guests: Vec<Guest>,
    /// Skip the long proofs, which take nearly all of the time
    #[arg(long)]
    no_prove: bool,
    /// Also aggregate each optimised proof
    #[arg(long, conflicts_with = "no_prove")]
    aggregate: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

struct Figure {
    name: &'static str,
    value: f64,
    target: Target,
}

#[derive(Clone, Copy)]
enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
}

impl Figure {
    fn is_met(&self) -> bool {
        match self.target {
            Target::None => true,
            Target::AtLeast(least) => self.value >= least,
            Target::AtMost(most) => self.value <= most,
        }
    }

    fn line(&self) -> String {
        let verdict = if self.is_met() { "met" } else { "MISSED" };
        let target = match self.target {
            Target::None => String::new(),
            Target::AtLeast(least) => format!("  at least {least}: {verdict}"),
            Target::AtMost(most) => format!("  at most {most:.2}: {verdict}"),
        };
        format!("  {:<32}{:>9.3}{target}", self.name, self.value)
    }
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let workloads: Vec<_> =
        WORKLOADS.iter().filter(|load| args.guests.is_empty() || args.guests.contains(&load.guest)).collect();
    ensure!(workloads.len() >= args.guests.len(), "only json, regex, sort and sha256 have benchmarks");
    let (binary, mut report, mut all_met) = (cli::build()?, json!({}), true);
    for workload in workloads {
        let figures = measure(workload, &Cli::new(&binary)?, &args)?;
        all_met &= figures.iter().all(Figure::is_met);
        report[workload.guest.name()] = figures.iter().map(|figure| (figure.name, figure.value)).collect();
        if !args.json {
            println!("{}\n{}", workload.guest.name(), figures.iter().map(Figure::line).collect::<Vec<_>>().join("\n"));
        }
    }
    if args.json {
        report["targets_met"] = all_met.into();
        println!("{report}");
    }
    Ok(ExitCode::from(u8::from(!all_met)))
}

fn measure(workload: &Workload, cli: &Cli, args: &Args) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    let mut add = |name, value, target| figures.push(Figure { name, value, target });
    workload.write_inputs(cli.folder.path())?;
    let elf = format!("{}/guests/bin/{}.elf", cli::ROOT, workload.guest.name());
    let recorded = cli.on_one_core(&["record", &elf, "--input", "train"])?;
    let synthesize = |extra: &[&str]| -> Result<[Value; 2]> {
        let made = cli.run(&[&["synthesize", "--log-stacked-height", "21"], extra].concat())?;
        Ok([made, cli.run(&["measure", "--input", "test"])?])
    };
    let ([_, careful], [_, blocks], [made, measured]) =
        (synthesize(&["--no-optimism"])?, synthesize(&["--no-superblocks"])?, synthesize(&[])?);

    let riscv_cells = |measured| number(measured, "/factors/riscv_cells");
    let ablation = workload.ablation.map_or(Target::None, Target::AtLeast);
    add("instructions_millions", number(&measured, "/inputs/0/instructions")? / 1e6, Target::AtLeast(MIN_INSTRUCTIONS));
    add("chips", number(&measured, "/chips")?, Target::None);
    add("riscv_cells", riscv_cells(&measured)?, Target::AtLeast(workload.riscv_cells));
    add("against_no_optimism", riscv_cells(&measured)? / riscv_cells(&careful)?, ablation);
    add("against_no_superblocks", riscv_cells(&measured)? / riscv_cells(&blocks)?, ablation);
    add("cells", number(&measured, "/factors/cells")?, Target::None);
    add("messages", number(&measured, "/factors/messages")?, Target::None);
    add("hit_rate", number(&measured, "/hit_rate")?, Target::AtLeast(workload.hit_rate));
    add("coverage", number(&measured, "/coverage")?, Target::None);
    let record_rate = number(&recorded, "/instructions")? / number(&recorded, "/seconds")? / 1e6;
    add("record_millions_a_second", record_rate, Target::AtLeast(MIN_RECORD_RATE));
    add("synthesize_seconds", number(&made, "/seconds")?, Target::AtMost(MAX_SYNTHESIZE_SECONDS));
    add(
        "checker_share",
        number(&made, "/check_seconds")? / number(&made, "/seconds")?,
        Target::AtMost(MAX_CHECK_SHARE),
    );
    add(
        "rejected_chips",
        made["rejected"].as_array().map_or(f64::NAN, |chips| chips.len() as f64),
        Target::AtMost(0.0),
    );
    add("check_seconds", number(&cli.run(&["check"])?, "/seconds")?, Target::None);
    let short = |extra: &[&str]| number(&cli.run(&[&["prove", "--input", "short"], extra].concat())?, "/seconds");
    let stock = short(&["--stock"])?;
    add("short_stock_seconds", stock, Target::None);
    add("short_seconds", short(&[])?, Target::AtMost((stock * MAX_SLOWDOWN[0]).max(stock + MAX_SLOWDOWN[1])));
    if args.no_prove {
        return Ok(figures);
    }

    let prove = |extra: &[&str]| -> Result<Value> {
        let proved = cli.run(&[&["prove", "--input", "test", "--output", "proof"], extra].concat())?;
        let verified = cli.run(&["verify", "proof"])?;
        ensure!(
            verified["public_values"] == measured["inputs"][0]["public_values"],
            "a proof has other public values than its run"
        );
        Ok(proved)
    };
    let (stock, ours) = (prove(&["--stock"])?, prove(&[])?);
    let gib = |proved| number(proved, "/peak_bytes").map(|bytes| bytes / f64::from(1 << 30));
    add("stock_seconds", number(&stock, "/seconds")?, Target::None);
    add("seconds", number(&ours, "/seconds")?, Target::None);
    add("speedup", number(&stock, "/seconds")? / number(&ours, "/seconds")?, Target::AtLeast(workload.speedup));
    add("stock_peak_gib", gib(&stock)?, Target::None);
    add("peak_gib", gib(&ours)?, Target::AtMost(MAX_PEAK_GIB));
    if args.aggregate {
        let aggregated = prove(&["--aggregate"])?;
        add("aggregation_seconds", number(&aggregated, "/aggregation_seconds")?, Target::None);
        add("aggregation_peak_gib", gib(&aggregated)?, Target::None);
    }
    Ok(figures)
}
