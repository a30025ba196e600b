//! Each set's last measurement, which a workspace keeps so that `explain` and `report` need no inputs.
//!
//! It is a cache. One that another version left, or that is damaged, is as good as none.

use std::path::PathBuf;

use optiprof_explainer::Observation;
use optiprof_program::digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::files::{Lock, Readers};
use crate::{Figures, InputFormat, Inputs, Listener, Progress, Set, stored};

const FOLDER: &str = "measured";
const FILE: &str = "measurement.json";
/// Of the file's contents, and of the version that wrote them.
const SEAL: &str = "seal";

#[derive(Serialize, Deserialize)]
pub struct Measured {
    set: String,
    /// As `measure --json` prints them.
    pub figures: Value,
    pub observation: Observation,
    pub runs: Vec<Run>,
    format: Option<InputFormat>,
    max_instructions: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub name: String,
    pub digest: String,
    file: Option<PathBuf>,
}

fn seal(bytes: &[u8]) -> String {
    format!("{} {}", env!("CARGO_PKG_VERSION"), digest(bytes))
}

impl Measured {
    pub fn new(figures: &Figures, observation: Observation, inputs: &Inputs) -> Self {
        let runs = figures.inputs.iter().map(|input| Run {
            name: input.name.clone(),
            digest: input.digest.clone(),
            file: inputs.files.get(input.run).map(|path| stored::absolute(path)),
        });
        Self {
            set: figures.set.clone(),
            figures: serde_json::to_value(figures).expect("figures are plain data"),
            observation,
            runs: runs.collect(),
            format: inputs.format,
            max_instructions: inputs.max_instructions,
        }
    }

    /// The inputs again, if all of them are files that have not changed.
    pub fn inputs(&self) -> Option<Inputs> {
        let files =
            self.runs.iter().map(|run| run.file.clone().filter(|file| file.is_file())).collect::<Option<_>>()?;
        let inputs = Inputs { files, format: self.format, values: Vec::new(), max_instructions: self.max_instructions };
        let is_same =
            |(number, run): (usize, &Run)| inputs.load(number).is_ok_and(|input| input.digest() == run.digest);
        self.runs.iter().enumerate().all(is_same).then_some(inputs)
    }
}

impl Set {
    /// A measurement is still a result where it cannot be kept, as in a folder that is read-only.
    pub(crate) fn keep(&self, measured: &Measured, listener: Listener) {
        let Some(workspace) = self.workspace.as_ref().filter(|_| self.without.is_empty()) else { return };
        let (folder, bytes) =
            (workspace.folder.join(FOLDER).join(self.id()), serde_json::to_vec(measured).expect("it is plain data"));
        let seal = seal(&bytes);
        let kept = Lock::beside(&folder)
            .and_then(|lock| lock.replace_folder(Readers::Owner, &[(FILE, &bytes), (SEAL, seal.as_bytes())]));
        if let Err(error) = kept {
            listener(Progress::Warning(format!("`explain` and `report` will need --input, since {error}")));
        }
    }

    pub(crate) fn last_measured(&self) -> Option<Measured> {
        let folder = self.workspace.as_ref()?.folder.join(FOLDER).join(self.id());
        let [bytes, found] = [FILE, SEAL].map(|name| stored::read(&folder.join(name), stored::MEASURED).ok());
        let bytes = bytes.filter(|bytes| found == Some(seal(bytes).into_bytes()))?;
        let (measured, chips): (Measured, _) = (serde_json::from_slice(&bytes).ok()?, self.chips().ok()?);
        (measured.set == self.id() && measured.observation.fits(chips)).then_some(measured)
    }
}
