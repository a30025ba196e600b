//! `prove --slurm` on a real cluster of two nodes. `scripts/with-slurm` starts one.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::Value;

use crate::harness::{Project, files, turn, wait_for};
use crate::shards::{kept_segments, long_run};

/// Neither a shell nor Slurm may read anything into it.
const FOLDER: &str = "it's $HOME %j";

/// What it prints.
fn call(command: &[&str]) -> String {
    let output = Command::new(command[0]).args(&command[1..]).output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The jobs with this comment, in these states.
fn jobs(comment: &str, states: &str) -> Vec<String> {
    let listed = call(&["squeue", "--noheader", "--array", "--states", states, "--format=%k %i"]);
    listed.lines().filter_map(|line| line.strip_prefix(comment)).map(|id| id.trim().to_owned()).collect()
}

/// Its jobs have this comment, which shows that options reach `sbatch`.
fn submit(project: &Project, shards: &str, comment: &str) -> Child {
    let output = format!("{FOLDER}/proof");
    project.spawn(&[
        "prove",
        "--input",
        "input",
        "--slurm",
        shards,
        "--output",
        &output,
        "--json",
        "--",
        "--comment",
        comment,
    ])
}

fn wait_for_a_segment(project: &Project, child: &mut Child, shard: &str) {
    let is_own = |path: &PathBuf| path.to_string_lossy().contains(shard);
    wait_for("a segment", || {
        assert_eq!(child.try_wait().unwrap(), None);
        kept_segments(&project.path(FOLDER)).into_iter().find(is_own)
    });
}

/// Its status, stdout and stderr.
fn finish(child: Child) -> (Option<i32>, String, String) {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code(), stdout, stderr)
}

fn assert_proved(project: &Project, child: Child) -> String {
    let (status, stdout, stderr) = finish(child);
    assert_eq!(status, Some(0), "{stderr}");
    let (merged, proof) = (serde_json::from_str::<Value>(&stdout).unwrap(), format!("{FOLDER}/proof"));
    let measured = project.json(&["measure", "--input", "input"]);
    assert_eq!(project.json(&["verify", &proof])["public_values"], measured["inputs"][0]["public_values"]);
    assert_eq!(merged["proof"], proof);
    assert_eq!(files(&project.path(FOLDER)).len(), 1, "the jobs' folder is gone");
    stderr
}

#[test]
#[ignore = "needs a cluster, which scripts/with-slurm starts"]
fn a_task_is_killed_midway_and_the_proof_still_verifies() {
    let (_turn, project) = (turn(), long_run());
    let mut child = submit(&project, "2", "killed");
    wait_for_a_segment(&project, &mut child, "0-of-2");
    let task = jobs("killed", "running").into_iter().find(|id| id.ends_with("_0")).unwrap();
    let job = call(&["squeue", "--noheader", "--jobs", &task, "--format=%A"]);
    let is_the_worker = |pid: &&str| {
        let [command, variables] =
            ["cmdline", "environ"].map(|file| fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default());
        let has = |bytes: &[u8], word: &str| bytes.split(|&byte| byte == 0).any(|own| own == word.as_bytes());
        has(&command, "0/2") && has(&variables, &format!("SLURM_JOB_ID={}", job.trim()))
    };
    let processes = Vec::from_iter(
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().into_string().ok()),
    );
    call(&["sh", "-c", "kill -KILL $0", processes.iter().map(String::as_str).find(is_the_worker).unwrap()]);
    let resumed = |(path, bytes): &(PathBuf, Vec<u8>)| {
        path.ends_with("shard-0.log") && String::from_utf8_lossy(bytes).contains("that were proved before")
    };
    wait_for("the worker to go on", || logs(&project).into_iter().find(resumed));

    let progress = assert_proved(&project, child);
    assert!(progress.contains("2 running") && progress.contains("all shards are done"), "{progress}");
}

fn logs(project: &Project) -> Vec<(PathBuf, Vec<u8>)> {
    let folders =
        fs::read_dir(project.path(FOLDER)).unwrap().flatten().filter_map(|entry| fs::read_dir(entry.path()).ok());
    let paths = folders.flatten().flatten().map(|entry| entry.path());
    paths.filter_map(|path| fs::read(&path).ok().map(|bytes| (path, bytes))).collect()
}

#[test]
#[ignore = "needs a cluster, which scripts/with-slurm starts"]
fn ctrl_c_or_a_failed_task_cancels_the_jobs_and_the_next_try_goes_on() {
    let (_turn, project) = (turn(), long_run());
    let is_over = |comment| jobs(comment, "pending,running,completing").is_empty().then_some(());
    let mut child = submit(&project, "3", "interrupted");
    wait_for_a_segment(&project, &mut child, "0-of-3");
    let (status, _, stderr) = finish(submit(&project, "3", "twice"));
    assert!(status == Some(2) && stderr.contains("earlier jobs are still proving"), "{stderr}");
    call(&["sh", "-c", "kill -INT $0", &child.id().to_string()]);
    let (status, _, stderr) = finish(child);
    assert_eq!(status, Some(130), "{stderr}");
    wait_for("the jobs to end", || is_over("interrupted"));
    assert!(jobs("interrupted", "cancelled").len() >= 3);

    // No worker can write its shard where a folder is.
    let folder = fs::read_dir(project.path(FOLDER)).unwrap().next().unwrap().unwrap().path();
    _ = fs::remove_file(folder.join("1-of-3/shard"));
    fs::create_dir_all(folder.join("1-of-3/shard")).unwrap();
    let (status, _, stderr) = finish(submit(&project, "3", "failing"));
    assert_eq!(status, Some(2), "{stderr}");
    for words in ["shard 1/3, job", "has the state failed", "shard-1.log", "cannot write 1-of-3/shard"] {
        assert!(stderr.contains(words), "{stderr}");
    }
    wait_for("the jobs to end", || is_over("failing"));

    fs::remove_dir(folder.join("1-of-3/shard")).unwrap();
    assert_proved(&project, submit(&project, "3", "again"));
}

#[test]
#[ignore = "needs a cluster, which scripts/with-slurm starts"]
fn what_slurm_cannot_take_is_refused() {
    let project = Project::stored();
    project.refuses(&["prove", "--input", "input", "--slurm", "2", "--output", "a\\b"], 2, "has a backslash");
    let (status, _, stderr) =
        finish(project.spawn(&["prove", "--input", "input", "--slurm", "2", "--", "--partition=absent"]));
    assert!(status == Some(2) && stderr.contains("invalid partition"), "{stderr}");
}
