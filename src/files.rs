//! Reads files, and writes them whole or not at all.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::Serialize;
use tempfile::{Builder, NamedTempFile, TempDir};

use crate::Error;

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    Ok(fs::read(path).map_err(|cause| optiprof_program::Error::Read { path: path.to_owned(), cause })?)
}

pub fn damaged<E: ToString>(path: &Path) -> impl Fn(E) -> Error {
    |reason| Error::Damaged { path: path.to_owned(), reason: reason.to_string() }
}

fn unwritable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    |cause| Error::Write { path: path.to_owned(), cause }
}

/// Hidden, and with the usual permissions once the umask has applied.
fn temporary(mode: u32) -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".partial-").permissions(fs::Permissions::from_mode(mode));
    builder
}

fn parent(path: &Path) -> Result<&Path, Error> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(parent).map_err(unwritable(path))?;
    Ok(parent)
}

/// A file that will become `path`.
fn draft(path: &Path) -> Result<NamedTempFile, Error> {
    if path.is_dir() {
        return Err(unwritable(path)(std::io::ErrorKind::IsADirectory.into()));
    }
    temporary(0o666).tempfile_in(parent(path)?).map_err(unwritable(path))
}

/// Fails now if [`write`] would fail later, after a long job.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    draft(path).map(drop)
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let mut file = draft(path)?;
    file.write_all(bytes).and_then(|()| file.as_file().sync_all()).map_err(unwritable(path))?;
    file.persist(path).map(drop).map_err(|error| unwritable(path)(error.error))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    write(path, format!("{}\n", serde_json::to_string_pretty(value).expect("plain data")).as_bytes())
}

/// Lets `fill` write a new folder, which then takes the place of `path`.
pub fn replace_folder(path: &Path, fill: impl FnOnce(&Path) -> Result<(), Error>) -> Result<(), Error> {
    let beside = || -> Result<TempDir, Error> { temporary(0o777).tempdir_in(parent(path)?).map_err(unwritable(path)) };
    let (new, old) = (beside()?, beside()?);
    fill(new.path())?;
    if path.exists() {
        fs::rename(path, old.path()).map_err(unwritable(path))?;
    }
    fs::rename(new.path(), path).inspect_err(|_| _ = fs::rename(old.path(), path)).map_err(unwritable(path))
}
