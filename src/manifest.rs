//! What a profile or a chip set was made from and with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use optiprof_chip::MAX_MESSAGE_FIELDS;
use optiprof_program::digest;
use optiprof_prover::{Commitment, Parameters, Room, SegmentLimits, parameters_with_height};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::guest::Guest;
use crate::{Error, Options, Settings, Technique, stored};

pub const FILE: &str = "manifest.json";
/// Of every file in the folder. Each format only adds to the one before, so one reader serves them all.
pub const PROFILE_FORMAT: u32 = 4;
/// Format 4 added nothing to sets, and 5 nothing to profiles.
pub const SET_FORMAT: u32 = 5;
/// The hex digits in a set's id.
const ID_LENGTH: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digests {
    pub program: String,
    pub config: String,
}

#[derive(Serialize, Deserialize)]
pub struct ProfileManifest {
    pub format: u32,
    pub digests: Digests,
    pub guest_path: PathBuf,
    pub config_path: Option<PathBuf>,
    /// Digests, by file name. A table that has none is only checked against the others and the program.
    #[serde(default)]
    pub tables: BTreeMap<String, String>,
    /// Runs have been added to it, so no one recording could make it again.
    #[serde(default)]
    pub grown: bool,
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
    pub fn new(guest: &Guest, settings: &Settings) -> Result<Self, Error> {
        let (digests, config) = (guest.digests.clone(), &guest.program.config);
        let parameters =
            settings.log_stacked_height.map_or_else(|| config.app.system_params.clone(), parameters_with_height);
        let room = Room::new(config)?;
        let mut without = settings.options.without.clone();
        without.extend(
            (1 << parameters.logup.log_max_message_length <= MAX_MESSAGE_FIELDS).then_some(Technique::CarriedState),
        );
        Ok(Self {
            format: SET_FORMAT,
            id: String::new(),
            digests,
            chips_digest: String::new(),
            key_digest: None,
            exe_commitment: None,
            options: Options {
                max_chips: settings.options.max_chips.min(room.free_airs),
                extension_columns: room.extension_columns,
                without,
                ..settings.options.clone()
            },
            limits: SegmentLimits::new(config, &parameters, settings.memory_gib)?,
            parameters,
        })
    }

    /// Names the set, once everything else is final.
    pub fn seal(&mut self) {
        self.id = id_of(&to_bytes(self), &self.id);
    }

    /// The manifest in `folder`, if there is one. Its id is safe as a file name, and its numbers are in range.
    pub fn load(folder: &Path) -> Result<Option<Self>, Error> {
        let Some((manifest, bytes)) = load::<Self>(folder, SET_FORMAT)? else { return Ok(None) };
        let fault = if !manifest.limits.are_plausible(&manifest.parameters) {
            "its proof parameters or segment limits are out of range"
        } else if manifest.id != id_of(&bytes, &manifest.id) {
            "its id is not its digest, so it has been changed"
        } else {
            return Ok(Some(manifest));
        };
        Err(stored::damaged(&folder.join(FILE))(fault))
    }
}

impl ProfileManifest {
    /// The manifest in `folder`, if there is one.
    pub fn load(folder: &Path) -> Result<Option<Self>, Error> {
        Ok(load(folder, PROFILE_FORMAT)?.map(|(manifest, _)| manifest))
    }
}

/// The digest of a manifest's text without its layout and its id. Parsing may round a number, so text is what counts.
fn id_of(bytes: &[u8], id: &str) -> String {
    let text: String = String::from_utf8_lossy(bytes).split_ascii_whitespace().collect();
    digest(text.replacen(&format!(r#""id":"{id}""#), r#""id":"""#, 1).as_bytes())[..ID_LENGTH].to_owned()
}

pub fn to_bytes(manifest: &impl Serialize) -> Vec<u8> {
    format!("{}\n", serde_json::to_string_pretty(manifest).expect("a manifest is plain data")).into_bytes()
}

fn load<T: DeserializeOwned>(folder: &Path, latest: u32) -> Result<Option<(T, Vec<u8>)>, Error> {
    let Some(bytes) = read(folder, latest)? else { return Ok(None) };
    Ok(Some((serde_json::from_slice(&bytes).map_err(stored::damaged(&folder.join(FILE)))?, bytes)))
}

/// The bytes of the manifest in `folder`, if there is one, once they are found to be optiprof's and of a known format.
pub fn read(folder: &Path, latest: u32) -> Result<Option<Vec<u8>>, Error> {
    let path = folder.join(FILE);
    if !path.exists() {
        return Ok(None);
    }
    let bytes = stored::read(&path, stored::MANIFEST)?;
    let manifest: Value = serde_json::from_slice(&bytes).map_err(stored::damaged(&path))?;
    match manifest["format"].as_u64() {
        Some(found) if found > latest.into() => Err(Error::LaterFormat { path, found }),
        _ if manifest.get("digests").is_none() => Err(Error::Foreign(path)),
        Some(1..) => Ok(Some(bytes)),
        _ => Err(stored::damaged(&path)("it has no format version")),
    }
}
