//! The inputs of a command, of which some may fail.

use std::path::PathBuf;

use rayon::iter::Either;
use rayon::prelude::*;
use serde::Serialize;

use crate::{DEFAULT_MAX_INSTRUCTIONS, Error, Input, InputFormat};

/// Input files, each loaded when it is needed. With no files there is one run, which gets no input.
#[derive(Clone, Debug)]
pub struct Inputs {
    pub files: Vec<PathBuf>,
    pub format: Option<InputFormat>,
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

impl Inputs {
    /// A folder stands for the files in it.
    pub fn new(paths: &[PathBuf]) -> Result<Self, Error> {
        Ok(Self { files: Input::files(paths)?, format: None, max_instructions: DEFAULT_MAX_INSTRUCTIONS })
    }

    pub fn runs(&self) -> usize {
        self.files.len().max(1)
    }

    pub fn name(&self, run: usize) -> String {
        self.files.get(run).map_or("no input".to_owned(), |path| path.display().to_string())
    }

    pub fn load(&self, run: usize) -> Result<Input, optiprof_program::Error> {
        match self.files.get(run) {
            Some(path) => Input::load(path, self.format),
            None => Ok(Input { name: self.name(run), reads: Vec::new() }),
        }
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
