use std::collections::BTreeSet;

use optiprof_profiler::{MAX_WEIGHT, MAX_WINDOWS, Profile, TABLES, WINDOW_LENGTH, record, record_each};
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
    let (recorded, failures) = record_each(&counting(), 3, |run| load(run).map(Some), 100_000, |_| {});
    assert_eq!((recorded, failures.into_keys().collect()), (profile(&[5, 200]), vec![1]));
}

fn run_of(windows: u32) -> Profile {
    profile(&[windows * WINDOW_LENGTH / 3])
}

#[test]
fn profiles_that_merge_one_by_one_are_sampled_evenly() {
    let (mut merged, each) = (Profile::default(), run_of(60));
    (0..48).for_each(|_| merged.merge(each.clone(), 1).unwrap());
    let offsets = BTreeSet::from_iter(merged.windows.iter().map(|window| window.offset));
    let early = merged.windows.iter().filter(|window| window.run < 24).count();
    assert!(offsets.len() > 55 && (160..224).contains(&early), "{} {early}", offsets.len());
}

#[test]
fn a_weight_multiplies_the_counts_and_the_share_of_the_sample() {
    // The sample has room for all of the heavy run, for some of it, and for both runs.
    for (light, heavy, weight) in [(500, 20, 50), (500, 250, 4), (30, 10, 7)] {
        let (mut merged, other) = (run_of(light), run_of(heavy));
        let executions = merged.cells[&LOOP].executions + u64::from(weight) * other.cells[&LOOP].executions;
        merged.merge(other, weight).unwrap();
        assert_eq!(merged.cells[&LOOP].executions, executions);
        let mut stood_for = [0.0; 2];
        for (window, weight) in merged.windows.iter().zip(merged.window_weights()) {
            stood_for[window.run as usize] += weight * f64::from(window.instructions) / f64::from(WINDOW_LENGTH);
        }
        let errors = [stood_for[0] / f64::from(light), stood_for[1] / f64::from(heavy * weight)];
        assert!(errors.iter().all(|error| (0.85..1.15).contains(error)), "{errors:?}");
        assert!(Profile::from_tables(merged.to_tables(), &counting()).unwrap() == merged);
    }
}

#[test]
fn a_weight_past_the_limit_changes_nothing() {
    let (mut heavy, mut own) = (Profile::default(), profile(&[5]));
    heavy.merge(profile(&[7]), MAX_WEIGHT).unwrap();
    assert!(own.merge(heavy, 2).is_err() && own == profile(&[5]));
}
