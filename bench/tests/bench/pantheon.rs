//! `optiprof-bench pantheon`.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{BENCH_FOLDER, Scratch, figures};

/// `adapter NAME SECONDS [FILE]` claims that time for a proof of the file's digest.
const ADAPTER: &str = r#"
echo "$1 $(wc -c <"$MESSAGE")" >>"$LOG"
digest=$(sha256sum <"${3:-$MESSAGE}" | cut -c-64)
echo "{\"setup_seconds\": 1, \"prove\": {\"seconds\": $2, \"cpu_seconds\": 3}, \"verify_seconds\": 0.5,
       \"circuit_size\": 7000, \"proof_bytes\": 2048, \"digest\": \"$digest\"}"
"#;

/// Each system is a name, and more lines of its table.
fn listing(systems: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write_script("adapter", ADAPTER);
    let tables = systems.iter().map(|(name, lines)| format!("[[system]]\nname = '{name}'\n{lines}\n"));
    scratch.write("list", tables.collect::<String>());
    scratch
}

fn outcomes(answer: &Value, system: &str) -> Vec<Value> {
    let runs = answer["runs"].as_array().unwrap().iter().filter(|run| run["system"] == system);
    runs.map(|run| json!([run["bytes"], run["outcome"]])).collect()
}

#[test]
fn systems_take_turns_and_a_second_bench_runs_only_what_is_left() {
    let scratch =
        listing(&[("a", "run = './adapter a 2'\ninstall = 'echo install >>log'"), ("b", "run = './adapter b 4'")]);
    scratch.run("pantheon --list list --sizes 128,64 --rounds 1");
    assert_eq!(scratch.take_log(), ["install", "a 64", "b 64", "a 128", "b 128"]);
    let answer = figures(&scratch.run("pantheon b --list list --sizes 64,128 --rounds 2"));
    assert_eq!(scratch.take_log(), ["b 64", "b 128"]);
    let last = &answer["runs"][5];
    assert_eq!((&last["round"], &last["cpu_percent"], &last["circuit_size"]), (&json!(2), &json!(75.0), &json!(7000)));
    assert!(last["peak_bytes"].as_u64() > Some(0) && last["machine"].as_str().unwrap().contains("GiB"), "{last}");

    // Another version starts afresh.
    scratch.write("list", scratch.read("list") + "versions = 'b 2'\n");
    let answer = figures(&scratch.run("pantheon --list list --sizes 64 --rounds 1"));
    assert_eq!((scratch.take_log(), outcomes(&answer, "b").len()), (vec!["b 64".to_owned()], 1));
}

#[test]
fn a_bench_that_is_killed_keeps_its_finished_runs() {
    let stall =
        "run = '[ ! -e stall ] || { touch stalled; while [ -e stall ]; do sleep 0.02; done; exit; }; ./adapter b 1'";
    let scratch = listing(&[("a", "run = './adapter a 1'"), ("b", stall)]);
    scratch.write("stall", "");
    let mut bench = scratch.command("pantheon --list list --sizes 64 --rounds 1").spawn().unwrap();
    while !scratch.path("stalled").exists() && bench.try_wait().unwrap().is_none() {
        sleep(Duration::from_millis(10));
    }
    bench.kill().and_then(|()| bench.wait()).unwrap();
    assert_eq!(scratch.take_log(), ["a 64"]);
    fs::remove_file(scratch.path("stall")).unwrap();
    scratch.run("pantheon --list list --sizes 64 --rounds 1");
    assert_eq!(scratch.take_log(), ["b 64"]);
}

#[test]
fn passing_a_cap_is_a_result_and_ends_the_system_with_its_children() {
    let scratch = listing(&[
        ("slow", "run = 'sleep 1000 & echo $! >child; wait'"),
        ("greedy", "run = 'head -c 1000000000 /dev/zero | tail'"),
    ]);
    let slow = scratch.run("pantheon slow --list list --sizes 64,128 --max-seconds 1");
    assert_eq!((slow.status.code(), outcomes(&figures(&slow), "slow")), (Some(0), vec![json!([64, "over_time"])]));
    let state = fs::read_to_string(format!("/proc/{}/stat", scratch.read("child").trim())).unwrap_or_default();
    assert!(!state.contains("(sleep) S"), "{state}");
    let greedy = figures(&scratch.run("pantheon greedy --list list --sizes 64,128 --max-mib 128"));
    assert_eq!(outcomes(&greedy, "greedy"), [json!([64, "over_memory"])]);

    scratch.write("list", "[[system]]\nname = 'slow'\nrun = './adapter slow 1'");
    scratch.run("pantheon --list list --sizes 64 --rounds 1 --max-seconds 1");
    assert!(scratch.take_log().is_empty());
    scratch.run("pantheon --list list --sizes 64 --rounds 1");
    assert_eq!(scratch.take_log(), ["slow 64"]);
}

