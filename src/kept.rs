//! The pieces that a proof has finished so far, kept beside its output in case it is killed.

use std::fs;
use std::path::{Path, PathBuf};

use optiprof_prover::{Piece, Pieces};

use crate::shard::{self, Header, RunId};
use crate::{Listener, Progress, files};

const EXTENSION: &str = "piece";

pub struct Kept {
    folder: PathBuf,
    run: RunId,
}

impl Kept {
    pub fn beside(output: &Path, run: RunId) -> Self {
        Self { folder: files::with_suffix(output, ".kept"), run }
    }

    /// Whatever is damaged, or is of another run, is as good as absent.
    pub fn load(&self) -> Pieces {
        let (mut pieces, name) = (Pieces::default(), self.run.name());
        let own =
            self.files().filter(|path| path.file_name().is_some_and(|file| file.to_string_lossy().starts_with(&name)));
        own.filter_map(|path| self.read(&path)).for_each(|found| pieces.append(found));
        pieces
    }

    /// The pieces in a file, if they are of this run.
    pub fn read(&self, path: &Path) -> Option<Pieces> {
        shard::read(path).ok().filter(|(header, _)| header.run == self.run).map(|(_, pieces)| pieces)
    }

    pub fn add_segment(&self, segment: &Piece, listener: Listener) {
        self.add("segment", segment, Pieces { segments: vec![segment.clone()], ..Pieces::default() }, listener);
    }

    pub fn add_leaf(&self, leaf: &Piece, listener: Listener) {
        self.add("leaf", leaf, Pieces { leaves: vec![leaf.clone()], ..Pieces::default() }, listener);
    }

    /// The proof goes on without, since only a kill would make that matter.
    fn add(&self, kind: &str, Piece { instructions, .. }: &Piece, pieces: Pieces, listener: Listener) {
        let path = self.folder.join(format!("{}-{kind}-{}.{EXTENSION}", self.run.name(), instructions.start));
        let header = Header { run: self.run.clone(), shard: None, span: instructions.clone() };
        if let Err(error) = shard::write(&path, &header, &pieces) {
            listener(Progress::Warning(format!("if this proof is stopped, it must do more again: {error}")));
        }
    }

    /// Once the output is written. The pieces of runs that were given up go too, and any other file stays.
    pub fn clear(self) {
        self.files().for_each(|path| _ = fs::remove_file(path));
        _ = fs::remove_dir(&self.folder);
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
    }
}
