//! Text for a terminal.

/// A name, or a quotation from a file, may hold anything, and stays text.
pub fn printable(line: &str) -> String {
    line.replace(char::is_control, "\u{fffd}")
}

pub fn percent(share: f64) -> String {
    // A share that is short of the whole never looks like it.
    format!("{:.1}%", if share < 1.0 { (100.0 * share).min(99.9) } else { 100.0 * share })
}

/// Columns under their titles. `sides` has `<` for each that keeps to the left, and `>` for the others.
pub fn aligned(sides: &str, titles: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows = rows.into_iter().map(|row| Vec::from_iter(row.iter().map(|cell| printable(cell))));
    let rows: Vec<_> = [titles.iter().map(|&title| title.to_owned()).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..titles.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).zip(sides.chars()).map(|((cell, width), side)| {
            let filling = " ".repeat(width - cell.chars().count());
            if side == '<' { format!("{cell}{filling}") } else { format!("{filling}{cell}") }
        });
        format!("{}\n", Vec::from_iter(cells).join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
