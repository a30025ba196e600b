//! A guest's files: the ELF and configuration, of which each profile and set keeps a copy, and its inputs.

use std::path::{Path, PathBuf};

use optiprof_program::{Config, Input, InputFormat, Interpreter, Outcome, Program, digest};

use crate::manifest::Digests;
use crate::{DEFAULT_MAX_INSTRUCTIONS, Error, files};

const ELF: &str = "guest.elf";
const CONFIG: &str = "openvm.toml";

pub struct Guest {
    elf: Vec<u8>,
    pub program: Program,
    pub digests: Digests,
}

fn unusable(path: &Path) -> impl Fn(optiprof_program::Error) -> Error {
    |cause| Error::Unusable { path: path.to_owned(), cause }
}

pub fn load_config(path: &Path) -> Result<Config, Error> {
    let text = std::fs::read_to_string(path)
        .map_err(|cause| optiprof_program::Error::Read { path: path.to_owned(), cause })?;
    Config::from_toml(&text).map_err(unusable(path))
}

impl Guest {
    pub fn load(elf_path: &Path, config_path: Option<&Path>) -> Result<Self, Error> {
        if elf_path.is_dir() {
            return Err(unusable(elf_path)(optiprof_program::Error::NotElf("it is a folder".to_owned())));
        }
        let (elf, config) = (files::read(elf_path)?, config_path.map(load_config).transpose()?.unwrap_or_default());
        let digests = Digests { program: digest(&elf), config: config.digest() };
        Ok(Self { program: Program::from_elf(&elf, config).map_err(unusable(elf_path))?, elf, digests })
    }

    pub fn load_copy(folder: &Path, expected: &Digests) -> Result<Self, Error> {
        let guest = Self::load(&folder.join(ELF), Some(&folder.join(CONFIG)))?;
        if guest.digests != *expected {
            return Err(files::damaged(folder)("its copy of the guest does not match its manifest"));
        }
        Ok(guest)
    }

    pub fn save_copy(&self, folder: &Path) -> Result<(), Error> {
        files::write(&folder.join(ELF), &self.elf)?;
        files::write(&folder.join(CONFIG), self.program.config.text.as_bytes())
    }

    /// A plain run, which finds in a moment whatever would stop a proof.
    pub fn run(&self, input: &Input, max_instructions: u64) -> Result<Outcome, Error> {
        let outcome = Interpreter::new(&self.program, input, max_instructions).finish();
        outcome.map_err(|cause| Error::Run { name: input.name.clone(), cause })
    }
}

/// Input files, each loaded when it is needed. With no files there is one run, which gets no input.
#[derive(Clone, Debug)]
pub struct Inputs {
    pub files: Vec<PathBuf>,
    pub format: Option<InputFormat>,
    /// A run that is longer is refused.
    pub max_instructions: u64,
}

impl Inputs {
    /// A folder stands for the files in it.
    pub fn new(paths: &[PathBuf]) -> Result<Self, Error> {
        Ok(Self { files: Input::files(paths)?, format: None, max_instructions: DEFAULT_MAX_INSTRUCTIONS })
    }

    pub fn runs(&self) -> usize {
        self.files.len().max(1)
    }

    pub fn load(&self, run: usize) -> Result<Input, optiprof_program::Error> {
        match self.files.get(run) {
            Some(path) => Input::load(path, self.format),
            None => Ok(Input { name: "no input".to_owned(), reads: Vec::new() }),
        }
    }
}
