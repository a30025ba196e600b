//! The shell scripts that the nodes run, in the submission's folder.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Cluster;
use crate::{Error, Job, Set, files};

pub const INPUT: &str = "input.json";
/// What the merge prints.
pub const ANSWER: &str = "merged.json";

pub struct Scripts {
    shard: Vec<u8>,
    merge: Vec<u8>,
}

impl Scripts {
    pub fn new(set: &Set, job: Job, Cluster { shards, program, threads, .. }: Cluster) -> Result<Self, Error> {
        let folder = set.workspace.as_ref().map_or(&set.folder, |workspace| &workspace.folder);
        let variables = [("program", program), ("dir", folder), ("output", job.output)].map(assignment);
        let head = [b"#!/bin/sh\n".to_vec(), variables.into_iter().collect::<Result<Vec<_>, _>>()?.concat()].concat();
        let threads = threads.map_or("${SLURM_CPUS_ON_NODE:-1}".to_owned(), |threads| threads.to_string());
        let aggregate = if job.aggregate { " --aggregate" } else { "" };
        // The set is named, since another may become the current one while the jobs wait.
        let common = format!(r#"--dir "$dir" --set {} --jobs "{threads}"{aggregate}"#, set.id());
        let limit = job.max_instructions;
        // Each shard has a folder to itself, since not every shared file system has locks that all nodes see.
        let shard = format!(
            r#"index=$SLURM_ARRAY_TASK_ID
# A worker that a signal has killed starts again, from the segments that it has kept.
for attempt in 1 2 3; do
  "$program" prove {common} --input {INPUT} --max-instructions {limit} \
    --shard "$index/{shards}" --output "$index-of-{shards}/shard"
  status=$?
  [ $status -gt 128 ] || break
done
exit $status
"#
        );
        let merge =
            format!("exec \"$program\" merge {common} *-of-{shards}/shard --output \"$output\" --json >{ANSWER}\n");
        let [shard, merge] = [shard, merge].map(|body| [&head, body.as_bytes()].concat());
        Ok(Self { shard, merge })
    }

    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        files::write(&folder.join("shard.sh"), &self.shard)?;
        files::write(&folder.join("merge.sh"), &self.merge)
    }
}

fn assignment((name, path): (&str, &Path)) -> Result<Vec<u8>, Error> {
    let absolute = std::path::absolute(path).ok();
    let quoted = absolute.as_ref().and_then(|path| shlex::bytes::try_quote(path.as_os_str().as_bytes()).ok());
    let quoted =
        quoted.ok_or_else(|| Error::Usage(format!("a job could not find {}. Name another path", path.display())))?;
    Ok([name.as_bytes(), b"=", &quoted, b"\n"].concat())
}
