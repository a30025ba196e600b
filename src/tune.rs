//! `tune`: the whole pipeline, judged on inputs that it did not profile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use optiprof_program::{digest, read_file};
use serde::Serialize;

use crate::guest::Guest;
use crate::manifest::SetManifest;
use crate::{Error, Failure, Figures, Input, Inputs, Job, Listener, Progress, Proved, Settings, Stage, Vm, Workspace};

/// One input in this many is held out.
const HOLD_OUT: usize = 4;

#[derive(Debug, Serialize)]
pub struct Tuned {
    #[serde(flatten)]
    pub figures: Figures,
    pub profiled: usize,
    pub race: Option<Race>,
}

/// Both provers on the longest input that was held out.
#[derive(Debug, Serialize)]
pub struct Race {
    pub input: String,
    pub speedup: f64,
    pub stock: Proved,
    pub optimised: Proved,
}

impl Inputs {
    /// Splits into the inputs to profile and those to judge by: `test` if it is given, or else every fourth.
    /// No input is on both sides, even under another name.
    pub fn hold_out(&self, test: Option<Self>) -> Result<[Self; 2], Error> {
        let by_content = |inputs: &Self| -> Result<BTreeMap<_, _>, Error> {
            let entry = |path: &PathBuf| Ok((digest(&read_file(path, Input::SIZE_LIMIT)?), path.clone()));
            inputs.files.iter().rev().map(entry).collect()
        };
        let mut train = by_content(self)?;
        let test = match test {
            Some(test) => by_content(&test)?,
            None => {
                let mut distinct: Vec<_> = train.clone().into_iter().collect();
                distinct.sort_by(|a, b| a.1.cmp(&b.1));
                distinct.into_iter().skip(1).step_by(HOLD_OUT).collect()
            }
        };
        train.retain(|content, _| !test.contains_key(content));
        if train.is_empty() || test.is_empty() {
            let advice = "`tune` needs at least two different inputs, one to profile and one to measure on. With fewer, run `record`, `synthesize` and `measure`";
            return Err(Error::Usage(advice.to_owned()));
        }
        Ok([train, test].map(|side| {
            let mut files: Vec<_> = side.into_values().collect();
            files.sort();
            Self { files, ..self.clone() }
        }))
    }

    /// The files on which the guest succeeds. The others are added to `failed`.
    fn provable(&self, guest: &Guest, failed: &mut Vec<Failure>) -> Self {
        let (runs, failures) = self.each(|run, input| guest.run(&input, self.max_instructions).map(|_| run));
        failed.extend(failures);
        Self { files: runs.into_iter().filter_map(|run| self.files.get(run).cloned()).collect(), ..self.clone() }
    }
}

impl Workspace {
    /// Records, synthesizes and measures. If `prove`, it then proves with both VMs and verifies the proofs.
    /// The inputs that succeed are split by [`Inputs::hold_out`].
    pub fn tune(
        &self,
        (elf, config): (&Path, Option<&Path>),
        (inputs, test): (&Inputs, Option<&Inputs>),
        settings: &Settings,
        prove: bool,
        listener: Listener,
    ) -> Result<Tuned, Error> {
        // Whatever can be refused is refused before earlier results are replaced.
        settings.check()?;
        let guest = Guest::load(elf, config, listener)?;
        let manifest = SetManifest::new(&guest, settings)?;
        self.check_ours()?;
        listener(Progress::Stage(Stage::TryingInputs, None));
        let mut failed = Vec::new();
        let (inputs, test) =
            (inputs.provable(&guest, &mut failed), test.map(|test| test.provable(&guest, &mut failed)));
        let [train, test] = match inputs.hold_out(test) {
            Err(Error::Usage(_)) if !failed.is_empty() => return Err(Error::Inputs(failed)),
            split => split?,
        };

        // The profile stays in memory, since another command may replace the stored one at any time.
        let (recording, recorded) = self.record_guest(guest, (elf, config), &train, listener)?;
        let set = self.set(Some(&self.compile(&recording, manifest, Instant::now(), listener)?.set))?;
        drop(recording);
        let mut figures = set.measure(&test, listener)?;
        figures.failed.extend(failed.into_iter().chain(recorded.failed));
        let longest = figures.inputs.iter().max_by_key(|input| input.instructions);
        let longest = longest.and_then(|input| (0..test.runs()).find(|&run| test.name(run) == input.name));
        let race = longest.filter(|_| prove && !figures.unbounded).map(|run| {
            let input = test.load(run)?;
            let prove = |vm| {
                let job = Job {
                    vm,
                    aggregate: false,
                    max_instructions: test.max_instructions,
                    output: &self.proof_path(vm, false),
                };
                set.prove(&input, job, listener)
            };
            // The second prover finds its memory already mapped, and that favour goes to the baseline.
            let (optimised, stock) = (prove(Vm::Optimised)?, prove(Vm::Stock)?);
            Ok::<_, Error>(Race {
                input: input.name.clone(),
                speedup: stock.seconds / optimised.seconds,
                stock,
                optimised,
            })
        });
        Ok(Tuned { race: race.transpose()?, profiled: recorded.runs, figures })
    }
}
