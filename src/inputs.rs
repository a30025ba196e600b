//! The inputs of a command, of which some may fail.

use std::path::{Path, PathBuf};

use rayon::iter::Either;
use rayon::prelude::*;
use serde::Serialize;

use crate::{DEFAULT_MAX_INSTRUCTIONS, Error, Input, InputFormat, files};

/// The inputs of several runs. With none at all there is one run, which gets no input.
///
/// It can be collected from OpenVM's `StdIn`s.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// Each is loaded when it is needed.
    pub files: Vec<PathBuf>,
    pub format: Option<InputFormat>,
    /// These come after the files.
    pub values: Vec<Input>,
    /// A run that is longer is refused.
    pub max_instructions: u64,
}

/// An input that cannot be read, or on which the guest fails.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    pub name: String,
    /// The whole message, which names the input too.
    pub error: String,
}

/// Writes a `StdIn` as a file for `--input`, of optiprof or of `cargo openvm`. Its name must end in `.json`.
pub fn save_input(input: impl Into<Input>, path: &Path) -> Result<(), Error> {
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        return Err(Error::Usage(format!(
            "{} would be read back as raw bytes. Give it the extension .json",
            path.display()
        )));
    }
    files::write(path, input.into().to_json().as_bytes())
}

impl<T: Into<Input>> FromIterator<T> for Inputs {
    fn from_iter<I: IntoIterator<Item = T>>(inputs: I) -> Self {
        let values = inputs.into_iter().map(Into::into).collect();
        Self { files: Vec::new(), format: None, values, max_instructions: DEFAULT_MAX_INSTRUCTIONS }
    }
}

/// The text of an argument that names no file, and is meant as hex.
fn inline_hex(argument: &Path) -> Option<&str> {
    let text = argument.to_str().filter(|_| !argument.exists())?;
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    let is_hex = match digits {
        Some(digits) => !digits.contains(['/', '.']),
        None => (text.starts_with("01") || text.starts_with("02")) && text.bytes().all(|byte| byte.is_ascii_hexdigit()),
    };
    is_hex.then_some(text)
}

impl Inputs {
    /// As `--input` takes them: files, folders that stand for the files in them, and hex.
    pub fn new(arguments: &[PathBuf]) -> Result<Self, Error> {
        let values = arguments.iter().filter_map(|argument| inline_hex(argument)).map(Input::from_hex);
        let paths = Vec::from_iter(arguments.iter().filter(|argument| inline_hex(argument).is_none()).cloned());
        Ok(Self { files: Input::files(&paths)?, ..values.collect::<Result<_, _>>()? })
    }

    /// Whether one of the files is at `path`.
    pub fn include(&self, path: &Path) -> bool {
        self.files.iter().any(|file| files::are_one(file, path))
    }

    pub fn runs(&self) -> usize {
        (self.files.len() + self.values.len()).max(1)
    }

    fn value(&self, run: usize) -> Option<&Input> {
        self.values.get(run.checked_sub(self.files.len())?)
    }

    pub fn name(&self, run: usize) -> String {
        let file = self.files.get(run).map(|path| path.display().to_string());
        file.or_else(|| Some(self.value(run)?.name.clone())).unwrap_or("no input".to_owned())
    }

    pub fn load(&self, run: usize) -> Result<Input, optiprof_program::Error> {
        match self.files.get(run) {
            Some(path) => Input::load(path, self.format),
            None => Ok(self.value(run).cloned().unwrap_or(Input { name: self.name(run), reads: Vec::new() })),
        }
    }

    /// Those with these numbers.
    pub(crate) fn only(&self, runs: &[usize]) -> Self {
        let files = runs.iter().filter_map(|&run| self.files.get(run)).cloned().collect();
        Self { files, values: runs.iter().filter_map(|&run| self.value(run)).cloned().collect(), ..*self }
    }

    /// Does `work` on every input in parallel, and goes on past those that fail. Both lists are in order.
    pub(crate) fn each<T: Send>(
        &self,
        work: impl Fn(usize, Input) -> Result<T, Error> + Sync,
    ) -> (Vec<T>, Vec<Failure>) {
        (0..self.runs()).into_par_iter().partition_map(|run| {
            let name = self.name(run);
            match self.load(run).map_err(Error::from).and_then(|input| work(run, input)) {
                Ok(result) => Either::Left(result),
                Err(Error::Prover(cause)) => Either::Right(Failure { error: format!("on {name}: {cause}"), name }),
                Err(error) => Either::Right(Failure { error: error.to_string(), name }),
            }
        })
    }
}
