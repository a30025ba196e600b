//! Figures beside their targets, printed and kept as they come.

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::figure::{Figure, Target, Topic};
use crate::origin::Origin;
use crate::store::Store;

pub struct Report {
    pub store: Store,
    pub origin: Origin,
    /// The digest of the `optiprof` that is measured.
    pub build: Option<String>,
    pub command: String,
    /// Whether stdout gets nothing but one object at the end. The lines then go to stderr.
    as_json: bool,
    topic: Topic,
    /// Figures before the first are at the top of the object.
    section: Option<String>,
    figures: Value,
    unsaved: Vec<Figure>,
    all_met: bool,
}

impl Report {
    pub fn new(store: Store, command: String, as_json: bool) -> Self {
        let (origin, topic, figures, unsaved) = (Origin::here(), Topic::Corpus, json!({}), Vec::new());
        Self { store, origin, build: None, command, as_json, topic, section: None, figures, unsaved, all_met: true }
    }

    /// Keeps the figures so far, and starts those of another subject.
    pub fn section(&mut self, topic: Topic, name: impl Into<String>) -> Result<()> {
        let name = name.into();
        self.print(&name);
        (self.topic, self.section) = (topic, Some(name));
        self.save()
    }

    pub fn add(&mut self, name: &str, value: f64, target: Target) {
        let target = if self.topic.has_targets() { target } else { Target::None };
        let figure = self.figure(self.topic, self.section.clone().unwrap_or_default(), name, value, target);
        self.recall(&figure);
        self.unsaved.push(figure);
    }

    /// A figure with no target.
    pub fn note(&mut self, name: &str, value: f64) {
        self.add(name, value, Target::None);
    }

    /// Shows and judges a figure of this section that is kept already.
    pub fn recall(&mut self, Figure { name, value, target, is_met, .. }: &Figure) {
        self.all_met &= is_met;
        match &self.section {
            Some(section) => self.figures[section][name] = (*value).into(),
            None => self.figures[name] = (*value).into(),
        }
        let verdict = (!target.is_empty()).then(|| format!("  {target}: {}", if *is_met { "met" } else { "MISSED" }));
        self.print(&format!("  {name:<32}{value:>9.3}{}", verdict.unwrap_or_default()));
    }

    /// A row of a Markdown table, which is a list of objects in JSON. Each cell comes with its column's name, and
    /// those that are text name the row.
    pub fn row(&mut self, topic: Topic, cells: &[(&str, Value)]) -> Result<()> {
        let line = |cell: fn(&(&str, Value)) -> String| format!("| {} |", cells.iter().map(cell).join(" | "));
        let (table, object) = (serde_json::from_value::<String>(json!(topic))?, cells.iter().cloned().collect());
        if let Some(rows) = self.figures[&table].as_array_mut() {
            rows.push(object);
        } else {
            self.figures[&table] = json!([object]);
            self.print(&format!("\n{}\n{}", line(|(name, _)| name.to_string()), line(|_| "---".into())));
        }
        self.print(&line(|(_, value)| text(value)));
        if !topic.is_kept() {
            return Ok(());
        }
        let section = cells.iter().filter_map(|(_, value)| value.as_str()).join(", ");
        for (name, value) in cells.iter().filter_map(|(name, value)| Some((name, value.as_f64()?))) {
            self.unsaved.push(self.figure(topic, section.clone(), name, value, Target::None));
        }
        self.save()
    }

    pub fn save(&mut self) -> Result<()> {
        let figures = Vec::from_iter(self.unsaved.drain(..).filter(|figure| figure.value.is_finite()));
        if figures.is_empty() { Ok(()) } else { self.store.add(figures) }
    }

    /// Puts something that is no figure into the JSON object.
    pub fn attach(&mut self, key: &str, value: Value) {
        self.figures[key] = value;
    }

    /// Whether every target is met.
    pub fn finish(mut self) -> bool {
        if self.as_json {
            self.figures["targets_met"] = self.all_met.into();
            println!("{}", self.figures);
        }
        self.all_met
    }

    pub fn print(&self, line: &str) {
        if self.as_json { eprintln!("{line}") } else { println!("{line}") }
    }

    fn figure(&self, topic: Topic, section: String, name: &str, value: f64, target: Target) -> Figure {
        let (command, build, origin) = (self.command.clone(), self.build.clone(), self.origin.clone());
        let (is_met, target) = (target.is_met(value), target.to_string());
        Figure { topic, section, name: name.to_owned(), value, target, is_met, command, build, origin }
    }
}

fn text(value: &Value) -> String {
    match (value, value.as_f64().filter(|_| value.is_f64())) {
        (_, Some(small)) if small.abs() < 0.5 => format!("{small:.3}"),
        (_, Some(number)) => format!("{number:.2}"),
        (Value::Null, _) => String::new(),
        (Value::String(text), _) => text.clone(),
        _ => value.to_string(),
    }
}
