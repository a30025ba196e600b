//! Guests that fail, on every input or on some.

use std::fs;

use serde_json::Value;

use crate::harness::{HEIGHT, Project, SET, SET_ID, dataset, elf, files, turn};

/// The guest `counter`, with these instructions at its entry point.
fn starting_with(code: &[u32]) -> Vec<u8> {
    let mut elf = fs::read(elf("counter")).unwrap();
    let word = |offset: usize| u32::from_le_bytes(elf[offset..][..4].try_into().unwrap()) as usize;
    let entry = word(24);
    let holds_entry = |&header: &usize| (word(header + 8)..word(header + 8) + word(header + 16)).contains(&entry);
    let header = (word(28)..).step_by(32).find(holds_entry).unwrap();
    let start = word(header + 4) + entry - word(header + 8);
    elf.splice(start..start + 4 * code.len(), code.iter().flat_map(|instruction| instruction.to_le_bytes()));
    elf
}

#[test]
fn every_command_that_runs_a_guest_says_how_it_failed() {
    let [exit_1, exit_7, next_read, count, jump_back, jump_here] =
        [0x0010_000b, 0x0070_000b, 0x0000_300b, 0x0010_8093, 0xffdf_f06f, 0x0000_006f];
    let cases: [(&[u32], &str); 5] = [
        (&[exit_1], "panicked or exited with code 1"),
        (&[exit_7], "exited with code 7"),
        (&[next_read, next_read], "past the end of its input"),
        (&[count, jump_back], "not ended after 100000 instructions. If it needs more, raise --max-instructions"),
        (&[jump_here], "never ends"),
    ];
    for (code, words) in cases {
        let (project, guest) = (Project::stored(), starting_with(code));
        project.write("failing.elf", &guest);
        project.write(&format!("{SET}/guest.elf"), &guest);
        project
            .forge_manifest(SET, |manifest| manifest["digests"]["program"] = optiprof_program::digest(&guest).into());
        let commands: [&[&str]; 5] = [
            &["record", "failing.elf"],
            &["tune", "failing.elf"],
            &["measure", "--set", SET_ID],
            &["prove", "--set", SET_ID],
            &["prove", "--set", SET_ID, "--stock"],
        ];
        for command in commands {
            project.refuses(&[command, &["--input", "input", "--max-instructions", "100000"]].concat(), 2, words);
        }
    }
}

#[test]
fn a_run_may_be_exactly_as_long_as_the_limit() {
    let (project, record) = (Project::stored(), ["record", "counter.elf", "--input", "input"]);
    let length = project.json(&record)["instructions"].as_u64().unwrap();
    project.json(&[&record[..], &["--max-instructions", &length.to_string()]].concat());
    project.refuses(&[&record[..], &["--max-instructions", &(length - 1).to_string()]].concat(), 2, "on input: ");
}

#[test]
fn failing_inputs_are_named_and_the_others_count() {
    let (_turn, project) = (turn(), Project::stored());
    for (name, source) in [("a", "0-60"), ("d", "1-110"), ("e", "2-150")] {
        project
            .write(&format!("my inputs/{name}"), fs::read(dataset("counter", &format!("train/{source}.bin"))).unwrap());
    }
    // The second is the one that `tune` would hold out.
    let bad = ["my inputs/b too long", "my inputs/c.json"];
    project.write(bad[0], vec![1; 100_000]);
    project.write(bad[1], r#"{"input": ["0x01"#);
    let partly = |command: &[&str]| -> Value {
        let output =
            project.run(&[command, &["--input", "my inputs", "--max-instructions", "50000", "--json"]].concat());
        let (answer, message): (Value, _) =
            (serde_json::from_slice(&output.stdout).unwrap(), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.code() == Some(2) && bad.iter().all(|name| message.contains(name)), "{message}");
        assert!(answer["failed"].as_array().unwrap().iter().map(|failure| &failure["name"]).eq(&bad), "{answer}");
        answer
    };

    let good = ["--input", "my inputs/a", "my inputs/d", "my inputs/e"];
    let (measured, expected) = (partly(&["measure"]), project.json(&[&["measure"][..], &good].concat()));
    assert!(["inputs", "factors"].iter().all(|key| measured[key] == expected[key]), "{measured} {expected}");

    assert_eq!(partly(&["record", "counter.elf"])["runs"], 3);
    let profile = files(&project.path("optiprof/profile"));
    project.json(&[&["record", "counter.elf"][..], &good].concat());
    assert!(profile == files(&project.path("optiprof/profile")));

    let tuned = partly(&["tune", "counter.elf", "--unbounded", "--log-stacked-height", HEIGHT]);
    assert_eq!((&tuned["profiled"], &tuned["inputs"][0]["name"]), (&2.into(), &"my inputs/d".into()));
}

#[test]
fn an_input_may_come_down_a_pipe() {
    let mut project = Project::stored();
    let from_file = project.json(&["record", "counter.elf", "--input", "input"]);
    project.prelude = "mkfifo pipe; cat input > pipe &".to_owned();
    assert_eq!(project.json(&["record", "counter.elf", "--input", "pipe"])["instructions"], from_file["instructions"]);
}
