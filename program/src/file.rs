//! Reads a file that may be anything, in bounded memory.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Error;

/// The most that one kind of file may hold.
#[derive(Clone, Copy, Debug)]
pub struct SizeLimit {
    /// As in "the limit for an input".
    pub kind: &'static str,
    pub mebibytes: u64,
}

/// A file that is too large is refused unread, and a pipe or a device once it has given too much.
pub fn read_file(path: &Path, limit: SizeLimit) -> Result<Vec<u8>, Error> {
    let unreadable = |cause| Error::Read { path: path.to_owned(), cause };
    let (length, most) = (path.metadata().map_err(unreadable)?.len(), limit.mebibytes << 20);
    if length <= most {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length as usize).map_err(|error| unreadable(error.into()))?;
        File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
        if bytes.len() as u64 <= most {
            return Ok(bytes);
        }
    }
    Err(Error::TooLarge { path: path.to_owned(), limit })
}
