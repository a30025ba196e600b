//! A function or an instruction: the chips that prove it, and why the rest of it has none.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use optiprof_program::{Instruction, System};
use optiprof_synthesizer::Limit;
use serde::{Serialize, Serializer};

use crate::accounts::Costs;
use crate::assembly::disassemble;
use crate::{Basis, ChipSummary, Explainer, FunctionCost};

#[derive(Debug, Serialize)]
pub struct CodeExplanation {
    #[serde(flatten)]
    pub cost: FunctionCost,
    pub pc: u32,
    pub line: Option<String>,
    /// If one instruction was asked about.
    pub instruction: Option<String>,
    pub executions: u64,
    /// Those whose paths come through it, by saving.
    pub chips: Vec<ChipSummary>,
    /// What ran on the stock chips, the costliest first.
    pub stretches: Vec<Stretch>,
}

/// Neighbouring instructions that ran on the stock chips equally often, for one reason.
#[derive(Debug, Serialize)]
pub struct Stretch {
    pub pc: u32,
    pub instructions: usize,
    pub runs: u64,
    pub cost: f64,
    pub line: Option<String>,
    pub reason: Reason,
}

/// Why code runs on the stock chips.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Extension,
    System,
    Missed { chip: usize },
    OtherPath { chip: usize },
    NoProfile,
    NotProfiled,
    NotSampled,
    Budget(Limit),
    SmallSaving,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Extension => "extension",
            Self::System => "system instruction",
            Self::Missed { .. } => "facts missed",
            Self::OtherPath { .. } => "another path",
            Self::NoProfile => "unknown",
            Self::NotProfiled => "not profiled",
            Self::NotSampled => "too rare",
            Self::Budget(_) => "budget",
            Self::SmallSaving => "small saving",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let retrain = "Add such inputs with `optiprof record --append`";
        match *self {
            Self::Extension => {
                write!(out, "An extension's instruction has OpenVM's own precompile, and no path crosses it.")
            }
            Self::System => write!(
                out,
                "Hints, `reveal` and phantom instructions stay on the stock chips, and no path crosses them."
            ),
            Self::Missed { chip } => {
                write!(out, "Chip {chip} covers it, and its facts missed. See `optiprof explain {chip}`.")
            }
            Self::OtherPath { chip } => write!(
                out,
                "Chip {chip} covers it, but the run came by a path that has no chip, or one more row would have doubled a chip's height."
            ),
            Self::NoProfile => {
                write!(out, "It has no chip. Only this guest's profile could tell why, and that is not here.")
            }
            Self::NotProfiled => write!(out, "It did not run on the profiled inputs. {retrain}."),
            Self::NotSampled => write!(
                out,
                "It ran too seldom on the profiled inputs to be in the profile's sample. {retrain}, or give them more --weight."
            ),
            Self::SmallSaving => {
                write!(out, "On the profiled inputs its chip would save too little to pay for an AIR.")
            }
            Self::Budget(limit) => {
                let limit = match limit {
                    Limit::Chips => "as many chips as --max-chips and OpenVM's recursion allow",
                    Limit::Columns => "as many columns as OpenVM's recursion allows",
                    Limit::Messages => "as many messages as OpenVM's recursion allows",
                    Limit::Recursion => {
                        "as many chips as runs of the profiled length can pay for when they are aggregated; longer inputs allow more"
                    }
                    Limit::Instructions => "as many instructions as --unbounded allows",
                };
                write!(out, "Other code saved more for its size, and the set has {limit}.")
            }
        }
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("name", self.name().to_owned()), ("text", self.to_string())])
    }
}

