//! The commands, from end to end.

use std::fs;

use optiprof_datasets::Guest;
use serde_json::Value;

use crate::harness::{HEIGHT, Project, dataset, elf, files, turn};

/// Proves `input` with and without chips. Both must verify, agree, and have the sizes that `measure` gives.
fn prove_both_ways(project: &Project, input: &[u8]) -> Value {
    project.write("input", input);
    let measured = project.json(&["measure", "--input", "input"]);
    let run = &measured["inputs"][0];
    for (vm, flags) in [("optimised", &[][..]), ("stock", &["--stock"])] {
        let proved = project.json(&[&["prove", "--input", "input", "--output", vm], flags].concat());
        let verified = project.json(&["verify", vm]);
        assert_eq!((&verified["verified"], &verified["vm"]), (&true.into(), &vm.into()));
        assert!([&proved, &verified].iter().all(|answer| answer["public_values"] == run["public_values"]));
        assert!(
            ["cells", "messages", "segments"].iter().all(|size| proved[size] == run[vm][size]),
            "{proved} {}",
            run[vm]
        );
        assert!(proved["seconds"].as_f64() > Some(0.0) && proved["peak_bytes"].as_u64() > Some(1 << 20));
        assert!(["cpu_seconds", "verification_seconds"].iter().all(|time| proved[time].as_f64() > Some(0.0)));
        let is_timed = |part| proved[part].as_f64().is_some_and(|part| Some(part) < proved["seconds"].as_f64());
        assert!(["execution_seconds", "trace_seconds"].into_iter().all(|part| is_timed(part) == (vm == "optimised")));
        assert!(
            ["message_fields", "constraint_nodes"]
                .iter()
                .all(|size| run[vm][size].as_u64() > proved["messages"].as_u64())
        );
    }
    measured
}

fn word(answer: &Value, index: usize) -> u32 {
    u32::from_str_radix(&answer["inputs"][0]["public_values"].as_str().unwrap()[8 * index..][..8], 16)
        .unwrap()
        .swap_bytes()
}

#[test]
fn a_counter_past_255_misses_its_guard_and_verifies() {
    let (_turn, project) = (turn(), Project::trained("counter"));
    assert!(project.json(&["measure", "--input", &dataset("counter", "test")])["hit_rate"].as_f64() >= Some(0.95));
    let input = Guest::Counter.generate(700, 99);
    let measured = prove_both_ways(&project, &input);
    assert!(measured["hit_rate"].as_f64() < Some(0.7), "{measured}");
    let hash = input
        .iter()
        .zip(0u32..)
        .fold(0u32, |hash, (&byte, counter)| hash.wrapping_mul(31).wrapping_add(counter ^ u32::from(byte)));
    assert_eq!(word(&measured, 0), hash);
}

#[test]
fn a_division_by_zero_falls_back_and_verifies() {
    let (_turn, project) = (turn(), Project::trained("divide"));
    let mut input = Guest::Divide.generate(180, 99);
    project.write("usual", &input);
    let usual = project.json(&["measure", "--input", "usual"]);
    input.iter_mut().step_by(30).for_each(|divisor| *divisor = 0);
    let measured = prove_both_ways(&project, &input);
    assert_eq!(word(&measured, 1), 6);
    assert!(
        (0.3..usual["coverage"].as_f64().unwrap()).contains(&measured["coverage"].as_f64().unwrap()),
        "{measured} {usual}"
    );
}

#[test]
fn a_real_guest_in_several_segments_has_the_measured_sizes() {
    let (_turn, project) = (turn(), Project::new());
    project.json(&["record", &elf("json"), "--input", &dataset("json", "train/0-6000.json")]);
    let made = project.json(&["synthesize", "--log-stacked-height", HEIGHT, "--max-chips", "12", "--max-memory", "4"]);
    project.limit_messages(made["folder"].as_str().unwrap(), 1 << 21);
    let measured = prove_both_ways(&project, &Guest::Json.generate(3_000, 99));
    assert!(
        ["optimised", "stock"].iter().all(|vm| measured["inputs"][0][vm]["segments"].as_u64() > Some(1)),
        "{measured}"
    );
}

