//! `prove --slurm`: an array of `prove --shard`, and a `merge` that waits for it.

mod queue;
mod scripts;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use queue::{JobId, State, Status};
use scripts::{ANSWER, INPUT, Scripts};

use crate::files::{self, Lock, Readers};
use crate::{Error, Input, Job, Listener, Merged, Progress, Set, Shard, Stage};

/// The queue is asked about twenty times in the time that has passed so far, within these pauses.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(10)];
const LOG_LINES: usize = 20;
const MERGE_LOG: &str = "merge.log";
/// Those that were submitted, and have not been cancelled.
const JOBS: &str = "jobs.json";

/// How a run is spread over a Slurm cluster. Every node must see the same files.
#[derive(Clone, Copy, Debug)]
pub struct Cluster<'a> {
    pub shards: u32,
    /// The `optiprof` that the nodes run.
    pub program: &'a Path,
    /// For `sbatch`, of both jobs.
    pub options: &'a [OsString],
    /// The threads of a job. By default, the CPUs that Slurm gives it.
    pub threads: Option<u16>,
}

/// Jobs that are ready to be submitted.
pub struct Submission<'a> {
    cluster: Cluster<'a>,
    /// It holds the input, the scripts, the logs and the shards.
    folder: PathBuf,
    output: PathBuf,
}

impl Set {
    /// Finds whatever would stop the proof, and writes what the jobs need beside [`Job::output`]. Submits nothing.
    pub fn for_slurm<'a>(&self, input: &Input, job: Job, cluster: Cluster<'a>) -> Result<Submission<'a>, Error> {
        Shard { index: 0, count: cluster.shards }.checked()?;
        self.check_shardable(job)?;
        queue::check_installed()?;
        queue::log_folder(job.output)?;
        let run = self.trial(input, job.max_instructions)?.id(self);
        files::check_writable(job.output)?;
        let folder = files::with_suffix(job.output, &format!(".slurm-{}", run.name()));
        refuse_running_jobs(&folder)?;
        let (json, limit) = (input.to_json(), Input::SIZE_LIMIT.mebibytes);
        if json.len() as u64 > limit << 20 {
            return Err(Error::Usage(format!("--slurm takes an input of {} MiB at most. Use --shard", limit / 2)));
        }
        if !folder.exists() {
            Lock::beside(&folder)?.replace_folder(Readers::Owner, &[])?;
        }
        files::write(&folder.join(INPUT), json.as_bytes())?;
        Scripts::new(self, job, cluster)?.write(&folder)?;
        Ok(Submission { cluster, folder, output: job.output.to_owned() })
    }
}

