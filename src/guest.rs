//! A guest's ELF and configuration, of which each profile and set keeps a copy.

use std::path::Path;

use optiprof_program::Error::{Config as Invalid, NotElf};
use optiprof_program::{Config, Input, Interpreter, Outcome, Program, digest, read_file};
use optiprof_prover::check_parameters;

use crate::manifest::Digests;
use crate::{Error, Listener, Progress, stored};

const ELF: &str = "guest.elf";
const CONFIG: &str = "openvm.toml";

pub struct Guest {
    pub elf: Vec<u8>,
    pub program: Program,
    pub digests: Digests,
}

fn unusable(path: &Path) -> impl Fn(optiprof_program::Error) -> Error {
    |cause| Error::Unusable { path: path.to_owned(), cause }
}

pub fn parse_config(bytes: &[u8]) -> Result<Config, optiprof_program::Error> {
    let text = str::from_utf8(bytes).map_err(|error| Invalid(format!("{error}. Save it as UTF-8")))?;
    let config = Config::from_toml(text)?;
    check_parameters(&config.app.system_params).map_err(|reason| Invalid(format!("in [system_params], {reason}")))?;
    Ok(config)
}

/// OpenVM accepts a key that it does not know, so one is a warning and not an error.
fn load_config(path: &Path, listener: Listener) -> Result<Config, Error> {
    let config = parse_config(&read_file(path, stored::CONFIG)?).map_err(unusable(path))?;
    for key in config.ignored_keys() {
        let advice = "and ignores it. Correct the spelling, or remove it";
        listener(Progress::Warning(format!("{}: OpenVM has no setting `{key}`, {advice}", path.display())));
    }
    Ok(config)
}

fn read_elf(path: &Path) -> Result<Vec<u8>, Error> {
    if path.is_dir() {
        return Err(unusable(path)(NotElf("it is a folder".to_owned())));
    }
    Ok(read_file(path, stored::ELF)?)
}

fn read_elf_copy(folder: &Path, expected: &Digests) -> Result<Vec<u8>, Error> {
    stored::read_intact(&folder.join(ELF), stored::ELF, &expected.program)
}

fn read_config_copy(folder: &Path, expected: &Digests) -> Result<Config, Error> {
    let path = folder.join(CONFIG);
    let config = parse_config(&stored::read(&path, stored::CONFIG)?).map_err(stored::damaged(&path))?;
    stored::check_digest(&path, &config.digest(), &expected.config).map(|()| config)
}

impl Guest {
    pub fn load(elf_path: &Path, config_path: Option<&Path>, listener: Listener) -> Result<Self, Error> {
        let elf = read_elf(elf_path)?;
        let config = config_path.map(|path| load_config(path, listener)).transpose()?.unwrap_or_default();
        Self::new((elf, elf_path), (config, config_path.unwrap_or(elf_path)))
    }

    pub fn load_copy(folder: &Path, expected: &Digests) -> Result<Self, Error> {
        let elf = read_elf_copy(folder, expected)?;
        Self::new((elf, &folder.join(ELF)), (read_config_copy(folder, expected)?, &folder.join(CONFIG)))
    }

    /// The user's own ELF, with the configuration that `folder` keeps.
    pub fn load_beside(elf_path: &Path, folder: &Path, expected: &Digests) -> Result<Self, Error> {
        Self::new((read_elf(elf_path)?, elf_path), (read_config_copy(folder, expected)?, &folder.join(CONFIG)))
    }

    /// A copy of the ELF need not be in `folder`, but one that is there must be the right one.
    pub fn check_copy(folder: &Path, expected: &Digests) -> Result<(), Error> {
        if folder.join(ELF).exists() { read_elf_copy(folder, expected).map(drop) } else { Ok(()) }
    }

    fn new((elf, elf_path): (Vec<u8>, &Path), (config, config_path): (Config, &Path)) -> Result<Self, Error> {
        let digests = Digests { program: digest(&elf), config: config.digest() };
        let blame = |cause| unusable(if matches!(cause, Invalid(_)) { config_path } else { elf_path })(cause);
        Ok(Self { program: Program::from_elf(&elf, config).map_err(blame)?, elf, digests })
    }

    /// The names and contents of the files that [`Self::load_copy`] reads.
    pub fn copy(&self) -> [(&str, &[u8]); 2] {
        [(ELF, &self.elf), (CONFIG, self.program.config.text.as_bytes())]
    }

    /// A plain run, which finds in a moment whatever would stop a proof.
    pub fn run(&self, input: &Input, max_instructions: u64) -> Result<Outcome, Error> {
        let outcome = Interpreter::new(&self.program, input, max_instructions).finish();
        outcome.map_err(|cause| Error::Run { name: input.name.clone(), cause })
    }
}
