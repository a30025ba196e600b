//! A guest's input, and the files that hold one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use openvm_sdk::StdIn;
use p3_field::{PrimeCharacteristicRing, PrimeField32};
use serde::{Deserialize, Serialize, de::IgnoredAny};

use crate::{Error, F, P, SizeLimit, digest, read_file};

/// How the names end, in lower case, of the files that Windows leaves in a folder and hides.
const HIDDEN_BY_WINDOWS: [&str; 3] = ["/thumbs.db", "/desktop.ini", ":zone.identifier"];
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The characters of an inline input that name it.
const NAME_LENGTH: usize = 26;

/// What one run of a guest is given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Input {
    pub name: String,
    /// What each of the guest's reads returns.
    pub reads: Vec<Vec<F>>,
}

/// How a file holds an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputFormat {
    /// The bytes of the guest's first read.
    Raw,
    /// `{"input": [hex, ...]}`, as `cargo openvm` takes it.
    OpenVm,
}

impl Input {
    /// A guest's memory could not hold more.
    pub const SIZE_LIMIT: SizeLimit = SizeLimit { kind: "an input", mebibytes: 512 };

    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Self {
        Self { name: name.into(), reads: vec![elements(bytes)] }
    }

    /// One read, as `cargo openvm run --input` takes it: `0x01` and bytes, or `0x02` and field elements.
    pub fn from_hex(text: &str) -> Result<Self, Error> {
        let name = text.get(..NAME_LENGTH).filter(|_| text.len() > NAME_LENGTH);
        let name = name.map_or(text.to_owned(), |start| format!("{start}..."));
        match openvm_read(text) {
            Ok(read) => Ok(Self { name, reads: vec![read] }),
            Err(reason) => {
                Err(Error::Input { path: name.into(), reason: format!("no file has that name, and {reason}") })
            }
        }
    }

    /// The contents of a `.json` file that holds this input, for optiprof and for `cargo openvm`.
    pub fn to_json(&self) -> String {
        let reads = self.reads.iter().map(|read| format!("0x{}", hex::encode(encoded(read))));
        format!("{}\n", serde_json::json!({ "input": Vec::from_iter(reads) }))
    }

    /// Of the reads, whatever file or name they came under.
    pub fn digest(&self) -> String {
        digest(String::from_iter(self.reads.iter().map(|read| digest(&encoded(read)))).as_bytes())
    }

    /// The files that `paths` name. A folder stands for the files in it, by name, without the hidden ones.
    pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
        let mut files = Vec::new();
        for path in paths {
            let unreadable = |cause| Error::Read { path: path.clone(), cause };
            if !path.metadata().map_err(unreadable)?.is_dir() {
                files.push(path.clone());
                continue;
            }
            let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(unreadable)?;
            let mut found: Vec<_> = entries.iter().filter(|entry| is_input(entry)).map(fs::DirEntry::path).collect();
            if found.is_empty() {
                let reason = "the folder holds no files. Name a folder that holds the inputs themselves".to_owned();
                return Err(Error::Input { path: path.clone(), reason });
            }
            found.sort();
            files.append(&mut found);
        }
        Ok(files)
    }

    /// With no `format`, a `.json` file with a top-level `input` key is OpenVM's form and any other is raw.
    pub fn load(path: &Path, format: Option<InputFormat>) -> Result<Self, Error> {
        Self::parse(path, &read_file(path, Self::SIZE_LIMIT)?, format)
    }

    /// As [`Self::load`], for a file that has been read.
    pub fn parse(path: &Path, bytes: &[u8], format: Option<InputFormat>) -> Result<Self, Error> {
        let invalid = |reason| Error::Input { path: path.to_owned(), reason };
        let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
        let advise = |reason| invalid(format!("{reason}. To pass its bytes as they are, add --input-format raw"));
        let format = match format {
            Some(format) => format,
            None if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) => {
                json_format(text).map_err(advise)?
            }
            None => InputFormat::Raw,
        };
        let reads = match format {
            InputFormat::Raw => vec![elements(bytes)],
            InputFormat::OpenVm => openvm_reads(text).map_err(advise)?,
        };
        Ok(Self { name: path.display().to_string(), reads })
    }
}

