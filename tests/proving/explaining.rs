//! `explain`, and drift in `measure`.

use optiprof_datasets::Guest;
use optiprof_explainer::{Basis, Evidence, Explainer, Observation, Subject};
use optiprof_program::testing::{assemble, random_input, random_program};
use optiprof_program::{Config, Input, Program};
use serde_json::Value;

use crate::harness::{Project, dataset, turn};
use crate::soundness::train;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[test]
fn a_counter_past_255_is_named_as_the_drift_and_fails_the_gate() {
    let (_turn, project) = (turn(), Project::trained("counter"));
    project.write("long", Guest::Counter.generate(700, 99));
    let usual = project.json(&["measure", "--input", &dataset("counter", "test"), "--fail-under", "1.01x"]);
    assert!(usual["passed"] == true && number(&usual["hit_rate"]) > 0.95, "{usual}");

    let least = (number(&project.json(&["measure", "--input", "long"])["factors"]["riscv_cells"]) + 0.001).to_string();
    let output = project.run(&["measure", "--input", "long", "--json", "--fail-under", &least]);
    let drifted: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &drifted["passed"]), (Some(1), &false.into()));
    assert!(number(&drifted["drift"]["expected_hit_rate"]) > number(&drifted["hit_rate"]) + 0.2, "{drifted}");
    let worst = &drifted["drift"]["chips"][0];
    assert!(worst["fact"].as_str().unwrap().starts_with("upper 3 bytes of a"), "{worst}");

    // The length is never below 256, and the counter is on 256 of its 700 turns.
    let chip = project.json(&["explain", &worst["chip"].to_string()]);
    let (length, counter) = (&chip["guard"][0], &chip["guard"][1]);
    assert!(length["text"] == worst["fact"] && length["held"] == 0.0, "{length}");
    assert!((0.33..0.4).contains(&number(&counter["held"])), "{counter}");
    assert_eq!(chip["circuit"]["columns"].as_array().unwrap().len() as f64, number(&chip["columns"]));
    let [text, _] = project.text(&["explain", &worst["chip"].to_string()]);
    assert!(
        text.contains("predicted taken") && text.contains("in counter::main") && text.contains("line-tables-only"),
        "{text}"
    );
}

#[test]
fn the_accounts_add_up_to_the_measurement_and_the_estimate_is_near() {
    let (_turn, project) = (turn(), Project::trained("divide"));
    let estimated = project.json(&["explain"]);
    let measured = project.json(&["measure", "--input", &dataset("divide", "train")]);
    let explained = project.json(&["explain"]);
    assert_eq!((&estimated["basis"]["kind"], &explained["basis"]["profiled"]), (&"estimated".into(), &6.into()));
    let (total, parts) = (&explained["total"], &measured["parts"]);
    let is_near = |a: f64, b: &Value, share: f64| (a / number(b) - 1.0).abs() < share;
    assert!(is_near(number(&total["after"]) - number(&total["on_stock"]), &parts["optimised"]["fused"]["cost"], 1e-9));
    // The fallback rows have hints among them too.
    assert!(is_near(number(&total["before"]), &parts["stock"]["fallback"]["cost"], 0.1), "{total} {parts}");
    assert!(is_near(number(&estimated["total"]["factor"]), &total["factor"], 0.2), "{} {total}", estimated["total"]);
    let savings = Vec::from_iter(explained["chips"].as_array().unwrap().iter().map(|chip| number(&chip["saving"])));
    assert!(
        savings.is_sorted_by(|a, b| a >= b)
            && is_near(1.0 / (1.0 - savings.iter().sum::<f64>()), &total["factor"], 0.02)
    );

    // A damaged measurement, or one of another set, counts as none.
    project.write(&format!("optiprof/measured/{}/measurement.json", measured["set"].as_str().unwrap()), "{}");
    assert_eq!(project.json(&["explain"]), estimated);
    project.json(&["measure", "--input", "0x0105"]);
    project.json(&["synthesize", "--max-chips", "1", "--log-stacked-height", "19"]);
    assert_eq!(project.json(&["explain"])["basis"]["kind"], "estimated");

    let reason = |subject: &str| project.json(&["explain", subject])["reason"]["name"].clone();
    assert_eq!([reason("read_vec"), reason("memcpy")], ["budget", "not profiled"]);
    let stretches = project.json(&["explain", "read_vec"])["stretches"].clone();
    let hint = stretches.as_array().unwrap().iter().find(|own| own["reason"]["name"] == "system instruction").unwrap();
    assert_eq!(reason(&format!("{:#x}", hint["pc"].as_u64().unwrap())), "system instruction");
    for (subject, words) in
        [("7", "no chip 7"), ("0x3", "no instruction"), ("nonsense", "no function"), ("std", "match")]
    {
        project.refuses(&["explain", subject], 2, words);
    }
}

