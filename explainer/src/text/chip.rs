//! One chip, as people read it.

use super::{Writer, count, times};
use crate::table::{percent, printable};
use crate::{ChipExplanation, ChipSummary};

const NO_LINES: &str = "The guest has no source lines here. For those, build it with `debug = \"line-tables-only\"` in its \
                        cargo profile, and record it again.\n";

impl Writer {
    pub(super) fn chip(
        &self,
        ChipExplanation { summary, carried, places, path, guard, circuit }: &ChipExplanation,
    ) -> String {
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
