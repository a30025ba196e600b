//! Finds whether some files are the shards of one run, each once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use optiprof_prover::Pieces;

use crate::Shard;
use crate::shard::{self, Header};

pub struct Found {
    pub path: PathBuf,
    pub shard: Shard,
    pub header: Header,
    pub pieces: Pieces,
}

/// The shards in order, or else all that is wrong with them.
pub fn roll_call(set: &str, paths: &[PathBuf]) -> Result<Vec<Found>, Vec<String>> {
    let (mut found, mut faults) = (Vec::new(), Vec::new());
    for path in paths {
        read(set, path).map_or_else(|fault| faults.push(fault), |shard| found.push(shard));
    }
    // The run that most are of is taken for the right one, or in a tie the first.
    let votes = |one: &&Found| found.iter().filter(|other| one.is_like(other)).count();
    let Some(model) = found.iter().rev().max_by_key(votes) else {
        return Err(if faults.is_empty() { vec!["no shard is named".to_owned()] } else { faults });
    };
    let mut names = BTreeMap::<_, Vec<_>>::new();
    for one in &found {
        let (name, other) = (one.path.display(), model.path.display());
        if one.header.run != model.header.run {
            faults.push(format!("{name} is from another run than {other}: their inputs differ. Leave it out"));
        } else if one.shard.count != model.shard.count {
            faults.push(format!("{name} is shard {}, and {other} is {}. Leave it out", one.shard, model.shard));
        } else {
            names.entry(one.shard.index).or_default().push(name.to_string());
        }
    }
    for shard in (0..model.shard.count).map(|index| Shard { index, ..model.shard }) {
        match names.get(&shard.index) {
            None => {
                faults.push(format!("shard {shard} is missing. Name its file, or run `optiprof prove --shard {shard}`"))
            }
            Some(names) if names.len() > 1 => {
                faults.push(format!("shard {shard} is repeated, in {}. Name it once", names.join(" and ")));
            }
            Some(_) => {}
        }
    }
    found.sort_by_key(|one| one.shard.index);
    if faults.is_empty() {
        let apart = found.windows(2).filter(|pair| pair[0].header.span.end != pair[1].header.span.start);
        faults.extend(apart.map(|pair| {
            let [before, after] = [0, 1].map(|index| pair[index].path.display());
            format!("{after} does not begin where {before} ends. Prove all shards with one version of optiprof")
        }));
    }
    if faults.is_empty() { Ok(found) } else { Err(faults) }
}

fn read(set: &str, path: &Path) -> Result<Found, String> {
    let ((header, mut pieces), name) = (shard::read(path)?, path.display());
    let shard = header.shard.and_then(|shard| shard.checked().ok()).filter(|_| pieces.gaps(&header.span).is_empty());
    let shard = shard.ok_or_else(|| format!("{name} is not a whole shard. Run `optiprof prove --shard` to its end"))?;
    if header.run.set != set {
        return Err(format!(
            "{name} is from another run: it was proved with the chip set {:?}, and not {set:?}. Leave it out, or name that set with --set",
            header.run.set
        ));
    }
    Ok(Found { path: path.to_owned(), shard, header, pieces })
}

impl Found {
    fn is_like(&self, other: &Self) -> bool {
        self.header.run == other.header.run && self.shard.count == other.shard.count
    }
}
