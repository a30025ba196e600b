//! Lists of records. Each document has its own keys, types and nesting, and every third is indented.

use rand::Rng;
use serde_json::Value;

use crate::text;

const MAX_DEPTH: u32 = 2;

enum Schema {
    Integer { digits: u32 },
    Decimal,
    Flag,
    Words { most: usize },
    Date,
    Address,
    Link,
    Optional(Box<Schema>),
    List(Box<Schema>),
    Record(Vec<(String, Schema)>),
}

impl Schema {
    fn record(rng: &mut impl Rng, depth: u32) -> Self {
        let fields = if depth == 0 { rng.random_range(6..14) } else { rng.random_range(2..6) };
        Self::Record((0..fields).map(|_| (text::word(rng), Self::any(rng, depth + 1))).collect())
    }

    fn any(rng: &mut impl Rng, depth: u32) -> Self {
        match rng.random_range(0..if depth > MAX_DEPTH { 11 } else { 15 }) {
            0..3 => Self::Integer { digits: rng.random_range(1..10) },
            3 => Self::Decimal,
            4 => Self::Flag,
            5..8 => Self::Words { most: rng.random_range(1..8) },
            8 => Self::Date,
            9 => Self::Address,
            10 => Self::Link,
            11 => Self::Optional(Box::new(Self::any(rng, depth + 1))),
            12 | 13 => Self::List(Box::new(Self::any(rng, depth + 1))),
            _ => Self::record(rng, depth),
        }
    }

    fn value(&self, rng: &mut impl Rng) -> Value {
        match self {
            Self::Integer { digits } => rng.random_range(-10_i64.pow(*digits) / 10..10_i64.pow(*digits)).into(),
            Self::Decimal => (f64::from(rng.random_range(0..1_000_000)) / 100.0).into(),
            Self::Flag => rng.random::<bool>().into(),
            Self::Words { most } => {
                let words: Vec<_> = (0..rng.random_range(1..=*most)).map(|_| text::word(rng)).collect();
                words.join(if rng.random_ratio(1, 30) { "\n" } else { " " }).into()
            }
            Self::Date => text::date(rng).into(),
            Self::Address => text::address(rng).into(),
            Self::Link => text::link(rng).into(),
            Self::Optional(_) if rng.random_ratio(1, 3) => Value::Null,
            Self::Optional(inner) => inner.value(rng),
            Self::List(item) => (0..rng.random_range(0..6)).map(|_| item.value(rng)).collect(),
            Self::Record(fields) => fields.iter().map(|(key, field)| (key.clone(), field.value(rng))).collect(),
        }
    }
}

pub fn document(rng: &mut impl Rng, bytes: usize, seed: u64) -> String {
    let schemas: Vec<_> = (0..rng.random_range(2..5)).map(|_| Schema::record(rng, 0)).collect();
    let (mut records, mut length) = (Vec::new(), 0);
    while length < bytes {
        let record = schemas[rng.random_range(0..schemas.len())].value(rng);
        let text = if seed % 3 == 2 { format!("{record:#}") } else { record.to_string() };
        length += text.len();
        records.push(text);
    }
    format!("[{}]\n", records.join(",\n"))
}
