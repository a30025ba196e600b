//! One proof by one system, under caps on time and memory.

use std::process::Command;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::cli::GIB;
use crate::origin::Origin;
use crate::process::{self, Ran};
use crate::store::Row;

#[derive(Clone, Copy, PartialEq, clap::Args, Serialize, Deserialize)]
pub struct Caps {
    /// Stop a run after so long, set-up and verification included
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(1..))]
    pub max_seconds: u64,
    /// Stop a run that holds more memory
    #[arg(long, value_name = "MIB", default_value_t = 16_384, value_parser = clap::value_parser!(u64).range(1..1 << 32))]
    pub max_mib: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Proved,
    OverTime,
    OverMemory,
    /// The adapter failed, or gave a wrong answer.
    Failed,
    NotRun,
}

/// What only a verified proof has.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Proof {
    pub prove_seconds: Option<f64>,
    /// CPU time over wall time, while it proves.
    pub cpu_percent: Option<f64>,
    pub setup_seconds: Option<f64>,
    pub verify_seconds: Option<f64>,
    /// Of the whole process.
    pub peak_bytes: Option<u64>,
    pub circuit_size: Option<u64>,
    pub proof_bytes: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub system: String,
    pub versions: String,
    pub bytes: u64,
    pub round: u32,
    pub outcome: Outcome,
    /// Why there is no proof.
    pub reason: Option<String>,
    #[serde(flatten)]
    pub proof: Proof,
    pub unit: String,
    #[serde(flatten)]
    pub caps: Caps,
    pub command: String,
    #[serde(flatten)]
    pub origin: Origin,
}

impl Run {
    /// Whether their times are of one thing.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.system, &self.versions, &self.origin.machine) == (&other.system, &other.versions, &other.origin.machine)
    }

    pub fn without_proof(self, outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: Some(reason.into()), ..self }
    }

    /// Completes this row by running the adapter, which must prove the digest of `message`.
    pub fn measure(self, adapter: &mut Command, message: &[u8], prepared_seconds: f64) -> Result<Self> {
        let (Caps { max_seconds, max_mib }, mut seen_bytes) = (self.caps, 0);
        let ran = process::run(adapter, |running| {
            seen_bytes = running.resident_bytes().max(seen_bytes);
            seen_bytes > max_mib << 20 || running.seconds() > max_seconds as f64
        })?;
        Ok(if ran.peak_bytes.max(seen_bytes) > max_mib << 20 {
            self.without_proof(Outcome::OverMemory, format!("over {} GiB", (max_mib << 20) as f64 / GIB))
        } else if ran.was_stopped {
            self.without_proof(Outcome::OverTime, format!("over {max_seconds} s"))
        } else {
            match proof(&ran, message, prepared_seconds) {
                Ok(proof) => Self { outcome: Outcome::Proved, proof, ..self },
                Err(error) => {
                    eprint!("{}", ran.stderr);
                    self.without_proof(Outcome::Failed, error.to_string())
                }
            }
        })
    }
}

impl Row for Run {
    const TABLE: &str = "pantheon.parquet";

    fn replaces(&self, older: &Self) -> bool {
        self.is_like(older) && (self.bytes, self.round) == (older.bytes, older.round)
    }
}

/// What an adapter prints.
#[derive(Deserialize)]
struct Answer {
    setup_seconds: f64,
    prove: Took,
    verify_seconds: f64,
    circuit_size: u64,
    proof_bytes: u64,
    digest: String,
}

#[derive(Deserialize)]
struct Took {
    seconds: f64,
    cpu_seconds: f64,
}

fn proof(ran: &Ran, message: &[u8], prepared_seconds: f64) -> Result<Proof> {
    ensure!(ran.status.success(), "it ended with {}", ran.status);
    let answer = serde_json::from_slice::<Answer>(&ran.stdout);
    let answer = answer.map_err(|error| anyhow::anyhow!("its answer is not an adapter's JSON: {error}"))?;
    ensure!(answer.digest.eq_ignore_ascii_case(&hex::encode(Sha256::digest(message))), "it proved a wrong digest");
    ensure!(answer.prove.seconds > 0.0, "it gave no time to prove");
    Ok(Proof {
        prove_seconds: Some(answer.prove.seconds),
        cpu_percent: Some(100.0 * answer.prove.cpu_seconds / answer.prove.seconds),
        setup_seconds: Some(prepared_seconds + answer.setup_seconds),
        verify_seconds: Some(answer.verify_seconds),
        peak_bytes: Some(ran.peak_bytes),
        circuit_size: Some(answer.circuit_size),
        proof_bytes: Some(answer.proof_bytes),
    })
}
