//! The cost model's weights, measured again on real proofs.

use std::path::Path;

use anyhow::Result;
use optiprof_datasets::Guest;

use crate::figure::Topic;
use crate::fit::{Observation, fit};
use crate::prediction::{WEIGHTS, counts, modelled_cost};
use crate::report::Report;
use crate::subject::Subject;
use crate::workloads::Workload;

/// A fit can tell two weights apart only if the counts come in different proportions. Bits have many cells and nodes
/// for each message, products have short messages, copies have long ones, and stock rows have few cells for each.
const SETS: [(Workload, &[&str]); 6] = [
    (Workload::new(Guest::Sha256, 240_000), &[]),
    (Workload::new(Guest::Sha256, 120_000), &["--without", "bits"]),
    (Workload::new(Guest::Keccak, 100_000), &[]),
    (Workload::new(Guest::U256, 30_000), &[]),
    (Workload::new(Guest::Json, 80_000), &[]),
    (Workload::new(Guest::Sort, 40_000), &["--max-chips", "2"]),
];
/// What each set proves, in hundredths of its workload's size. A segment's own cost shows in the small one.
const INPUTS: [(&str, usize); 2] = [("small", 25), ("large", 300)];

type Proof = Observation<{ WEIGHTS.len() }>;

pub fn measure(binary: &Path, report: &mut Report) -> Result<()> {
    let mut proofs = Vec::new();
    for (workload, options) in SETS {
        let subject = Subject::generated(binary, &workload)?;
        subject.synthesize(options)?;
        for (input, size) in INPUTS {
            workload.write_unprofiled(&subject.cli.folder.path().join(input), workload.test_bytes * size / 100)?;
            let counts = counts(&subject.measure(input)?["inputs"][0])?;
            let seconds = subject.cli.warm_seconds(input, &[])?;
            let name = [&[&*workload.guest.name(), input], options].concat().join(" ");
            let mut row = vec![("proof", name.into())];
            row.extend(WEIGHTS.iter().zip(counts).map(|(&(name, _), count)| (name, (count as u64).into())));
            row.push(("seconds", seconds.into()));
            report.row(Topic::Proofs, &row)?;
            proofs.push(Proof { counts, seconds });
        }
    }
    report_fit(&proofs, report)
}

fn report_fit(proofs: &[Proof], report: &mut Report) -> Result<()> {
    let fitted = fit(proofs);
    // How far the weights move when one proof is left out shows how well the proofs settle them.
    let refits: Vec<_> = (0..proofs.len()).map(|out| fit(&[&proofs[..out], &proofs[out + 1..]].concat())).collect();
    for (index, (name, constant)) in WEIGHTS.into_iter().enumerate() {
        let in_cells = || refits.iter().map(|weights| weights[index] / weights[0]);
        let row = [
            ("one of", name.into()),
            ("nanoseconds", (fitted[index] * 1e9).into()),
            ("in cells", (fitted[index] / fitted[0]).into()),
            ("least", in_cells().fold(f64::INFINITY, f64::min).into()),
            ("most", in_cells().fold(0.0, f64::max).into()),
            ("cost model", constant.into()),
        ];
        report.row(Topic::Weights, &row)?;
    }
    report.section(Topic::Fit, "fit")?;
    report.note("million_cells_a_second", 1e-6 / fitted[0]);
    report.note("worst_error", worst_error(proofs.iter().map(|proof| proof.predicted_over_real(&fitted))));
    let held_out = proofs.iter().zip(&refits).map(|(proof, weights)| proof.predicted_over_real(weights));
    report.note("worst_error_held_out", worst_error(held_out));

    report.section(Topic::Fit, "cost model")?;
    let modelled = |proof: &Proof| Observation { counts: [modelled_cost(&proof.counts)], seconds: proof.seconds };
    let modelled: Vec<_> = proofs.iter().map(modelled).collect();
    let cell = fit(&modelled);
    report.note("million_cells_a_second", 1e-6 / cell[0]);
    report.note("worst_error", worst_error(modelled.iter().map(|proof| proof.predicted_over_real(&cell))));
    Ok(())
}

fn worst_error(ratios: impl Iterator<Item = f64>) -> f64 {
    ratios.map(|ratio| (ratio - 1.0).abs()).fold(0.0, f64::max)
}
