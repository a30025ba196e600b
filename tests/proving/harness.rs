//! Runs the `optiprof` binary in a scratch folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard};

use serde_json::Value;
use tempfile::TempDir;

/// The lowest there is, which makes small proofs quick.
pub const HEIGHT: &str = "19";

/// A proof uses every core and gigabytes of memory, so the tests that make one take turns.
pub fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

pub fn elf(guest: &str) -> String {
    format!("{}/guests/bin/{guest}.elf", env!("CARGO_MANIFEST_DIR"))
}

pub fn dataset(guest: &str, part: &str) -> String {
    format!("{}/datasets/{guest}/{part}", env!("CARGO_MANIFEST_DIR"))
}

pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With a copy of the guest as `guest.elf`, and chips from its training inputs.
    pub fn trained(guest: &str) -> Self {
        let project = Self::new();
        fs::copy(elf(guest), project.path("guest.elf")).unwrap();
        project.json(&["record", "guest.elf", "--input", &dataset(guest, "train")]);
        project.json(&["synthesize", "--log-stacked-height", HEIGHT]);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        Command::new(env!("CARGO_BIN_EXE_optiprof")).args(arguments).current_dir(&self.0).output().unwrap()
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[arguments, &["--json"]].concat());
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The command must end with `status`, say `words`, and change no file.
    pub fn refuses(&self, arguments: &[&str], status: i32, words: &str) {
        let before = files(self.0.path());
        let output = self.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{arguments:?}: {message}");
        assert!(message.contains(words) && !message.contains("internal fault"), "{arguments:?}: {message}");
        assert!(before == files(self.0.path()), "{arguments:?} changed the files");
    }
}

pub fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            found.extend(files(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)));
        } else {
            found.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    found
}
