//! `sets`.

use serde::Serialize;

use crate::manifest::SetManifest;
use crate::set::CHIPS;
use crate::{Commitment, Error, Workspace};

/// One of a workspace's chip sets.
#[derive(Debug, Serialize)]
pub struct Listed {
    pub set: String,
    /// Whether commands take it unless they are given another.
    pub current: bool,
    /// Since its chips were written here.
    pub age_seconds: Option<u64>,
    pub log_stacked_height: usize,
    /// An unbounded set has none.
    pub app_exe_commit: Option<Commitment>,
}

impl Workspace {
    /// The newest first.
    pub fn sets(&self) -> Result<Vec<Listed>, Error> {
        let Some(current) = SetManifest::load(&self.folder)? else { return Err(Error::NoChips(self.folder.clone())) };
        let entries = self.sets_folder().read_dir().into_iter().flatten().flatten();
        let folders =
            entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).map(|entry| entry.path());
        let mut found = Vec::new();
        for folder in folders.chain(self.is_one_set().then(|| self.folder.clone())) {
            let written = folder.join(CHIPS).metadata().and_then(|file| file.modified()).ok();
            found.extend(SetManifest::load(&folder)?.map(|manifest| (written, manifest)));
        }
        found.sort_by(|a, b| (b.0, &b.1.id).cmp(&(a.0, &a.1.id)));
        let listed = found.into_iter().map(|(written, manifest)| Listed {
            current: manifest.id == current.id,
            age_seconds: written.and_then(|written| written.elapsed().ok()).map(|age| age.as_secs()),
            log_stacked_height: manifest.parameters.log_stacked_height(),
            app_exe_commit: manifest.exe_commitment,
            set: manifest.id,
        });
        Ok(listed.collect())
    }
}
