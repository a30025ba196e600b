//! Mainnet blocks: the ladder of chip sets beside powdr's figures, real proofs, and the stress block.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use optiprof_datasets::ethereum::convert;
use serde_json::Value;

use crate::args::{Args, Part};
use crate::cli::{GIB, number, number_of};
use crate::figure::{Target, Topic};
use crate::prediction::Calibration;
use crate::race::Race;
use crate::report::Report;
use crate::subject::Subject;

const BLOCKS: &str = "OPTIPROF_BLOCKS";
const TRAIN: [u64; 4] = [18_884_864, 21_230_867, 24_341_035, 24_628_607];
pub const TEST: [u64; 3] = [21_429_063, 19_426_587, 24_647_140];
/// The first block after the merge, years before the others.
const DRIFT: u64 = 15_537_394;
const STRESS: u64 = 23_879_620;

/// The options of each set that is only measured, and the least `riscv_cells` that it must give.
const LADDER: [(&[&str], f64); 3] = [
    (&["--unbounded", "--no-optimism", "--no-superblocks"], 3.8),
    (&["--unbounded", "--no-superblocks"], 5.4),
    (&["--unbounded"], 9.6),
];
const MIN_RISCV_CELLS: f64 = 4.8;
const SPEEDUP: Target = Target::AtLeast(2.2);
const MAX_PROVING_GIB: f64 = 16.0;
/// For `record` and `synthesize` together.
const MAX_TRAINING_SECONDS: f64 = 300.0;
const MAX_TRAINING_GIB: f64 = 6.0;
const PARTS: [&str; 6] = ["fused", "fallback", "precompiles", "memory", "tables", "padding"];

pub const MEMORY: [&str; 2] = ["--max-memory", "16"];

pub fn blocks_folder() -> Result<PathBuf> {
    let missing = || format!("{BLOCKS} is not set. Set it to a folder with the blocks that docs/benchmarks.md lists");
    Ok(std::env::var_os(BLOCKS).with_context(missing)?.into())
}

/// Writes the folders `train`, `test`, `drift` and `stress`.
pub fn write_inputs(folder: &Path) -> Result<()> {
    let saved = blocks_folder()?;
    let parts = [("train", &TRAIN[..]), ("test", &TEST), ("drift", &[DRIFT]), ("stress", &[STRESS])];
    parts.into_iter().try_for_each(|(part, blocks)| write_blocks(&saved, blocks, &folder.join(part)))
}

pub fn test_input(block: u64) -> String {
    format!("test/{block}.bin")
}

fn write_blocks(saved: &Path, blocks: &[u64], folder: &Path) -> Result<()> {
    std::fs::create_dir(folder)?;
    for block in blocks {
        std::fs::write(folder.join(format!("{block}.bin")), convert(saved.join(format!("{block}.json.gz")))?.bytes)?;
    }
    Ok(())
}

pub fn measure(subject: &Subject, args: &Args, calibration: &mut Calibration, report: &mut Report) -> Result<()> {
    let mut rung = |options: &[&str], least: f64| -> Result<[Value; 2]> {
        report.section(subject.topic(Topic::EthereumLadder), [&["ethereum"], options].concat().join(" "))?;
        let made = subject.synthesize(options)?;
        let measured = subject.measure("test")?;
        report.add("riscv_cells", number(&measured, "/factors/riscv_cells")?, Target::AtLeast(least));
        report.note("drift_riscv_cells", number(&subject.measure("drift")?, "/factors/riscv_cells")?);
        for name in ["chips", "hit_rate", "coverage"] {
            report.note(name, number(&measured, &format!("/{name}"))?);
        }
        report.add("rejected_chips", number_of(&made, "rejected"), Target::AtMost(0.0));
        Ok([made, measured])
    };
    for (options, least) in LADDER.into_iter().filter(|_| args.runs(Part::Ladder)) {
        rung(options, least)?;
    }
    let [made, measured] = rung(&[], MIN_RISCV_CELLS)?;
    let of_training = |key: &str| Ok::<_, anyhow::Error>([number(&subject.recorded, key)?, number(&made, key)?]);
    report.add("training_seconds", of_training("/wall_seconds")?.iter().sum(), Target::AtMost(MAX_TRAINING_SECONDS));
    let peak = of_training("/peak_bytes")?.into_iter().fold(0.0, f64::max);
    report.add("training_peak_gib", peak / GIB, Target::AtMost(MAX_TRAINING_GIB));

    for (index, block) in TEST.into_iter().enumerate().take(2) {
        let input = &test_input(block);
        let mut inputs = measured["inputs"].as_array().into_iter().flatten();
        let sizes = inputs.find(|found| found["name"] == **input).context("optiprof left out a block")?;
        report.section(subject.topic(Topic::EthereumBlocks), format!("ethereum block {block}"))?;
        report_sizes(sizes, report)?;
        let aggregate = index == 0 && args.aggregate;
        let race = Race { subject, input, sizes, aggregate, speedup: SPEEDUP, max_gib: MAX_PROVING_GIB };
        race.run(args, calibration, report)?;
    }
    if args.stress {
        report.section(subject.topic(Topic::EthereumBlocks), format!("ethereum block {STRESS}"))?;
        let measured = subject.measure("stress")?;
        report_sizes(&measured["inputs"][0], report)?;
        report.note("measure_seconds", number(&measured, "/wall_seconds")?);
        report.add("measure_peak_gib", number(&measured, "/peak_bytes")? / GIB, Target::AtMost(MAX_TRAINING_GIB));
    }
    Ok(())
}

fn report_sizes(sizes: &Value, report: &mut Report) -> Result<()> {
    report.note("instructions_millions", number(sizes, "/instructions")? / 1e6);
    for name in ["riscv_cells", "cells", "messages", "cost"] {
        report.note(name, number(sizes, &format!("/factors/{name}"))?);
    }
    for side in ["stock", "optimised"] {
        report.note(&format!("{side}_segments"), number(sizes, &format!("/{side}/segments"))?);
        for part in PARTS {
            let cost = number(sizes, &format!("/{side}/parts/{part}/cost"))?;
            report.note(&format!("{side}_{part}_millions"), cost / 1e6);
        }
    }
    Ok(())
}
