//! `check` and `verify`, for someone who has only what a stranger published.

use std::fs;

use optiprof_chip::{ChipSet, Step};
use optiprof_program::digest;
use serde_json::Value;

use crate::harness::{PUBLISHED, Project, SET, SET_ID, elf, turn};

const CHECK: &[&str] = &["check", "--dir", PUBLISHED];

fn file(name: &str) -> String {
    format!("{PUBLISHED}/{name}")
}

/// Changes the chips as a forger would, who makes every digest fit.
fn forge_chips(project: &Project, change: impl FnOnce(&mut ChipSet)) {
    let mut set = serde_json::from_slice(&project.read(&file("chips.json"))).unwrap();
    change(&mut set);
    let chips = serde_json::to_vec(&set).unwrap();
    let mut derivations: Value = serde_json::from_slice(&project.read(&file("derivations.json"))).unwrap();
    derivations["chips_digest"] = digest(&chips).into();
    project.write(&file("derivations.json"), derivations.to_string());
    project.forge_manifest(PUBLISHED, |manifest| manifest["chips_digest"] = digest(&chips).into());
    project.write(&file("chips.json"), chips);
}

#[test]
fn a_new_set_passes_and_gives_its_published_commitment() {
    let (_turn, project) = (turn(), Project::trained("divide"));
    let published = project.json(&["commit"]);
    let commitment = published["app_vm_commit"].as_str().unwrap();
    let checked = project.json(&["check", &elf("divide"), "--commitment", &commitment.to_uppercase()]);
    assert!(checked["sound"] == true && checked["security_bits"].as_f64() >= Some(100.0));
    assert!(["app_exe_commit", "app_vm_commit"].iter().all(|key| checked[key] == published[key]));
    let another = published["app_exe_commit"].as_str().unwrap();
    project.refuses(&["check", "--commitment", another], 1, &format!("give the VM commitment {commitment}"));
    project.refuses(&["check", "--commitment", &commitment[..40]], 2, "64 hex digits");
}

#[test]
fn a_set_of_the_first_format_passes_for_its_own_guest_and_key_alone() {
    let (_turn, project) = (turn(), Project::stored());
    assert_eq!(project.json(&[CHECK, &["counter.elf", "--key", &file("app.vk")]].concat())["sound"], true);
    project.refuses(&[CHECK, &[&elf("divide")]].concat(), 1, "the checker rejects");
    project.refuses(&[CHECK, &["--key", &format!("{SET}/app.vk")]].concat(), 1, "is not the key that the chips give");
    project.refuses(&["synthesize", "--dir", PUBLISHED], 2, "is one chip set");
}