#[test]
fn tampered_proofs_and_proofs_of_other_programs_are_rejected() {
    let (_turn, counter, divide) = (turn(), Project::trained("counter"), Project::trained("divide"));
    counter.write("input", [1, 2, 3]);
    for flags in [&[][..], &["--stock"]] {
        counter.json(&[&["prove", "--input", "input", "--output", "proof"], flags].concat());
        let proof = fs::read(counter.path("proof")).unwrap();
        divide.write("proof", &proof);
        divide.refuses(&["verify", "proof"], 1, "does not verify");
        for place in [0, proof.len() / 3, proof.len() / 2, proof.len() - 60] {
            counter.write("tampered", [&proof[..place], &[proof[place] ^ 1], &proof[place + 1..]].concat());
            counter.refuses(&["verify", "tampered"], 1, "does not verify");
        }
        counter.write("tampered", &proof[..proof.len() / 2]);
        let answer: Value = serde_json::from_slice(&counter.run(&["verify", "tampered", "--json"]).stdout).unwrap();
        assert_eq!(answer["verified"], false);
    }
}

#[test]
fn an_aggregated_proof_verifies_under_its_own_set_only() {
    let (_turn, project) = (turn(), Project::trained("counter"));
    project.write("input", Guest::Counter.generate(300, 99));
    let first = project.json(&["synthesize", "--log-stacked-height", HEIGHT, "--max-chips", "3"]);
    let proved = project.json(&["prove", "--input", "input", "--aggregate", "--output", "proof"]);
    let verified = project.json(&["verify", "proof"]);
    assert_eq!((&verified["aggregated"], &verified["public_values"]), (&true.into(), &proved["public_values"]));

    let (ours, stock) = (project.json(&["commit"]), project.json(&["commit", "--stock"]));
    assert!(ours["app_exe_commit"] == stock["app_exe_commit"] && ours["app_vm_commit"] != stock["app_vm_commit"]);
    let second = project.json(&["synthesize", "--log-stacked-height", HEIGHT, "--max-chips", "2"]);
    project.refuses(&["verify", "proof"], 1, "--set");
    assert_eq!(project.json(&["verify", "proof", "--set", first["set"].as_str().unwrap()])["verified"], true);
    for name in ["agg.vk", "baseline.json"] {
        let [from, to] = [&first, &second].map(|set| project.path(set["folder"].as_str().unwrap()).join(name));
        fs::copy(from, to).unwrap();
    }
    project.refuses(&["verify", "proof"], 2, "another set");
}

#[test]
fn tune_holds_inputs_out_and_races_both_provers() {
    let (_turn, project) = (turn(), Project::new());
    let tuned =
        project.json(&["tune", &elf("divide"), "--input", &dataset("divide", "train"), "--log-stacked-height", HEIGHT]);
    assert_eq!((tuned["profiled"].as_u64(), tuned["inputs"].as_array().unwrap().len()), (Some(4), 2));
    assert!(tuned["factors"]["riscv_cells"].as_f64() > Some(1.5), "{tuned}");
    assert_eq!(tuned["race"]["stock"]["public_values"], tuned["race"]["optimised"]["public_values"]);
    assert_eq!(project.json(&["verify", tuned["race"]["optimised"]["proof"].as_str().unwrap()])["verified"], true);
}

#[test]
fn every_guest_gains_on_inputs_that_it_was_not_trained_on() {
    for (guest, least) in [("json", 7.0), ("regex", 2.5), ("sort", 7.0), ("sha256", 14.0)] {
        let (_turn, project) = (turn(), Project::trained(guest));
        let measured = project.json(&["measure", "--input", &dataset(guest, "test")]);
        assert!(
            measured["factors"]["riscv_cells"].as_f64() > Some(least) && measured["hit_rate"].as_f64() > Some(0.9),
            "{measured}"
        );
        if guest == "sha256" {
            let run = &measured["inputs"][0];
            assert_eq!(
                run["public_values"],
                optiprof_program::digest(&fs::read(run["name"].as_str().unwrap()).unwrap())
            );
        }
    }
}

#[test]
fn the_same_profile_gives_the_same_files() {
    let (_turn, [first, second]) = (turn(), [(); 2].map(|()| Project::trained("divide")));
    assert!(files(&first.path("optiprof/sets")) == files(&second.path("optiprof/sets")));
}
