//! What a workspace keeps beside a set only to save time.
//!
//! An entry that another version left, or that is damaged, is as good as none. No check or verification reads one.

use std::fs;
use std::path::PathBuf;

use optiprof_program::digest;

use crate::files::{Lock, Readers};
use crate::{Error, Set, stored};

/// Of the file's contents, its set, and the version that wrote it.
const SEAL: &str = "seal";

/// Each set's entry is `<folder>/<id>/<file>`.
#[derive(Clone, Copy)]
pub struct Cache {
    folder: &'static str,
    file: &'static str,
    /// Whether an entry is so large that only the newest is kept.
    is_large: bool,
}

pub const MEASURED: Cache = Cache { folder: "measured", file: "measurement.json", is_large: false };
pub const HASHED: Cache = Cache { folder: "hashed", file: "leaves.bin", is_large: true };
pub const LADDER: Cache = Cache { folder: "ladder", file: "sets.json", is_large: true };

impl Cache {
    /// A set that was published on its own has no entry.
    pub fn keep(self, set: &Set, bytes: impl FnOnce() -> Vec<u8>) -> Result<(), Error> {
        let Some(entry) = self.entry(set, set.id()) else { return Ok(()) };
        if self.is_large {
            self.forget_others(set);
        }
        let bytes = bytes();
        let seal = seal(set, &bytes);
        Lock::beside(&entry)?.replace_folder(Readers::Owner, &[(self.file, &bytes), (SEAL, seal.as_bytes())])
    }

    pub fn kept(self, set: &Set) -> Option<Vec<u8>> {
        let entry = self.entry(set, set.id())?;
        let [bytes, found] = [self.file, SEAL].map(|name| stored::read(&entry.join(name), stored::CACHED).ok());
        bytes.filter(|bytes| found == Some(seal(set, bytes).into_bytes()))
    }

    /// Removes the entries of the workspace's other sets, and nothing else.
    fn forget_others(self, set: &Set) {
        let sets = set.workspace.iter().filter_map(|workspace| fs::read_dir(workspace.sets_folder()).ok());
        let ids = sets.flatten().filter_map(|folder| folder.ok()?.file_name().into_string().ok());
        for entry in ids.filter(|id| id != set.id()).filter_map(|id| self.entry(set, &id)) {
            if entry.join(SEAL).is_file() {
                _ = fs::remove_dir_all(entry);
            }
        }
    }

    fn entry(self, set: &Set, id: &str) -> Option<PathBuf> {
        Some(set.workspace.as_ref()?.folder.join(self.folder).join(id))
    }
}

fn seal(set: &Set, bytes: &[u8]) -> String {
    format!("{} {} {}", env!("CARGO_PKG_VERSION"), set.id(), digest(bytes))
}
