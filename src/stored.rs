//! Reads stored files, which may be damaged or come from a stranger.

use std::path::{Path, PathBuf};

use optiprof_program::{SizeLimit, digest, read_file};

use crate::Error;

pub const ELF: SizeLimit = SizeLimit { kind: "an ELF", mebibytes: 512 };
pub const CONFIG: SizeLimit = SizeLimit { kind: "a configuration", mebibytes: 1 };
pub const MANIFEST: SizeLimit = SizeLimit { kind: "a manifest", mebibytes: 1 };
pub const TABLE: SizeLimit = SizeLimit { kind: "a profile table", mebibytes: 256 };
pub const CHIPS: SizeLimit = SizeLimit { kind: "a chip file", mebibytes: 1024 };
pub const CACHED: SizeLimit = SizeLimit { kind: "a cache", mebibytes: 1024 };
pub const KEY: SizeLimit = SizeLimit { kind: "a key", mebibytes: 256 };
pub const PROOF: SizeLimit = SizeLimit { kind: "a proof", mebibytes: 1024 };

/// Only a regular file is opened, since a pipe could block for ever.
pub fn read(path: &Path, limit: SizeLimit) -> Result<Vec<u8>, Error> {
    if path.is_file() { Ok(read_file(path, limit)?) } else { Err(Error::Missing(path.to_owned())) }
}

/// As [`read`], for a file whose digest a manifest gives.
pub fn read_intact(path: &Path, limit: SizeLimit, expected: &str) -> Result<Vec<u8>, Error> {
    let bytes = read(path, limit)?;
    check_digest(path, &digest(&bytes), expected).map(|()| bytes)
}

pub fn check_digest(path: &Path, found: &str, expected: &str) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(damaged(path)("it does not match the manifest")) }
}

/// A path as it is stored. JSON holds only Unicode.
pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).as_deref().unwrap_or(path).display().to_string().into()
}

pub fn damaged<E: ToString>(path: &Path) -> impl Fn(E) -> Error {
    |reason| Error::Damaged { path: path.to_owned(), reason: reason.to_string() }
}
