//! Medians and spreads of the runs, and their tables.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::run::{Outcome, Proof, Run};
use crate::figure::brief;
use crate::page::markdown;

const MIB: f64 = (1 << 20) as f64;

/// One thing that is measured of a proof.
#[derive(Clone, Copy)]
pub struct Quantity {
    pub title: &'static str,
    of: fn(&Proof) -> Option<f64>,
    shows_spread: bool,
}

pub const TIME: Quantity = Quantity::varying("Seconds to prove", |proof| proof.prove_seconds);
pub const MEMORY: Quantity = Quantity::varying("Peak MiB", |proof| Some(proof.peak_bytes? as f64 / MIB));
const QUANTITIES: [Quantity; 7] = [
    TIME,
    MEMORY,
    Quantity::varying("CPU use while proving, in percent of a core", |proof| proof.cpu_percent),
    Quantity::steady("Circuit size, in thousands", |proof| Some(proof.circuit_size? as f64 / 1e3)),
    Quantity::steady("Proof size, in KiB", |proof| Some(proof.proof_bytes? as f64 / 1024.0)),
    Quantity::varying("Seconds to set up", |proof| proof.setup_seconds),
    Quantity::varying("Milliseconds to verify", |proof| Some(proof.verify_seconds? * 1e3)),
];

impl Quantity {
    const fn varying(title: &'static str, of: fn(&Proof) -> Option<f64>) -> Self {
        Self { title, of, shows_spread: true }
    }

    const fn steady(title: &'static str, of: fn(&Proof) -> Option<f64>) -> Self {
        Self { title, of, shows_spread: false }
    }
}

#[derive(Clone, Copy)]
pub struct Spread {
    pub least: f64,
    pub median: f64,
    pub most: f64,
    pub runs: usize,
}

/// The runs of one system.
pub struct Series(Vec<Run>);

impl Series {
    pub fn name(&self) -> &str {
        &self.0[0].system
    }

    pub fn spread(&self, bytes: u64, quantity: Quantity) -> Option<Spread> {
        let values = self.0.iter().filter(|run| run.bytes == bytes).filter_map(|run| (quantity.of)(&run.proof));
        let values = values.sorted_by(f64::total_cmp).collect_vec();
        let (&least, &most, runs) = (values.first()?, values.last()?, values.len());
        Some(Spread { least, median: values[(runs - 1) / 2].midpoint(values[runs / 2]), most, runs })
    }

    fn cell(&self, bytes: u64, quantity: Quantity) -> String {
        let Some(Spread { least, median, most, runs }) = self.spread(bytes, quantity) else {
            return self.0.iter().rfind(|run| run.bytes == bytes).map_or_else(String::new, |run| match run.outcome {
                Outcome::OverTime | Outcome::OverMemory => run.reason.clone().unwrap_or_default(),
                Outcome::Failed => "failed".to_owned(),
                _ => "not run".to_owned(),
            });
        };
        match quantity.shows_spread && runs > 1 && median > 0.0 {
            true => format!("{} ±{:.0}%", brief(median), 50.0 * (most - least) / median),
            false => brief(median),
        }
    }

    fn description(&self, sizes: &[u64]) -> Vec<String> {
        let Run { system, versions, unit, .. } = &self.0[0];
        let counts = sizes.iter().filter_map(|&bytes| Some(self.spread(bytes, TIME)?.runs));
        let rounds = counts.minmax().into_option().map(|(least, most)| [least, most].iter().dedup().join(" to "));
        let unproved = self.0.iter().filter(|run| self.spread(run.bytes, TIME).is_none());
        let stop = unproved.min_by_key(|run| run.bytes).map(|Run { bytes, reason, .. }| {
            let reason = reason.as_deref().unwrap_or_default();
            if rounds.is_some() { format!("At {}: {reason}", size_name(*bytes)) } else { format!("Not run: {reason}") }
        });
        let cells = [system, versions, unit, &rounds.unwrap_or_default(), &stop.unwrap_or_default()];
        cells.map(|cell| markdown::text(cell)).into()
    }
}

pub struct Summary {
    pub series: Vec<Series>,
    pub sizes: Vec<u64>,
}

impl Summary {
    /// Of the machine that ran last, and for each system of the versions that ran last.
    pub fn new(mut runs: Vec<Run>) -> Self {
        let machine = runs.last().map(|run| run.origin.machine.clone());
        runs.retain(|run| Some(&run.origin.machine) == machine.as_ref());
        let newest: BTreeMap<_, _> = runs.iter().map(|run| (&run.system, run)).collect();
        let series =
            newest.values().map(|newest| Series(runs.iter().filter(|run| run.is_like(newest)).cloned().collect()));
        let series = series.collect_vec();
        let sizes = series.iter().flat_map(|series| &series.0).map(|run| run.bytes).sorted().dedup().collect();
        Self { series, sizes }
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.series.iter().flat_map(|series| &series.0)
    }

    pub fn tables(&self) -> String {
        let header = ["System", "Versions", "Unit of size", "Runs of each size", "Where it stops"].map(String::from);
        let systems = markdown::table(header.into(), self.series.iter().map(|series| series.description(&self.sizes)));
        let header = || ["System".to_owned()].into_iter().chain(self.sizes.iter().copied().map(size_name)).collect();
        let tables = QUANTITIES.map(|quantity| {
            let rows = self.series.iter().map(|series| {
                let cells = self.sizes.iter().map(|&bytes| series.cell(bytes, quantity));
                [series.name().to_owned()].into_iter().chain(cells).collect()
            });
            format!("### {}\n\n{}", quantity.title, markdown::table(header(), rows))
        });
        format!("### Systems\n\n{systems}\n{}", tables.join("\n"))
    }
}

pub fn size_name(bytes: u64) -> String {
    if bytes.is_multiple_of(1024) { format!("{} KiB", bytes / 1024) } else { format!("{bytes} B") }
}
