//! Stored files: those of the first format keep working, and bad ones are refused by name.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::harness::{HEIGHT, Project, SET, SET_ID, dataset, elf, turn};

const SYNTHESIZE: &[&str] = &["synthesize"];
const MEASURE: &[&str] = &["measure", "--input", "input"];
const MEASURE_SET: &[&str] = &["measure", "--input", "input", "--set", SET_ID];
const VERIFY: &[&str] = &["verify", "optiprof/optimised.app.proof"];
const VERIFY_STARK: &[&str] = &["verify", "optiprof/optimised.stark.proof"];
const DEFAULT_CONFIG: &str = "[app_vm_config.rv32i]\n[app_vm_config.rv32m]\n[app_vm_config.io]\n";

/// Every stored file but the proofs, with a command that reads it.
fn stored_files() -> Vec<(String, &'static [&'static str])> {
    let profile = optiprof_profiler::TABLES.iter().chain(&["manifest.json", "guest.elf", "openvm.toml"]);
    let set = [
        ("manifest.json", VERIFY),
        ("guest.elf", MEASURE),
        ("openvm.toml", MEASURE),
        ("chips.json", MEASURE),
        ("app.vk", VERIFY),
        ("agg.vk", VERIFY_STARK),
        ("baseline.json", VERIFY_STARK),
    ];
    let mut files = vec![("optiprof/manifest.json".to_owned(), MEASURE)];
    files.extend(profile.map(|name| (format!("optiprof/profile/{name}"), SYNTHESIZE)));
    files.extend(set.map(|(name, command)| (format!("{SET}/{name}"), command)));
    files
}

fn edit(project: &Project, name: &str, from: &str, to: &str) {
    let text = String::from_utf8(project.read(name)).unwrap();
    assert!(text.contains(from), "{name} lacks {from}");
    project.write(name, text.replacen(from, to, 1));
}

#[test]
fn files_of_the_first_format_still_serve() {
    let (_turn, project) = (turn(), Project::stored());
    let [app, stark] = [VERIFY, VERIFY_STARK].map(|command| project.json(command));
    assert_eq!((&app["vm"], &stark["aggregated"]), (&"optimised".into(), &true.into()));
    assert_eq!(app["public_values"], stark["public_values"]);

    // `prove` derives the key from the stored chips, and `verify` reads the stored one.
    let input = dataset("counter", "test/7-180.bin");
    assert!(project.json(&["measure", "--input", &input])["coverage"].as_f64() > Some(0.5));
    project.json(&["prove", "--input", &input]);
    assert_eq!(project.json(VERIFY)["vm"], "optimised");
    assert_eq!(project.json(&["synthesize", "--max-chips", "1", "--log-stacked-height", HEIGHT])["chips"], 1);
}

#[test]
fn the_chips_of_an_earlier_format_are_planned_in_the_present_weights() {
    let set =
        optiprof::Workspace::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-2")).set(None).unwrap();
    let first = &set.chips().unwrap().chips[0];
    assert_eq!(first.planned_cost, optiprof_chip::cost::row(&first.circuit));
}

#[test]
fn a_set_serves_with_windows_line_ends() {
    let project = Project::stored();
    for name in ["manifest.json", "openvm.toml", "baseline.json", "../../manifest.json"] {
        let name = format!("{SET}/{name}");
        project.write(&name, String::from_utf8(project.read(&name)).unwrap().replace('\n', "\r\n"));
    }
    assert_eq!(project.json(MEASURE)["set"], SET_ID);
    assert_eq!(project.json(VERIFY_STARK)["verified"], true);
}

