//! `optiprof-bench corpus`, on powdr's blocks, on made-up ones and on damaged files.

use std::path::{Path, PathBuf};
use std::process::Output;

use serde_json::{Value, json};

use crate::harness::{Scratch, assert_refusal, figures};

/// `addi x10, x10, 1` and `bne x10, x11, 8`.
const ADDI: [u32; 8] = [512, 40, 40, 1, 1, 0, 0, 0];
const BNE: [u32; 8] = [545, 40, 44, 8, 1, 1, 0, 0];

fn run(file: &Path) -> Output {
    Scratch::new().command("corpus").arg(file).output().unwrap()
}

fn run_on(contents: impl ToString) -> Output {
    let scratch = Scratch::new();
    scratch.write("blocks.json", contents.to_string());
    run(&scratch.path("blocks.json"))
}

fn block(name: &str, instructions: &[[u32; 8]], frequency: u32, [columns, messages]: [u32; 2]) -> Value {
    let powdr = json!({"columns": columns, "messages": messages});
    json!({"name": name, "start_pc": 4096, "instructions": instructions, "frequency": frequency, "powdr": powdr})
}

#[test]
fn powdrs_blocks_compile_to_smaller_chips_that_the_checker_accepts() {
    let Some(folder) = std::env::var_os("OPTIPROF_CORPUS").map(PathBuf::from) else {
        assert!(std::env::var_os("CI").is_none(), "CI must set OPTIPROF_CORPUS");
        return eprintln!("skipped: OPTIPROF_CORPUS names no folder with powdr-blocks.json");
    };
    let figures = figures(&run(&folder.join("powdr-blocks.json")));
    assert_eq!(figures["blocks"].as_array().unwrap().len(), 51);
    for (name, least) in [("cost", 1.25), ("worst", 1.0), ("keccak-1", 2.0)] {
        assert!(figures[name].as_f64() >= Some(least), "{name}: {}", figures[name]);
    }
}

#[test]
fn totals_are_weighted_by_frequency_and_a_block_that_never_ran_stands_alone() {
    let output = run_on(json!([
        block("loop", &[ADDI, BNE], 3, [500, 100]),
        block("step", &[ADDI], 1, [4, 1]),
        block("round", &[ADDI], 0, [900, 50])
    ]));
    let figures = figures(&output);
    let ours = |key: &str| [0, 1].map(|block| figures["blocks"][block][key].as_f64().unwrap());
    let (columns, messages) = (ours("our_columns"), ours("our_messages"));
    let costs = [0, 1].map(|block| columns[block] + 6.0 * messages[block]);
    let expected = [
        ("columns", 1504.0 / (3.0 * columns[0] + columns[1])),
        ("messages", 301.0 / (3.0 * messages[0] + messages[1])),
        ("cost", 3310.0 / (3.0 * costs[0] + costs[1])),
        ("worst", 10.0 / costs[1]),
        ("round", 1200.0 / costs[1]),
    ];
    for (name, ratio) in expected {
        assert!((figures[name].as_f64().unwrap() - ratio).abs() < 1e-9, "{name} in {figures}");
    }
    assert_eq!((output.status.code(), &figures["targets_met"]), (Some(1), &json!(false)));
}

#[test]
fn a_bad_file_gets_a_clear_error() {
    let of = |instructions: &[[u32; 8]]| run_on(json!([block("bad", instructions, 1, [9, 9])]));
    let mut misaligned = block("bad", &[ADDI], 1, [9, 9]);
    misaligned["start_pc"] = 4098.into();
    let cases = [
        (run(Path::new("missing.json")), "missing.json"),
        (run_on("[{"), "not a JSON list of blocks"),
        (run_on(json!([{"name": "bad"}])), "missing field"),
        (run_on("[]"), "no block with a frequency"),
        (run_on(json!([misaligned])), "misaligned"),
        (of(&[]), "no instructions"),
        (of(&[[9_999, 0, 0, 0, 0, 0, 0, 0]]), "not an RV32IM instruction"),
        (of(&[[512, 400, 40, 1, 1, 0, 0, 0]]), "not an RV32IM instruction"),
        (of(&[BNE, ADDI]), "not one basic block"),
    ];
    cases.iter().for_each(|(output, reason)| assert_refusal(output, reason));
}