#[test]
fn a_set_on_its_own_is_explained_by_inputs_and_left_as_it_is() {
    let project = Project::stored();
    let command = ["explain", "--dir", crate::harness::PUBLISHED];
    project.refuses(&command, 2, "Name some inputs with --input");
    assert_eq!(project.json(&[&command[..], &["--input", "input"]].concat())["basis"]["kind"], "measured");
    assert!(!project.path(crate::harness::PUBLISHED).join("measured").exists());

    project.write("optiprof/measured", "mine");
    assert!(project.text(&["measure", "--input", "input"])[1].contains("will need --input"));
    assert_eq!(project.read("optiprof/measured"), b"mine");
}

/// The instructions and the facts of every chip.
fn explained(program: &Program, inputs: [Input; 2]) -> [Vec<String>; 2] {
    let set = train(program, inputs);
    let observation = &Observation::new(&set);
    let explainer =
        Explainer::new(Evidence { program, elf: &[], set: &set, observation, basis: Basis::Estimated, profile: None });
    let mut found = [Vec::new(), Vec::new()];
    for number in 0..set.chips.len() {
        let explanation = explainer.explain(Some(&number.to_string())).unwrap();
        assert!(explanation.text(None).contains(&format!("Chip {number} is")));
        let Subject::Chip(chip) = explanation.subject else { panic!("{number} is not a chip") };
        found[0].extend(
            chip.path.into_iter().map(|step| format!("{} {}", step.instruction, step.note.unwrap_or_default())),
        );
        found[1].extend(chip.guard.into_iter().map(|fact| fact.text));
    }
    found
}

#[test]
fn a_path_and_its_facts_read_as_the_program_does() {
    let source = "input; add x9, x31, x0; slli x30, x30, 2; add x8, x9, x30
        again: lbu x10, 1(x9); sltiu x11, x10, -1; bgeu x0, x11, end; lw x12, 0(x9); mulhu x12, x12, x12
        srli x12, x12, 8; sh x12, -2(x9); addi x9, x9, 4; bne x9, x8, again; end: exit 0";
    let program = assemble(source, Config::default());
    let [path, facts] = explained(&program, [1, 2].map(|seed| random_input(seed, 1000, false)));
    for line in ["lbu a0, 1(s1) ", "sltiu a1, a0, -1 ", "bgeu zero, a1, 0x1050 predicted not taken", "sh a2, -2(s1) "] {
        assert!(path.iter().any(|own| own == line), "{line} is not in {path:?}");
    }
    assert!(path.iter().any(|own| own == "bne s1, s0, 0x102c predicted taken"), "{path:?}");
    for fact in ["s1 + 1 is 1 modulo 4", "upper 3 bytes of a0 are 0", "top byte of a2 is 0"] {
        assert!(facts.iter().any(|own| own == fact), "{fact} is not in {facts:?}");
    }
}

#[test]
fn every_chip_of_a_random_program_is_explained() {
    for seed in 0..3 {
        let program = assemble(&random_program(seed), Config::default());
        let [path, _] = explained(&program, [1, 2].map(|seed| random_input(seed, 400, false)));
        assert!(!path.is_empty() && path.iter().all(|line| !line.starts_with('(')), "seed {seed}");
    }
}
