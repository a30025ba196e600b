//! Each set's last measurement, which a workspace keeps so that `explain` and `report` need no inputs.

use std::path::PathBuf;

use optiprof_explainer::Observation;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cache::MEASURED;
use crate::{Figures, InputFormat, Inputs, Listener, Progress, Set, stored};

#[derive(Serialize, Deserialize)]
pub struct Measured {
    /// As `measure --json` prints them.
    pub figures: Value,
    pub stock_riscv_cells: u64,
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

impl Measured {
    pub fn new(figures: &Figures, observation: Observation, inputs: &Inputs) -> Self {
        let runs = figures.inputs.iter().map(|input| Run {
            name: input.name.clone(),
            digest: input.digest.clone(),
            file: inputs.files.get(input.run).map(|path| stored::absolute(path)),
        });
        Self {
            figures: serde_json::to_value(figures).expect("figures are plain data"),
            stock_riscv_cells: figures.inputs.iter().map(|input| input.stock.riscv_cells).sum(),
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
        let bytes = || serde_json::to_vec(measured).expect("it is plain data");
        if self.without.is_empty()
            && let Err(error) = MEASURED.keep(self, bytes)
        {
            listener(Progress::Warning(format!("`explain` and `report` will need --input, since {error}")));
        }
    }

    pub(crate) fn last_measured(&self) -> Option<Measured> {
        let measured: Measured = serde_json::from_slice(&MEASURED.kept(self)?).ok()?;
        measured.observation.fits(self.chips().ok()?).then_some(measured)
    }
}
