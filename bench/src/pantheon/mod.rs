//! SHA-256 in many proof systems, each behind an adapter.

mod contender;
mod plot;
mod run;
mod summary;
mod systems;
mod targets;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use contender::Contender;
use itertools::{Itertools, iproduct};
pub use plot::PLOTS;
pub use run::Run;
use run::{Caps, Outcome, Proof};
pub use summary::Summary;
use systems::{System, Systems};

use crate::cli::ROOT;
use crate::report::Report;

const SIZES: [u64; 11] = [64, 128, 256, 512, 1_024, 2_048, 4_096, 8_192, 16_384, 32_768, 65_536];

#[derive(clap::Args)]
pub struct Options {
    /// [default: all that the list has]
    systems: Vec<String>,
    /// The messages' lengths [default: the powers of two from 64 to 65536]
    #[arg(long, value_name = "BYTES", value_delimiter = ',', value_parser = clap::value_parser!(u64).range(1..=1 << 24))]
    sizes: Vec<u64>,
    /// How many times each system proves each message
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=1000))]
    rounds: u32,
    #[command(flatten)]
    caps: Caps,
    /// The list of systems [default: bench/peers/systems.toml]
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
}

/// `optiprof` is asked for the binary only if a system runs it.
pub fn measure(
    options: &Options,
    optiprof: impl FnOnce(&mut Report) -> Result<PathBuf>,
    report: &mut Report,
) -> Result<()> {
    let list = options.list.clone().unwrap_or_else(|| Path::new(ROOT).join("bench/peers/systems.toml"));
    let systems = Systems::load(&list)?;
    let chosen = systems.named(&options.systems)?;
    let binary = chosen.iter().any(|system| system.runs_optiprof()).then(|| optiprof(report)).transpose()?;
    let contenders = chosen.into_iter().map(|system| Contender::new(&systems, system, binary.as_deref()));
    let mut contenders = contenders.collect::<Result<Vec<_>>>()?;
    let sizes = if options.sizes.is_empty() { &SIZES[..] } else { &options.sizes }.iter().copied().sorted().dedup();

    // Systems take turns, so that a host whose speed drifts favours none.
    let (mut kept, mut failed) = (report.store.rows()?, Vec::new());
    for (round, bytes, index) in iproduct!(1..=options.rounds, sizes, 0..contenders.len()) {
        let blank = blank(contenders[index].system, bytes, round, options.caps, report);
        if failed.contains(&blank.system) || is_settled(&blank, &kept) {
            continue;
        }
        let run = contenders[index].attempt(blank)?;
        let result = run.proof.prove_seconds.map(|seconds| format!("{seconds:.3} s")).or(run.reason.clone());
        eprintln!("round {round}, {bytes} bytes, {}: {}", run.system, result.unwrap_or_default());
        failed.extend((run.outcome == Outcome::Failed).then(|| run.system.clone()));
        report.store.add(vec![run.clone()])?;
        kept.push(run);
    }

    // The table may also have other machines' runs, and other versions of these systems.
    let mut runs = report.store.rows::<Run>()?;
    runs.retain(|run| run.origin.machine == report.origin.machine);
    for Contender { system, .. } in &contenders {
        runs.retain(|run| run.system != system.name || run.versions == versions(system, report));
    }
    let summary = Summary::new(runs);
    report.print(&summary.tables());
    report.attach("runs", serde_json::to_value(summary.runs().collect_vec())?);
    summary.plot(&report.store.0)?;
    targets::judge(&systems, &summary, report)?;
    ensure!(failed.is_empty(), "{} failed, as shown above. Run the bench again to retry", failed.join(" and "));
    Ok(())
}

/// Every build of optiprof has one version number, so its digest tells them apart.
fn versions(system: &System, report: &Report) -> String {
    let build = report.build.as_ref().filter(|_| system.versions.starts_with("optiprof "));
    build.map_or_else(|| system.versions.clone(), |build| format!("{}, build {build}", system.versions))
}

fn blank(system: &System, bytes: u64, round: u32, caps: Caps, report: &Report) -> Run {
    Run {
        system: system.name.clone(),
        versions: versions(system, report),
        bytes,
        round,
        outcome: Outcome::NotRun,
        reason: None,
        proof: Proof::default(),
        unit: system.unit.clone(),
        caps,
        command: report.command.clone(),
        origin: report.origin.clone(),
    }
}

/// Whether this run has been made, or one that is no larger has passed a cap that was no lower.
fn is_settled(blank: &Run, kept: &[Run]) -> bool {
    kept.iter().filter(|run| run.is_like(blank)).any(|run| match run.outcome {
        Outcome::Proved => (run.bytes, run.round) == (blank.bytes, blank.round),
        Outcome::OverTime => run.bytes <= blank.bytes && run.caps.max_seconds >= blank.caps.max_seconds,
        Outcome::OverMemory => run.bytes <= blank.bytes && run.caps.max_mib >= blank.caps.max_mib,
        // It costs nothing to say so again, and the cause may be gone.
        Outcome::NotRun => blank.round > 1 && (run.bytes, run.round) == (blank.bytes, 1),
        Outcome::Failed => false,
    })
}
