//! A guest's input, and the files that hold one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use p3_field::PrimeCharacteristicRing;
use serde::{Deserialize, de::IgnoredAny};

use crate::{Error, F, P};

/// A guest's memory could not hold more.
const MAX_FILE_BYTES: u64 = 1 << 29;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Input {
    pub name: String,
    /// What each of the guest's reads returns.
    pub reads: Vec<Vec<F>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputFormat {
    /// The bytes of the guest's first read.
    Raw,
    /// `{"input": [hex, ...]}`, as `cargo openvm` takes it.
    OpenVm,
}

impl Input {
    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Self {
        Self { name: name.into(), reads: vec![elements(bytes)] }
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
            let visible = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
            let mut found: Vec<_> = visible.map(fs::DirEntry::path).filter(|path| !path.is_dir()).collect();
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
        let unreadable = |cause| Error::Read { path: path.to_owned(), cause };
        let invalid = |reason| Error::Input { path: path.to_owned(), reason };
        if path.metadata().map_err(unreadable)?.len() > MAX_FILE_BYTES {
            return Err(invalid("it is larger than a guest's 512 MiB of memory".to_owned()));
        }
        let bytes = fs::read(path).map_err(unreadable)?;
        let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
        let advise = |reason| invalid(format!("{reason}. To pass its bytes as they are, add --input-format raw"));
        let format = match format {
            Some(format) => format,
            None if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) => {
                json_format(text).map_err(|error| advise(format!("it is not JSON: {error}")))?
            }
            None => InputFormat::Raw,
        };
        let reads = match format {
            InputFormat::Raw => vec![elements(&bytes)],
            InputFormat::OpenVm => openvm_reads(text).map_err(advise)?,
        };
        Ok(Self { name: path.display().to_string(), reads })
    }
}

fn elements(bytes: &[u8]) -> Vec<F> {
    bytes.iter().copied().map(F::from_u8).collect()
}

fn json_format(text: &[u8]) -> serde_json::Result<InputFormat> {
    serde_json::from_slice::<IgnoredAny>(text)?;
    let keys = serde_json::from_slice::<BTreeMap<String, IgnoredAny>>(text);
    Ok(if keys.is_ok_and(|keys| keys.contains_key("input")) { InputFormat::OpenVm } else { InputFormat::Raw })
}

fn openvm_reads(text: &[u8]) -> Result<Vec<Vec<F>>, String> {
    #[derive(Deserialize)]
    struct File {
        input: Vec<String>,
    }
    let file: File = serde_json::from_slice(text)
        .map_err(|error| format!("it is not of the form {{\"input\": [\"0x01...\"]}}: {error}"))?;
    let reads = file.input.iter().zip(1..);
    reads.map(|(read, number)| openvm_read(read).map_err(|reason| format!("read {number}: {reason}"))).collect()
}

fn openvm_read(text: &str) -> Result<Vec<F>, String> {
    let bytes = hex::decode(text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text))
        .map_err(|error| format!("bad hex: {error}"))?;
    match bytes.split_first() {
        Some((1, rest)) => Ok(elements(rest)),
        Some((2, rest)) if rest.len().is_multiple_of(4) => {
            let words = rest.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
            let element = |word| (i64::from(word) < P).then(|| F::from_u32(word));
            words.map(|word| element(word).ok_or(format!("{word:#x} is not a field element"))).collect()
        }
        _ => Err("it must be 01 and then bytes, or 02 and then 4-byte field elements".to_owned()),
    }
}