impl Explainer<'_> {
    pub(crate) fn instruction(&self, pc: u32) -> Option<CodeExplanation> {
        let instruction =
            Some(self.evidence.program.at(pc)).filter(|&found| found != Instruction::System(System::Missing))?;
        let code = self.code(self.symbols.function(pc), std::slice::from_ref(&(pc..pc + 4)));
        Some(CodeExplanation { instruction: Some(disassemble(pc, instruction)), ..code })
    }

    pub(crate) fn function(&self, name: &str) -> CodeExplanation {
        self.code(name, &Vec::from_iter(self.symbols.ranges(name)))
    }

    fn code(&self, name: &str, ranges: &[Range<u32>]) -> CodeExplanation {
        let (ledger, pc) = (&self.evidence.observation.ledger, ranges[0].start);
        let costs = ranges.iter().flat_map(|range| self.accounts.pcs.range(range.clone()).map(|(_, costs)| costs));
        let covers = |pcs: &BTreeSet<u32>| ranges.iter().any(|range| pcs.range(range.clone()).next().is_some());
        let chips = self.evidence.set.chips.iter().enumerate().filter(|(_, chip)| covers(&chip.pcs));
        let mut chips: Vec<_> = chips.map(|(number, _)| self.summary(number)).collect();
        chips.sort_by(|a, b| b.saving.total_cmp(&a.saving));

        let left = ranges.iter().flat_map(|range| ledger.stock_rows.range(range.clone()));
        let left: Vec<_> = left.map(|(&pc, &runs)| (pc, runs, self.reason(pc))).collect();
        let stretches = left.chunk_by(|a, b| (a.0 + 4, a.1, a.2) == *b).map(|stretch| {
            let (pc, runs, reason) = stretch[0];
            let cost = stretch.iter().map(|(pc, ..)| self.accounts.pcs[pc].on_stock).sum();
            Stretch { pc, instructions: stretch.len(), runs, cost, line: self.symbols.line(pc), reason }
        });
        let mut stretches: Vec<_> = stretches.collect();
        stretches.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        let reason =
            stretches.first().map(|stretch| stretch.reason).or_else(|| chips.is_empty().then(|| self.reason(pc)));
        CodeExplanation {
            cost: self.function_cost(name, costs.fold(Costs::default(), Costs::plus), reason),
            pc,
            line: self.symbols.line(pc),
            instruction: None,
            executions: ranges.iter().map(|range| self.executions(range.clone())).sum(),
            chips,
            stretches,
        }
    }

    /// Exact, even where the costs are an estimate from a sample.
    fn executions(&self, pcs: Range<u32>) -> u64 {
        match self.evidence.profile.filter(|_| self.evidence.basis == Basis::Estimated) {
            Some((profile, _)) => profile.cells.range(pcs).map(|(_, cells)| cells.executions).sum(),
            None => self.evidence.observation.ledger.executions.range(pcs).map(|(_, count)| count).sum(),
        }
    }

    /// How many runs of the instruction the chip has lost to misses, unless a twin is there to take them.
    fn misses_at(&self, number: usize, pc: u32) -> u64 {
        let failures = self.evidence.observation.failures.get(&number).filter(|_| !self.is_twin(number + 1));
        let sites = self.evidence.set.chips[number].sites().zip(failures.iter().flat_map(|failures| &failures.sites));
        sites.map(|((_, path), misses)| misses * path.iter().filter(|item| item.pc == pc).count() as u64).sum()
    }

    /// Why the instruction runs on a stock chip when it does.
    pub(crate) fn reason(&self, pc: u32) -> Reason {
        let (set, ledger) = (self.evidence.set, &self.evidence.observation.ledger);
        let covering = (0..set.chips.len()).filter(|&chip| set.chips[chip].pcs.contains(&pc));
        let blamed =
            covering.map(|chip| (self.misses_at(chip, pc), ledger.chips[chip].rows.iter().sum::<u64>(), chip)).max();
        let stock_rows = ledger.stock_rows.get(&pc).copied().unwrap_or_default();
        match (self.evidence.program.at(pc), blamed, self.evidence.profile) {
            (Instruction::System(System::Extension { .. }), ..) => Reason::Extension,
            (Instruction::System(_), ..) => Reason::System,
            (_, Some((misses, _, chip)), _) if misses > stock_rows / 2 => Reason::Missed { chip },
            (_, Some((.., chip)), _) => Reason::OtherPath { chip },
            (_, _, None) => Reason::NoProfile,
            (_, _, Some((profile, _))) if !profile.cells.contains_key(&pc) => Reason::NotProfiled,
            (_, _, Some((_, outlook))) if !outlook.ledger.executions.contains_key(&pc) => Reason::NotSampled,
            (_, _, Some((_, outlook))) => outlook.binding.map_or(Reason::SmallSaving, Reason::Budget),
        }
    }
}
