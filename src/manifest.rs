//! What a profile or a chip set was made from and with.

use std::path::{Path, PathBuf};

use optiprof_program::Config;
use optiprof_prover::{Commitment, Parameters, SegmentLimits, free_airs, parameters_with_height};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, Options, Settings, files};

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

impl SetManifest {
    /// Of a set that has no chips or key yet.
    pub fn new(digests: Digests, config: &Config, settings: &Settings) -> Result<Self, Error> {
        let parameters =
            settings.log_stacked_height.map_or_else(|| config.app.system_params.clone(), parameters_with_height);
        Ok(Self {
            format: FORMAT,
            id: String::new(),
            digests,
            chips_digest: String::new(),
            key_digest: None,
            exe_commitment: None,
            options: Options {
                max_chips: settings.options.max_chips.min(free_airs(config)?),
                ..settings.options.clone()
            },
            limits: SegmentLimits::new(config, &parameters, settings.memory_gib)?,
            parameters,
        })
    }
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
