//! The report: one HTML file that needs no other, and no network.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Explainer, Subject};

/// The chips whose explanations a page holds, which is all of a set that can be proved, and the lines of each list.
const EXPLAINED_CHIPS: usize = 256;
const LINES: usize = 100;

/// Sets for the same guest, each with one technique more.
#[derive(Debug, Serialize)]
pub struct Ladder {
    pub rungs: Vec<Rung>,
    /// The factors are from the profile, as if every fact held.
    pub estimated: bool,
    /// No proof can hold these sets.
    pub unbounded: bool,
}

#[derive(Debug, Serialize)]
pub struct Rung {
    pub name: &'static str,
    pub chips: usize,
    pub riscv_cells: f64,
}

impl Explainer<'_> {
    /// `figures` are what `measure` gave, as JSON, or null.
    pub fn page(&self, set: &str, figures: &Value, ladder: &Ladder) -> String {
        let overview = self.overview();
        let chips = overview.chips.iter().take(EXPLAINED_CHIPS).map(|summary| summary.chip);
        let texts: BTreeMap<_, _> =
            chips.map(|chip| (chip, Subject::Chip(self.chip(chip).into()).text(Some(LINES)))).collect();
        let through = self
            .evidence
            .set
            .chips
            .iter()
            .map(|chip| BTreeSet::from_iter(chip.pcs.iter().map(|&pc| self.symbols.function(pc))));
        let basis = self.evidence.basis.text();
        // A page gets passed around, so it holds nothing of single inputs.
        let totals = ["factors", "hit_rate", "coverage", "drift", "parts"].map(|key| (key, &figures[key]));
        let figures = figures.is_object().then(|| BTreeMap::from(totals));
        let data = json!({ "set": set, "basis": basis, "figures": figures, "ladder": ladder, "overview": overview,
 "through": Vec::from_iter(through), "texts": texts });
        format!(
            include_str!("page/page.html"),
            style = include_str!("page/page.css"),
            // With no `<`, no name can end the element or open a comment in it. The script sets names only as text.
            data = data.to_string().replace('<', "\\u003c"),
            script = concat!(
                include_str!("page/elements.js"),
                include_str!("page/charts.js"),
                include_str!("page/treemap.js"),
                include_str!("page/chips.js"),
                include_str!("page/page.js")
            ),
        )
    }
}
