//! `merge`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use optiprof_prover::{Pieces, Proof};
use serde::{Deserialize, Serialize};

use crate::aggregating::aggregate;
use crate::roll_call::{Found, roll_call};
use crate::usage::peak_bytes;
use crate::{Error, Listener, Progress, Set, Stage, Vm, files};

/// The shards of one run, all present and in order.
pub struct Shards(Vec<Found>);

/// A proof that has been made of shards, and written.
#[derive(Debug, Serialize, Deserialize)]
pub struct Merged {
    pub shards: usize,
    pub segments: usize,
    pub instructions: u64,
    pub aggregated: bool,
    pub seconds: f64,
    pub peak_bytes: u64,
    #[serde(with = "hex")]
    pub public_values: Vec<u8>,
    pub proof: PathBuf,
}

impl Shards {
    /// Whether any was proved with `--aggregate`.
    pub fn have_leaves(&self) -> bool {
        self.0.iter().any(|shard| !shard.pieces.leaves.is_empty())
    }
}

impl Set {
    /// Reads these files, in any order. An error names every shard that is missing, repeated, damaged or of another run.
    pub fn shards(&self, paths: &[PathBuf]) -> Result<Shards, Error> {
        roll_call(self.id(), paths).map(Shards).map_err(Error::Shards)
    }

    /// Writes the proof that [`Self::prove`] would, once OpenVM's verifier has accepted it. If it `aggregates`, it makes
    /// whatever leaf proofs the shards lack.
    pub fn merge(&self, shards: Shards, aggregates: bool, output: &Path, listener: Listener) -> Result<Merged, Error> {
        let (started, Shards(shards)) = (Instant::now(), shards);
        if shards.iter().any(|shard| files::are_one(&shard.path, output)) {
            return Err(Error::Usage("--output would overwrite a shard. Name another file".to_owned()));
        }
        files::check_writable(output)?;
        listener(Progress::Stage(Stage::Verifying, None));
        let (key, exe, mut pieces) = (self.app_key(Vm::Optimised)?, self.exe_commitment()?, Pieces::default());
        shards.iter().for_each(|shard| pieces.append(shard.pieces.clone()));
        let verified = pieces.app_proof().and_then(|proof| Ok((proof.verify(&key, exe)?, proof)));
        let (public_values, proof) = verified.map_err(|error| {
            let refused =
                shards.iter().filter(|shard| !shard.pieces.segments.iter().all(|own| own.is_segment_under(&key)));
            let blame =
                |shard: &Found| format!("{} has a segment that does not verify. Prove it again", shard.path.display());
            let faults = Vec::from_iter(refused.map(blame));
            Error::Shards(if faults.is_empty() { vec![format!("the shards make no proof: {error}")] } else { faults })
        })?;
        let (segments, instructions, count) = (proof.segments(), shards[0].header.run.instructions, shards.len());
        drop(shards);
        let proof = if aggregates {
            let recursion = self.generate_recursion(&key, listener)?;
            self.store_recursion(Vm::Optimised, &recursion)?;
            Proof::Aggregated(aggregate(&recursion, pieces, None, listener)?.1)
        } else {
            Proof::App(proof)
        };
        files::write(output, &proof.to_bytes())?;
        Ok(Merged {
            shards: count,
            segments,
            instructions,
            aggregated: aggregates,
            seconds: started.elapsed().as_secs_f64(),
            peak_bytes: peak_bytes(),
            public_values,
            proof: output.to_owned(),
        })
    }
}
