use optiprof_profiler::{MAX_WINDOWS, Profile, TABLES, WINDOW_LENGTH, record, record_each};
use optiprof_program::testing::{assemble, random_input, random_program};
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
    for seed in 0..30 {
        let program = assemble(&random_program(seed), Config::default());
        let profile = record(&program, 2, |run| Ok(random_input(run as u64, 60, false)), 1 << 20, |_| {}).unwrap();
        assert_eq!(Profile::from_tables(profile.to_tables(), &program).unwrap(), profile, "seed {seed}");
    }
}

#[test]
fn a_table_of_another_recording_is_refused() {
    let [ours, other] = [profile(&[7, 30_000]), profile(&[9])].map(|profile| profile.to_tables());
    assert!(Profile::from_tables(ours.clone(), &counting()).is_ok());
    for (index, name) in TABLES.iter().enumerate() {
        let mut tables = ours.clone();
        tables[index] = other[index].clone();
        assert!(Profile::from_tables(tables, &counting()).unwrap_err().to_string().contains(name), "{name}");
    }
    assert!(Profile::from_tables(ours, &assemble("exit 0", Config::default())).is_err());
}

#[test]
fn a_run_that_fails_leaves_nothing_in_the_profile() {
    let load = |run: usize| Ok(Input::from_bytes(format!("run {}", run / 2), &[5, u32::MAX, 200][run].to_le_bytes()));
    let (recorded, failures) = record_each(&counting(), 3, load, 100_000, |_| {});
    assert_eq!((recorded, failures.into_keys().collect()), (profile(&[5, 200]), vec![1]));
}
