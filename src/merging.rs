//! `merge-profiles`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use optiprof_profiler::{Profile, TABLES};

use crate::profiles::{Recording, Sources};
use crate::recording::check_weight;
use crate::workspace::PROFILE;
use crate::{Addition, Error, Listener, Progress, Recorded, Workspace, files};

impl Workspace {
    /// Adds other profiles of the same guest to this one, with their weights times `weight`. Each is a `--dir` folder,
    /// or the `profile` folder of one. If one cannot be added, none is.
    pub fn merge_profiles(&self, folders: &[PathBuf], weight: u32, listener: Listener) -> Result<Recorded, Error> {
        check_weight(weight)?;
        self.check_ours()?;
        let (started, mut others) = (Instant::now(), folders.iter().map(|folder| load_other(folder)));
        let nothing = || Error::Usage("there is no profile to merge. Name their folders".to_owned());
        let Recording { guest, profile } = others.next().ok_or_else(nothing)??;
        let (mut known, sources) = {
            let _still = files::hold_still(&self.folder);
            (self.profile_to_extend(&guest, true)?.digests(), Sources::stored(&self.profile_folder())?)
        };
        let of_the_guest = others.zip(&folders[1..]).map(|(other, folder)| match other? {
            other if other.guest.digests == guest.digests => Ok(other.profile),
            _ => Err(Error::OtherGuest([folder.clone(), folders[0].clone()].map(|path| path.display().to_string()))),
        });
        let mut merged = Profile::default();
        for (profile, folder) in [Ok(profile)].into_iter().chain(of_the_guest).zip(folders) {
            let profile = profile?;
            let repeated = profile.runs_among(&known);
            let warn = |what: String| listener(Progress::Warning(format!("{}: {what}", folder.display())));
            if repeated == profile.runs.len() {
                warn("all its inputs are in the profile already, so it is left out".to_owned());
                continue;
            } else if repeated > 0 {
                warn(format!("{repeated} of its inputs were in the profile already, and now count again"));
            }
            known.extend(profile.digests());
            merged.merge(profile, 1)?;
        }
        Ok(self.add(Recording { guest, profile: merged }, sources, Addition { append: true, weight }, started)?.1)
    }
}

fn load_other(folder: &Path) -> Result<Recording, Error> {
    let inner = folder.join(PROFILE);
    let _still = files::hold_still(folder);
    let is_profile = |folder: &&Path| folder.join(TABLES[0]).exists();
    let found = [inner.as_path(), folder].into_iter().find(is_profile).map(Recording::load).transpose()?.flatten();
    found.ok_or_else(|| {
        Error::Usage(format!("{} holds no profile. Name a folder that `optiprof record` wrote", folder.display()))
    })
}
