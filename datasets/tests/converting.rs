//! `optiprof-datasets ethereum FILE...`, on files as people save them.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use flate2::write::GzEncoder;
use optiprof_datasets::Guest;
use optiprof_datasets::ethereum::{BlockInput, Problem, convert, synthetic_block};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

/// A node's two results for one block, and what they should convert to.
struct Results {
    block: Value,
    witness: Value,
    input: BlockInput,
}

fn results(seed: u64) -> Results {
    let parts = synthetic_block(&mut ChaCha8Rng::seed_from_u64(seed), 0);
    let hex = |bytes: &Vec<u8>| format!("0x{}", hex::encode(bytes));
    let list = |items: &[Vec<u8>]| items.iter().rev().map(hex).collect::<Vec<_>>();
    let witness =
        json!({"state": list(&parts.nodes), "codes": list(&parts.codes), "keys": [], "headers": list(&parts.headers)});
    Results { block: hex(&parts.block).into(), witness, input: parts.input() }
}

fn envelope(result: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "result": result})
}

fn combined(Results { block, witness, input }: &Results) -> Value {
    let hash = format!("0x{}", hex::encode(input.hash));
    json!({"chain_id": 1, "number": input.number, "hash": hash, "block": block, "witness": witness})
}

fn with(value: &Value, key: &str, replacement: Value) -> Value {
    let mut value = value.clone();
    value[key] = replacement;
    value
}

fn text(value: &Value) -> Vec<u8> {
    value.to_string().into()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn run(folder: &Path, args: &[String]) -> Result<(), String> {
    let output = Command::new(env!("CARGO_BIN_EXE_optiprof-datasets")).current_dir(folder).args(args).output().unwrap();
    assert_ne!(output.status.code(), Some(101), "it panicked");
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

/// The name and contents of each file written, or the error, after which nothing may be written.
fn run_on(files: &[Vec<u8>]) -> Result<Vec<(String, Vec<u8>)>, String> {
    let folder = tempfile::tempdir().unwrap();
    let mut args = ["ethereum", "--output", "out"].map(String::from).to_vec();
    for (index, bytes) in files.iter().enumerate() {
        args.push(format!("file{index}"));
        fs::write(folder.path().join(format!("file{index}")), bytes).unwrap();
    }
    run(folder.path(), &args).inspect_err(|_| assert!(!folder.path().join("out").exists()))?;
    let entries = fs::read_dir(folder.path().join("out")).unwrap().map(Result::unwrap);
    Ok(entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())).collect())
}

#[test]
fn every_way_of_saving_gives_the_same_input() {
    let results = results(0);
    let (block, witness) = (envelope(&results.block), envelope(&results.witness));
    let windows = |value: &Value| format!("\u{feff}{value:#}\n").replace('\n', "\r\n");
    let utf16 = |value| windows(value).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let ways: [(&str, Vec<Vec<u8>>); 11] = [
        ("combined", vec![text(&combined(&results))]),
        ("gzipped", vec![gzip(&text(&combined(&results)))]),
        ("curl", vec![text(&block), text(&witness)]),
        ("witness first", vec![gzip(&text(&witness)), text(&block)]),
        ("cast", vec![text(&results.block), text(&results.witness)]),
        ("jq -r", vec![format!("{}\n", results.block.as_str().unwrap()).into(), text(&results.witness)]),
        ("batch", vec![text(&json!([witness, block]))]),
        ("appended", vec![format!("{block}\n{witness}\n").into()]),
        ("twice", vec![text(&block), text(&witness), text(&combined(&results))]),
        ("BOM and CRLF", vec![windows(&block).into(), windows(&witness).into()]),
        ("UTF-16", vec![utf16(&block), utf16(&witness)]),
    ];
    let expected = vec![(format!("{}.bin", results.input.number), results.input.bytes)];
    for (way, files) in ways {
        assert!(run_on(&files).unwrap() == expected, "{way}");
    }
}

#[test]
fn a_bad_file_is_named_with_its_cause() {
    let (other, results) = (results(1), results(0));
    let (block, witness, both) = (text(&results.block), text(&results.witness), combined(&results));
    let rpc_error = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32601, "message": "Method not found"}});
    let changed_witness = |key, value| text(&with(&results.witness, key, value));
    let cases = [
        ("file0: no file holds the witness of block", vec![block.clone()]),
        ("file0: no file holds block", vec![witness.clone()]),
        ("file0: no file holds the witness of block", vec![block.clone(), text(&other.witness)]),
        ("file1: the files hold different blocks", vec![text(&both), text(&combined(&other))]),
        ("Method not found", vec![text(&both), text(&rpc_error)]),
        ("file0: the node returned nothing", vec![text(&envelope(&Value::Null))]),
        ("file0: the node returned nothing", vec![text(&envelope(&"0x".into()))]),
        ("file0: it is empty", vec![vec![]]),
        ("file0: it is cut short", vec![witness[..900].into()]),
        ("file0: cannot unpack", vec![gzip(&witness)[..900].into()]),
        ("502 Bad Gateway", vec![b"<html>502 Bad Gateway</html>".into()]),
        ("neither a raw block nor a witness", vec![text(&envelope(&json!({"number": "0x1"})))]),
        ("the block's RLP is malformed", vec![block[1..901].into()]),
        ("`codes[0]` is not hex", vec![changed_witness("codes", json!(["0xzz"]))]),
        ("`headers` is not a list of hex", vec![changed_witness("headers", json!([{"number": "0x1"}]))]),
        ("the witness has no headers", vec![changed_witness("headers", json!([]))]),
        ("a header in the witness is malformed", vec![changed_witness("headers", json!(["0xc0"]))]),
        ("chain 11155111", vec![text(&with(&both, "chain_id", 11155111.into()))]),
        ("its `hash` is not that of its block", vec![text(&with(&both, "block", other.block.clone()))]),
    ];
    for (cause, files) in cases {
        let error = run_on(&files).unwrap_err();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn the_library_converts_one_file() {
    let (folder, results) = (tempfile::tempdir().unwrap(), results(0));
    let path = folder.path().join("block.json");
    assert!(matches!(convert(&path).unwrap_err().problem, Problem::Read(_)));
    assert!(matches!(convert(folder.path()).unwrap_err().problem, Problem::Folder));
    fs::write(&path, text(&combined(&results))).unwrap();
    assert!(convert(&path).unwrap() == results.input);
}

#[test]
fn only_ethereum_converts_files() {
    let folder = tempfile::tempdir().unwrap();
    assert!(run(folder.path(), &["json".into(), "file".into()]).unwrap_err().contains("only `ethereum`"));
}

#[test]
fn the_committed_blocks_are_what_the_generator_writes() {
    let mut seeds = 0..;
    for (part, sizes) in ["train", "test"].into_iter().zip(Guest::Ethereum.committed_sizes()) {
        for (&bytes, seed) in sizes.iter().zip(&mut seeds) {
            let path = format!("{}/ethereum/{part}/{seed}-{bytes}.bin", env!("CARGO_MANIFEST_DIR"));
            assert!(fs::read(&path).unwrap() == Guest::Ethereum.generate(bytes, seed), "{path}");
        }
    }
}
