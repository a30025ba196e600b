use optiprof_profiler::{MAX_WINDOWS, Profile, WINDOW_LENGTH, record};
use optiprof_program::testing::assemble;
use optiprof_program::{Config, Input, Program};

/// Eight instructions read the input, and the loop starts after one more.
const LOOP: u32 = 0x1000 + 4 * 9;

fn counting() -> Program {
    assemble("input; lw x2, 0(x31); again: addi x1, x1, 1; sw x1, 64(x0); bne x1, x2, again; exit 0", Config::default())
}

fn profile(counts: &[u32]) -> Profile {
    record(
        &counting(),
        counts.len(),
        |run| Ok(Input::from_bytes(format!("run {run}"), &counts[run].to_le_bytes())),
        u64::MAX,
        |_| {},
    )
    .unwrap()
}

#[test]
fn the_tables_are_exact() {
    let profile = profile(&[5, 200]);
    assert_eq!(profile.instructions(), 2 * 10 + 3 * 205);
    assert_eq!(Vec::from_iter(profile.edges), [((LOOP + 8, LOOP), 203), ((LOOP + 8, LOOP + 12), 2)]);
    let increment = profile.cells[&LOOP];
    assert_eq!((increment.executions, increment.ones), (205, [0, 0xff, 0xff, 0xff]));
    // What it overwrites is always its own operand, which is its result less one.
    assert_eq!(increment.differences[1], increment.differences[2]);
    let ages: Vec<_> = profile.windows[0]
        .accesses
        .iter()
        .filter(|access| access.address == 64)
        .map(|access| (access.word, access.age))
        .collect();
    assert_eq!(ages, [(0, 0), (1, 3), (2, 3), (3, 3), (4, 3)]);
}

#[test]
fn a_long_run_keeps_a_bounded_sample_from_all_of_it() {
    let profile = profile(&[MAX_WINDOWS as u32 * WINDOW_LENGTH]);
    assert_eq!(profile.windows.len(), MAX_WINDOWS);
    let late = profile.windows.iter().filter(|window| window.offset > profile.instructions() / 2).count();
    assert!((MAX_WINDOWS / 3..2 * MAX_WINDOWS / 3).contains(&late));
}

#[test]
fn a_profile_comes_back_whole_from_parquet() {
    let (profile, folder) = (profile(&[7, 30_000]), tempfile::tempdir().unwrap());
    profile.save(folder.path()).unwrap();
    assert_eq!(Profile::load(folder.path()).unwrap(), profile);
    std::fs::write(folder.path().join("edges.parquet"), "PAR1").unwrap();
    assert!(Profile::load(folder.path()).unwrap_err().to_string().contains("edges.parquet"));
}
