//! Profiles that grow: appended to, weighted and merged.

use std::{fs, thread};

use optiprof_profiler::{Profile, TABLES, record};
use optiprof_program::testing::assemble;
use optiprof_program::{Config, Input, Program};
use optiprof_synthesizer::{Options, synthesize};

use crate::harness::{Project, dataset, elf};

const INPUTS: [&str; 4] = ["0-60", "1-110", "2-150", "3-170"];

fn record_into(project: &Project, folder: &str, inputs: &[&str], options: &[&str]) -> [String; 2] {
    let inputs = Vec::from_iter(inputs.iter().map(|name| dataset("counter", &format!("train/{name}.bin"))));
    let inputs = Vec::from_iter(inputs.iter().map(String::as_str));
    project.text(&[&["record", &elf("counter"), "--dir", folder], options, &["--input"], &inputs].concat())
}

fn profile_in(folder: &std::path::Path) -> Profile {
    let program = Program::from_elf(&fs::read(elf("counter")).unwrap(), Config::default()).unwrap();
    Profile::from_tables(TABLES.map(|name| fs::read(folder.join(name)).unwrap()), &program).unwrap()
}

fn weights(project: &Project, folder: &str) -> Vec<u32> {
    profile_in(&project.path(folder).join("profile")).runs.iter().map(|run| run.weight).collect()
}

#[test]
fn appending_gives_the_profile_of_all_the_inputs_and_takes_each_once() {
    let project = Project::new();
    record_into(&project, "whole", &INPUTS, &[]);
    record_into(&project, "grown", &INPUTS[..1], &["--append"]);
    record_into(&project, "grown", &INPUTS[1..], &["--append"]);
    let [_, said] = record_into(&project, "grown", &INPUTS[2..], &["--append", "--weight", "9"]);
    assert!(said.contains("3-170.bin is in the profile already"), "{said}");
    assert!(profile_in(&project.path("whole/profile")) == profile_in(&project.path("grown/profile")));

    // Only a profile of an earlier build is given up.
    for command in ["record", "tune"] {
        project.refuses(
            &[command, &elf("counter"), "--dir", "grown", "--input", "0x0107", "0x0108"],
            2,
            "would replace it",
        );
    }
    assert_eq!(project.json(&["record", &elf("divide"), "--dir", "grown", "--input", "0x0107"])["total_runs"], 1);
}

#[test]
fn commands_that_append_at_once_neither_lose_a_run_nor_repeat_one() {
    let project = &Project::new();
    thread::scope(|scope| {
        for input in [INPUTS; 2].concat() {
            scope.spawn(move || record_into(project, "shared", &[input], &["--append"]));
        }
    });
    assert_eq!(weights(project, "shared"), [1; 4]);
}

#[test]
fn profiles_merge_with_their_weights_and_each_once() {
    let project = Project::new();
    record_into(&project, "east", &INPUTS[..2], &["--weight", "2"]);
    record_into(&project, "west", &INPUTS[2..3], &[]);
    record_into(&project, "optiprof", &INPUTS[3..], &[]);
    let merged = project.json(&["merge-profiles", "east", "west/profile", "east", "--weight", "3"]);
    assert_eq!((&merged["runs"], &merged["total_runs"]), (&3.into(), &4.into()));
    assert!(project.text(&["merge-profiles", "optiprof"])[1].contains("left out"));
    assert_eq!(weights(&project, "optiprof"), [1, 6, 6, 3]);
    project.json(&["merge-profiles", "west", "--dir", "fresh"]);
    assert!(profile_in(&project.path("west/profile")) == profile_in(&project.path("fresh/profile")));
    assert!(!String::from_utf8(project.read("fresh/profile/manifest.json")).unwrap().contains("counter.elf"));

    project.json(&["record", &elf("divide"), "--input", "0x0107", "--dir", "other"]);
    let cases: [(&[&str], &str); 6] = [
        (&["merge-profiles", "other"], "different builds"),
        (&["merge-profiles", "east", "other", "--dir", "new"], "other and east are of different builds"),
        (&["record", &elf("divide"), "--input", "0x0107", "--append"], "different builds"),
        (&["merge-profiles", "east", "nowhere"], "nowhere holds no profile"),
        (&["merge-profiles", "east", "--dir", "west", "--weight", "600000"], "at most 1000000"),
        (&["record", &elf("counter"), "--weight", "0"], "from 1 to"),
    ];
    cases.into_iter().for_each(|(arguments, words)| project.refuses(arguments, 2, words));
}

#[test]
fn profiles_of_the_first_and_the_fourth_format_merge() {
    let (project, fourth) = (Project::stored(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-4"));
    let first = profile_in(&project.path("optiprof/profile"));
    project.json(&["merge-profiles", fourth]);
    let merged = profile_in(&project.path("optiprof/profile"));
    assert_eq!(merged.runs[..first.runs.len()], first.runs);
    assert_eq!(weights(&project, "optiprof")[first.runs.len()..], [1, 5]);
}

#[test]
fn a_heavier_input_gets_the_only_chip() {
    let spin = |name: &str, operation: &str| {
        format!("{name}: {operation} x3, x3, x1; addi x1, x1, -1; bne x1, x0, {name}; exit 0")
    };
    let source = format!(
        "input; lw x1, 0(x31); andi x2, x1, 1; bne x2, x0, odd; {}; {}",
        spin("even", "add"),
        spin("odd", "sub")
    );
    let program = assemble(&source, Config::default());
    let run =
        |turns: u32| record(&program, 1, |_| Ok(Input::from_bytes("", &turns.to_le_bytes())), 1 << 20, |_| {}).unwrap();
    let chosen = [1, 20].map(|weight| {
        let mut profile = run(3000);
        profile.merge(run(601), weight).unwrap();
        let set =
            synthesize(&program, &profile, &Options { max_chips: 1, shapes: false, ..Options::default() }, &|| {});
        set.chips[0].start()
    });
    assert_eq!(chosen[1], chosen[0] + 16);
}
