//! OpenVM, with chips or without: `peer-openvm OPTIPROF prove [OPTION...] --input MESSAGE`.
//!
//! That command runs OpenVM's verifier before it writes a proof. The guest reveals the digest.

use std::process::{Command, Stdio};

use adapter::{Answer, Took, timed};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// Of what `optiprof prove --json` prints.
#[derive(Deserialize)]
struct Proved {
    seconds: f64,
    cpu_seconds: f64,
    verification_seconds: f64,
    cells: u64,
    #[serde(with = "hex")]
    public_values: [u8; 32],
    proof: String,
}

fn main() -> Result<()> {
    adapter::main(|_| {
        let mut arguments = std::env::args_os().skip(1);
        let mut optiprof = Command::new(arguments.next().context("name the optiprof to run")?);
        let (output, whole) = timed(|| optiprof.args(arguments).arg("--json").stderr(Stdio::inherit()).output());
        let output = output?;
        ensure!(output.status.success(), "optiprof ended with {}", output.status);
        let proved: Proved = serde_json::from_slice(&output.stdout)?;
        Ok(Answer {
            setup_seconds: whole.seconds - proved.seconds - proved.verification_seconds,
            prove: Took { seconds: proved.seconds, cpu_seconds: proved.cpu_seconds },
            verify_seconds: proved.verification_seconds,
            circuit_size: proved.cells,
            proof_bytes: std::fs::metadata(proved.proof)?.len(),
            digest: proved.public_values,
        })
    })
}
