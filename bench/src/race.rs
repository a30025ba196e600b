//! The long proofs of one input, ours and stock's. Stock proves once. We prove twice, and race with the slower.

use anyhow::Result;
use serde_json::Value;

use crate::args::{Args, Part};
use crate::cli::{GIB, number};
use crate::figure::Target;
use crate::prediction::Calibration;
use crate::report::Report;
use crate::subject::Subject;

/// Of the proving time, for guards and execution.
const MAX_EXECUTION_SHARE: f64 = 0.1;
const PREDICTED_OVER_REAL: Target = Target::Between(0.8, 1.2);

pub struct Race<'a> {
    pub subject: &'a Subject<'a>,
    pub input: &'a str,
    /// What `measure` gives for the input.
    pub sizes: &'a Value,
    pub aggregate: bool,
    pub speedup: Target,
    /// The set's allowance of memory.
    pub max_gib: f64,
}

struct Side {
    proved: Value,
    seconds: f64,
    /// With aggregation, if there is any.
    total_seconds: f64,
    /// Of the app proof.
    peak_gib: f64,
    /// The proof did not end, so the figures are lower bounds.
    is_stopped: bool,
}

impl Race<'_> {
    pub fn run(&self, args: &Args, calibration: &mut Calibration, report: &mut Report) -> Result<()> {
        let ours = args.runs(Part::Ours).then(|| self.ours(calibration, report)).transpose()?;
        let stock = || self.prove("stock_", &["--stock"], args.stop_stock, report);
        let stock = args.runs(Part::Stock).then(stock).transpose()?;
        let Some((ours, stock)) = ours.zip(stock) else { return Ok(()) };
        let [least, most] = if stock.is_stopped { ["_at_least", "_at_most"] } else { [""; 2] };
        report.add(&format!("speedup{least}"), stock.seconds / ours.seconds, self.speedup);
        report.add(&format!("peak_over_stock{most}"), ours.peak_gib / stock.peak_gib, Target::AtMost(1.0));
        if self.aggregate {
            let gain = stock.total_seconds / ours.total_seconds;
            report.add(&format!("total_speedup{least}"), gain, Target::AtLeast(1.0));
        }
        Ok(())
    }

    fn ours(&self, calibration: &mut Calibration, report: &mut Report) -> Result<Side> {
        // See `Cli::warm_seconds`.
        let first_seconds = self.subject.cli.seconds(self.input, &[])?;
        report.note("first_seconds", first_seconds);
        let mut side = self.prove("", &[], None, report)?;
        let execution = number(&side.proved, "/execution_seconds")?;
        report.add("execution_share", execution / side.seconds, Target::AtMost(MAX_EXECUTION_SHARE));
        // The weight of a segment holds for one height.
        if !self.subject.has_default_height {
            report.add("predicted_over_real", calibration.seconds(self.sizes)? / side.seconds, PREDICTED_OVER_REAL);
        }
        let delay = (first_seconds - side.seconds).max(0.0);
        (side.seconds, side.total_seconds) = (side.seconds + delay, side.total_seconds + delay);
        Ok(side)
    }

    fn prove(&self, prefix: &str, options: &[&str], patience: Option<u32>, report: &mut Report) -> Result<Side> {
        let options = [options, if self.aggregate { &["--aggregate"] } else { &[] }].concat();
        let proved = self.subject.cli.prove(self.input, &options, &self.sizes["public_values"], patience)?;
        let is_stopped = proved["stopped"] == true;
        let (is_aggregated, bound) = (self.aggregate && !is_stopped, if is_stopped { "_at_least" } else { "" });
        let mut add = |name: &str, value, target| report.add(&format!("{prefix}{name}{bound}"), value, target);
        let (seconds, process_gib) = (number(&proved, "/seconds")?, number(&proved, "/peak_bytes")? / GIB);
        let (aggregation, peak_gib) = match is_aggregated {
            true => (number(&proved, "/aggregation_seconds")?, number(&proved, "/app_peak_bytes")? / GIB),
            false => (0.0, process_gib),
        };
        add("seconds", seconds, Target::None);
        add("peak_gib", peak_gib, if is_stopped { Target::None } else { Target::AtMost(self.max_gib) });
        if is_aggregated {
            add("aggregation_seconds", aggregation, Target::None);
            add("total_seconds", seconds + aggregation, Target::None);
            add("total_peak_gib", process_gib, Target::AtMost(self.max_gib));
        }
        Ok(Side { proved, seconds, total_seconds: seconds + aggregation, peak_gib, is_stopped })
    }
}
