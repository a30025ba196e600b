//! The guests whose inputs are generated.

use anyhow::Result;
use serde_json::Value;

use crate::args::{Args, Part};
use crate::cli::{number, number_of};
use crate::figure::{Target, Topic};
use crate::prediction::Calibration;
use crate::race::Race;
use crate::report::Report;
use crate::subject::Subject;
use crate::workloads::Workload;

const MIN_MILLION_INSTRUCTIONS: f64 = 20.0;
/// In millions of instructions a second, on one core.
const MIN_RECORD_RATE: f64 = 20.0;
const MAX_SYNTHESIZE_SECONDS: f64 = 20.0;
/// Of the time of `synthesize`.
const MAX_CHECK_SHARE: f64 = 0.25;
/// The default of `--max-memory`.
const MAX_PEAK_GIB: f64 = 12.0;

pub fn measure(
    workload: &Workload,
    subject: &Subject,
    args: &Args,
    calibration: &mut Calibration,
    report: &mut Report,
) -> Result<()> {
    report.section(subject.topic(Topic::Guests), workload.guest.name())?;
    report_training(&subject.recorded, &subject.synthesize(&[])?, report)?;
    let measured = subject.measure("test")?;
    report_sizes(workload, &measured, report)?;
    if args.runs(Part::Check) {
        report.note("check_seconds", number(&subject.cli.run(&["check"])?, "/seconds")?);
    }
    if args.runs(Part::Tenfold) {
        tenfold(workload, subject, report)?;
    }
    if args.runs(Part::Short) {
        short(workload, subject, report)?;
    }
    let (sizes, aggregate) = (&measured["inputs"][0], args.aggregate);
    let race = Race { subject, input: "test", sizes, aggregate, speedup: workload.speedup, max_gib: MAX_PEAK_GIB };
    race.run(args, calibration, report)?;
    // These replace the set, so they come last.
    for option in ["--no-optimism", "--no-superblocks"].into_iter().filter(|_| args.runs(Part::Ladder)) {
        subject.synthesize(&[option])?;
        let gain = riscv_cells(&measured)? / riscv_cells(&subject.measure("test")?)?;
        report.add(&format!("against_{}", option[2..].replace('-', "_")), gain, workload.ablation);
    }
    Ok(())
}

fn riscv_cells(measured: &Value) -> Result<f64> {
    number(measured, "/factors/riscv_cells")
}

fn report_training(recorded: &Value, made: &Value, report: &mut Report) -> Result<()> {
    let record_rate = number(recorded, "/instructions")? / number(recorded, "/seconds")? / 1e6;
    report.add("record_millions_a_second", record_rate, Target::AtLeast(MIN_RECORD_RATE));
    let seconds = number(made, "/seconds")?;
    report.add("synthesize_seconds", seconds, Target::AtMost(MAX_SYNTHESIZE_SECONDS));
    report.add("checker_share", number(made, "/check_seconds")? / seconds, Target::AtMost(MAX_CHECK_SHARE));
    report.add("rejected_chips", number_of(made, "rejected"), Target::AtMost(0.0));
    Ok(())
}

fn report_sizes(workload: &Workload, measured: &Value, report: &mut Report) -> Result<()> {
    let millions = number(measured, "/inputs/0/instructions")? / 1e6;
    report.add("instructions_millions", millions, Target::AtLeast(MIN_MILLION_INSTRUCTIONS));
    report.note("chips", number(measured, "/chips")?);
    report.add("riscv_cells", riscv_cells(measured)?, workload.riscv_cells);
    for name in ["cells", "messages", "cost"] {
        report.note(name, number(measured, &format!("/factors/{name}"))?);
    }
    report.add("hit_rate", number(measured, "/hit_rate")?, workload.hit_rate);
    report.note("coverage", number(measured, "/coverage")?);
    Ok(())
}

fn tenfold(workload: &Workload, subject: &Subject, report: &mut Report) -> Result<()> {
    workload.write_unprofiled(&subject.cli.folder.path().join("tenfold"), 10 * workload.test_bytes)?;
    let measured = subject.measure("tenfold")?;
    report.note("tenfold_instructions_millions", number(&measured, "/inputs/0/instructions")? / 1e6);
    report.add("tenfold_riscv_cells", riscv_cells(&measured)?, workload.riscv_cells);
    report.note("tenfold_cost", number(&measured, "/factors/cost")?);
    report.note("tenfold_hit_rate", number(&measured, "/hit_rate")?);
    Ok(())
}

fn short(workload: &Workload, subject: &Subject, report: &mut Report) -> Result<()> {
    workload.write_unprofiled(&subject.cli.folder.path().join("short"), workload.short_bytes)?;
    let stock = subject.cli.seconds("short", &["--stock"])?;
    report.note("short_stock_seconds", stock);
    report.add("short_seconds", subject.cli.seconds("short", &[])?, Target::AtMost(stock));
    Ok(())
}
