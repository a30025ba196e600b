//! The list of proof systems, and how each is installed and run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::Deserialize;

/// The variable that holds the path of the `optiprof` under test.
const OPTIPROF: &str = "OPTIPROF";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Systems {
    #[serde(rename = "system")]
    pub all: Vec<System>,
    /// Commands run here.
    #[serde(skip)]
    folder: PathBuf,
}

/// What the targets make of a system.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Ours,
    Extension,
    Snark,
    #[default]
    Other,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct System {
    pub name: String,
    #[serde(default)]
    pub role: Role,
    #[serde(default)]
    pub versions: String,
    /// That of its circuit's size.
    #[serde(default)]
    pub unit: String,
    pub install: Option<String>,
    /// Set-up that serves every size.
    pub prepare: Option<String>,
    pub run: Option<String>,
    /// Why it has no `run`, or why it stops at `max_bytes`.
    pub reason: Option<String>,
    pub max_bytes: Option<u64>,
}

impl Systems {
    pub fn load(file: &Path) -> Result<Self> {
        Self::parse(file).with_context(|| format!("cannot use the list of systems in {}", file.display()))
    }

    fn parse(file: &Path) -> Result<Self> {
        let mut systems: Self = toml::from_str(&fs::read_to_string(file)?)?;
        systems.folder = file.canonicalize()?.parent().context("it is no file")?.to_owned();
        let names = systems.all.iter().map(|system| &system.name).sorted();
        if let Some((name, _)) = names.tuple_windows().find(|(one, next)| one == next) {
            bail!("two systems are named {name}. Rename one");
        }
        for System { name, run, reason, max_bytes, .. } in &systems.all {
            let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
            ensure!(
                !name.is_empty() && name.chars().all(is_plain),
                "{name:?} is no name for a system. Use ASCII letters, digits and hyphens"
            );
            let is_whole = run.is_some() && max_bytes.is_none();
            ensure!(is_whole || reason.is_some(), "{name} has no `run`, or has `max_bytes`, so give it a `reason`");
        }
        Ok(systems)
    }

    /// All of them, if there are no names.
    pub fn named(&self, names: &[String]) -> Result<Vec<&System>> {
        if let Some(name) = names.iter().find(|&name| self.all.iter().all(|system| system.name != *name)) {
            bail!("no system is named {name}. Choose from {}", self.all.iter().map(|system| &system.name).join(", "));
        }
        Ok(self.all.iter().filter(|system| names.is_empty() || names.contains(&system.name)).collect())
    }

    pub fn shell(&self, script: &str, optiprof: Option<&Path>, scratch: &Path) -> Command {
        let mut command = Command::new("sh");
        // The adapters are looked for where cargo puts them by default.
        command.args(["-c", script]).current_dir(&self.folder).env("SCRATCH", scratch).env_remove("CARGO_TARGET_DIR");
        command.envs(optiprof.map(|binary| (OPTIPROF, binary)));
        command
    }
}

impl System {
    pub fn runs_optiprof(&self) -> bool {
        [&self.install, &self.prepare, &self.run].into_iter().flatten().any(|script| script.contains(OPTIPROF))
    }
}
