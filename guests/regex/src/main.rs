//! Searches a text for addresses, dates, links and long names. Reveals the count of each, a hash of where
//! they are, and a hash of the whole text.

use regex::bytes::RegexBuilder;

const PATTERNS: [&str; 4] =
    [r"[\w.+-]+@[\w-]+\.[a-z]{2,}", r"\d{4}-\d{2}-\d{2}", r"https?://[\w./-]+", r"[A-Z][a-z]{6,}"];

fn main() {
    let text = openvm::io::read_vec();
    let mut places = 0u32;
    for (index, pattern) in PATTERNS.into_iter().enumerate() {
        let regex = RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is valid");
        let mut count = 0;
        for found in regex.find_iter(&text) {
            places = places.wrapping_mul(31).wrapping_add((found.start() + found.end()) as u32);
            count += 1;
        }
        openvm::io::reveal_u32(count, index);
    }
    openvm::io::reveal_u32(places, PATTERNS.len());
    let hash = text.iter().fold(0u32, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    openvm::io::reveal_u32(hash, PATTERNS.len() + 1);
}
