//! Tables in Markdown.

use itertools::Itertools;

pub fn table(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rule = vec!["---".to_owned(); header.len()];
    [header, rule].into_iter().chain(rows).map(|cells| format!("| {} |\n", cells.join(" | "))).join("")
}

/// As one cell that shows just this.
pub fn text(text: &str) -> String {
    let escaped = |letter: char| if r"\|*<>[]&~".contains(letter) { format!("\\{letter}") } else { letter.to_string() };
    text.split_whitespace().join(" ").chars().map(escaped).collect()
}
