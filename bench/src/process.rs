//! Runs one command as a process of its own, and notes what it took.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};
use wait4::Wait4;

/// How long a process runs between two looks at it.
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

pub struct Ran {
    pub status: ExitStatus,
    pub was_stopped: bool,
    pub seconds: f64,
    /// With those that it waited for.
    pub cpu_seconds: f64,
    /// Of the largest process among it and those that it waited for.
    pub peak_bytes: u64,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// A process that is still running.
pub struct Running<'a> {
    pid: Pid,
    started: Instant,
    stderr: &'a Path,
    system: System,
}

impl Running<'_> {
    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    pub fn has_said(&self, line: &str) -> bool {
        fs::read_to_string(self.stderr).is_ok_and(|said| said.lines().any(|said| said == line))
    }

    /// With its descendants.
    pub fn resident_bytes(&mut self) -> u64 {
        self.family().into_iter().map(Process::memory).sum()
    }

    fn family(&mut self) -> Vec<&Process> {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let lineage = |pid| std::iter::successors(Some(pid), |&pid| self.system.process(pid)?.parent());
        self.system.processes().values().filter(|process| lineage(process.pid()).any(|pid| pid == self.pid)).collect()
    }
}

/// As soon as `must_stop` says so, the process and its descendants are killed.
pub fn run(command: &mut Command, mut must_stop: impl FnMut(&mut Running) -> bool + Send) -> Result<Ran> {
    let folder = tempfile::tempdir()?;
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| folder.path().join(name));
    command.stdin(Stdio::null()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
    // A child's peak starts from what it had before `exec`. With this hook it is forked, and so has only our heap.
    // SAFETY: the hook does nothing.
    unsafe { command.pre_exec(|| Ok(())) };
    let started = Instant::now();
    let child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let mut running = Running { pid: Pid::from_u32(child.id()), started, stderr: &stderr, system: System::new() };
    let (alive, ended) = mpsc::channel::<()>();
    let (usage, seconds, was_stopped) = thread::scope(|scope| {
        let watcher = scope.spawn(move || {
            while ended.recv_timeout(BETWEEN_LOOKS) == Err(RecvTimeoutError::Timeout) {
                if must_stop(&mut running) {
                    running.family().into_iter().for_each(|process| _ = process.kill());
                    return true;
                }
            }
            false
        });
        let (usage, seconds) = (child.wait4(), started.elapsed().as_secs_f64());
        drop(alive);
        (usage, seconds, watcher.join().expect("the watcher does not panic"))
    });
    let usage = usage?;
    Ok(Ran {
        status: usage.status,
        was_stopped,
        seconds,
        cpu_seconds: (usage.rusage.utime + usage.rusage.stime).as_secs_f64(),
        peak_bytes: usage.rusage.maxrss,
        stdout: fs::read(stdout)?,
        stderr: String::from_utf8_lossy(&fs::read(stderr)?).into_owned(),
    })
}
