//! One Ethereum block in shards: each worker's CPU time, the merge, and what those suggest for many machines.

use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;
use optiprof_datasets::Guest;
use serde_json::Value;

use crate::cli::{GIB, number};
use crate::ethereum::{TEST, test_input};
use crate::figure::{Target, Topic};
use crate::fit::{Observation, fit};
use crate::report::Report;
use crate::subject::Subject;

/// So many shards, and the most that the slowest may take of one machine's CPU time.
const TARGET: (u32, f64) = (8, 1.0 / 6.0);
const PROJECTED: u32 = 64;

#[derive(clap::Args)]
pub struct Options {
    /// The numbers of shards
    #[arg(long, value_name = "N", value_delimiter = ',', default_values_t = [1, 2, 4, 8])]
    counts: Vec<u32>,
    /// One of the test blocks
    #[arg(long, default_value_t = TEST[2])]
    block: u64,
    /// For the most shards, go on to their leaf proofs and to one STARK
    #[arg(long)]
    aggregate: bool,
}

/// What the shards of one count took.
struct Round {
    count: u32,
    slowest_cpu: f64,
    segments: f64,
    merge_cpu: f64,
}

pub fn measure(binary: &Path, options: &Options, report: &mut Report) -> Result<()> {
    ensure!(TEST.contains(&options.block), "the test blocks are {}. Name one", TEST.iter().format(", "));
    let (subject, input) = (Subject::new(binary, Guest::Ethereum)?, test_input(options.block));
    subject.synthesize(&[])?;
    let (counts, mut rounds) = (options.counts.iter().copied().sorted().dedup().collect_vec(), Vec::<Round>::new());
    for &count in &counts {
        report.section(Topic::Shards, format!("N = {count}"))?;
        let round = time(&subject, &input, count, &[], report)?;
        if let Some(whole) = rounds.first().filter(|first| first.count == 1) {
            let target = if count == TARGET.0 { Target::AtMost(TARGET.1) } else { Target::None };
            report.add("slowest_over_whole", round.slowest_cpu / whole.slowest_cpu, target);
        }
        rounds.push(round);
    }
    if let Some(&count) = counts.last().filter(|_| options.aggregate) {
        // The shards keep their segments, so this is what the leaves add.
        report.section(Topic::Shards, format!("N = {count}, then with --aggregate"))?;
        time(&subject, &input, count, &["--aggregate"], report)?;
    }
    if rounds.len() > 2 { project(&rounds, report) } else { Ok(()) }
}

/// The shards run one after another, each with the whole machine.
fn time(subject: &Subject, input: &str, count: u32, options: &[&str], report: &mut Report) -> Result<Round> {
    let (cli, files) = (&subject.cli, (0..count).map(|index| format!("{index}-of-{count}")).collect_vec());
    let prove = |(index, file): (usize, &String)| {
        cli.run(
            &[&["prove", "--input", input, "--shard", &format!("{index}/{count}"), "--output", file], options].concat(),
        )
    };
    let shards: Vec<Value> = files.iter().enumerate().map(prove).try_collect()?;
    let merge = ["merge", "--output", "proof"].into_iter().chain(files.iter().map(String::as_str));
    let merged = cli.run(&merge.collect_vec())?;
    let verified = cli.run(&["verify", "proof"])?;
    ensure!(verified["public_values"] == shards[0]["public_values"], "a proof has other public values than its run");

    let all = |key: &str| shards.iter().map(|shard| number(shard, key)).collect::<Result<Vec<_>>>();
    let (cpu, greatest) = (all("/process_cpu_seconds")?, |values: &[f64]| values.iter().copied().fold(0.0, f64::max));
    let (segments, merge_cpu) = (number(&merged, "/segments")?, number(&merged, "/process_cpu_seconds")?);
    report.note("segments", segments);
    report.note("total_cpu_seconds", cpu.iter().sum());
    report.note("slowest_cpu_seconds", greatest(&cpu));
    report.note("slowest_seconds", greatest(&all("/wall_seconds")?));
    report.note("peak_gib", greatest(&all("/peak_bytes")?) / GIB);
    report.note("merge_cpu_seconds", merge_cpu);
    report.note("merge_seconds", number(&merged, "/wall_seconds")?);
    cpu.iter().enumerate().for_each(|(index, &seconds)| report.note(&format!("shard_{index}_cpu_seconds"), seconds));
    Ok(Round { count, slowest_cpu: greatest(&cpu), segments, merge_cpu })
}

/// A worker has a fixed part and its share of the rest. The merge has a fixed part, and one for each segment.
fn project(rounds: &[Round], report: &mut Report) -> Result<()> {
    let line = |point: fn(&Round) -> [f64; 2], at: f64| {
        let observation = |round| Observation { counts: [1.0, point(round)[0]], seconds: point(round)[1] };
        let [fixed, slope] = fit(&rounds.iter().map(observation).collect_vec());
        fixed + slope * at
    };
    let segments = rounds.iter().map(|round| round.segments).fold(PROJECTED.into(), f64::max);
    report.section(Topic::Shards, format!("N = {PROJECTED}, projected"))?;
    let slowest = line(|round| [1.0 / f64::from(round.count), round.slowest_cpu], 1.0 / f64::from(PROJECTED));
    report.note("slowest_cpu_seconds", slowest);
    report.note("merge_cpu_seconds", line(|round| [round.segments, round.merge_cpu], segments));
    Ok(())
}
