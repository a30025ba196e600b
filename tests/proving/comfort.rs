//! Progress, hints, help, completions and dry runs.

use std::process::Command;

use optiprof_datasets::Guest;

use crate::harness::{Project, SET_ID, turn};

const MEASURE: [&str; 3] = ["measure", "--input", "input"];

#[test]
fn bars_are_for_terminals_and_quiet_leaves_only_the_result() {
    let project = Project::stored();
    let [result, said] = project.text(&MEASURE);
    assert!(said.contains("next: optiprof explain") && !said.contains(['\x1b', '\r']), "{said}");
    assert_eq!(project.text(&[&MEASURE[..], &["--quiet", "--jobs", "1"]].concat()), [result, String::new()]);

    project.write("long", vec![7; 400_000]);
    let in_terminal = |options: &str| {
        let command = format!("stty cols 100; '{}' measure --input long {options}", env!("CARGO_BIN_EXE_optiprof"));
        let mut script = Command::new("script");
        script.args(["-qec", &command, "/dev/null"]).env("TERM", "xterm").current_dir(project.path(""));
        String::from_utf8(script.output().unwrap().stdout).unwrap()
    };
    let shown = in_terminal("");
    assert!(shown.contains('█') && shown.contains(" of about "), "{shown}");
    assert!(!in_terminal("--quiet").contains("measuring"));
}

#[test]
fn the_next_command_runs_as_it_is_printed() {
    let (_turn, project) = (turn(), Project::stored());
    let [_, said] = project.text(&["record", "counter.elf", "--input", "input", "--dir", "it's $HOME"]);
    let next = said.lines().last().unwrap().strip_prefix("next: optiprof ").unwrap();
    let words = shlex::split(next).unwrap();
    assert_eq!(words, ["synthesize", "--dir", "it's $HOME"]);
}

#[test]
fn every_command_has_examples_that_parse_and_completions() {
    let project = Project::new();
    let [help, _] = project.text(&["--help"]);
    let commands = help.split("Commands:\n").nth(1).unwrap().lines().map_while(|line| line.split_whitespace().next());
    let commands = Vec::from_iter(commands.filter(|&command| command != "help"));
    assert!(commands.contains(&"explain"));
    let scripts = ["bash", "zsh", "fish"].map(|shell| project.text(&["completions", shell]));
    for command in commands {
        assert!(scripts.iter().all(|[script, said]| script.contains(command) && said.is_empty()));
        let [help, _] = project.text(&["help", command]);
        for example in help.split("Examples:\n").nth(1).unwrap().lines() {
            let words = shlex::split(example).unwrap();
            let words = Vec::from_iter(words[1..].iter().map(String::as_str).take_while(|&word| word != ">"));
            let said = String::from_utf8(project.run(&words).stderr).unwrap();
            assert!(words[0] == command && !said.contains("--help"), "{example}: {said}");
        }
    }
}

#[test]
fn a_dry_run_has_the_proofs_sizes_and_writes_nothing() {
    let (_turn, project) = (turn(), Project::stored());
    project.write("input", Guest::Counter.generate(700, 99));
    let proof = project.read("optiprof/optimised.app.proof");
    let (dry, measured) = (project.json(&["prove", "--input", "input", "--dry-run"]), project.json(&MEASURE));
    let run = &measured["inputs"][0];
    assert!(["cells", "messages", "segments"].iter().all(|size| dry[size] == run["optimised"][size]), "{dry} {run}");
    assert!(dry["public_values"] == run["public_values"] && project.read("optiprof/optimised.app.proof") == proof);
}

#[test]
fn a_new_set_names_the_one_before_and_a_change_of_height() {
    let (_turn, project) = (turn(), Project::stored());
    let [result, said] = project.text(&["synthesize", "--max-chips", "1", "--log-stacked-height", "20"]);
    assert!(
        result.contains(&format!("--set {SET_ID}")) && said.contains("--log-stacked-height, which is 19"),
        "{said}"
    );
    let sets = project.json(&["sets"])["sets"].as_array().unwrap().clone();
    let listed =
        sets.iter().map(|set| (set["set"] == SET_ID, set["current"] == true, set["log_stacked_height"].as_u64()));
    assert_eq!(Vec::from_iter(listed), [(false, true, Some(20)), (true, false, Some(19))]);
}
