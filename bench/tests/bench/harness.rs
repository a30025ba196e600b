//! Runs the bench in a scratch folder, which also gets its results.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const BENCH_FOLDER: &str = env!("CARGO_MANIFEST_DIR");

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn write_script(&self, name: &str, script: &str) {
        self.write(name, format!("#!/bin/sh\nLOG={}\n{script}", self.path("log").display()));
        fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The lines that scripts have added to `$LOG` since the last call.
    pub fn take_log(&self) -> Vec<String> {
        let log = fs::read_to_string(self.path("log")).unwrap_or_default();
        self.write("log", "");
        log.lines().map(String::from).collect()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut bench = Command::new(env!("CARGO_BIN_EXE_optiprof-bench"));
        bench.args(arguments.split(' ')).args(["--json", "--results", "results"]).current_dir(&self.0);
        bench
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The bench must end with status 2, and say `words`.
    pub fn refuses(&self, arguments: &str, words: &str) {
        assert_refusal(&self.run(arguments), words);
    }
}

pub fn assert_refusal(output: &Output, words: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && output.stdout.is_empty() && message.contains(words), "{message}");
}

pub fn figures(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}