#[test]
fn a_wrong_digest_or_a_failure_gives_no_figure() {
    for (run, reason) in [
        ("./adapter a 1 list", "it proved a wrong digest"),
        ("./adapter a 1; exit 3", "it ended with exit status: 3"),
        ("echo {}", "its answer is not an adapter's JSON"),
    ] {
        let scratch = listing(&[("a", &format!("run = '{run}'"))]);
        scratch.refuses("pantheon --list list --sizes 64", reason);
        scratch.run("page docs");
        assert!(scratch.read("docs/figures.md").contains("| a | failed |"));
    }
}

#[test]
fn a_system_that_cannot_run_keeps_its_row_with_the_reason() {
    let scratch = listing(&[
        ("absent", "reason = 'no <b>package</b> | at all'"),
        ("broken", "run = './adapter broken 1'\ninstall = 'false'"),
        ("short", "run = './adapter short 1'\nmax_bytes = 64\nreason = 'too few powers'"),
    ]);
    assert!(scratch.run("pantheon --list list --sizes 64,128 --rounds 1").status.success());
    assert_eq!(scratch.take_log(), ["short 64"]);
    scratch.run("page docs");
    let page = scratch.read("docs/figures.md");
    let rows = [
        r"| Not run: no \<b\>package\</b\> \| at all |",
        "| Not run: its `install` ended with exit status: 1 |",
        "| At 128 B: too few powers |",
        "| absent | not run | not run |",
        "| short | 1 | not run |",
    ];
    rows.iter().for_each(|row| assert!(page.contains(row), "{row} in {page}"));
}

#[test]
fn medians_are_held_to_the_targets_and_plotted() {
    // Its three runs claim 9, 2 and 3 seconds.
    let ours = "role = 'ours'\nrun = 'echo >>count; ./adapter ours $(echo 9 2 3 | cut -d\" \" -f$(wc -l <count))'";
    let scratch = listing(&[
        ("ours", ours),
        ("extension", "role = 'extension'\nrun = './adapter extension 2'"),
        ("quick", "role = 'snark'\nrun = './adapter quick 12'"),
        ("slow", "role = 'snark'\nrun = './adapter slow 30'"),
        ("stark", "run = './adapter stark 1'"),
    ]);
    let output = scratch.run("pantheon --list list --sizes 65536");
    let judged = &figures(&output)["64 KiB"];
    assert_eq!((&judged["our_time_over_extension"], &judged["best_snark_time_over_ours"]), (&json!(1.5), &json!(4.0)));
    assert_eq!(output.status.code(), Some(1));
    scratch.run("page docs");
    let page = scratch.read("docs/figures.md");
    assert!(["| ours | 3 ±117% |", "*1.5* (≤ 1.25)", "| 4 (≥ 2) |"].iter().all(|cell| page.contains(cell)), "{page}");
    assert!(scratch.read("results/sha256-time.svg").contains("extension"));
}

#[test]
fn a_bad_list_or_table_gets_a_clear_error_and_is_left_alone() {
    listing(&[("a", "")]).refuses("pantheon --list list", "give it a `reason`");
    listing(&[("a", "rnu = 'true'")]).refuses("pantheon --list list", "unknown field `rnu`");
    listing(&[("a", "run = 'true'"); 2]).refuses("pantheon --list list", "two systems are named a");
    let scratch = listing(&[("a", "run = './adapter a 1'")]);
    scratch.refuses("pantheon --list missing", "list of systems in missing");
    scratch.refuses("pantheon b --list list", "Choose from a");
    scratch.write("results/pantheon.parquet", "not Parquet");
    scratch.refuses("pantheon --list list", "cannot read the results");
    assert_eq!(scratch.read("results/pantheon.parquet"), "not Parquet");
}

#[test]
fn the_listed_versions_are_the_locked_ones() {
    let read = |path: &str| fs::read_to_string(format!("{BENCH_FOLDER}/{path}")).unwrap();
    let crates = read("peers/Cargo.lock") + &read("../Cargo.lock");
    let npm: Value = serde_json::from_str(&read("peers/circom/package-lock.json")).unwrap();
    let list: toml::Table = read("peers/systems.toml").parse().unwrap();
    let runnable = list["system"].as_array().unwrap().iter().filter(|system| system.get("run").is_some());
    for package in runnable.flat_map(|system| system["versions"].as_str().unwrap().split(", ")) {
        let (name, version) = package.split_once(' ').unwrap();
        let is_crate = crates.contains(&format!("name = \"{name}\"\nversion = \"{version}\""));
        assert!(is_crate || npm["packages"][format!("node_modules/{name}")]["version"] == version, "{package}");
    }
}
