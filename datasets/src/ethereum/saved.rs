//! Finds the blocks and witnesses in a file, in the forms that curl, cast and jq leave them.

use std::fs;
use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use serde_json::{Map, Value};

use super::Problem;
use super::block::{Block, Witness};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Default)]
pub struct Saved {
    pub blocks: Vec<Block>,
    pub witnesses: Vec<Witness>,
}

pub fn read(path: &Path) -> Result<Saved, Problem> {
    let bytes = unpacked(path)?;
    // This follows a byte-order mark, such as PowerShell's of UTF-16.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.trim();

    let mut saved = Saved::default();
    if text.starts_with("0x") {
        saved.add_block(text)?;
    } else {
        for value in serde_json::Deserializer::from_str(text).into_iter() {
            saved.add(&value.map_err(|error| not_json(error, text))?)?;
        }
    }
    if saved.blocks.is_empty() && saved.witnesses.is_empty() { Err(Problem::Empty) } else { Ok(saved) }
}

fn unpacked(path: &Path) -> Result<Vec<u8>, Problem> {
    let bytes = fs::read(path).map_err(|error| if path.is_dir() { Problem::Folder } else { Problem::Read(error) })?;
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    let mut plain = Vec::new();
    MultiGzDecoder::new(bytes.as_slice()).read_to_end(&mut plain).map_err(Problem::Gzip)?;
    Ok(plain)
}

fn not_json(error: serde_json::Error, text: &str) -> Problem {
    if error.is_eof() { Problem::CutShort } else { Problem::NotJson { error, start: text.chars().take(60).collect() } }
}

impl Saved {
    fn add(&mut self, value: &Value) -> Result<(), Problem> {
        match value {
            Value::Null => Err(Problem::NoResult),
            Value::String(hex) => self.add_block(hex),
            Value::Array(batch) => batch.iter().try_for_each(|reply| self.add(reply)),
            Value::Object(_) if !value["error"].is_null() => Err(Problem::Rpc(value["error"].to_string())),
            Value::Object(reply) if reply.contains_key("result") => self.add(&reply["result"]),
            Value::Object(witness) if witness.contains_key("state") => self.add_witness(value),
            Value::Object(both) if both.contains_key("block") => self.add_both(both),
            _ => Err(Problem::Unknown),
        }
    }

    fn add_both(&mut self, both: &Map<String, Value>) -> Result<(), Problem> {
        let differs = |key, text: &str| both.get(key).filter(|value| !spells(value, text));
        if let Some(chain) = differs("chain_id", "1") {
            return Err(Problem::Chain(chain.to_string()));
        }
        self.add(&both["block"])?;
        let header = &self.blocks.last().ok_or(Problem::Unknown)?.header;
        for (key, text) in [("number", header.number.to_string()), ("hash", format!("0x{}", hex::encode(header.hash)))]
        {
            if differs(key, &text).is_some() {
                return Err(Problem::Mislabelled(key));
            }
        }
        both.get("witness").map_or(Ok(()), |witness| self.add(witness))
    }

    fn add_block(&mut self, hex: &str) -> Result<(), Problem> {
        let rlp = from_hex(hex, || "block".into())?;
        // reth's answer for a block that it lacks.
        if rlp.is_empty() {
            return Err(Problem::NoResult);
        }
        self.blocks.push(Block::parse(rlp)?);
        Ok(())
    }

    fn add_witness(&mut self, witness: &Value) -> Result<(), Problem> {
        let list = |key| hex_list(witness, key);
        self.witnesses.push(Witness::parse(&list("headers")?, list("codes")?, list("state")?)?);
        Ok(())
    }
}

/// Whether `value` is the decimal number or the hash in `text`, as a JSON number, a string or an RPC quantity.
fn spells(value: &Value, text: &str) -> bool {
    let written = value.as_str().map(str::to_lowercase).or(value.as_f64().map(|number| number.to_string()));
    let Some(written) = written else { return false };
    written == text || text.parse::<u64>().is_ok_and(|number| written == format!("{number:#x}"))
}

fn hex_list(witness: &Value, key: &'static str) -> Result<Vec<Vec<u8>>, Problem> {
    let items = witness[key].as_array().ok_or(Problem::NotHexList(key))?.iter().enumerate();
    let decode = |(index, item): (_, &Value)| {
        from_hex(item.as_str().ok_or(Problem::NotHexList(key))?, || format!("{key}[{index}]"))
    };
    items.map(decode).collect()
}

fn from_hex(text: &str, field: impl FnOnce() -> String) -> Result<Vec<u8>, Problem> {
    hex::decode(text.strip_prefix("0x").unwrap_or(text)).map_err(|error| Problem::Hex { field: field(), error })
}
