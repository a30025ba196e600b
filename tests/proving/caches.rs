//! What is kept to save time changes no result.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::Value;

use crate::harness::{HEIGHT, Project, dataset, turn};

#[test]
fn a_proof_is_the_same_with_the_kept_hashes_and_with_damaged_ones() {
    let (_turn, project) = (turn(), Project::trained("counter"));
    let hashed = |set: &Value| format!("optiprof/hashed/{}/leaves.bin", set["set"].as_str().unwrap());
    let first = fs::read_dir(project.path("optiprof/hashed")).unwrap().next().unwrap().unwrap().path();
    project.write("optiprof/hashed/notes/seal", "someone's own");
    let hashed = hashed(&project.json(&["synthesize", "--log-stacked-height", HEIGHT, "--max-chips", "2"]));
    assert!(!first.exists() && project.path("optiprof/hashed/notes/seal").exists());

    project.write("input", [1, 2, 3]);
    let prove = || {
        project.json(&["prove", "--input", "input", "--output", "proof"]);
        (project.read("proof"), project.path(&hashed).metadata().unwrap().ino())
    };
    let (whole, before) = (project.read(&hashed), project.path(&hashed).metadata().unwrap().ino());
    let (restored, after) = prove();
    assert_eq!(before, after, "the key was derived again");

    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 1;
    project.write(&hashed, damaged);
    assert!(prove().0 == restored && project.read(&hashed) == whole);
}

#[test]
fn the_ladders_sets_are_made_again_only_for_another_profile() {
    let (_turn, project) = (turn(), Project::trained("counter"));
    project.json(&["measure", "--input", &dataset("counter", "test")]);
    let report = || {
        let [answer, said] = project.text(&["report", "--json"]);
        (answer, said.contains("making a set"))
    };
    let (first, second) = (report(), report());
    assert_eq!((first.1, second), (true, (first.0, false)));
    project.write("more", [7; 50]);
    project.json(&["record", "guest.elf", "--append", "--input", "more"]);
    let (grown, is_made_again) = report();
    assert!(is_made_again);

    project.json(&["synthesize", "--log-stacked-height", HEIGHT, "--no-superblocks"]);
    let measured = project.json(&["measure", "--input", &dataset("counter", "test")]);
    let rung = &serde_json::from_str::<Value>(&grown).unwrap()["ladder"]["rungs"][2];
    assert_eq!(rung["riscv_cells"], measured["factors"]["riscv_cells"]);
}
