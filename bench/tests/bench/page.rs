//! `optiprof-bench page`.

use std::fs;
use std::os::unix::fs::symlink;

use crate::harness::{BENCH_FOLDER, Scratch};

#[test]
fn the_page_of_figures_is_what_the_committed_results_give() {
    let scratch = Scratch::new();
    scratch.refuses("page docs", "holds no results");
    symlink(format!("{BENCH_FOLDER}/results"), scratch.path("results")).unwrap();
    assert!(scratch.run("page docs").status.success());
    for file in ["figures.md", "sha256-time.svg", "sha256-memory.svg"] {
        let committed = fs::read_to_string(format!("{BENCH_FOLDER}/../docs/{file}")).unwrap();
        let advice = "run `optiprof-bench page docs --results bench/results`";
        assert!(scratch.read(&format!("docs/{file}")) == committed, "{file} is out of date: {advice}");
    }
}
