//! Slurm's commands: `sbatch`, `squeue` and `scancel`. It needs no accounting, so there is no `sacct`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use crate::Error;

/// The states in which a job stays without having completed.
const FAILED: [&str; 8] =
    ["BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobId {
    pub number: u64,
    /// Where the options have named one.
    cluster: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Unfinished,
    Done,
    Failed,
}

/// Of a job, or of one task of an array.
#[derive(Debug, PartialEq, Eq)]
pub struct Status {
    pub job: u64,
    pub task: Option<u32>,
    pub state: State,
    /// The state in Slurm's words, and why a job waits.
    pub text: String,
}

impl JobId {
    /// The option that leads to its cluster, if one was named.
    pub fn cluster_option(&self) -> Option<String> {
        self.cluster.as_ref().map(|cluster| format!("--clusters={cluster}"))
    }
}

pub fn check_installed() -> Result<(), Error> {
    run(Command::new("sbatch").arg("--version")).map(drop)
}

/// The folder as it begins the name of a log. Slurm takes that name for a pattern.
pub fn log_folder(folder: &Path) -> Result<String, Error> {
    let absolute = std::path::absolute(folder).ok().and_then(|path| path.into_os_string().into_string().ok());
    // With a backslash in it, Slurm would fill in no task's number.
    absolute.filter(|path| !path.contains('\\')).map(|path| path.replace('%', "%%")).ok_or_else(|| {
        let folder = folder.display();
        Error::Usage(format!(
            "Slurm cannot log to {folder}: its path has a backslash, or is not UTF-8. Name another --output"
        ))
    })
}

/// Submits `<name>.sh` to run in `folder`. The user's options come between those that they may change and our `own`.
pub fn submit(folder: &Path, name: &str, log: &str, options: &[OsString], own: &[String]) -> Result<JobId, Error> {
    let folder = std::path::absolute(folder).map_err(|cause| Error::Write { path: folder.to_owned(), cause })?;
    let mut sbatch = Command::new("sbatch");
    sbatch.arg(format!("--job-name=optiprof-{name}")).arg("--requeue").args(options).args(own);
    let log = &format!("{}/{log}", log_folder(&folder)?);
    sbatch.args(["--parsable", "--open-mode=append", "--output", log, "--error", log, "--chdir"]).arg(&folder);
    let said = run(sbatch.arg(folder.join(format!("{name}.sh"))).env_remove("SBATCH_WAIT"))?;
    job_id(&said).ok_or_else(|| Error::Slurm(format!("sbatch gave no job's number, but {said:?}. Check its options")))
}

fn job_id(said: &str) -> Option<JobId> {
    // A site's own filter may print before it.
    let mut parts = said.lines().last()?.trim().split(';');
    Some(JobId { number: parts.next()?.parse().ok()?, cluster: parts.next().map(str::to_owned) })
}

pub fn statuses(jobs: &[JobId]) -> Result<Vec<Status>, Error> {
    let numbers = numbers(jobs).join(",");
    let arguments =
        ["--noheader", "--array", "--me", "--all", "--states=all", "--format=%F|%K|%T|%r", "--jobs", &numbers];
    Ok(run(about("squeue", jobs).args(arguments))?.lines().filter_map(status).collect())
}

fn status(line: &str) -> Option<Status> {
    let [job, task, word, reason] = Vec::from_iter(line.trim().splitn(4, '|')).try_into().ok()?;
    let state = match word {
        "COMPLETED" => State::Done,
        _ if FAILED.contains(&word) => State::Failed,
        _ => State::Unfinished,
    };
    let why = if word == "PENDING" && reason != "None" { format!(" ({reason})") } else { String::new() };
    Some(Status { job: job.parse().ok()?, task: task.parse().ok(), state, text: word.to_lowercase() + &why })
}

pub fn cancel(jobs: &[JobId]) -> Result<(), Error> {
    if jobs.is_empty() {
        return Ok(());
    }
    run(about("scancel", jobs).args(numbers(jobs))).map(drop)
}

pub fn numbers(jobs: &[JobId]) -> Vec<String> {
    jobs.iter().map(|job| job.number.to_string()).collect()
}

/// Without the variables by which a user filters that command's jobs, since ours must not be left out.
fn about(program: &str, jobs: &[JobId]) -> Command {
    let (mut command, prefix) = (Command::new(program), format!("{}_", program.to_uppercase()));
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
        command.env_remove(name);
    }
    command.args(jobs[0].cluster_option());
    command
}

/// What it prints. It is in a process group of its own, or Ctrl-C could end it between a job's submission and its number.
fn run(command: &mut Command) -> Result<String, Error> {
    let program = command.get_program().display().to_string();
    let output = command.process_group(0).stdin(Stdio::null()).output().map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => Error::Slurm(format!(
            "--slurm needs Slurm's {program}, which is not on the PATH. Run it where you submit jobs"
        )),
        _ => Error::Slurm(format!("cannot run {program}: {cause}")),
    })?;
    let [said, complaint] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).trim().to_owned());
    if output.status.success() { Ok(said) } else { Err(Error::Slurm(format!("{program} failed: {complaint}"))) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answers_of_a_site_with_several_clusters_are_read() {
        assert_eq!(job_id("Your quota is low\n81;east"), Some(JobId { number: 81, cluster: Some("east".to_owned()) }));
        assert_eq!((job_id("Submitted"), status("CLUSTER: east")), (None, None));
        let waiting = Status { job: 81, task: Some(3), state: State::Unfinished, text: "pending (a|b)".to_owned() };
        assert_eq!(status("81|3|PENDING|a|b"), Some(waiting));
        assert!(matches!(status("82|N/A|OUT_OF_MEMORY|None"), Some(Status { task: None, state: State::Failed, .. })));
    }
}
