//! Proving time as the cost model predicts it, from what `measure` counts and from the speed of this host.

use std::path::Path;

use anyhow::Result;
use optiprof_chip::cost;
use optiprof_datasets::Guest;
use serde_json::Value;

use crate::cli::number;
use crate::subject::Subject;
use crate::workloads::Workload;

/// What time is in proportion to, and the cost model's weight for one of each.
pub const WEIGHTS: [(&str, f32); 4] = [
    ("cells", cost::CELL),
    ("messages", cost::MESSAGE),
    ("segments", cost::SEGMENT),
    ("instructions", cost::INSTRUCTION),
];

/// In the order of [`WEIGHTS`].
pub type Counts = [f64; WEIGHTS.len()];

/// A guest that has no benchmark, so no proof is predicted from its own time or from its own chips.
const REFERENCE: Workload = Workload::new(Guest::Divide, 1_200_000);

/// Of our proof of one input, from that input's entry in the answer of `measure`.
///
/// In real proofs nodes rise with cells and fields with messages, too closely for a fit to tell them apart. So they
/// count with those, at the model's ratios.
pub fn counts(sizes: &Value) -> Result<Counts> {
    let count = |name: &str| number(sizes, &format!("/optimised/{name}"));
    Ok([
        count("cells")? + count("constraint_nodes")? * f64::from(cost::NODE / cost::CELL),
        count("messages")? + count("message_fields")? * f64::from(cost::FIELD / cost::MESSAGE),
        count("segments")?,
        number(sizes, "/instructions")?,
    ])
}

/// In cells.
pub fn modelled_cost(counts: &Counts) -> f64 {
    counts.iter().zip(WEIGHTS).map(|(count, (_, weight))| count * f64::from(weight)).sum()
}

/// Finds the host's speed by a short proof.
pub struct Calibration<'a> {
    binary: &'a Path,
    /// The reference's set and the cost of its proof, made on first use.
    reference: Option<(Subject<'a>, f64)>,
}

impl<'a> Calibration<'a> {
    pub fn new(binary: &'a Path) -> Self {
        Self { binary, reference: None }
    }

    /// Proves the reference again each time, since a host's speed drifts over a long run.
    pub fn seconds(&mut self, sizes: &Value) -> Result<f64> {
        let (subject, cost) = match &mut self.reference {
            Some(reference) => reference,
            none => {
                let subject = Subject::generated(self.binary, &REFERENCE)?;
                subject.synthesize(&[])?;
                let cost = modelled_cost(&counts(&subject.measure("test")?["inputs"][0])?);
                none.insert((subject, cost))
            }
        };
        Ok(modelled_cost(&counts(sizes)?) / *cost * subject.cli.warm_seconds("test", &[])?)
    }
}
