//! Writes files and folders whole or not at all, while other commands may be at work beside them.
//!
//! A draft is written next to its target, synced, and renamed. The writer holds a lock on the enclosing folder all
//! that time and no longer, so whatever drafts of its machine it finds there were left by commands that were killed.
//! On a network file system the lock may hold on one machine alone, so other machines' drafts stay until they are old.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use optiprof_program::digest;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use tempfile::{Builder, NamedTempFile};

use crate::Error;

/// How the name of every draft starts.
pub const DRAFT: &str = ".optiprof-draft-";
const OLD_DRAFT: Duration = Duration::from_secs(24 * 60 * 60);
pub const GIT_IGNORE: &str = ".gitignore";

static OWN_DRAFT: LazyLock<String> = LazyLock::new(|| {
    let machine = nix::unistd::gethostname().unwrap_or_default();
    format!("{DRAFT}{}-", &digest(machine.as_encoded_bytes())[..8])
});

#[derive(Clone, Copy)]
pub enum Readers {
    /// Whoever the umask admits.
    Anyone,
    Owner,
}

impl Readers {
    fn folder_mode(self) -> u32 {
        match self {
            Self::Anyone => 0o777,
            Self::Owner => 0o700,
        }
    }

    fn file_mode(self) -> u32 {
        self.folder_mode() & 0o666
    }
}

/// Until the result is dropped, no command replaces anything in `folder`, this one included: a write would wait for
/// ever. It needs no permission to write.
pub fn hold_still(folder: &Path) -> Option<File> {
    File::open(folder.join(".")).ok().filter(|folder| folder.lock_shared().is_ok())
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    Lock::beside(path)?.finish(|parent| {
        let draft = draft_file(parent, path)?;
        fill(draft.as_file(), bytes)?;
        Ok(draft.persist(path).map(drop)?)
    })
}

/// The path with more on the end of its name.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Whether both lead to one file that exists.
pub fn are_one(first: &Path, second: &Path) -> bool {
    first.canonicalize().is_ok_and(|first| second.canonicalize().is_ok_and(|second| first == second))
}

/// Fails now if [`write`] would fail later, after a long job.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    Lock::beside(path)?.finish(|parent| draft_file(parent, path).map(drop))
}

/// The right to replace one path. The folder that holds it is locked, and rid of abandoned drafts.
pub struct Lock {
    path: PathBuf,
    parent: PathBuf,
    locked: File,
}

impl Lock {
    pub fn beside(path: &Path) -> Result<Self, Error> {
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let locked = fs::create_dir_all(parent).and_then(|()| File::open(parent)).and_then(|folder| {
            // On a file system without locks, renames still keep each file whole.
            if folder.lock().is_ok() {
                remove_drafts(parent)?;
            }
            Ok(Self { path: path.to_owned(), parent: parent.to_owned(), locked: folder })
        });
        locked.map_err(|cause| Error::Write { path: path.to_owned(), cause })
    }

    /// Puts a folder of these names and contents in the place of the path.
    pub fn replace_folder(self, readers: Readers, contents: &[(&str, &[u8])]) -> Result<(), Error> {
        let path = &self.path;
        // A list that the user keeps is left alone, so a private folder ignores itself, from its first file on.
        let ignored = matches!(readers, Readers::Owner).then_some((GIT_IGNORE, &b"*\n"[..]));
        self.finish(|parent| {
            let draft = drafts(readers.folder_mode()).tempdir_in(parent)?;
            for (name, bytes) in ignored.iter().chain(contents) {
                let path = draft.path().join(name);
                fill(&OpenOptions::new().write(true).create_new(true).mode(readers.file_mode()).open(path)?, bytes)?;
            }
            sync_names(&File::open(draft.path())?);
            if !path.exists() {
                return fs::rename(&draft, path);
            }
            match renameat_with(CWD, draft.path(), CWD, path, RenameFlags::EXCHANGE) {
                // Network file systems cannot exchange two names, so there the path is vacant for a moment.
                Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                    let old = drafts(readers.folder_mode()).tempdir_in(parent)?;
                    fs::rename(path, &old)?;
                    fs::rename(&draft, path).inspect_err(|_| _ = fs::rename(&old, path))
                }
                exchanged => Ok(exchanged?),
            }
        })
    }

    fn finish(&self, work: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Error> {
        let done = work(&self.parent).inspect(|()| sync_names(&self.locked));
        done.map_err(|cause| Error::Write { path: self.path.clone(), cause })
    }
}

fn remove_drafts(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        let starts = |prefix: &str| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes());
        let age = || entry.metadata().and_then(|draft| draft.modified()).ok()?.elapsed().ok();
        if starts(&OWN_DRAFT) || (starts(DRAFT) && age() > Some(OLD_DRAFT)) {
            // One that is another user's stays, and does no harm.
            _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
    Ok(())
}

fn drafts(mode: u32) -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(OWN_DRAFT.as_str()).permissions(Permissions::from_mode(mode));
    builder
}

fn draft_file(parent: &Path, path: &Path) -> io::Result<NamedTempFile> {
    if path.exists() && !path.is_file() {
        return Err(io::Error::other("it is a folder, a pipe or a device"));
    }
    drafts(Readers::Anyone.file_mode()).tempfile_in(parent)
}

fn fill(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all(bytes).and_then(|()| file.sync_all())
}

/// Makes a folder's names outlast a power cut, on the file systems that can.
fn sync_names(folder: &File) {
    _ = folder.sync_all();
}
