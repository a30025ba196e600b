//! `tune`: the whole pipeline, judged on inputs that it did not profile.

use std::collections::BTreeMap;
use std::path::Path;

use optiprof_program::digest;
use serde::Serialize;

use crate::guest::Guest;
use crate::{Error, Figures, Inputs, Job, Listener, Proved, Settings, Vm, Workspace, files};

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
            inputs.files.iter().rev().map(|path| Ok((digest(&files::read(path)?), path.clone()))).collect()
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
}

impl Workspace {
    /// Records, synthesizes and measures. If `prove`, it then proves with both VMs and verifies the proofs.
    pub fn tune(
        &self,
        (elf, config): (&Path, Option<&Path>),
        [train, test]: &[Inputs; 2],
        settings: &Settings,
        prove: bool,
        listener: Listener,
    ) -> Result<Tuned, Error> {
        // Whatever can be refused is refused before earlier results are replaced.
        settings.check()?;
        let guest = Guest::load(elf, config)?;
        (0..test.runs()).try_for_each(|run| guest.run(&test.load(run)?, test.max_instructions).map(drop))?;

        self.record(elf, config, train, listener)?;
        let set = self.set(Some(&self.synthesize(settings, listener)?.set))?;
        let figures = set.measure(test, listener)?;
        let longest = (0..test.runs()).max_by_key(|&run| figures.inputs[run].instructions);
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
        Ok(Tuned { race: race.transpose()?, profiled: train.runs(), figures })
    }
}
