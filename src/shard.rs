//! A share of one run, and the file that holds its proofs.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::str::FromStr;

use optiprof_program::{digest, read_file};
use optiprof_prover::Pieces;
use serde::{Deserialize, Serialize};

use crate::{Error, Input, Set, files, stored};

/// The most that a run may be cut into.
pub const MAX_SHARDS: u32 = 1000;

const KIND: &str = "optiprof shard";
const FORMAT: u32 = 1;

/// One of the shares of a run. It is written `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 0.
    pub index: u32,
    pub count: u32,
}

impl Shard {
    pub(crate) fn checked(self) -> Result<Self, Error> {
        let Self { index, count } = self;
        if !(1..=MAX_SHARDS).contains(&count) {
            Err(Error::Usage(format!("a run has from 1 to {MAX_SHARDS} shards, and not {count}")))
        } else if index >= count {
            Err(Error::Usage(format!("shards count from 0, so the last of {count} is {}/{count}", count - 1)))
        } else {
            Ok(self)
        }
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        let usage = || Error::Usage("give the shard's number from 0 and how many there are, such as 0/8".to_owned());
        numbers.map(|(index, count)| Self { index, count }).ok_or_else(usage)?.checked()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

/// Which run is proved, and with which chips.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RunId {
    pub set: String,
    /// The digest of its reads.
    pub input: String,
    pub instructions: u64,
}

impl RunId {
    pub fn new(set: &Set, input: &Input, instructions: u64) -> Self {
        Self { set: set.id().to_owned(), input: input.digest(), instructions }
    }

    /// Short enough for a file's name.
    pub fn name(&self) -> String {
        digest(format!("{} {}", self.set, self.input).as_bytes())[..12].to_owned()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub run: RunId,
    /// A piece that is kept on the way is none.
    pub shard: Option<Shard>,
    pub span: Range<u64>,
}

/// A line with the kind, the format and the digest of the rest, a line with the header, and the pieces.
pub(crate) fn write(path: &Path, header: &Header, pieces: &Pieces) -> Result<(), Error> {
    let rest = [serde_json::to_vec(header).expect("a header is plain data"), b"\n".into(), pieces.to_bytes()].concat();
    files::write(path, &[format!("{KIND} {FORMAT} {}\n", digest(&rest)).into_bytes(), rest].concat())
}

/// An error is a sentence that names the file.
pub(crate) fn read(path: &Path) -> Result<(Header, Pieces), String> {
    let name = path.display();
    if !path.is_file() {
        return Err(format!("{name} is missing, or is not a regular file"));
    }
    let bytes = read_file(path, stored::PROOF).map_err(|error| error.to_string())?;
    let (first, rest) = line(&bytes);
    let first = String::from_utf8_lossy(first);
    let Some(mut words) = first.strip_prefix(KIND).map(str::split_whitespace) else {
        return Err(format!("{name} is damaged, or is not a shard. `optiprof prove --shard I/N` makes those"));
    };
    if let Some(format) = words.next().and_then(|format| format.parse::<u32>().ok()).filter(|&format| format > FORMAT) {
        return Err(Error::LaterFormat { path: path.to_owned(), found: format.into() }.to_string());
    }
    let (header, pieces) = line(rest);
    let parse = || serde_json::from_slice(header).ok().zip(Pieces::from_bytes(pieces));
    (words.next() == Some(&digest(rest))).then(parse).flatten().ok_or_else(|| {
        format!("{name} is damaged: it is cut short or changed. Copy it again, or prove that shard again")
    })
}

fn line(bytes: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}
