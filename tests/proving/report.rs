//! The report, in a real browser.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{HEIGHT, Project, dataset, elf, turn};

/// The guest's hot function is renamed to this, which is as long as its symbol.
const NAME: &str = "</script><img src=x><!--&lt;";
const SYMBOL: &str = "_RNvCsibE18OyQv2X_3crc5crc32";

/// What the page's own script and then `script` leave in `found`, or `None` where there is no browser.
fn browse(project: &Project, script: &str) -> Option<Value> {
    let page = String::from_utf8(project.read("optiprof/report.html")).unwrap();
    let errors = "<head><script>const errors = []; onerror = (message) => errors.push(message);</script>";
    let probe = format!(
        "<script>const found = {{ errors }};</script><script>{script}</script>
         <script>document.documentElement.textContent = `@@${{Array.from(new TextEncoder().encode(JSON.stringify(found)), (byte) => byte.toString(16).padStart(2, '0')).join('')}}@@`;</script>"
    );
    project.write("probed.html", page.replacen("<head>", errors, 1) + &probe);
    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
    browser.args([
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
        "--window-size=1280,900",
        "--dump-dom",
    ]);
    browser.args((project.path("").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", project.path("browser").display()));
    let Ok(output) = browser.arg(format!("file://{}", project.path("probed.html").display())).output() else {
        assert!(std::env::var_os("CI").is_none(), "CI must have chromium");
        eprintln!("skipped: there is no chromium");
        return None;
    };
    let dump = String::from_utf8_lossy(&output.stdout);
    let encoded = dump.split("@@").nth(1).unwrap_or_else(|| panic!("{output:?}"));
    Some(serde_json::from_slice(&hex::decode(encoded).unwrap()).unwrap())
}

#[test]
fn the_report_draws_sorts_searches_and_keeps_a_name_as_text() {
    let (_turn, project, mut guest) = (turn(), Project::new(), fs::read(elf("crc")).unwrap());
    let symbol = guest.windows(SYMBOL.len()).rposition(|bytes| bytes == SYMBOL.as_bytes()).unwrap();
    guest[symbol..][..SYMBOL.len()].copy_from_slice(NAME.as_bytes());
    project.write("guest.elf", guest);
    project.json(&["record", "guest.elf", "--input", &dataset("counter", "train")]);
    let made = project.json(&["synthesize", "--log-stacked-height", HEIGHT]);
    assert_eq!(project.json(&["report", "--no-ladder"])["measured"], false);
    let estimated = browse(&project, "found.headline = byId('headline').textContent;");

    let measured = project.json(&["measure", "--input", &dataset("counter", "test")]);
    let ladder = project.json(&["report"])["ladder"].clone();
    let rungs = Vec::from_iter(ladder["rungs"].as_array().unwrap().iter().map(|rung| rung["riscv_cells"].as_f64()));
    assert!(ladder["estimated"] == false && rungs.len() == 4 && rungs[0] < rungs[1] && rungs[1] < rungs[3], "{ladder}");
    assert_eq!(rungs[3], measured["factors"]["riscv_cells"].as_f64());
    assert!(!String::from_utf8(project.read("optiprof/report.html")).unwrap().contains("7-180.bin"));

    let Some(found) = browse(&project, include_str!("report.js")) else { return };
    let estimated = estimated.unwrap();
    assert!(estimated["errors"] == json!([]) && estimated["headline"].as_str().unwrap().contains("estimated"));
    assert_eq!((&found["errors"], &found["foreign"]), (&json!([]), &0.into()), "{found}");
    assert_eq!(found["factor"], format!("{:.1}x", rungs[3].unwrap()));
    assert_eq!((&found["bars"], &found["listed"], &found["drawn"]), (&json!([4, 6]), &made["chips"], &true.into()));
    assert!(found["tile"].as_str().unwrap().starts_with(NAME) && found["cell"] == NAME, "{found}");
    assert_eq!((&found["sorted"], &found["searched"]), (&json!([true, true]), &json!([0, 1, true])));

    let [text, _] = project.text(&["explain", found["opened"].as_str().unwrap()]);
    let shown = found["explanation"].as_str().unwrap();
    assert!(
        text.lines().take(4).eq(shown.lines().take(4)) && shown.contains(&format!("main.rs:6 in {NAME}")),
        "{shown}"
    );
}
