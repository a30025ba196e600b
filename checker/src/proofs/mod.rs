//! Proofs of the checker's own rules: by trying every case where there are few, and by z3 where there are not.

mod exhaustive;
mod laws;
mod theorems;

use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};

/// z3's answer to each question of the script. `None` where z3 is missing, which only CI does not allow.
fn z3(script: &str) -> Option<Vec<String>> {
    let mut solver = match Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound && std::env::var_os("CI").is_none() => {
            // Straight to the stream, since the harness hides what a passing test prints.
            writeln!(std::io::stderr(), "NOT PROVED: this test needs z3. Install it, and run the test again.").unwrap();
            return None;
        }
        solver => solver.expect("z3 runs"),
    };
    let mut input = solver.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(script.as_bytes()).unwrap());
        solver.wait_with_output().unwrap()
    });
    Some(String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect())
}

/// Shows that the premises can hold, and that the claim holds whenever they do. `premises` is a script.
fn prove(name: &str, premises: &str, claim: &str) -> Option<()> {
    let script = format!("{premises} (check-sat) (reset) {premises} (assert (not {claim})) (check-sat)");
    assert_eq!(z3(&script)?, ["sat", "unsat"], "{name}");
    Some(())
}
