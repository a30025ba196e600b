//! The Ethereum guest's ELF, on mainnet blocks and through the command line.

use std::path::PathBuf;

use optiprof_datasets::ethereum::convert;
use optiprof_program::{Config, DEFAULT_MAX_INSTRUCTIONS, Input, Interpreter, Program, RunError};

use crate::harness::{Project, dataset, elf, turn};

const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/guests/ethereum/openvm.toml");
/// One of each fork but Prague, whose only block takes ten billion instructions.
const BLOCKS: [u64; 4] = [15_537_394, 18_884_864, 21_429_063, 24_341_035];

#[test]
fn the_elf_reveals_the_hash_of_a_mainnet_block_and_refuses_a_changed_one() {
    let Some(folder) = std::env::var_os("OPTIPROF_BLOCKS").map(PathBuf::from) else {
        assert!(std::env::var_os("CI").is_none(), "CI must set OPTIPROF_BLOCKS");
        return eprintln!("skipped: OPTIPROF_BLOCKS names no folder of mainnet blocks");
    };
    let config = Config::from_toml(&std::fs::read_to_string(CONFIG).unwrap()).unwrap();
    let program = Program::from_elf(&std::fs::read(elf("ethereum")).unwrap(), config).unwrap();
    let run =
        |bytes: &[u8]| Interpreter::new(&program, &Input::from_bytes("", bytes), DEFAULT_MAX_INSTRUCTIONS).finish();
    for number in BLOCKS {
        let mut block = convert(folder.join(format!("{number}.json.gz"))).unwrap();
        assert_eq!(run(&block.bytes).unwrap().public_values, block.hash, "{number}");
        // Past the header, among the first transactions.
        block.bytes[900] ^= 1;
        assert!(matches!(run(&block.bytes), Err(RunError::Exit { .. })), "{number}");
    }
}

#[test]
fn a_program_of_a_million_instructions_gains_from_shapes() {
    let (_turn, project) = (turn(), Project::new());
    project.json(&["record", &elf("ethereum"), "--config", CONFIG, "--input", &dataset("ethereum", "train")]);
    let made = project.json(&["synthesize", "--log-stacked-height", "20"]);
    assert!(made["shapes"].as_u64() > Some(0) && made["rejected"] == serde_json::json!([]), "{made}");
    let measured = project.json(&["measure", "--input", &dataset("ethereum", "test")]);
    assert!(
        measured["factors"]["cost"].as_f64() > Some(1.0) && measured["coverage"].as_f64() > Some(0.6),
        "{measured}"
    );
}