#[test]
fn a_truncated_or_foreign_file_is_refused_by_name() {
    let project = Project::stored();
    let proofs = [VERIFY, VERIFY_STARK].map(|command| (command[1].to_owned(), command));
    for (name, command) in stored_files().into_iter().chain(proofs) {
        let (whole, status) = (project.read(&name), if name.ends_with(".proof") { 1 } else { 2 });
        for bytes in
            [&[][..], &whole[..whole.len() / 2], br#"{"name": "a web app"}"#, &project.read("counter.elf")[1..]]
        {
            project.write(&name, bytes);
            project.refuses(command, status, &name);
        }
        project.write(&name, whole);
    }
}

#[test]
fn a_missing_file_or_a_pipe_is_refused_by_name() {
    let project = Project::stored();
    for name in ["manifest.json", "guest.elf", "openvm.toml", "chips.json"].map(|name| format!("{SET}/{name}")) {
        let path = project.path(&name);
        fs::rename(&path, project.path("aside")).unwrap();
        project.refuses(MEASURE, 2, &format!("{name} is missing"));
        nix::unistd::mkfifo(&path, nix::sys::stat::Mode::S_IRWXU).unwrap();
        project.refuses(MEASURE, 2, &format!("{name} is missing, or is not a regular file"));
        fs::rename(project.path("aside"), path).unwrap();
    }
}

#[test]
fn the_manifest_and_the_key_are_enough_to_judge_a_proof() {
    let project = Project::stored();
    fs::remove_dir_all(project.path("optiprof/profile")).unwrap();
    for name in ["guest.elf", "openvm.toml", "chips.json"] {
        fs::remove_file(project.path(&format!("{SET}/{name}"))).unwrap();
    }
    assert_eq!(project.json(VERIFY)["verified"], true);
    let mut proof = optiprof::Proof::from_bytes(&project.read(VERIFY[1])).unwrap();
    let optiprof::Proof::App(app) = &mut proof else { panic!("the fixture is not an app proof") };
    app.0.user_public_values.public_values.reverse();
    project.write(VERIFY[1], proof.to_bytes());
    project.refuses(VERIFY, 1, "does not verify");
}

#[test]
fn a_table_from_another_recording_is_refused_by_name() {
    let (project, earlier) = (Project::stored(), Project::stored());
    project.json(&["record", "counter.elf", "--input", "input"]);
    for name in optiprof_profiler::TABLES.map(|name| format!("optiprof/profile/{name}")) {
        let whole = project.read(&name);
        project.write(&name, earlier.read(&name));
        project.refuses(SYNTHESIZE, 2, &format!("{name} is damaged"));
        project.write(&name, whole);
    }
}

#[test]
fn a_changed_recursion_key_is_blamed_and_not_the_proof() {
    let (_turn, project, name) = (turn(), Project::stored(), format!("{SET}/baseline.json"));
    let mut baseline: Value = serde_json::from_slice(&project.read(&name)).unwrap();
    baseline["leaf_vk_commit"] = baseline["app_vk_commit"].clone();
    project.write(&name, baseline.to_string());
    project.refuses(VERIFY_STARK, 2, &format!("{name} is damaged"));
}

#[test]
fn a_later_format_is_neither_read_nor_replaced() {
    for (folder, later) in [("optiprof", 6), ("optiprof/profile", 5), (SET, 6)] {
        let (project, name) = (Project::stored(), format!("{folder}/manifest.json"));
        project.write(&name, format!(r#"{{"format": {later}, "unheard of": true}}"#));
        let writers: &[&[&str]] =
            if folder == SET { &[] } else { &[SYNTHESIZE, &["record", "counter.elf", "--input", "input"]] };
        for command in [MEASURE, VERIFY].iter().chain(writers) {
            project.refuses(command, 2, &format!("{name} has format {later}, which a later optiprof wrote"));
        }
    }
    let project = Project::stored();
    edit(&project, VERIFY_STARK[1], r#""v2.0""#, r#""v3.0""#);
    project.refuses(VERIFY_STARK, 1, "is of OpenVM \"v3.0\"");
}

#[test]
fn no_path_or_number_in_a_manifest_is_trusted() {
    let project = Project::stored();
    project.forge_manifest(SET, |_| {});
    project.json(MEASURE_SET);
    project.refuses(MEASURE, 2, "another set");

    let cases = [
        ("/parameters/n_stack", json!(u64::MAX)),
        ("/parameters/l_skip", json!(64)),
        ("/parameters/w_stack", json!(0)),
        ("/parameters/log_blowup", json!(40)),
        ("/parameters/whir/k", json!(0)),
        ("/parameters/whir/rounds", json!([])),
        ("/parameters/whir/rounds/0/num_queries", json!(1u64 << 40)),
        ("/parameters/logup/pow_bits", json!(64)),
        ("/parameters/logup/log_max_message_length", json!(4)),
        ("/limits/optimised/rows", json!(0)),
        ("/limits/optimised/cells", json!(1)),
        ("/limits/optimised/messages", json!(u64::MAX)),
        ("/limits/optimised/clock", json!(1 << 28)),
        ("/limits/stock_memory", json!(0)),
        ("/exe_commitment", json!(format!("0x{}", "ff".repeat(32)))),
        ("/format", json!(0)),
    ];
    for (place, value) in cases {
        let project = Project::stored();
        project.forge_manifest(SET, |manifest| *manifest.pointer_mut(place).unwrap() = value);
        project.refuses(MEASURE_SET, 2, &format!("{SET}/manifest.json is damaged"));
    }
    let project = Project::stored();
    project.forge_manifest(SET, |manifest| manifest["limits"]["optimised"]["stock_cells"] = json!(1));
    project.refuses(MEASURE_SET, 2, "out of range");

    let project = Project::stored();
    edit(&project, "optiprof/manifest.json", SET_ID, &format!("../sets/{SET_ID}"));
    project.refuses(MEASURE, 2, "optiprof/manifest.json is damaged");
    edit(&project, &format!("{SET}/manifest.json"), "0x000befee", "0x000befef");
    project.refuses(&[VERIFY, &["--set", SET_ID]].concat(), 2, "its id is not its digest");

    project.write("secret", "hunter2");
    edit(&project, "optiprof/profile/manifest.json", "null", r#""secret""#);
    let message = String::from_utf8(project.run(SYNTHESIZE).stderr).unwrap();
    assert!(message.contains("secret has changed") && !message.contains("hunter2"), "{message}");
}

#[test]
fn every_command_refuses_chips_that_are_stale() {
    let record: &[&str] = &["record", "counter.elf", "--input", "input", "--config", "openvm.toml"];
    let users =
        [MEASURE, &["prove", "--input", "input"], &["prove", "--input", "input", "--stock"], VERIFY, &["commit"]];
    let changes = [
        ("counter.elf", fs::read(elf("divide")).unwrap()),
        ("openvm.toml", format!("{DEFAULT_CONFIG}[app_vm_config.keccak]").into_bytes()),
    ];
    for (name, changed) in changes {
        let project = Project::stored();
        project.write("openvm.toml", DEFAULT_CONFIG);
        project.json(record);
        project.write("openvm.toml", format!("\u{feff}# The same settings\r\n{DEFAULT_CONFIG}"));
        project.json(VERIFY);

        project.write(name, changed);
        users
            .iter()
            .chain([&SYNTHESIZE])
            .for_each(|command| project.refuses(command, 2, &format!("{name} has changed")));
        project.json(record);
        users.iter().for_each(|command| project.refuses(command, 2, "Run `optiprof synthesize` again"));
        project.json(&[VERIFY, &["--set", SET_ID]].concat());
    }
}

#[test]
fn a_file_past_its_limit_is_refused_in_2_gib_of_address_space() {
    let mut project = Project::stored();
    // Each thread reserves address space, so their number must not depend on the machine.
    project.prelude = "ulimit -v 2097152; export RAYON_NUM_THREADS=2 POLARS_MAX_THREADS=2".to_owned();
    let named: [&[&str]; 7] = [
        &["record", "huge"],
        &["record", "counter.elf", "--config", "huge"],
        &["record", "counter.elf", "--input", "huge"],
        &["tune", "counter.elf", "--input", "huge"],
        &["measure", "--input", "huge"],
        &["prove", "--input", "huge"],
        &["verify", "huge"],
    ];
    project.write("huge", "");
    for (name, command) in stored_files().into_iter().chain(named.map(|command| ("huge".to_owned(), command))) {
        fs::rename(project.path(&name), project.path("aside")).unwrap();
        File::create(project.path(&name)).unwrap().set_len(3 << 30).unwrap();
        project.refuses(command, 2, &format!("{name} is larger than"));
        fs::rename(project.path("aside"), project.path(&name)).unwrap();
    }
    project.refuses(&["record", "counter.elf", "--config", "/dev/zero"], 2, "larger than 1 MiB");
}

#[test]
fn a_misspelt_setting_is_a_warning_and_an_impossible_one_an_error() {
    let project = Project::stored();
    let record = ["record", "counter.elf", "--input", "input", "--config", "my openvm.toml"];
    project.write("my openvm.toml", format!("{DEFAULT_CONFIG}[app_vm_config.kecak]"));
    let output = project.run(&record);
    let warning = "warning: my openvm.toml: OpenVM has no setting `app_vm_config.kecak`";
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains(warning), "{output:?}");

    project.write("my openvm.toml", DEFAULT_CONFIG.replace("32m]", "32m]\nrange_tuple_checker_sizes = [256, 3]"));
    project.refuses(&record, 2, "my openvm.toml: invalid OpenVM configuration: `range_tuple_checker_sizes`");
    project.write("my openvm.toml", b"\xff\xfe[\0");
    project.refuses(&record, 2, "Save it as UTF-8");
}
