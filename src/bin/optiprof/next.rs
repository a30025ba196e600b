//! The command to run next, ready for a shell.

use std::path::Path;

use crate::args::{Args, Command, DEFAULT_FOLDER};
use crate::prove::ProveArgs;

impl Args {
    /// `optiprof` and these words, for the same folder and set, and why. Words in capitals are the user's to fill in.
    pub fn then(&self, words: &[&str], why: &str) -> String {
        let folder = argument(&self.dir);
        let folder = (self.dir != Path::new(DEFAULT_FOLDER)).then_some(["--dir", &folder]).into_iter().flatten();
        let set = self.command.set().into_iter().flat_map(|id| ["--set", id]);
        let words =
            words.iter().copied().chain(folder).chain(set).map(|word| shlex::try_quote(word).unwrap_or_default());
        format!("optiprof {}  # {why}", Vec::from_iter(words).join(" "))
    }
}

impl Command {
    fn set(&self) -> Option<&str> {
        match self {
            Self::Measure { set, .. }
            | Self::Explain { set, .. }
            | Self::Report { set, .. }
            | Self::Prove(ProveArgs { set, .. })
            | Self::Merge { set, .. }
            | Self::Verify { set, .. }
            | Self::Check { set, .. }
            | Self::Commit { set, .. } => set.set.as_deref(),
            _ => None,
        }
    }
}

/// A path that no command takes for an option.
pub fn argument(path: &Path) -> String {
    let text = path.display().to_string();
    if text.starts_with('-') { format!("./{text}") } else { text }
}
