//! The manual's commands, run as they stand.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::harness::{Project, elf, turn};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A script of a page's `sh` blocks, which also writes each block that is marked `file=NAME`.
fn script(page: &str) -> String {
    let page = fs::read_to_string(format!("{ROOT}/docs/{page}")).unwrap();
    let blocks = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let commands = blocks.map(|(label, text)| match label.split_once("file=") {
        Some((_, name)) => format!("cat > {name} <<'END'\n{text}END\n"),
        None if label == "sh" => text.to_owned(),
        None => String::new(),
    });
    commands.collect()
}

/// Runs it with `optiprof` and the project's `bin` on the path, and returns its stdout.
fn run(project: &Project, script: &str) -> String {
    let own = Path::new(env!("CARGO_BIN_EXE_optiprof")).parent().unwrap();
    let path = format!("{}:{}:{}", project.path("bin").display(), own.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.args(["-euxo", "pipefail", "-c", script]).env("PATH", path).env_remove("CARGO_TARGET_DIR");
    let output = shell.current_dir(project.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// `cargo openvm build` downloads a toolchain. In its place, a guest with the source of `crc` gets that one's ELF.
fn with_a_builder() -> Project {
    let (project, built) = (Project::new(), "target/riscv32im-risc0-zkvm-elf/release");
    let build = format!("cmp src/main.rs '{ROOT}/guests/crc/src/main.rs' && install -D '{}' {built}/crc", elf("crc"));
    let cargo = format!("[ \"$*\" = 'openvm build' ] || exec '{}' \"$@\"", env!("CARGO"));
    project.write("bin/cargo", format!("#!/bin/sh\n{cargo}\n{build}\n"));
    fs::set_permissions(project.path("bin/cargo"), fs::Permissions::from_mode(0o755)).unwrap();
    project
}

#[test]
fn the_tutorial_goes_from_a_new_guest_to_a_verified_proof() {
    let (_turn, project) = (turn(), with_a_builder());
    let printed = run(&project, &script("tutorial.md"));
    // The CRC-32 of "123456789" is 0xcbf43926.
    let verified = printed.split("Verified a proof made with optiprof's chips").nth(1).unwrap();
    assert!(verified.contains("Public values: 2639f4cb") && printed.contains("main.rs:"), "{printed}");
    assert!(project.path("crc/optiprof/report.html").exists());
}

#[test]
#[ignore = "needs the published cargo-openvm, which scripts/test-cargo-openvm installs"]
fn cargo_openvm_verifies_an_app_proof_and_an_aggregated_one() {
    let (_turn, project) = (turn(), Project::trained("counter"));
    project.write("Cargo.toml", "[package]\nname = \"guest\"\nedition = \"2024\"\n");
    project.write("src/main.rs", "fn main() {}");
    project.write("input.json", r#"{"input": ["0x01010203"]}"#);
    let page = script("deployment.md");
    let printed = run(&project, &page);
    assert!(printed.matches("Proof verified successfully").count() == 2, "{printed}");

    // The same commands must refuse the proofs under the keys of another set.
    let other = project.json(&["synthesize", "--max-chips", "1", "--log-stacked-height", crate::harness::HEIGHT]);
    project.json(&["commit"]);
    for command in page.lines().filter(|line| line.starts_with("cargo openvm verify")) {
        run(&project, &format!("set={}; if {command}; then exit 1; fi", other["folder"]));
    }
}
