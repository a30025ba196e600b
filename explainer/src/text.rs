//! Explanations as people read them.

use indicatif::HumanCount;

use crate::table::{aligned, percent, printable};
use crate::{
    Basis, ChipExplanation, ChipSummary, CodeExplanation, Explanation, FunctionCost, Overview, Subject, ratio,
};

/// The characters of a line that a shortened list shows.
const LINE: usize = 160;
const NO_LINES: &str = "The guest has no source lines here. For those, build it with `debug = \"line-tables-only\"` in its \
                        cargo profile, and record it again.\n";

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

    fn chip(&self, ChipExplanation { summary, carried, places, path, guard, circuit }: &ChipExplanation) -> String {
        let mut text = introduction(summary);
        if carried.iter().any(|registers| !registers.is_empty()) {
            let [received, sent] =
                carried.each_ref().map(|all| if all.is_empty() { "nothing".to_owned() } else { all.join(" ") });
            text += &format!("It is handed {received}, and hands on {sent}.\n");
        }
        if summary.sites > 1 {
            text += &self.list("Sites:", ("<>><", &["pc", "rows", "misses", "function"]), places, |_, place| {
                vec![
                    format!("{:#x}", place.pc),
                    count(place.rows as f64),
                    count(place.misses as f64),
                    place.function.clone(),
                ]
            });
        }
        let heading = if summary.sites > 1 { format!("Path, at {:#x}:", summary.pc) } else { "Path:".to_owned() };
        text += &self.scaled(4.0).list(
            &heading,
            ("><<<<", &["@", "pc", "instruction", "branch", "source"]),
            path,
            |position, step| {
                let before = position.checked_sub(1).map(|before| &path[before]);
                let line = step.line.as_ref().filter(|_| before.is_none_or(|before| before.line != step.line));
                let function = before.is_none_or(|before| before.function != step.function).then_some(&step.function);
                let source = Vec::from_iter(line.into_iter().chain(function).cloned()).join(" in ");
                vec![
                    position.to_string(),
                    format!("{:#x}", step.pc),
                    step.instruction.clone(),
                    step.note.clone().unwrap_or_default(),
                    source,
                ]
            },
        );
        if !path.is_empty() && path.iter().all(|step| step.line.is_none()) {
            text += NO_LINES;
        }
        let heading =
            "Facts (a0 is a register as the row finds it, [a0] a word of memory, a0@3 what instruction 3 writes):";
        text +=
            &self.scaled(2.0).list(heading, ("><", &["misses", "fact, and how often it held"]), guard, |_, fact| {
                let misses = if fact.misses > 0 { count(fact.misses as f64) } else { String::new() };
                vec![
                    misses,
                    fact.text.clone() + &fact.held.map_or(String::new(), |held| format!(": {}", percent(held))),
                ]
            });
        let brief = self.scaled(0.5);
        text += &brief.list("Columns:", ("><", &["name", "value"]), &circuit.columns, |index, value| {
            vec![format!("c{index}"), value.clone()]
        });
        let numbered = |index: usize, line: &String| vec![index.to_string(), line.clone()];
        text += &brief.list("Constraints:", ("><", &["number", "is 0"]), &circuit.constraints, numbered);
        text + &brief.list("Messages:", ("><", &["number", "message"]), &circuit.messages, numbered)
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

fn introduction(summary: &ChipSummary) -> String {
    let ChipSummary { chip, pc, sites, instructions, columns, constraints, messages, .. } = summary;
    let (function, rows) = (printable(&summary.function), count(summary.rows as f64));
    let size = format!("{columns} columns, {constraints} constraints and {messages} messages");
    let what = match summary.kind {
        "bridge" => {
            return format!(
                "Chip {chip} is a bridge, with {size}.\nIts {rows} rows move carried registers out of memory or back. The chips that carry them bear that cost.\n"
            );
        }
        "path" => format!("a path of {instructions} instructions"),
        "twin" => format!("the careful twin of chip {}, for its {instructions} instructions", chip - 1),
        kind => format!("a {kind} of {instructions} instructions at {sites} site(s), here"),
    };
    let hits = summary.hit_rate.map_or(String::new(), |rate| {
        format!(", and held on {} ({} misses)", percent(rate), count(summary.misses as f64))
    });
    format!(
        "Chip {chip} is {what} at {pc:#x} in {function}\n\
         A row has {size}. It costs {}, against {} on stock chips ({}).\n\
         Its {rows} rows save {} of the stock cost.\n\
         Its facts were expected to hold on {} of tries{hits}.\n",
        count(summary.row_cost),
        count(summary.stock_cost),
        times(summary.factor),
        percent(summary.saving),
        percent(summary.expected_hit_rate),
    )
}
