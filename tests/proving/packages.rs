//! A guest's cargo package, and inputs as `cargo openvm` takes them.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::harness::{Project, elf};

const RECORD: [&str; 3] = ["record", "--input", "0x01010203"];
const BUILT: &str = "target/riscv32im-risc0-zkvm-elf";
const CONFIG: &str = "[app_vm_config.rv32i]\n[app_vm_config.rv32m]\n[app_vm_config.io]\n[app_vm_config.keccak]\n";

/// With a package `host`, and a package `my guests/pair` that has the binaries `first` and `second`.
fn workspace() -> Project {
    let mut project = Project::new();
    project.prelude = "unset CARGO_TARGET_DIR".to_owned();
    project.write("Cargo.toml", "[workspace]\nmembers = [\"host\", \"my guests/pair\"]\nresolver = \"3\"\n");
    for (folder, name) in [("host", "host"), ("my guests/pair", "pair")] {
        project.write(&format!("{folder}/Cargo.toml"), format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n"));
    }
    for source in ["host/src/main.rs", "my guests/pair/src/bin/first.rs", "my guests/pair/src/bin/second.rs"] {
        project.write(source, "fn main() {}");
    }
    project
}

fn build(project: &Project, place: &str, guest: &str) {
    project.write(&format!("{BUILT}/{place}"), fs::read(elf(guest)).unwrap());
}

/// The ELF and the configuration that `record` finds with these options.
fn recorded(project: &Project, options: &[&str]) -> (Vec<u8>, String) {
    project.json(&[&RECORD[..1], options, &RECORD[1..]].concat());
    let config = String::from_utf8(project.read("optiprof/profile/openvm.toml")).unwrap();
    (project.read("optiprof/profile/guest.elf"), config)
}

#[test]
fn the_guest_is_found_by_cargos_options_or_the_choices_are_named() {
    let (project, refused) = (workspace(), |options: &[&'static str]| [&RECORD[..], options].concat());
    project.refuses(&RECORD, 2, "-p pair --bin second");
    project.refuses(&refused(&["-p", "pair"]), 2, "has 2 bin targets");
    project.refuses(&refused(&["-p", "pear"]), 2, "-p host --bin host");
    project.refuses(
        &refused(&["--bin", "first", "--profile", "dev"]),
        2,
        "`cargo openvm build --bin first --profile dev`",
    );

    build(&project, "release/first", "counter");
    build(&project, "debug/first", "divide");
    build(&project, "release/host", "crc");
    let cases: [(&[&str], _); 4] = [
        (&["--bin", "first"], "counter"),
        (&["my guests/pair/src", "--bin", "first", "--profile", "dev"], "divide"),
        (&["-p", "host"], "crc"),
        (&["host/Cargo.toml"], "crc"),
    ];
    for (options, guest) in cases {
        assert!(recorded(&project, options).0 == fs::read(elf(guest)).unwrap(), "{options:?}");
    }
    project.refuses(&["record", "--input", "0x01", &elf("crc")], 2, "Name the guest before --input");
    project
        .write("host/Cargo.toml", "[package]\nname = \"host\"\nedition = \"2024\"\n[dependencies]\nopenvm = \"2\"\n");
    assert!(recorded(&project, &[]).0 == fs::read(elf("crc")).unwrap());
    project.refuses(&["record", &elf("crc"), "--bin", "first"], 2, "are for a cargo package");
    project.write("host/Cargo.toml", "[package");
    project.refuses(&RECORD, 2, "cargo cannot read");
    Project::new().refuses(&RECORD, 2, "is in no cargo package");
}

#[test]
fn the_packages_configuration_is_used_unless_there_are_two() {
    let project = workspace();
    build(&project, "release/host", "crc");
    assert!(!recorded(&project, &["-p", "host"]).1.contains("keccak"));
    project.write("host/openvm.toml", CONFIG);
    assert_eq!(recorded(&project, &["-p", "host"]).1, CONFIG);
    project.write("openvm.toml", CONFIG.replace("keccak", "sha2"));
    project.refuses(&["record", "-p", "host"], 2, "there are both");
    assert_eq!(recorded(&project, &["host"]).1, CONFIG);
    assert!(recorded(&project, &["-p", "host", "--config", "openvm.toml"]).1.contains("sha2"));
}

#[test]
fn a_source_that_is_newer_than_the_build_is_named() {
    let project = workspace();
    build(&project, "release/first", "crc");
    let source = project.path("my guests/pair/src/bin/first.rs");
    project.write(
        &format!("{BUILT}/release/first.d"),
        format!("first: {}\n", source.display().to_string().replace(' ', "\\ ")),
    );
    let warns = || project.text(&[&RECORD[..], &["--bin", "first"]].concat())[1].contains("first.rs has changed");
    assert!(!warns());
    File::open(&source).unwrap().set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    assert!(warns());
}

#[test]
fn hex_is_the_same_input_inline_and_in_a_file() {
    let project = Project::stored();
    project.write("bytes.json", r#"{"input": ["0x01010203"]}"#);
    let inputs = ["input", "bytes.json", "0x01010203", "01010203", "0X02010000000200000003000000"];
    let measured = project.json(&[&["measure", "--input"][..], &inputs].concat());
    let values = Vec::from_iter(measured["inputs"].as_array().unwrap().iter().map(|run| &run["public_values"]));
    assert!(values.len() == inputs.len() && values.iter().all(|own| *own == values[0] && **own != Value::Null));

    for (text, words) in
        [("0x010", "Odd number of digits"), ("0x03ff", "must be 01"), ("0x02ffffffff", "not a field element")]
    {
        project.refuses(&["measure", "--input", text], 2, words);
    }
    // A file of that name comes first.
    project.write("0102", [9; 50]);
    assert_eq!(project.json(&["measure", "--input", "0102"])["inputs"][0]["public_values"], {
        project.write("nines", [9; 50]);
        project.json(&["measure", "--input", "nines"])["inputs"][0]["public_values"].clone()
    });
}
