//! The profile's tables, one at a time among the others of a real profile.

#![no_main]

use optiprof_fuzz::fixture;
use optiprof_profiler::Profile;
use optiprof_program::{Config, Program};

/// In the order of `optiprof_profiler::TABLES`.
const TABLES: [&[u8]; 5] = [
    fixture!("profile/runs.parquet"),
    fixture!("profile/cells.parquet"),
    fixture!("profile/edges.parquet"),
    fixture!("profile/windows.parquet"),
    fixture!("profile/accesses.parquet"),
];

thread_local! {
    static PROGRAM: Program = Program::from_elf(&Vec::from(fixture!("profile/guest.elf")), Config::default()).unwrap();
}

/// The bytes take the place of the table that is nearest in length.
fn read(bytes: &[u8]) {
    let mut tables = TABLES.map(<[u8]>::to_vec);
    *tables.iter_mut().min_by_key(|table| table.len().abs_diff(bytes.len())).unwrap() = bytes.to_vec();
    PROGRAM.with(|program| _ = Profile::from_tables(tables, program));
}

optiprof_fuzz::target!(|bytes| read(bytes));
