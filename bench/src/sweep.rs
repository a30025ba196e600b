//! Whether the defaults of `--min-hit` and `--max-chips` are near the best.

use anyhow::Result;

use crate::cli::number;
use crate::figure::{Target, Topic};
use crate::report::Report;
use crate::subject::Subject;

const SWEEPS: [(&str, &[&str]); 2] =
    [("--min-hit", &["0.5", "0.8", "0.9", "0.99", "1.0"]), ("--max-chips", &["25", "50", "100"])];
/// The most that the defaults may cost, over the cheapest setting.
const NEAR: f64 = 1.05;

pub fn sweep(subject: &Subject, report: &mut Report) -> Result<()> {
    let others = SWEEPS.into_iter().flat_map(|(option, values)| values.iter().map(move |&value| vec![option, value]));
    let (guest, mut gains) = (&*subject.guest.name(), Vec::new());
    for options in [vec![], vec!["--no-shapes"]].into_iter().chain(others) {
        report.section(Topic::Sweep, [&[guest, "sweep"], &options[..]].concat().join(" "))?;
        subject.synthesize(&options)?;
        let measured = subject.measure("test")?;
        for name in ["factors/riscv_cells", "chips", "hit_rate", "coverage"] {
            report.note(name.trim_start_matches("factors/"), number(&measured, &format!("/{name}"))?);
        }
        let gain = number(&measured, "/factors/cost")?;
        report.note("cost", gain);
        gains.push(gain);
    }
    report.section(Topic::Sweep, format!("{guest} sweep, all"))?;
    report.add("defaults_over_best", gains.iter().copied().fold(0.0, f64::max) / gains[0], Target::AtMost(NEAR));
    Ok(())
}
