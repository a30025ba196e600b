//! `optiprof-bench all`.

use crate::harness::{Scratch, figures};

/// An `optiprof` whose run is as long as its input, and whose memory before aggregation is the square of that.
const OPTIPROF: &str = r#"
echo "$1" >>"$LOG"
n=$(wc -c <test)
echo "{\"inputs\": [{\"instructions\": $n, \"public_values\": \"00\", \"optimised\": {\"segments\": 1}}],
       \"factors\": {\"riscv_cells\": 2, \"cost\": 2}, \"hit_rate\": 1, \"public_values\": \"${REVEALED:-00}\",
       \"verification_seconds\": 1, \"recursion_key_seconds\": 0, \"aggregation_seconds\": 0,
       \"app_peak_bytes\": $((n * n))}"
"#;

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_script("optiprof", OPTIPROF);
    scratch
}

#[test]
fn growth_beyond_the_run_misses_and_finished_cases_are_not_run_again() {
    let scratch = scratch();
    scratch.run("all crc --cases usual --binary optiprof");
    let commands = ["record", "synthesize", "check", "measure", "prove", "verify", "explain", "report"];
    assert_eq!(scratch.take_log(), commands);

    let output = scratch.run("all crc --cases usual,tenfold --binary optiprof");
    assert_eq!((scratch.take_log(), output.status.code()), (commands.map(String::from).into(), Some(1)));
    let answer = figures(&output);
    let growth = |name: &str| answer["crc tenfold"][name].as_f64().unwrap();
    assert!((growth("prove_memory_growth") - 10.0).abs() < 1e-6 && growth("verify_in_prove_time_growth") < 0.11);
    assert_eq!(answer["crc usual"]["kilobytes_of_run"], 5.5);

    scratch.write_script("optiprof", &format!("{OPTIPROF}# Another build.\n"));
    scratch.run("all crc --cases usual --only explain --binary optiprof");
    assert_eq!(scratch.take_log(), ["record", "synthesize", "measure", "explain"]);
    scratch.run("page .");
    let page = scratch.read("figures.md");
    let seconds = page.lines().skip_while(|line| *line != "### Seconds").find(|line| line.contains("crc usual"));
    let filled = seconds.unwrap().split('|').filter(|cell| cell.trim().parse::<f64>().is_ok());
    assert_eq!(filled.count(), 4, "the earlier build's figures are gone from the row");
}

#[test]
fn a_proof_of_other_public_values_is_an_error_and_its_case_is_not_done() {
    let scratch = scratch();
    let arguments = "all crc --cases small --binary optiprof";
    let output = scratch.command(arguments).env("REVEALED", "01").output().unwrap();
    crate::harness::assert_refusal(&output, "other public values");
    scratch.take_log();
    assert!(scratch.run(arguments).status.success() && scratch.take_log().contains(&"prove".to_owned()));
}

#[test]
fn the_largest_real_file_is_tested_on_and_no_copy_of_it_is_profiled() {
    let (scratch, list) = (scratch(), |items: usize| format!("[{}0]", "0,".repeat(items)));
    let arguments = "all json --cases real --only explain --files files --binary optiprof";
    scratch.write("files/broken.json", &list(3_000)[1..]);
    scratch.write("files/huge.json", list(400_000));
    ["a/large.json", "b/large.json"].iter().for_each(|name| scratch.write(&format!("files/{name}"), list(2_000)));
    scratch.refuses(arguments, "fewer than two .json files");
    scratch.write("files/small.json", list(1_000));
    assert_eq!(figures(&scratch.run(arguments))["json on large.json"]["kilobytes_of_run"], 4.003);
}
