//! What a profile or a chip set was made from and with.

use std::path::{Path, PathBuf};

use optiprof_prover::{Commitment, Parameters, SegmentLimits};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, Options, files};

pub const FILE: &str = "manifest.json";
/// Of every file in the folder.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digests {
    pub program: String,
    pub config: String,
}

#[derive(Serialize, Deserialize)]
pub struct ProfileManifest {
    pub format: u32,
    pub digests: Digests,
    /// Where the guest and its configuration came from, so that a rebuild is noticed.
    pub guest_path: PathBuf,
    pub config_path: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SetManifest {
    pub format: u32,
    pub id: String,
    pub digests: Digests,
    pub chips_digest: String,
    /// An unbounded set has no key.
    pub key_digest: Option<String>,
    pub exe_commitment: Option<Commitment>,
    pub options: Options,
    pub parameters: Parameters,
    pub limits: SegmentLimits,
}

/// The manifest in `folder`, if there is one.
pub fn load<T: DeserializeOwned>(folder: &Path) -> Result<Option<T>, Error> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let path = folder.join(FILE);
    if !path.exists() {
        return Ok(None);
    }
    let bytes = files::read(&path)?;
    let Version { format } = serde_json::from_slice(&bytes).map_err(files::damaged(&path))?;
    if format > FORMAT {
        return Err(Error::LaterFormat { path, found: format });
    }
    serde_json::from_slice(&bytes).map_err(files::damaged(&path))
}
