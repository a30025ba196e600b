//! Explanations as people read them.

mod chip;

use indicatif::HumanCount;

use crate::table::{aligned, percent, printable};
use crate::{Basis, ChipSummary, CodeExplanation, Explanation, FunctionCost, Overview, Subject, ratio};

/// The characters of a line that a shortened list shows.
const LINE: usize = 160;

impl Explanation {
    /// With about `limit` lines of each list, or else all. A path gets more, and a circuit fewer.
    pub fn text(&self, limit: Option<usize>) -> String {
        let rest = match (&self.subject, &self.basis) {
            (Subject::Overview(overview), &Basis::Measured { whole_cost, .. }) => format!(
                "\nThose are {} of what the proofs now cost. `measure` and `report` show the rest: memory, tables, padding and precompiles.",
                share(ratio(overview.total.after, whole_cost))
            ),
            _ => String::new(),
        };
        format!("{}\n{}{rest}", self.subject.text(limit), self.basis.text())
    }
}

impl Subject {
    pub(crate) fn text(&self, limit: Option<usize>) -> String {
        match self {
            Self::Overview(overview) => Writer { limit }.overview(overview),
            Self::Chip(chip) => Writer { limit }.chip(chip),
            Self::Code(code) => Writer { limit }.code(code),
        }
    }
}

impl Basis {
    pub(crate) fn text(&self) -> String {
        let unit = "Costs are cells, and six for each message, of RV32IM instructions.";
        match self {
            Self::Estimated => format!(
                "Estimated from the profile, as if every fact held. For real counts, add --input with inputs that were not profiled. {unit}"
            ),
            Self::Measured { inputs, profiled, .. } => {
                let note = if *profiled > 0 {
                    format!(", {profiled} of them profiled, which flatters the chips")
                } else {
                    String::new()
                };
                format!("Measured on {} input(s){note}. {unit}", inputs.len())
            }
        }
    }
}

fn count(value: impl Into<f64>) -> String {
    HumanCount(value.into().round() as u64).to_string()
}

fn times(factor: Option<f64>) -> String {
    factor.map_or("-".to_owned(), |factor| format!("{factor:.1}x"))
}

fn share(share: Option<f64>) -> String {
    share.map_or("-".to_owned(), percent)
}

struct Writer {
    limit: Option<usize>,
}

impl Writer {
    fn scaled(&self, factor: f64) -> Self {
        Self { limit: self.limit.map(|limit| (limit as f64 * factor) as usize) }
    }

    /// A table under a heading, or nothing if it has no rows.
    fn list<T>(
        &self,
        heading: &str,
        (sides, titles): (&str, &[&str]),
        items: &[T],
        row: impl Fn(usize, &T) -> Vec<String>,
    ) -> String {
        if items.is_empty() {
            return String::new();
        }
        let shown = items.len().min(self.limit.unwrap_or(usize::MAX));
        let cut = |cell: String| match cell.char_indices().nth(LINE).filter(|_| self.limit.is_some()) {
            Some((end, _)) => format!("{}...", &cell[..end]),
            None => cell,
        };
        let rows =
            items[..shown].iter().enumerate().map(|(index, item)| row(index, item).into_iter().map(cut).collect());
        let rest = if shown < items.len() {
            format!("... and {} more, which --all shows\n", items.len() - shown)
        } else {
            String::new()
        };
        format!("\n{heading}\n{}{rest}", aligned(sides, titles, rows))
    }

    fn chips(&self, heading: &str, chips: &[ChipSummary]) -> String {
        let titles =
            ["chip", "kind", "pc", "instructions", "columns", "rows", "factor", "saving", "hit rate", "function"];
        self.list(heading, ("><<>>>>>><", &titles), chips, |_, chip| {
            let function = if chip.sites > 1 {
                format!("{} and {} more sites", chip.function, chip.sites - 1)
            } else {
                chip.function.clone()
            };
            vec![
                chip.chip.to_string(),
                chip.kind.to_owned(),
                if chip.sites > 0 { format!("{:#x}", chip.pc) } else { String::new() },
                chip.instructions.to_string(),
                chip.columns.to_string(),
                count(chip.rows as f64),
                times(chip.factor),
                percent(chip.saving),
                share(chip.hit_rate),
                function,
            ]
        })
    }

    fn overview(&self, Overview { total, chips, functions }: &Overview) -> String {
        let titles = ["share", "cost", "factor", "on stock", "why on stock", "function"];
        let left = self.list("The costliest code that is left:", (">>>><<", &titles), functions, |_, function| {
            vec![
                percent(function.share),
                count(function.after),
                times(function.factor),
                share(ratio(function.on_stock, function.after)),
                function.reason.map_or("", |reason| reason.name()).to_owned(),
                function.name.clone(),
            ]
        });
        format!(
            "{} chips. {}{}{left}",
            chips.len(),
            cost(total),
            self.chips("Chips, by the share of the stock cost that they save:", chips)
        )
    }

    fn code(&self, code: &CodeExplanation) -> String {
        let what = code.instruction.as_ref().map_or(String::new(), |instruction| format!("`{instruction}` in "));
        let line = code.line.as_ref().map_or(String::new(), |line| format!(", {line}"));
        let head = printable(&format!("{what}{}, at {:#x}{line}", code.cost.name, code.pc));
        let runs = match code.executions {
            0 => "It did not run.\n".to_owned(),
            runs if code.cost.before == 0.0 => {
                format!("{} instructions ran, of which none counts here.\n", count(runs as f64))
            }
            runs => format!(
                "{} instructions ran, with {} of the cost that is left.\n{}",
                count(runs as f64),
                percent(code.cost.share),
                cost(&code.cost)
            ),
        };
        let lead =
            if code.chips.is_empty() { "It has no chip. " } else { "Of what is on stock chips, the costliest: " };
        let reason = code.cost.reason.map_or(String::new(), |reason| format!("{lead}{reason}\n"));
        let titles = ["pc", "instructions", "runs", "cost", "reason", "source"];
        let stretches = self.list("On stock chips:", ("<>>><<", &titles), &code.stretches, |_, stretch| {
            vec![
                format!("{:#x}", stretch.pc),
                stretch.instructions.to_string(),
                count(stretch.runs as f64),
                count(stretch.cost),
                stretch.reason.name().to_owned(),
                stretch.line.clone().unwrap_or_default(),
            ]
        });
        format!(
            "{head}\n{runs}{reason}{}{stretches}",
            self.chips("Chips that come through it, with their figures for the whole program:", &code.chips)
        )
    }
}

fn cost(cost: &FunctionCost) -> String {
    format!(
        "The cost goes from {} to {} ({}), and {} of that is on stock chips.\n",
        count(cost.before),
        count(cost.after),
        times(cost.factor),
        share(ratio(cost.on_stock, cost.after))
    )
}
