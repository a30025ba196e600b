//! Figures beside their targets, printed as they come.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
    Between(f64, f64),
}

pub struct Report {
    /// Whether stdout gets nothing but one object at the end. The lines then go to stderr.
    as_json: bool,
    has_targets: bool,
    /// Figures before the first are at the top of the object.
    section: Option<String>,
    figures: Value,
    all_met: bool,
}

impl Report {
    pub fn new(as_json: bool, has_targets: bool) -> Self {
        Self { as_json, has_targets, section: None, figures: json!({}), all_met: true }
    }

    pub fn section(&mut self, name: impl Into<String>) {
        let name = name.into();
        self.print(&name);
        self.section = Some(name);
    }

    pub fn add(&mut self, name: &str, value: f64, target: Target) {
        let (is_met, bound) = match if self.has_targets { target } else { Target::None } {
            Target::None => (true, None),
            Target::AtLeast(least) => (value >= least, Some(format!("at least {least:.2}"))),
            Target::AtMost(most) => (value <= most, Some(format!("at most {most:.2}"))),
            Target::Between(least, most) => ((least..=most).contains(&value), Some(format!("{least:.2} to {most:.2}"))),
        };
        self.all_met &= is_met;
        match &self.section {
            Some(section) => self.figures[section][name] = value.into(),
            None => self.figures[name] = value.into(),
        }
        let verdict = bound.map(|bound| format!("  {bound}: {}", if is_met { "met" } else { "MISSED" }));
        self.print(&format!("  {name:<32}{value:>9.3}{}", verdict.unwrap_or_default()));
    }

    /// A figure with no target.
    pub fn note(&mut self, name: &str, value: f64) {
        self.add(name, value, Target::None);
    }

    /// A row of a Markdown table, which is a list of objects in JSON. Each cell comes with its column's name.
    pub fn row(&mut self, table: &str, cells: &[(&str, Value)]) {
        let line = |cell: fn(&(&str, Value)) -> String| {
            format!("| {} |", cells.iter().map(cell).collect::<Vec<_>>().join(" | "))
        };
        let object = cells.iter().cloned().collect();
        if let Some(rows) = self.figures[table].as_array_mut() {
            rows.push(object);
        } else {
            self.figures[table] = json!([object]);
            self.print(&format!("\n{}\n{}", line(|(name, _)| name.to_string()), line(|_| "---".into())));
        }
        self.print(&line(|(_, value)| text(value)));
    }

    /// Whether every target is met.
    pub fn finish(mut self) -> bool {
        if self.as_json {
            self.figures["targets_met"] = self.all_met.into();
            println!("{}", self.figures);
        }
        self.all_met
    }

    fn print(&self, line: &str) {
        if self.as_json { eprintln!("{line}") } else { println!("{line}") }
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
