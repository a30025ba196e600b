//! Made-up prose, with the odd address, date and link.

use rand::Rng;
use rand::seq::IndexedRandom;

const SYLLABLES: [&str; 24] = [
    "a", "an", "ber", "con", "de", "el", "fi", "gra", "ho", "in", "jo", "ka", "lu", "ment", "no", "or", "pre", "qui",
    "ra", "st", "the", "un", "ver", "ys",
];

pub fn word(rng: &mut impl Rng) -> String {
    let syllables = *[1, 1, 2, 2, 2, 3, 3, 4, 5].choose(rng).unwrap();
    (0..syllables).map(|_| *SYLLABLES.choose(rng).unwrap()).collect()
}

pub fn date(rng: &mut impl Rng) -> String {
    format!("{}-{:02}-{:02}", rng.random_range(1970..2030), rng.random_range(1..=12), rng.random_range(1..=28))
}

pub fn address(rng: &mut impl Rng) -> String {
    format!("{}.{}@{}.example", word(rng), word(rng), word(rng))
}

pub fn link(rng: &mut impl Rng) -> String {
    format!("https://{}.example/{}/{}", word(rng), word(rng), rng.random_range(0..10_000))
}

pub fn prose(rng: &mut impl Rng, bytes: usize) -> String {
    let (rarity, line_words) = (rng.random_range(30..200), rng.random_range(8..30));
    let mut text = String::new();
    while text.len() < bytes {
        text += &match rng.random_range(0..rarity) {
            0 => address(rng),
            1 => date(rng),
            2 => link(rng),
            3 | 4 => rng.random_range(0..100_000).to_string(),
            5..10 => {
                let word = word(rng);
                word[..1].to_uppercase() + &word[1..]
            }
            _ => word(rng),
        };
        text += match rng.random_range(0..line_words) {
            0 => ".\n",
            1 => ", ",
            _ => " ",
        };
    }
    text
}
