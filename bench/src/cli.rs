//! Runs `optiprof` in a scratch folder. Each command is its own process, so each has its own peak memory.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub struct Cli<'a> {
    binary: &'a Path,
    pub folder: TempDir,
}

/// Builds the release binary and returns its path.
pub fn build() -> Result<PathBuf> {
    let arguments = ["build", "--release", "--bin", "optiprof", "--message-format", "json-render-diagnostics"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(ROOT).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "optiprof does not build");
    let mut messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    messages.find_map(|message| message["executable"].as_str().map(PathBuf::from)).context("cargo named no executable")
}

impl<'a> Cli<'a> {
    pub fn new(binary: &'a Path) -> Result<Self> {
        Ok(Self { binary, folder: TempDir::new()? })
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Value> {
        self.answer(&mut Command::new(self.binary), arguments)
    }

    pub fn on_one_core(&self, arguments: &[&str]) -> Result<Value> {
        self.answer(Command::new(self.binary).env("RAYON_NUM_THREADS", "1"), arguments)
    }

    fn answer(&self, command: &mut Command, arguments: &[&str]) -> Result<Value> {
        eprintln!("optiprof {}", arguments.join(" "));
        let output = command.args(arguments).arg("--json").current_dir(&self.folder).output()?;
        ensure!(output.status.success(), "optiprof failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

pub fn number(answer: &Value, pointer: &str) -> Result<f64> {
    answer.pointer(pointer).and_then(Value::as_f64).with_context(|| format!("optiprof gave no {pointer}"))
}
