//! Each command in turn, from the profile to the report.

use anyhow::Result;
use clap::ValueEnum;
use serde_json::Value;

use crate::cli::{GIB, number};
use crate::report::Report;
use crate::subject::Subject;

pub const INSTRUCTIONS: &str = "million_instructions_of_run";

/// What may be left out. `record`, `synthesize` and `measure` always run.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Step {
    Check,
    /// With `verify`
    Prove,
    /// `prove --aggregate`, and `verify` of that
    Aggregate,
    Explain,
    Report,
}

impl Step {
    /// The figure that shows it was taken.
    pub fn figure(self) -> String {
        format!("{}_seconds", self.to_possible_value().expect("no step is hidden").get_name())
    }
}

pub fn time(subject: &Subject, steps: &[Step], report: &mut Report) -> Result<()> {
    note("record", &subject.recorded, report)?;
    note("synthesize", &subject.synthesize(&[])?, report)?;
    if steps.contains(&Step::Check) {
        note("check", &subject.cli.run(&["check"])?, report)?;
    }
    let input = subject.one_test_input();
    let measured = subject.measure(&input)?;
    note("measure", &measured, report)?;
    let run = &measured["inputs"][0];
    report.note("kilobytes_of_run", subject.cli.folder.path().join(&input).metadata()?.len() as f64 / 1e3);
    report.note(INSTRUCTIONS, number(run, "/instructions")? / 1e6);
    report.note("segments_of_run", number(run, "/optimised/segments")?);
    for name in ["factors/riscv_cells", "factors/cost", "hit_rate"] {
        let value = number(&measured, &format!("/{name}"))?;
        report.note(&format!("{}_of_run", name.trim_start_matches("factors/")), value);
    }
    let aggregates = steps.contains(&Step::Aggregate);
    if aggregates || steps.contains(&Step::Prove) {
        prove(subject, &input, aggregates, &run["public_values"], report)?;
    }
    for (step, command) in [(Step::Explain, "explain"), (Step::Report, "report")] {
        if steps.contains(&step) {
            note(command, &subject.cli.run(&[command])?, report)?;
        }
    }
    Ok(())
}

/// `prove --aggregate` does all that `prove` does first, so one process gives the figures of both.
fn prove(subject: &Subject, input: &str, aggregates: bool, public_values: &Value, report: &mut Report) -> Result<()> {
    let options: &[_] = if aggregates { &["--aggregate"] } else { &[] };
    let proved = subject.cli.prove(input, options, public_values, None)?;
    if aggregates {
        let aggregation = number(&proved, "/recursion_key_seconds")? + number(&proved, "/aggregation_seconds")?;
        report.note("prove_seconds", number(&proved, "/wall_seconds")? - aggregation);
        report.note("prove_gib", number(&proved, "/app_peak_bytes")? / GIB);
        note("aggregate", &proved, report)?;
        note("verify_aggregated", &proved["verify"], report)?;
    } else {
        note("prove", &proved, report)?;
        note("verify", &proved["verify"], report)?;
    }
    report.note("verify_in_prove_seconds", number(&proved, "/verification_seconds")?);
    Ok(())
}

fn note(command: &str, answer: &Value, report: &mut Report) -> Result<()> {
    report.note(&format!("{command}_seconds"), number(answer, "/wall_seconds")?);
    report.note(&format!("{command}_gib"), number(answer, "/peak_bytes")? / GIB);
    Ok(())
}
