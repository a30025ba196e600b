//! What is written is private where it must be, and whole whatever happens to the writer.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use crate::harness::{Project, dataset, elf, files, turn};

const RECORD: &[&str] = &["record", "counter.elf", "--input", "input"];
/// An unbounded set needs no key, so it is quick to make.
const SYNTHESIZE: &[&str] = &["synthesize", "--unbounded"];

/// The kernel kills a process that writes a file past this many blocks of 512 bytes, as abruptly as `kill -9` does.
fn killed_at(blocks: u32) -> String {
    format!("umask 0; ulimit -c 0; ulimit -f {blocks}")
}

/// With the signal ignored the write fails instead, as on a full disk.
fn full_at(blocks: u32) -> String {
    format!("trap '' XFSZ; ulimit -f {blocks}")
}

fn is_private(folder: &Path) -> bool {
    let closed = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o077 == 0;
    closed(folder) && files(folder).keys().all(|name| closed(&folder.join(name)))
}

fn drafts(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.to_string_lossy().contains(".optiprof-draft-")).collect()
}

/// The files that `git add .` would take.
fn untracked(project: &Project) -> String {
    let git = |arguments: &[&str]| {
        let output = Command::new("git").args(arguments).current_dir(project.path("")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    git(&["init"]);
    git(&["ls-files", "--others", "--exclude-standard"])
}

#[test]
fn the_profile_is_its_owners_alone_and_git_ignores_it() {
    for own_list in [None, Some("*.log\n")] {
        let mut project = Project::stored();
        own_list.inspect(|list| project.write("optiprof/.gitignore", list));
        project.prelude = "umask 0".to_owned();
        project.json(RECORD);
        assert!(is_private(&project.path("optiprof/profile")));

        project.prelude = killed_at(20);
        project.run(RECORD);
        let [draft] = &drafts(&project.path("optiprof"))[..] else { panic!("the killed command left no draft") };
        assert!(is_private(draft) && draft.join("runs.parquet").exists());

        let untracked = untracked(&project);
        assert!(untracked.contains("chips.json") && !untracked.contains("profile") && !untracked.contains("draft"));
        assert!(own_list.is_none_or(|list| project.read("optiprof/.gitignore") == list.as_bytes()));
    }
}

#[test]
fn a_kill_or_a_full_disk_leaves_the_previous_files_whole() {
    let (_turn, mut project) = (turn(), Project::stored());
    project.json(RECORD);
    let prove: &[&str] = &["prove", "--input", "input"];
    // The last `synthesize` writes over the set that the one before it made.
    for (command, sizes) in [(RECORD, &[0, 1, 4, 20][..]), (prove, &[20]), (SYNTHESIZE, &[0, 20]), (SYNTHESIZE, &[20])]
    {
        for &blocks in sizes {
            let before = files(&project.path(""));
            project.prelude = killed_at(blocks);
            assert_eq!(project.run(command).status.signal(), Some(nix::libc::SIGXFSZ), "{command:?}");
            let (drafts, kept): (Vec<_>, Vec<_>) =
                files(&project.path("")).into_iter().partition(|(path, _)| path.to_string_lossy().contains("-draft-"));
            assert!(kept.into_iter().eq(before.clone()) && !drafts.is_empty(), "{command:?} {blocks}");

            // The next writer removes those drafts, and its own.
            project.prelude = full_at(blocks);
            let output = project.run(command);
            assert!(
                output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("cannot write")
            );
            assert!(files(&project.path("")) == before, "{command:?} {blocks}");
        }
        project.prelude.clear();
        if command == SYNTHESIZE {
            project.json(command);
        }
    }
}

#[test]
fn commands_that_share_a_folder_each_see_and_leave_it_whole() {
    let (_turn, project) = (turn(), Project::stored());
    let record = |guest| project.json(&["record", &elf(guest), "--input", &dataset(guest, "train")]);
    let sets = ["counter", "divide"].map(|guest| {
        record(guest);
        project.json(SYNTHESIZE)["set"].clone()
    });
    thread::scope(|scope| {
        let synthesize = || (0..3).for_each(|_| assert!(sets.contains(&project.json(SYNTHESIZE)["set"])));
        let synthesizers = [(); 2].map(|()| scope.spawn(synthesize));
        let recorders = ["counter", "divide"].map(|guest| scope.spawn(move || (0..15).for_each(|_| _ = record(guest))));
        while !synthesizers.iter().chain(&recorders).all(|thread| thread.is_finished()) {
            assert!(project.path("optiprof/profile").exists());
            thread::yield_now();
        }
    });
    assert!(sets.contains(&project.json(SYNTHESIZE)["set"]));
    assert!(["optiprof", "optiprof/sets"].iter().all(|folder| drafts(&project.path(folder)).is_empty()));
}

#[test]
fn another_machines_draft_stays_until_it_is_old() {
    let project = Project::stored();
    let [fresh, old] = ["fresh", "old"].map(|name| format!("optiprof/.optiprof-draft-elsewhere-{name}"));
    [&fresh, &old].iter().for_each(|draft| project.write(draft, "half"));
    fs::File::open(project.path(&old)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    project.json(RECORD);
    assert_eq!(drafts(&project.path("optiprof")), [project.path(&fresh)]);
}

#[test]
fn a_proof_never_replaces_a_pipe() {
    let project = Project::stored();
    nix::unistd::mkfifo(&project.path("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    project.refuses(&["prove", "--input", "input", "--output", "pipe"], 2, "cannot write pipe");
}
