//! Figures beside their targets, printed as they come.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
}

pub struct Report {
    /// Whether to print nothing but one object at the end.
    as_json: bool,
    section: String,
    figures: Value,
    all_met: bool,
}

impl Report {
    pub fn new(as_json: bool) -> Self {
        Self { as_json, section: String::new(), figures: json!({}), all_met: true }
    }

    pub fn section(&mut self, name: impl Into<String>) {
        self.section = name.into();
        if !self.as_json {
            println!("{}", self.section);
        }
    }

    pub fn add(&mut self, name: &str, value: f64, target: Target) {
        let (is_met, bound) = match target {
            Target::None => (true, None),
            Target::AtLeast(least) => (value >= least, Some(format!("at least {least:.2}"))),
            Target::AtMost(most) => (value <= most, Some(format!("at most {most:.2}"))),
        };
        self.all_met &= is_met;
        self.figures[&self.section][name] = value.into();
        if !self.as_json {
            let verdict = bound.map(|bound| format!("  {bound}: {}", if is_met { "met" } else { "MISSED" }));
            println!("  {name:<32}{value:>9.3}{}", verdict.unwrap_or_default());
        }
    }

    /// A figure with no target.
    pub fn note(&mut self, name: &str, value: f64) {
        self.add(name, value, Target::None);
    }

    /// Whether every target is met.
    pub fn finish(mut self) -> bool {
        if self.as_json {
            self.figures["targets_met"] = self.all_met.into();
            println!("{}", self.figures);
        }
        self.all_met
    }
}
