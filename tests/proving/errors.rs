//! Mistakes get a clear error and a non-zero status, and leave earlier results as they were.

use std::fs;

use crate::harness::{HEIGHT, Project, dataset, elf, turn};

#[test]
fn bad_files_and_options_change_nothing() {
    let (_turn, project) = (turn(), Project::trained("counter"));
    let (json, train) = (elf("json"), dataset("counter", "train"));
    project.write("text", "not a guest, and not JSON");
    project.write("broken.json", "{");
    let cases: [(&[&str], &str); 16] = [
        (&["record", "missing.elf"], "cannot read missing.elf"),
        (&["record", "text"], "not an RV32IM ELF"),
        (&["record", env!("CARGO_BIN_EXE_optiprof")], "not an RV32IM ELF"),
        (&["record", "guest.elf", "--input", "missing"], "cannot read missing"),
        (&["record", "guest.elf", "--input", "broken.json"], "--input-format raw"),
        (&["record", "guest.elf", "--config", "text"], "invalid OpenVM configuration"),
        (&["record", "guest.elf"], "past the end of its input"),
        (&["record", "guest.elf", "--input", "text", "--max-instructions", "50"], "--max-instructions"),
        (&["record", &json, "--input", "text"], "the input is not JSON"),
        (&["tune", &json, "--input", &dataset("json", "train"), "--test", "text"], "panicked"),
        (&["tune", "guest.elf", "--input", "text", "text"], "two different inputs"),
        (&["synthesize", "--min-hit", "1.5"], "--min-hit"),
        (&["synthesize", "--log-stacked-height", "30"], "from 19 to 24"),
        (&["prove", "--input", &train], "one run"),
        (&["prove", "--input", "text", "--output", "text"], "overwrite"),
        (&["verify", "missing"], "cannot read missing"),
    ];
    cases.into_iter().for_each(|(arguments, words)| project.refuses(arguments, 2, words));
    project.refuses(&["measure", "--dir", "elsewhere"], 2, "optiprof record");
}

#[test]
fn chips_for_another_build_are_refused() {
    let (_turn, project) = (turn(), Project::trained("counter"));
    project.write("input", [1]);
    let set = project.json(&["measure", "--input", "input"])["set"].as_str().unwrap().to_owned();
    fs::copy(elf("divide"), project.path("guest.elf")).unwrap();
    for command in [&["synthesize"][..], &["measure", "--input", "input"], &["prove", "--input", "input"]] {
        project.refuses(command, 2, "another build");
    }
    project.json(&["record", "guest.elf", "--input", "input"]);
    project.refuses(&["prove", "--input", "input"], 2, "another build");
    // The earlier set is whole, with its own copy of the guest.
    assert_eq!(project.json(&["measure", "--input", "input", "--set", &set])["set"], set);
    project.write(&format!("optiprof/sets/{set}/chips.json"), "{}");
    project.refuses(&["measure", "--input", "input", "--set", &set], 2, "damaged");
}

#[test]
fn a_changed_configuration_and_an_unbounded_set_do_not_prove() {
    let (_turn, project) = (turn(), Project::new());
    let config = "[app_vm_config.rv32i]\n[app_vm_config.rv32m]\n[app_vm_config.io]\n";
    project.write("openvm.toml", config);
    project.write("input", [1]);
    project.json(&["record", &elf("counter"), "--input", &dataset("counter", "train"), "--config", "openvm.toml"]);
    project.json(&["synthesize", "--unbounded", "--log-stacked-height", HEIGHT]);
    assert_eq!(project.json(&["measure", "--input", "input"])["unbounded"], true);
    project.refuses(&["prove", "--input", "input"], 2, "--unbounded");
    project.write("openvm.toml", format!("{config}[app_vm_config.keccak]\n"));
    project.refuses(&["measure", "--input", "input"], 2, "openvm.toml has changed");
}

#[test]
fn a_folder_of_someone_elses_files_is_left_alone() {
    let project = Project::new();
    fs::create_dir(project.path("profile")).unwrap();
    project.write("profile/notes", "mine");
    project.refuses(&["record", &elf("counter"), "--input", "profile", "--dir", "."], 2, "not optiprof's");
}
