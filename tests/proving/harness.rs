//! Runs the `optiprof` binary in a scratch folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

/// The lowest there is, which makes small proofs quick.
pub const HEIGHT: &str = "19";

/// The set in the fixture, and its folder in a [`Project::stored`].
pub const SET_ID: &str = "62d3814a98d6";
pub const SET: &str = "optiprof/sets/62d3814a98d6";

/// Another set for the same guest, with its derivations, on its own as it would be published.
pub const PUBLISHED: &str = "optiprof/published";

/// A proof uses every core and gigabytes of memory, so the tests that make one take turns.
pub fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

/// Asks until there is an answer. It gives up after minutes, so that a test cannot hang.
pub fn wait_for<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let mut answers = (0..10_000).filter_map(|_| {
        std::thread::sleep(Duration::from_millis(20));
        ask()
    });
    answers.next().unwrap_or_else(|| panic!("waited in vain for {what}"))
}

pub fn elf(guest: &str) -> String {
    format!("{}/guests/bin/{guest}.elf", env!("CARGO_MANIFEST_DIR"))
}

pub fn dataset(guest: &str, part: &str) -> String {
    format!("{}/datasets/{guest}/{part}", env!("CARGO_MANIFEST_DIR"))
}

/// A folder as the first release wrote it, for the guest `counter.elf` in the current folder.
fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1")
}

pub struct Project {
    folder: TempDir,
    /// Shell commands that run before each `optiprof`, in its process.
    pub prelude: String,
}

impl Project {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), prelude: String::new() }
    }

    /// With a copy of the fixture as its working folder, `counter.elf`, and an input named `input`.
    pub fn stored() -> Self {
        let project = Self::new();
        for (path, bytes) in files(&fixture()) {
            project.write(&format!("optiprof/{}", path.display()), bytes);
        }
        fs::copy(elf("counter"), project.path("counter.elf")).unwrap();
        project.write("input", [1, 2, 3]);
        project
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
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Changes a set as a forger would, who gives it the id that fits.
    pub fn forge_manifest(&self, set: &str, change: impl FnOnce(&mut Value)) {
        let name = format!("{set}/manifest.json");
        let mut manifest: Value = serde_json::from_slice(&self.read(&name)).unwrap();
        change(&mut manifest);
        manifest["id"] = "".into();
        manifest["id"] = optiprof_program::digest(manifest.to_string().as_bytes())[..SET_ID.len()].into();
        self.write(&name, manifest.to_string());
    }

    /// Gives the current set smaller segments than any allowance of memory would.
    pub fn limit_messages(&self, set: &str, messages: u64) {
        self.forge_manifest(set, |manifest| manifest["limits"]["optimised"]["messages"] = messages.into());
        let manifest = self.read(&format!("{set}/manifest.json"));
        let id = serde_json::from_slice::<Value>(&manifest).unwrap()["id"].as_str().unwrap().to_owned();
        fs::rename(self.path(set), self.path(set).with_file_name(id)).unwrap();
        self.write("optiprof/manifest.json", manifest);
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.spawn(arguments).wait_with_output().unwrap()
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        let script = format!("set -e\n{}\nexec \"$0\" \"$@\"", self.prelude);
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_optiprof")]).args(arguments).current_dir(&self.folder);
        shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[arguments, &["--json"]].concat());
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// What a command that succeeds prints, on stdout and on stderr.
    pub fn text(&self, arguments: &[&str]) -> [String; 2] {
        let output = self.run(arguments);
        let streams = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{arguments:?}: {streams:?}");
        streams
    }

    /// The command must end with `status`, say `words`, and change no file.
    pub fn refuses(&self, arguments: &[&str], status: i32, words: &str) {
        let before = files(self.folder.path());
        let output = self.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{arguments:?}: {message}");
        assert!(message.contains(words) && !message.contains("internal fault"), "{arguments:?}: {message}");
        assert!(before == files(self.folder.path()), "{arguments:?} changed the files");
    }
}

/// Only the tests of size limits make such files, which are holes.
const HUGE: u64 = 256 << 20;

pub fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            found.extend(files(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)));
        } else if entry.metadata().is_ok_and(|file| file.is_file() && file.len() < HUGE) {
            found.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    found
}
