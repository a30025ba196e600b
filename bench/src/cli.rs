//! Runs `optiprof` in a scratch folder. Each command is its own process, so each has its own peak memory.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub const GIB: f64 = (1 << 30) as f64;

/// What `prove --stock` says as its app proof begins, and as it ends.
const STOCK_STAGES: [&str; 2] = ["proving with stock OpenVM", "verifying"];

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
        self.answer(&mut Command::new(self.binary), arguments, None)
    }

    pub fn on_one_core(&self, arguments: &[&str]) -> Result<Value> {
        self.answer(Command::new(self.binary).env("RAYON_NUM_THREADS", "1"), arguments, None)
    }

    /// Also verifies the proof, which must have these public values, and gives that answer under `verify`. A stock app
    /// proof that takes longer than `patience` is `stopped`, and its `seconds` and `peak_bytes` are those up to then.
    pub fn prove(&self, input: &str, options: &[&str], public_values: &Value, patience: Option<u32>) -> Result<Value> {
        let arguments = [&["prove", "--input", input, "--output", "proof"], options].concat();
        let mut proved = self.answer(&mut Command::new(self.binary), &arguments, patience)?;
        if proved["stopped"] != true {
            let verified = self.run(&["verify", "proof"])?;
            ensure!(verified["public_values"] == *public_values, "a proof has other public values than its run");
            proved["verify"] = verified;
        }
        Ok(proved)
    }

    /// The proving time alone.
    pub fn seconds(&self, input: &str, options: &[&str]) -> Result<f64> {
        number(&self.run(&[&["prove", "--input", input], options].concat())?, "/seconds")
    }

    /// That of a second proof. Some virtual machines take memory back within seconds, and are then so slow to give it
    /// again that a short proof takes twice as long.
    pub fn warm_seconds(&self, input: &str, options: &[&str]) -> Result<f64> {
        self.seconds(input, options)?;
        self.seconds(input, options)
    }

    /// What the command prints, with the `wall_seconds`, `process_cpu_seconds` and `peak_bytes` of its process.
    fn answer(&self, command: &mut Command, arguments: &[&str], patience: Option<u32>) -> Result<Value> {
        eprintln!("optiprof {}", arguments.join(" "));
        let mut began = None;
        // As in a proof's own `seconds`, key generation does not count.
        let ran = process::run(command.args(arguments).arg("--json").current_dir(&self.folder), |running| {
            patience.is_some_and(|patience| {
                STOCK_STAGES.map(|stage| running.has_said(stage)) == [true, false]
                    && running.seconds() - *began.get_or_insert(running.seconds()) >= patience.into()
            })
        })?;
        if ran.was_stopped {
            return Ok(json!({ "stopped": true, "seconds": patience, "peak_bytes": ran.peak_bytes }));
        }
        ensure!(ran.status.success(), "optiprof failed: {}", ran.stderr);
        let mut answer: Value = serde_json::from_slice(&ran.stdout)?;
        answer["wall_seconds"] = ran.seconds.into();
        answer["process_cpu_seconds"] = ran.cpu_seconds.into();
        answer["peak_bytes"] = ran.peak_bytes.into();
        Ok(answer)
    }
}

pub fn number(answer: &Value, pointer: &str) -> Result<f64> {
    answer.pointer(pointer).and_then(Value::as_f64).with_context(|| format!("optiprof gave no {pointer}"))
}

pub fn number_of(answer: &Value, list: &str) -> f64 {
    answer[list].as_array().map_or(f64::NAN, |items| items.len() as f64)
}
