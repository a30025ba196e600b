//! The page of figures, made from the kept results.

pub mod markdown;

use std::path::Path;

use anyhow::{Result, ensure};
use indexmap::IndexSet;
use itertools::Itertools;

use crate::figure::{Figure, Topic, brief};
use crate::origin::Origin;
use crate::pantheon::{PLOTS, Run, Summary};
use crate::store::{Store, write_whole};

const FILE: &str = "figures.md";
const INTRODUCTION: &str = "\
# Figures

This page is generated from `bench/results` by `optiprof-bench page`, so it is not edited by hand. In a checkout,
`optiprof-bench` is `cargo run --release -p optiprof-bench --`. Each command stands under the machine and the commit that
it ran on. A target is in brackets, and a figure that misses its target is in italics.
";

struct Chapter {
    title: &'static str,
    /// The page that gives the method and says what the names mean.
    method: &'static str,
    tables: &'static [Table],
}

struct Table {
    title: &'static str,
    topic: Topic,
    /// It has the figures whose names end in this, which the title then stands for.
    suffix: &'static str,
    /// Whether each section is a row. Otherwise it is a column.
    is_by_rows: bool,
}

const fn rows(title: &'static str, topic: Topic, suffix: &'static str) -> Table {
    Table { title, topic, suffix, is_by_rows: true }
}

const fn columns(title: &'static str, topic: Topic) -> Table {
    Table { title, topic, suffix: "", is_by_rows: false }
}

const fn chapter(title: &'static str, method: &'static str, tables: &'static [Table]) -> Chapter {
    Chapter { title, method, tables }
}

const CHAPTERS: [Chapter; 10] = [
    chapter("Against stock OpenVM", "benchmarks.md#generated-inputs", &[columns("", Topic::Guests)]),
    chapter(
        "Ethereum blocks",
        "benchmarks.md#ethereum-blocks",
        &[rows("The ladder", Topic::EthereumLadder, ""), columns("Real proofs", Topic::EthereumBlocks)],
    ),
    chapter("Shards", "benchmarks.md#shards", &[columns("", Topic::Shards)]),
    chapter("At the default height", "benchmarks.md#at-the-default-height", &[columns("", Topic::DefaultHeight)]),
    chapter("SHA-256 across proof systems", "comparison.md", &[columns("Targets", Topic::Pantheon)]),
    chapter(
        "Every command",
        "benchmarks.md#every-command",
        &[
            rows("The runs", Topic::Commands, "_of_run"),
            rows("Seconds", Topic::Commands, "_seconds"),
            rows("Peak GiB", Topic::Commands, "_gib"),
            rows("Growth in time", Topic::Commands, "_time_growth"),
            rows("Growth in memory", Topic::Commands, "_memory_growth"),
        ],
    ),
    chapter("Other settings", "benchmarks.md#the-defaults", &[rows("", Topic::Sweep, "")]),
    chapter("Techniques", "benchmarks.md#what-each-technique-contributes", &[rows("", Topic::Techniques, "")]),
    chapter(
        "The cost weights",
        "benchmarks.md#the-cost-weights",
        &[rows("", Topic::Weights, ""), rows("", Topic::Fit, "")],
    ),
    chapter("powdr's circuits", "benchmarks.md#powdrs-circuits", &[rows("", Topic::Corpus, "")]),
];

/// Writes the page and its plots into `folder`.
pub fn write(store: &Store, folder: &Path) -> Result<()> {
    let (figures, summary) = (store.rows::<Figure>()?, Summary::new(store.rows::<Run>()?));
    let chapters = CHAPTERS.iter().filter_map(|chapter| chapter.render(&figures, &summary)).collect_vec();
    ensure!(!chapters.is_empty(), "{} holds no results. Run a bench first, or name --results", store.0.display());
    std::fs::create_dir_all(folder)?;
    if !summary.series.is_empty() {
        summary.plot(folder)?;
    }
    write_whole(&folder.join(FILE), format!("{INTRODUCTION}\n{}", chapters.join("\n")).as_bytes())
}

impl Chapter {
    fn render(&self, figures: &[Figure], summary: &Summary) -> Option<String> {
        let mut parts = self.tables.iter().filter_map(|table| table.render(figures)).collect_vec();
        let sources = if self.tables[0].topic == Topic::Pantheon && !summary.series.is_empty() {
            parts.insert(0, PLOTS.map(|(file, quantity)| format!("![{}]({file})\n", quantity.title)).join("\n"));
            parts.push(summary.tables());
            sources(summary.runs().map(|run| (&run.command, &run.origin)))
        } else {
            let own = figures.iter().filter(|figure| self.tables.iter().any(|table| table.topic == figure.topic));
            sources(own.map(|figure| (&figure.command, &figure.origin)))
        };
        let Self { title, method, .. } = self;
        let method = format!("[Method and names]({method})");
        (!parts.is_empty()).then(|| format!("## {title}\n\n{method}\n\n{sources}\n{}", parts.join("\n")))
    }
}

/// The commands that gave some figures, under their machines and commits.
fn sources<'a>(all: impl Iterator<Item = (&'a String, &'a Origin)>) -> String {
    let all = IndexSet::<_>::from_iter(all);
    let group = |origin @ Origin { machine, commit, date }: &Origin| {
        let commands = all.iter().filter(|source| source.1 == origin).map(|source| source.0);
        let commit = commit.as_ref().map(|commit| format!("; commit {commit}")).unwrap_or_default();
        format!("# {machine}{commit}; {date}\n{}\n", commands.format("\n"))
    };
    format!(
        "```sh\n{}```\n",
        IndexSet::<_>::from_iter(all.iter().map(|source| source.1)).into_iter().map(group).join("")
    )
}

impl Table {
    fn render(&self, figures: &[Figure]) -> Option<String> {
        let own = figures.iter().filter(|figure| figure.topic == self.topic).filter_map(|figure| {
            let name = format!("`{}`", figure.quantity().0.strip_suffix(self.suffix)?);
            let section = markdown::text(&figure.section);
            Some((if self.is_by_rows { [section, name] } else { [name, section] }, figure))
        });
        let own = own.collect_vec();
        let [rows, columns] = [0, 1].map(|axis| IndexSet::<_>::from_iter(own.iter().map(|(place, _)| &place[axis])));
        let line = |row: &&String| {
            let at = |column: &&String| own.iter().find(|(place, _)| place.each_ref() == [*row, *column]);
            let cells = columns.iter().map(|column| at(column).map_or_else(String::new, |(_, figure)| cell(figure)));
            [(*row).clone()].into_iter().chain(cells).collect()
        };
        let header = [String::new()].into_iter().chain(columns.iter().copied().cloned()).collect();
        let title = if self.title.is_empty() { String::new() } else { format!("### {}\n\n", self.title) };
        (!own.is_empty()).then(|| title + &markdown::table(header, rows.iter().map(line)))
    }
}

fn cell(figure: &Figure) -> String {
    let value = format!("{}{}", figure.quantity().1, brief(figure.value));
    let value = if figure.is_met { value } else { format!("*{value}*") };
    let target = figure.target.replace("at least", "≥").replace("at most", "≤");
    if target.is_empty() { value } else { format!("{value} ({target})") }
}
