//! Parses a JSON text, walks it, and reveals a hash of its contents, its count of values and its length.

use serde_json::Value;

#[derive(Default)]
struct Summary {
    hash: u32,
    values: u32,
}

impl Summary {
    fn mix(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.hash = self.hash.wrapping_mul(31).wrapping_add(byte.into());
        }
    }

    fn walk(&mut self, value: &Value) {
        self.values += 1;
        match value {
            Value::Null => self.mix(b"n"),
            Value::Bool(flag) => self.mix(&[u8::from(*flag)]),
            Value::Number(number) => match number.as_i64() {
                Some(integer) => self.mix(&integer.to_le_bytes()),
                None => self.mix(&number.as_f64().unwrap_or_default().to_le_bytes()),
            },
            Value::String(text) => self.mix(text.as_bytes()),
            Value::Array(items) => items.iter().for_each(|item| self.walk(item)),
            Value::Object(fields) => {
                for (key, item) in fields {
                    self.mix(key.as_bytes());
                    self.walk(item);
                }
            }
        }
    }
}

fn main() {
    let text = openvm::io::read_vec();
    let document: Value = serde_json::from_slice(&text).expect("the input is not JSON");
    let mut summary = Summary::default();
    summary.walk(&document);
    openvm::io::reveal_u32(summary.hash, 0);
    openvm::io::reveal_u32(summary.values, 1);
    openvm::io::reveal_u32(text.len() as u32, 2);
}
