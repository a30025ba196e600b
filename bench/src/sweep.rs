//! Whether the defaults of `--min-hit` and `--max-chips` are near the best.

use anyhow::Result;

use crate::cli::{Cli, number};
use crate::report::{Report, Target};

const SWEEPS: [(&str, &[&str]); 2] =
    [("--min-hit", &["0.5", "0.8", "0.9", "0.99", "1.0"]), ("--max-chips", &["25", "50", "100"])];
/// The most that the defaults may cost, over the cheapest setting.
const NEAR: f64 = 1.05;

/// Of the profile in the folder, on its input `test`.
pub fn sweep(cli: &Cli, guest: &str, settings: &[&str], report: &mut Report) -> Result<()> {
    let others = SWEEPS.into_iter().flat_map(|(option, values)| values.iter().map(move |&value| vec![option, value]));
    let mut costs = Vec::new();
    for options in [vec![], vec!["--no-shapes"]].into_iter().chain(others) {
        report.section([&[guest, "sweep"], &options[..]].concat().join(" "));
        cli.run(&[&["synthesize"], settings, &options].concat())?;
        let measured = cli.run(&["measure", "--input", "test"])?;
        for name in ["factors/riscv_cells", "chips", "hit_rate", "coverage"] {
            report.note(name.trim_start_matches("factors/"), number(&measured, &format!("/{name}"))?);
        }
        let cost = |side: &str| -> Result<f64> {
            let inputs = measured["inputs"].as_array().into_iter().flatten();
            let parts = inputs.flat_map(|input| input[side]["parts"].as_object()).flat_map(|parts| parts.values());
            parts.map(|part| number(part, "/cost")).sum()
        };
        costs.push(cost("optimised")?);
        report.note("cost", cost("stock")? / cost("optimised")?);
    }
    report.section(format!("{guest} sweep, all"));
    report.add("defaults_over_best", costs[0] / costs.iter().copied().fold(f64::MAX, f64::min), Target::AtMost(NEAR));
    Ok(())
}
