//! `measure`: how much smaller the chips make a proof, without proving it.

use optiprof_prover::{Measurement, Meter, Parts};
use serde::Serialize;

use crate::{Error, Failure, Input, Inputs, Listener, Progress, Set, Stage};

/// Stock divided by optimised.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Factors {
    pub riscv_cells: f64,
    pub cells: f64,
    pub messages: f64,
    /// Of cells, and six for each message.
    pub cost: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Summary {
    pub factors: Factors,
    /// Of the instructions on the paths of the selector's first choices, the share whose facts held.
    pub hit_rate: f64,
    /// The share of RV32IM instructions that chips proved.
    pub coverage: f64,
}

#[derive(Debug, Serialize)]
pub struct Figures {
    /// Over all the inputs together.
    #[serde(flatten)]
    pub total: Summary,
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
    pub fn measure(&self, inputs: &Inputs, listener: Listener) -> Result<Figures, Error> {
        let (chips, guest) = (self.chips()?, self.guest()?);
        listener(Progress::Stage(Stage::Measuring, Some(0)));
        let mut meter = Meter::new(&guest.program, &self.manifest.parameters, self.manifest.limits)?;
        meter.without = &self.without;
        let measure = |_, input: Input| {
            let outcome = guest.run(&input, inputs.max_instructions)?;
            let instructions = outcome.instructions;
            listener(Progress::MoreWork(instructions));
            let advance = |measured| listener(Progress::Advance(measured));
            let (stock, optimised) = rayon::join(
                || meter.stock(&input, instructions),
                || meter.optimised(chips, &input, instructions, &advance),
            );
            let (stock, optimised) = (stock?, optimised?);
            let summary = Summary::of(&[[&stock, &optimised]]);
            Ok(InputFigures {
                name: input.name,
                instructions,
                public_values: outcome.public_values,
                summary,
                stock,
                optimised,
            })
        };
        let (inputs, failed) = inputs.each(measure);
        if inputs.is_empty() {
            return Err(Error::Inputs(failed));
        }
        let runs: Vec<_> = inputs.iter().map(|input| [&input.stock, &input.optimised]).collect();
        let [stock, optimised] = [0, 1].map(|side| runs.iter().map(|run| run[side].parts).sum());
        let unbounded = self.manifest.options.unbounded;
        Ok(Figures {
            total: Summary::of(&runs),
            parts: Split { stock, optimised },
            chips: chips.chips.len(),
            unbounded,
            set: self.id().to_owned(),
            inputs,
            failed,
        })
    }
}
