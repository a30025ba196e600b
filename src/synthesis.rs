//! `synthesize`.

use std::path::PathBuf;
use std::time::Instant;

use optiprof_program::digest;
use optiprof_prover::{Hashed, commit_exe};
use serde::Serialize;

use crate::checking::{checked_key, remove_rejected};
use crate::manifest::{self, SetManifest};
use crate::profiles::Recording;
use crate::{
    DEFAULT_MEMORY_GIB, Error, Listener, Options, Progress, Rejected, Set, Stage, Workspace, derivations, files, set,
};

/// How chips are made, and how they will be proved.
#[derive(Clone, Debug)]
pub struct Settings {
    pub options: Options,
    /// In place of the configuration's proof parameters. It changes the executable's commitment.
    pub log_stacked_height: Option<usize>,
    /// Segments are sized to be proved in this much memory.
    pub memory_gib: u32,
}

/// The set that [`Workspace::synthesize`] made.
#[derive(Debug, Serialize)]
pub struct Synthesized {
    pub set: String,
    pub chips: usize,
    /// Those of the chips that serve several sites, and their sites.
    pub shapes: usize,
    pub sites: usize,
    pub columns: usize,
    pub messages: usize,
    pub facts: usize,
    pub unbounded: bool,
    /// Left out of the set. Each is a fault of the compiler.
    pub rejected: Vec<Rejected>,
    pub seconds: f64,
    /// The part of `seconds` that went to checking the chips.
    pub check_seconds: f64,
    pub folder: PathBuf,
    /// The set that was the current one until now, if that is another.
    pub previous: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { options: Options::default(), log_stacked_height: None, memory_gib: DEFAULT_MEMORY_GIB }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), Error> {
        let refusal = match *self {
            Self { options: Options { min_hit, .. }, .. } if !(0.0..=1.0).contains(&min_hit) => {
                format!("--min-hit is a share from 0 to 1, such as 0.95, and not {min_hit}")
            }
            Self { log_stacked_height: Some(height @ (..19 | 25..)), .. } => {
                format!("--log-stacked-height must be from 19 to 24, and not {height}")
            }
            _ => return Ok(()),
        };
        Err(Error::Usage(refusal))
    }
}

impl Workspace {
    /// Compiles the profile into a new chip set and makes that the current one. Earlier sets stay.
    pub fn synthesize(&self, settings: &Settings, listener: Listener) -> Result<Synthesized, Error> {
        settings.check()?;
        self.check_ours()?;
        let (started, recording) = (Instant::now(), self.recording()?);
        let manifest = SetManifest::new(&recording.guest, settings)?;
        self.compile(&recording, manifest, started, listener)
    }

    /// Completes `manifest`, and stores the set that it then describes.
    pub(crate) fn compile(
        &self,
        Recording { guest, profile }: &Recording,
        mut manifest: SetManifest,
        started: Instant,
        listener: Listener,
    ) -> Result<Synthesized, Error> {
        let program = &guest.program;
        let SetManifest { options, parameters, .. } = &manifest;

        listener(Progress::Stage(Stage::ChoosingChips, Some(optiprof_synthesizer::PROGRESS_STEPS as u64)));
        let provable = !options.unbounded;
        let (mut chips, exe) = rayon::join(
            || optiprof_synthesizer::synthesize(program, profile, options, &|| listener(Progress::Advance(1))),
            || provable.then(|| commit_exe(program, parameters)).transpose(),
        );
        listener(Progress::Stage(Stage::CheckingChips, None));
        let checking = Instant::now();
        let (rejected, check_seconds) = (remove_rejected(program, &mut chips), checking.elapsed().as_secs_f64());
        for chip in &rejected {
            listener(Progress::Warning(format!("left out {chip}. This is a bug in optiprof. Please report it")));
        }
        listener(Progress::Stage(Stage::GeneratingKey, None));
        let (key, tables) = provable.then(|| checked_key(program, parameters, &chips)).transpose()?.unzip();
        let (key, (exe_commitment, program_leaves)) = (key.map(|key| key.to_bytes()), exe?.unzip());

        let chips_file = serde_json::to_vec(&chips).expect("chips are plain data");
        (manifest.chips_digest, manifest.key_digest) = (digest(&chips_file), key.as_deref().map(digest));
        manifest.exe_commitment = exe_commitment;
        manifest.seal();
        let (folder, manifest_file) = (self.sets_folder().join(&manifest.id), manifest::to_bytes(&manifest));
        let derivations_file = provable.then(|| derivations::to_bytes(&chips, &manifest.chips_digest));
        let mut contents = guest.copy().to_vec();
        contents.push((set::CHIPS, &chips_file));
        contents.extend(key.as_deref().map(|key| (set::APP_KEY, key)));
        contents.extend(derivations_file.as_deref().map(|file| (derivations::FILE, file)));
        contents.push((manifest::FILE, &manifest_file));
        if folder.exists() {
            // The same set made again keeps whatever else has been put in its folder.
            contents.iter().try_for_each(|(name, bytes)| files::write(&folder.join(name), bytes))?;
        } else {
            files::Lock::beside(&folder)?.replace_folder(files::Readers::Anyone, &contents)?;
        }
        let previous = SetManifest::load(&self.folder).ok().flatten().filter(|previous| previous.id != manifest.id);
        files::write(&self.folder.join(manifest::FILE), &manifest_file)?;
        if let Some((program, tables)) = program_leaves.zip(tables) {
            Set::new(folder.clone(), manifest.clone()).within(self).keep_hashed(&Hashed { program, tables });
        }
        if let Some(previous) = previous.as_ref().filter(|previous| previous.digests == manifest.digests)
            && previous.parameters != manifest.parameters
        {
            listener(Progress::Warning(format!(
                "set {} has other proof parameters, so the executable's commitment is not what it was. To keep that, run \
                 `synthesize` with its --log-stacked-height, which is {}",
                previous.id,
                previous.parameters.log_stacked_height()
            )));
        }
        Ok(Synthesized {
            set: manifest.id,
            chips: chips.chips.len(),
            shapes: chips.shapes().count(),
            sites: chips.shapes().map(|(_, chip)| chip.site_count()).sum(),
            columns: chips.chips.iter().map(|chip| chip.circuit.columns.len()).sum(),
            messages: chips.chips.iter().map(|chip| chip.circuit.messages.len()).sum(),
            facts: chips.chips.iter().map(|chip| chip.facts().count()).sum(),
            unbounded: !provable,
            rejected,
            seconds: started.elapsed().as_secs_f64(),
            check_seconds,
            folder,
            previous: previous.map(|previous| previous.id),
        })
    }
}
