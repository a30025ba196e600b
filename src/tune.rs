//! `tune`: the whole pipeline, judged on inputs that it did not profile.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use serde::Serialize;

use crate::guest::Guest;
use crate::manifest::SetManifest;
use crate::{
    Addition, Error, Failure, Figures, Inputs, Job, Listener, Progress, Proved, Settings, Stage, Vm, Workspace,
};

/// One input in this many is held out.
const HOLD_OUT: usize = 4;

/// What [`Workspace::tune`] found on the inputs that it held out.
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
        let distinct = |inputs: &Self| -> Result<Vec<_>, Error> {
            let (mut runs, mut seen) = (Vec::new(), BTreeSet::new());
            for run in 0..inputs.files.len() + inputs.values.len() {
                let digest = inputs.load(run)?.digest();
                runs.extend(seen.insert(digest.clone()).then_some((run, digest)));
            }
            runs.sort_by_key(|&(run, _)| (run >= inputs.files.len(), inputs.files.get(run)));
            Ok(runs)
        };
        let mut train = distinct(self)?;
        let held_out = match &test {
            Some(test) => distinct(test)?,
            None => train.iter().skip(1).step_by(HOLD_OUT).cloned().collect(),
        };
        let digests: BTreeSet<_> = held_out.iter().map(|(_, digest)| digest).collect();
        train.retain(|(_, digest)| !digests.contains(digest));
        if train.is_empty() || held_out.is_empty() {
            let advice = "`tune` needs at least two different inputs, one to profile and one to measure on. With fewer, run `record`, `synthesize` and `measure`";
            return Err(Error::Usage(advice.to_owned()));
        }
        let sides = [(self, train), (test.as_ref().unwrap_or(self), held_out)];
        Ok(sides.map(|(inputs, runs)| inputs.only(&Vec::from_iter(runs.into_iter().map(|(run, _)| run)))))
    }

    /// Those on which the guest succeeds. The others are added to `failed`.
    fn provable(&self, guest: &Guest, failed: &mut Vec<Failure>) -> Self {
        let (runs, failures) = self.each(|run, input| guest.run(&input, self.max_instructions).map(|_| run));
        failed.extend(failures);
        self.only(&runs)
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
        let (recording, recorded) = self.record_guest(guest, (elf, config), &train, Addition::default(), listener)?;
        let set = self.set(Some(&self.compile(&recording, manifest, Instant::now(), listener)?.set))?;
        drop(recording);
        let mut figures = set.measure(&test, listener)?;
        figures.failed.extend(failed.into_iter().chain(recorded.failed));
        let longest = figures.inputs.iter().max_by_key(|input| input.instructions);
        let longest = longest.map(|input| input.run);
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
            let optimised = prove(Vm::Optimised)?;
            listener(Progress::Note(format!(
                "the chips are saved. They give {:.1}x fewer RISC-V cells, and have proved {} in {:.1} s. Stock may take \
                 thirty times as long. Ctrl-C loses only that race, and --no-prove skips both proofs",
                figures.total.factors.riscv_cells, input.name, optimised.seconds
            )));
            let stock = prove(Vm::Stock)?;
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
