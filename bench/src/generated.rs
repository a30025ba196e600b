//! The guests whose inputs are generated.

use anyhow::Result;
use serde_json::Value;

use crate::Args;
use crate::cli::{Cli, GIB, ROOT, number, number_of};
use crate::report::{Report, Target};
use crate::workloads::{
    MAX_CHECK_SHARE, MAX_PEAK_GIB, MAX_SLOWDOWN, MAX_SYNTHESIZE_SECONDS, MIN_INSTRUCTIONS, MIN_RECORD_RATE, Workload,
};

pub const SETTINGS: [&str; 2] = ["--log-stacked-height", "21"];

/// Writes the workload's inputs, and records those in `train`.
pub fn record(workload: &Workload, cli: &Cli) -> Result<Value> {
    workload.write_inputs(cli.folder.path())?;
    let elf = format!("{ROOT}/guests/bin/{}.elf", workload.guest.name());
    cli.on_one_core(&["record", &elf, "--input", "train"])
}

pub fn measure(workload: &Workload, cli: &Cli, args: &Args, report: &mut Report) -> Result<()> {
    report.section(workload.guest.name());
    let mut add = |name, value, target| report.add(name, value, target);
    let recorded = record(workload, cli)?;
    let synthesize = |extra: &[&str]| -> Result<[Value; 2]> {
        let made = cli.run(&[&["synthesize"], &SETTINGS[..], extra].concat())?;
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
    add("rejected_chips", number_of(&made, "rejected"), Target::AtMost(0.0));
    add("check_seconds", number(&cli.run(&["check"])?, "/seconds")?, Target::None);
    let short = |extra: &[&str]| number(&cli.run(&[&["prove", "--input", "short"], extra].concat())?, "/seconds");
    let stock = short(&["--stock"])?;
    add("short_stock_seconds", stock, Target::None);
    add("short_seconds", short(&[])?, Target::AtMost((stock * MAX_SLOWDOWN[0]).max(stock + MAX_SLOWDOWN[1])));
    if args.no_prove {
        return Ok(());
    }

    let prove = |extra: &[&str]| cli.prove("test", extra, &measured["inputs"][0]["public_values"]);
    let (stock, ours) = (prove(&["--stock"])?, prove(&[])?);
    let gib = |proved| number(proved, "/peak_bytes").map(|bytes| bytes / GIB);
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
    Ok(())
}