/// No VM that optiprof proves has deferrals, so none would read that part.
impl From<StdIn> for Input {
    fn from(stdin: StdIn) -> Self {
        Self { name: "a StdIn".to_owned(), reads: stdin.buffer.into() }
    }
}

impl From<&Self> for Input {
    fn from(input: &Self) -> Self {
        input.clone()
    }
}

impl From<Input> for StdIn {
    fn from(input: Input) -> Self {
        Self { buffer: input.reads.into(), ..Self::default() }
    }
}

/// What [`openvm_read`] takes, before it is hex.
fn encoded(read: &[F]) -> Vec<u8> {
    let words = || read.iter().map(F::as_canonical_u32);
    if words().all(|word| word < 256) {
        [1].into_iter().chain(words().map(|byte| byte as u8)).collect()
    } else {
        [2].into_iter().chain(words().flat_map(u32::to_le_bytes)).collect()
    }
}

fn elements(bytes: &[u8]) -> Vec<F> {
    bytes.iter().copied().map(F::from_u8).collect()
}

fn is_input(entry: &fs::DirEntry) -> bool {
    let name = format!("/{}", entry.file_name().display()).to_lowercase();
    !name.starts_with("/.") && !HIDDEN_BY_WINDOWS.iter().any(|end| name.ends_with(end)) && !entry.path().is_dir()
}

/// A near miss of OpenVM's form is an error, since a proof of its raw bytes would look like a success.
fn json_format(text: &[u8]) -> Result<InputFormat, String> {
    let not_json = |error| format!("it is not JSON in UTF-8: {error}");
    let lists = if is_object(text) {
        let keys: BTreeMap<String, IgnoredAny> = serde_json::from_slice(text).map_err(not_json)?;
        if keys.contains_key("input") {
            return Ok(InputFormat::OpenVm);
        }
        serde_json::from_slice::<BTreeMap<&str, Vec<&str>>>(text).map(|lists| lists.into_values().collect())
    } else {
        serde_json::from_slice::<IgnoredAny>(text).map_err(not_json)?;
        serde_json::from_slice(text).map(|list| vec![list])
    };
    let is_read = |text: &&str| (text.starts_with("0x") || text.starts_with("0X")) && openvm_read(text).is_ok();
    match lists.as_deref() {
        Ok([list]) if !list.is_empty() && list.iter().all(is_read) => {
            Err("it holds a list of OpenVM's reads, but not under the key \"input\"".to_owned())
        }
        _ => Ok(InputFormat::Raw),
    }
}

fn is_object(json: &[u8]) -> bool {
    json.trim_ascii_start().starts_with(b"{")
}

fn openvm_reads(text: &[u8]) -> Result<Vec<Vec<F>>, String> {
    #[derive(Deserialize)]
    struct File {
        input: Vec<String>,
    }
    let form = r#"it is not of the form {"input": ["0x01..."]}"#;
    // Serde would also fill the fields from a list.
    if !is_object(text) {
        return Err(form.to_owned());
    }
    let file: File = serde_json::from_slice(text).map_err(|error| format!("{form}: {error}"))?;
    let reads = file.input.iter().zip(1..);
    reads.map(|(read, number)| openvm_read(read).map_err(|reason| format!("read {number}: {reason}"))).collect()
}

fn openvm_read(text: &str) -> Result<Vec<F>, String> {
    let bytes = hex::decode(text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text))
        .map_err(|error| format!("it has bad hex: {error}"))?;
    match bytes.split_first() {
        Some((1, rest)) => Ok(elements(rest)),
        Some((2, rest)) if rest.len().is_multiple_of(4) => {
            let words = rest.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
            let element = |word| (i64::from(word) < P).then(|| F::from_u32(word));
            words.map(|word| element(word).ok_or_else(|| format!("{word:#x} is not a field element"))).collect()
        }
        _ => Err("it must be 01 and then bytes, or 02 and then 4-byte field elements".to_owned()),
    }
}
