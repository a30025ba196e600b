//! `measure`: how much smaller the chips make a proof, without proving it.

use std::mem::take;
use std::sync::Mutex;

use optiprof_chip::ChipSet;
use optiprof_explainer::{Drift, Observation, Observer};
use optiprof_program::Outcome;
use optiprof_prover::{Measurement, Meter, Parts};
use rayon::prelude::*;
use serde::Serialize;

use crate::measured::Measured;
use crate::{Error, Failure, Input, Inputs, Listener, Progress, Set, Stage, Workspace};

/// Stock divided by optimised.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Factors {
    pub riscv_cells: f64,
    pub cells: f64,
    pub messages: f64,
    /// Of cells, and six for each message.
    pub cost: f64,
}

/// Of one input, or of several together.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Summary {
    pub factors: Factors,
    /// Of the instructions on the paths of the selector's first choices, the share whose facts held.
    pub hit_rate: f64,
    /// The share of RV32IM instructions that chips proved.
    pub coverage: f64,
}

/// What [`Set::measure`] found.
#[derive(Debug, Serialize)]
pub struct Figures {
    /// Over all the inputs together.
    #[serde(flatten)]
    pub total: Summary,
    pub drift: Drift,
    /// How many of the inputs are in the profile, which flatters the chips.
    pub profiled_inputs: usize,
    pub parts: Split,
    pub chips: usize,
    /// The set ignores what a proof can hold.
    pub unbounded: bool,
    pub set: String,
    pub inputs: Vec<InputFigures>,
    /// These count in no figure.
    pub failed: Vec<Failure>,
}

/// What the proofs of all the inputs commit to, by kind of row.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Split {
    pub stock: Parts,
    pub optimised: Parts,
}

/// Both proofs of one input.
#[derive(Debug, Serialize)]
pub struct InputFigures {
    pub name: String,
    pub instructions: u64,
    #[serde(with = "hex")]
    pub public_values: Vec<u8>,
    #[serde(flatten)]
    pub summary: Summary,
    pub stock: Measurement,
    pub optimised: Measurement,
    /// Its number among the inputs that were given.
    #[serde(skip)]
    pub(crate) run: usize,
    #[serde(skip)]
    pub(crate) digest: String,
}

impl Summary {
    fn of(runs: &[[&Measurement; 2]]) -> Self {
        let sum =
            |side: usize, count: fn(&Measurement) -> u64| runs.iter().map(|run| count(run[side])).sum::<u64>() as f64;
        let ratio = |part: f64, whole: f64| if whole == 0.0 { 1.0 } else { part / whole };
        let factor = |count| ratio(sum(0, count), sum(1, count));
        Self {
            factors: Factors {
                riscv_cells: factor(|run| run.riscv_cells),
                cells: factor(|run| run.sizes.cells),
                messages: factor(|run| run.sizes.messages),
                cost: factor(|run| run.sizes.cost()),
            },
            hit_rate: ratio(sum(1, |run| run.tally.hit), sum(1, |run| run.tally.attempted)),
            coverage: ratio(sum(1, |run| run.tally.fused), sum(1, |run| run.tally.riscv)),
        }
    }
}

impl Set {
    /// The exact sizes of both proofs of each input. A set in a workspace leaves them there for [`Self::explain`].
    pub fn measure(&self, inputs: &Inputs, listener: Listener) -> Result<Figures, Error> {
        let (figures, observation) = self.observe(inputs, listener)?;
        self.keep(&Measured::new(&figures, observation, inputs), listener);
        Ok(figures)
    }

    /// For each of these other sets for the guest, its RISC-V cells on all the inputs.
    pub(crate) fn riscv_cells(&self, sets: &[ChipSet], inputs: &Inputs, listener: Listener) -> Result<Vec<u64>, Error> {
        let (guest, meter) = (self.guest()?, self.meter(listener)?);
        let (runs, failed) = inputs.each(|_, input: Input| {
            let instructions = guest.run(&input, inputs.max_instructions)?.instructions;
            listener(Progress::MoreWork(instructions * sets.len() as u64));
            let advance = |measured| listener(Progress::Advance(measured));
            let cells = |chips| Ok(meter.optimised(chips, &input, instructions, &advance, &mut |_| {})?.riscv_cells);
            sets.par_iter().map(cells).collect::<Result<Vec<_>, Error>>()
        });
        if !failed.is_empty() {
            return Err(Error::Inputs(failed));
        }
        Ok((0..sets.len()).map(|set| runs.iter().map(|run| run[set]).sum()).collect())
    }

    fn meter(&self, listener: Listener) -> Result<Meter<'_>, Error> {
        listener(Progress::Stage(Stage::Measuring, Some(0)));
        let mut meter = Meter::new(&self.guest()?.program, &self.manifest.parameters, self.manifest.limits)?;
        meter.without = &self.without;
        Ok(meter)
    }

    pub(crate) fn observe(&self, inputs: &Inputs, listener: Listener) -> Result<(Figures, Observation), Error> {
        let (chips, guest) = (self.chips()?, self.guest()?);
        let (meter, observation) = (self.meter(listener)?, Mutex::new(Observation::new(chips)));
        let measure = |run, input: Input| {
            let Outcome { instructions, public_values } = guest.run(&input, inputs.max_instructions)?;
            listener(Progress::MoreWork(instructions));
            let (advance, mut observer) = (|measured| listener(Progress::Advance(measured)), Observer::new(chips));
            let (stock, optimised) = rayon::join(
                || meter.stock(&input, instructions),
                || meter.optimised(chips, &input, instructions, &advance, &mut |miss| observer.miss(miss)),
            );
            let (mut stock, mut optimised) = (stock?, optimised?);
            let mut ledger = take(&mut optimised.ledger);
            ledger.executions = take(&mut stock.ledger).executions;
            observation.lock().unwrap().add(observer.finish(ledger));
            let (summary, digest) = (Summary::of(&[[&stock, &optimised]]), input.digest());
            Ok(InputFigures { name: input.name, instructions, public_values, summary, stock, optimised, run, digest })
        };
        let (inputs, failed) = inputs.each(measure);
        if inputs.is_empty() {
            return Err(Error::Inputs(failed));
        }
        let runs: Vec<_> = inputs.iter().map(|input| [&input.stock, &input.optimised]).collect();
        let [stock, optimised] = [0, 1].map(|side| runs.iter().map(|run| run[side].parts).sum());
        let observation = observation.into_inner().unwrap();
        let profiled = self.workspace.as_ref().map(Workspace::profiled).unwrap_or_default();
        let figures = Figures {
            total: Summary::of(&runs),
            drift: observation.drift(chips, &guest.elf),
            profiled_inputs: inputs.iter().filter(|input| profiled.contains(&input.digest)).count(),
            parts: Split { stock, optimised },
            chips: chips.chips.len(),
            unbounded: self.manifest.options.unbounded,
            set: self.id().to_owned(),
            inputs,
            failed,
        };
        Ok((figures, observation))
    }
}