#[test]
fn a_set_of_the_second_format_has_shapes_and_gives_its_stored_key() {
    let (_turn, folder) = (turn(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-2"));
    let set: ChipSet = serde_json::from_slice(&fs::read(format!("{folder}/chips.json")).unwrap()).unwrap();
    assert!([true, false].iter().all(|&tile| set.shapes().any(|(_, chip)| chip.is_tile() == tile)));
    assert_eq!(Project::new().json(&["check", "--dir", folder])["sound"], true);
}

#[test]
fn a_set_of_the_third_format_has_gates_and_bridges_and_still_proves() {
    let (_turn, folder, project) =
        (turn(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-3"), Project::new());
    let set: ChipSet = serde_json::from_slice(&fs::read(format!("{folder}/chips.json")).unwrap()).unwrap();
    assert!(set.chips.iter().flat_map(|chip| &chip.circuit.constraints).any(|constraint| !constraint.cubes.is_empty()));
    assert!(set.chips.iter().any(|chip| chip.bridge().is_some()));
    assert!(fs::read_to_string(format!("{folder}/derivations.json")).unwrap().contains("Carries"));
    assert_eq!(project.json(&["check", "--dir", folder])["sound"], true);
    project.json(&["prove", "--dir", folder, "--output", "proof"]);
    assert_eq!(project.json(&["verify", "proof", "--dir", folder])["verified"], true);
}

#[test]
fn a_set_of_the_fifth_format_has_a_spare_hasher_and_gives_its_stored_key() {
    let (_turn, folder) = (turn(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-5"));
    let set: ChipSet = serde_json::from_slice(&fs::read(format!("{folder}/chips.json")).unwrap()).unwrap();
    assert!(set.spare_hasher);
    assert_eq!(Project::new().json(&["check", "--dir", folder])["sound"], true);
}

#[test]
fn a_forged_chip_is_found() {
    let project = Project::stored();
    forge_chips(&project, |set| set.chips[0].circuit.messages.retain(|message| !message.is_lookup()));
    project.refuses(CHECK, 1, "The first is chip 0");
    let answer: Value = serde_json::from_slice(&project.run(&[CHECK, &["--json"]].concat()).stdout).unwrap();
    assert_eq!(answer["sound"], false);
}

#[test]
fn a_forged_key_or_commitment_is_found() {
    let _turn = turn();
    let project = Project::stored();
    let key = project.read(&format!("{SET}/app.vk"));
    project.forge_manifest(PUBLISHED, |manifest| manifest["key_digest"] = digest(&key).into());
    project.write(&file("app.vk"), key);
    project.refuses(CHECK, 1, "app.vk is not the key that the chips give");

    let project = Project::stored();
    project.forge_manifest(PUBLISHED, |manifest| manifest["exe_commitment"] = format!("0x{:064}", 1).into());
    project.refuses(CHECK, 1, "another executable");

    let project = Project::stored();
    project.forge_manifest(PUBLISHED, |manifest| {
        let rounds = manifest["parameters"]["whir"]["rounds"].as_array_mut().unwrap();
        rounds.iter_mut().for_each(|round| round["num_queries"] = 20.into());
    });
    project.refuses(CHECK, 1, "bits of security");
}

#[test]
fn forged_keys_of_the_recursion_are_found() {
    let (_turn, project) = (turn(), Project::stored());
    for (name, words) in [("baseline.json", "has no agg.vk"), ("agg.vk", "not what the set's key gives")] {
        project.write(&file(name), project.read(&format!("{SET}/{name}")));
        project.refuses(CHECK, 2, words);
    }
}

#[test]
fn derivations_that_are_missing_cut_or_foreign_are_refused_by_name() {
    let (project, name) = (Project::stored(), file("derivations.json"));
    let whole = String::from_utf8(project.read(&name)).unwrap();
    for text in [&whole[..whole.len() / 2], &whole.replacen("digest\":\"", "digest\":\"0", 1), "{}"] {
        project.write(&name, text);
        project.refuses(CHECK, 2, &format!("{name} is damaged"));
    }
    project.refuses(&["check", "--set", SET_ID], 2, "derivations.json is missing");
}

#[test]
fn chips_that_cannot_be_run_are_refused_before_they_are() {
    let changes: [fn(&mut ChipSet); 4] = [
        |set| set.chips[0].next_pc.0 = u32::MAX,
        |set| set.chips[0].blocks.push(4),
        |set| set.chips[0].circuit.messages[0].fields.clear(),
        |set| {
            set.chips[0].steps[2..]
                .iter_mut()
                .filter(|step| matches!(step, Step::Constant(_)))
                .for_each(|step| *step = Step::Constant(1 << 20))
        },
    ];
    for change in changes {
        let project = Project::stored();
        forge_chips(&project, change);
        project.refuses(&["measure", "--dir", PUBLISHED, "--input", "input"], 2, "chips.json is damaged: in chip 0");
    }
}

#[test]
fn verify_needs_only_a_manifest_and_a_key_and_holds_the_proof_to_them() {
    let (_turn, project) = (turn(), Project::stored());
    for name in ["manifest.json", "app.vk"] {
        project.write(&format!("public/{name}"), project.read(&format!("{SET}/{name}")));
    }
    let verify = |folder| ["verify", "optiprof/optimised.app.proof", "--dir", folder];
    let verified = project.json(&verify("public"));
    assert_eq!(project.json(&[&verify(SET)[..], &["--guest", "counter.elf"]].concat()), verified);

    project.refuses(&verify(PUBLISHED), 1, "does not verify");
    project.refuses(&[&verify(SET)[..], &["--guest", &elf("divide")]].concat(), 1, "does not verify");
    project.refuses(&[&verify(SET)[..], &["--guest", "input"]].concat(), 2, "not an RV32IM ELF");
    fs::copy(elf("divide"), project.path("public/guest.elf")).unwrap();
    project.refuses(&verify("public"), 2, "guest.elf is damaged");

    // A proof that the key refuses is invalid, with or without the files that the stock VM's key is made from.
    fs::remove_file(project.path("public/guest.elf")).unwrap();
    let mut proof = project.read("optiprof/optimised.app.proof");
    let middle = proof.len() / 2;
    proof[middle] ^= 1;
    project.write("optiprof/optimised.app.proof", proof);
    project.refuses(&verify("public"), 1, "does not verify");
}
