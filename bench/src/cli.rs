//! Runs `optiprof` in a scratch folder. Each command is its own process, so each has its own peak memory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use wait4::{ResUse, Wait4};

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

    /// Also verifies the proof, which must have these public values. A stock app proof that takes longer than
    /// `patience` is `stopped`, and its `seconds` and `peak_bytes` are those up to then.
    pub fn prove(&self, input: &str, options: &[&str], public_values: &Value, patience: Option<u32>) -> Result<Value> {
        let arguments = [&["prove", "--input", input, "--output", "proof"], options].concat();
        let proved = self.answer(&mut Command::new(self.binary), &arguments, patience)?;
        if proved["stopped"] != true {
            let verified = self.run(&["verify", "proof"])?;
            ensure!(verified["public_values"] == *public_values, "a proof has other public values than its run");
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

    /// What the command prints, with the `wall_seconds` and `peak_bytes` of its process.
    fn answer(&self, command: &mut Command, arguments: &[&str], patience: Option<u32>) -> Result<Value> {
        eprintln!("optiprof {}", arguments.join(" "));
        let (started, [out, err]) = (Instant::now(), ["stdout", "stderr"].map(|name| self.folder.path().join(name)));
        command.args(arguments).arg("--json").current_dir(&self.folder);
        let child = command.stdout(File::create(&out)?).stderr(File::create(&err)?).spawn()?;
        let (usage, is_stopped) = match patience {
            Some(seconds) => wait_for_stock(child, &err, Duration::from_secs(seconds.into()))?,
            None => (child.wait4()?, false),
        };
        if is_stopped {
            return Ok(json!({ "stopped": true, "seconds": patience, "peak_bytes": usage.rusage.maxrss }));
        }
        ensure!(usage.status.success(), "optiprof failed: {}", fs::read_to_string(err)?);
        let mut answer: Value = serde_json::from_slice(&fs::read(out)?)?;
        answer["wall_seconds"] = started.elapsed().as_secs_f64().into();
        answer["peak_bytes"] = usage.rusage.maxrss.into();
        Ok(answer)
    }
}

/// Says whether the child had to be stopped. As in a proof's own `seconds`, key generation does not count.
fn wait_for_stock(mut child: Child, stderr: &Path, patience: Duration) -> Result<(ResUse, bool)> {
    let mut began = None;
    loop {
        if let Some(usage) = child.try_wait4()? {
            return Ok((usage, false));
        }
        let said = fs::read_to_string(stderr)?;
        if STOCK_STAGES.map(|stage| said.contains(stage)) == [true, false]
            && began.get_or_insert_with(Instant::now).elapsed() >= patience
        {
            child.kill()?;
            return Ok((child.wait4()?, true));
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

pub fn number(answer: &Value, pointer: &str) -> Result<f64> {
    answer.pointer(pointer).and_then(Value::as_f64).with_context(|| format!("optiprof gave no {pointer}"))
}

pub fn number_of(answer: &Value, list: &str) -> f64 {
    answer[list].as_array().map_or(f64::NAN, |items| items.len() as f64)
}
