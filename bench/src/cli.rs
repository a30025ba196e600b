//! Runs `optiprof` in a scratch folder. Each command is its own process, so each has its own peak memory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;
use wait4::Wait4;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub const GIB: f64 = (1 << 30) as f64;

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

    /// Also verifies the proof, which must have these public values.
    pub fn prove(&self, input: &str, options: &[&str], public_values: &Value) -> Result<Value> {
        let proved = self.run(&[&["prove", "--input", input, "--output", "proof"], options].concat())?;
        let verified = self.run(&["verify", "proof"])?;
        ensure!(verified["public_values"] == *public_values, "a proof has other public values than its run");
        Ok(proved)
    }

    /// The proving time alone.
    pub fn seconds(&self, input: &str, options: &[&str]) -> Result<f64> {
        number(&self.run(&[&["prove", "--input", input], options].concat())?, "/seconds")
    }

    /// What the command prints, with the `wall_seconds` and `peak_bytes` of its process.
    fn answer(&self, command: &mut Command, arguments: &[&str]) -> Result<Value> {
        eprintln!("optiprof {}", arguments.join(" "));
        let (started, [out, err]) = (Instant::now(), ["stdout", "stderr"].map(|name| self.folder.path().join(name)));
        command.args(arguments).arg("--json").current_dir(&self.folder);
        let usage = command.stdout(File::create(&out)?).stderr(File::create(&err)?).spawn()?.wait4()?;
        ensure!(usage.status.success(), "optiprof failed: {}", fs::read_to_string(err)?);
        let mut answer: Value = serde_json::from_slice(&fs::read(out)?)?;
        answer["wall_seconds"] = started.elapsed().as_secs_f64().into();
        answer["peak_bytes"] = usage.rusage.maxrss.into();
        Ok(answer)
    }
}

pub fn number(answer: &Value, pointer: &str) -> Result<f64> {
    answer.pointer(pointer).and_then(Value::as_f64).with_context(|| format!("optiprof gave no {pointer}"))
}

pub fn number_of(answer: &Value, list: &str) -> f64 {
    answer[list].as_array().map_or(f64::NAN, |items| items.len() as f64)
}