impl Submission<'_> {
    /// Submits the jobs and waits for the proof. If one fails, or `stop` is set, it cancels them. What they have proved
    /// then stays for the next submission.
    pub fn run(self, stop: &AtomicBool, listener: Listener) -> Result<Merged, Error> {
        let (started, mut jobs) = (Instant::now(), Vec::new());
        _ = fs::remove_file(self.folder.join(ANSWER));
        let merged = self.submit(&mut jobs, listener).and_then(|jobs| self.watch(&jobs, stop, listener));
        let merged = merged.inspect_err(|_| match queue::cancel(&jobs) {
            Ok(()) => _ = fs::remove_file(self.folder.join(JOBS)),
            Err(error) => listener(Progress::Warning(format!("{error}. Its jobs may still be running"))),
        })?;
        _ = fs::remove_dir_all(&self.folder);
        Ok(Merged { seconds: started.elapsed().as_secs_f64(), proof: self.output, ..merged })
    }

    /// The array and the merge. Each is added to `jobs` as soon as it exists.
    fn submit(&self, jobs: &mut Vec<JobId>, listener: Listener) -> Result<[JobId; 2], Error> {
        let mut submit = |name: &str, log: &str, own: &[String]| {
            queue::submit(&self.folder, name, log, self.cluster.options, own).inspect(|job| jobs.push(job.clone()))
        };
        let array = submit("shard", &shard_log("%a"), &[format!("--array=0-{}", self.cluster.shards - 1)])?;
        // Without the second option it would wait for ever after a task that has failed.
        let waits = [format!("--dependency=afterok:{}", array.number), "--kill-on-invalid-dep=yes".to_owned()];
        // Of several clusters that the options name, it must go to the array's.
        let merge = submit("merge", MERGE_LOG, &Vec::from_iter(waits.into_iter().chain(array.cluster_option())))?;
        files::write(&self.folder.join(JOBS), &serde_json::to_vec(jobs).expect("ids are plain data"))?;
        listener(Progress::Note(format!(
            "submitted the shards as job {} and their merge as job {}. The logs are in {}",
            array.number,
            merge.number,
            self.folder.display()
        )));
        Ok([array, merge])
    }

    fn watch(&self, jobs: &[JobId; 2], stop: &AtomicBool, listener: Listener) -> Result<Merged, Error> {
        let (started, shards) = (Instant::now(), u64::from(self.cluster.shards));
        let (mut shown, mut done) = (String::new(), 0);
        listener(Progress::Stage(Stage::OnSlurm, Some(shards + 1)));
        loop {
            match queue::statuses(jobs) {
                // A controller that restarts has not lost the jobs.
                Err(error) => listener(Progress::Warning(format!("{error}. Still waiting"))),
                Ok(statuses) => {
                    let (tasks, merge): (Vec<_>, Vec<_>) = statuses.iter().partition(|one| one.job == jobs[0].number);
                    if let Some(failed) = tasks.iter().find(|task| task.state == State::Failed) {
                        let index = failed.task.unwrap_or_default();
                        let name = format!("shard {index}/{shards}, job {}_{index},", failed.job);
                        return Err(self.failure(&name, &failed.text, &shard_log(index)));
                    }
                    // Slurm forgets a job some minutes after its end.
                    let left = Vec::from_iter(tasks.into_iter().filter(|task| task.state != State::Done));
                    let Some(merge) = merge.first().filter(|merge| merge.state == State::Unfinished) else {
                        listener(Progress::Advance(shards + 1 - done));
                        return self.answer(&jobs[1], merge.first().map_or("unknown", |merge| &merge.text));
                    };
                    let now = shards.saturating_sub(left.len() as u64).max(done);
                    listener(Progress::Advance(now - std::mem::replace(&mut done, now)));
                    let summary = summary(done, &left, merge);
                    if summary != shown {
                        listener(Progress::Note(summary.clone()));
                        shown = summary;
                    }
                }
            }
            let next = Instant::now() + (started.elapsed() / 20).clamp(PAUSES[0], PAUSES[1]);
            while Instant::now() < next {
                if stop.load(Ordering::Relaxed) {
                    return Err(Error::Interrupted);
                }
                thread::sleep(Duration::from_millis(50));
            }
        }
    }

    /// What the merge has printed, once it has ended in this `state`.
    fn answer(&self, merge: &JobId, state: &str) -> Result<Merged, Error> {
        // Listing the folder makes a network file system look for names that are new.
        _ = fs::read_dir(&self.folder).map(Iterator::count);
        let answer = fs::read(self.folder.join(ANSWER)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        answer.ok_or_else(|| self.failure(&format!("the merge, job {},", merge.number), state, MERGE_LOG))
    }

    fn failure(&self, name: &str, state: &str, log: &str) -> Error {
        let path = self.folder.join(log);
        let log = match fs::read(&path) {
            Ok(bytes) => {
                let text = String::from_utf8_lossy(&bytes);
                let last = Vec::from_iter(text.lines().skip(text.lines().count().saturating_sub(LOG_LINES)));
                format!("Its log, {}, ends:\n  {}", path.display(), last.join("\n  "))
            }
            Err(_) => {
                format!("It wrote no log to {}. If it ran, check that every node sees that folder.", path.display())
            }
        };
        Error::Slurm(format!(
            "{name} has the state {state}. {log}\nThe same command goes on from the segments that are finished"
        ))
    }
}

/// After a hang-up the jobs go on, and a second lot would do their work again.
fn refuse_running_jobs(folder: &Path) -> Result<(), Error> {
    let jobs = fs::read(folder.join(JOBS)).ok().and_then(|bytes| serde_json::from_slice::<[JobId; 2]>(&bytes).ok());
    let Some(jobs) = jobs else { return Ok(()) };
    if queue::statuses(&jobs)?.iter().all(|job| job.state != State::Unfinished) {
        return Ok(());
    }
    let numbers = queue::numbers(&jobs).join(" ");
    Err(Error::Slurm(format!(
        "earlier jobs are still proving this run. Wait for their proof, or run `scancel {numbers}`"
    )))
}

fn shard_log(index: impl std::fmt::Display) -> String {
    format!("shard-{index}.log")
}

/// Such as `shards: 1 done, 1 pending (Resources), 2 running`.
fn summary(done: u64, left: &[&Status], merge: &Status) -> String {
    let mut counts = BTreeMap::<_, u32>::new();
    left.iter().for_each(|task| *counts.entry(&task.text).or_default() += 1);
    let others = String::from_iter(counts.iter().map(|(state, count)| format!(", {count} {state}")));
    if left.is_empty() {
        format!("all shards are done, and the merge is {}", merge.text)
    } else {
        format!("shards: {done} done{others}")
    }
}
