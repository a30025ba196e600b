//! The profile as Parquet tables.

use std::io::Cursor;

use optiprof_program::{Cpu, Program, without_panic};
use polars::prelude::*;

use crate::{Access, Cells, MAX_WINDOWS, Profile, Run, WINDOW_LENGTH, Window};

pub(crate) const RUNS: &str = "runs.parquet";
pub(crate) const CELLS: &str = "cells.parquet";
pub(crate) const EDGES: &str = "edges.parquet";
pub(crate) const WINDOWS: &str = "windows.parquet";
pub(crate) const ACCESSES: &str = "accesses.parquet";
/// The tables' file names, in the order in which their contents are passed.
pub const TABLES: [&str; 5] = [RUNS, CELLS, EDGES, WINDOWS, ACCESSES];

/// Far above `accesses.parquet`, the longest table. A few bytes of Parquet can claim any number of rows.
const MAX_ROWS: usize = 4 * MAX_WINDOWS * WINDOW_LENGTH as usize;

#[derive(Debug, thiserror::Error)]
#[error("{table}: {reason}")]
pub struct TableError {
    /// One of [`TABLES`].
    pub table: &'static str,
    pub reason: String,
}

/// The three groups of masks in `cells.parquet`, each with one column an operand.
fn mask_columns() -> [[String; 4]; 3] {
    let name = |index: usize| Cells::OPERANDS[index % 4];
    [
        std::array::from_fn(|index| format!("{}_ones", name(index))),
        std::array::from_fn(|index| format!("{}_zeros", name(index))),
        std::array::from_fn(|index| format!("{}_xor_{}", name(index), name(index + 1))),
    ]
}

impl Profile {
    /// The contents of each of [`TABLES`].
    pub fn to_tables(&self) -> [Vec<u8>; 5] {
        let Self { runs, cells, edges, windows } = self;
        let names: Vec<_> = runs.iter().map(|run| run.name.as_str()).collect();
        let lengths = longs("instructions", runs.iter().map(|run| run.instructions));
        let run_columns = vec![
            words("run", 0..runs.len() as u32),
            Column::new("name".into(), names),
            lengths,
            words("weight", runs.iter().map(|run| run.weight)),
            Column::new("digest".into(), Vec::from_iter(runs.iter().map(|run| run.digest.as_deref()))),
        ];

        let mut cell_columns = vec![words("pc", cells.keys().copied())];
        cell_columns.push(longs("executions", cells.values().map(|cells| cells.executions)));
        for (group, names) in mask_columns().iter().enumerate() {
            let masks = |cells: &Cells| [cells.ones, cells.zeros, cells.differences][group];
            cell_columns
                .extend((0..4).map(|index| words(&names[index], cells.values().map(|cells| masks(cells)[index]))));
        }

        let [pcs, targets] =
            [words("pc", edges.keys().map(|edge| edge.0)), words("target", edges.keys().map(|edge| edge.1))];
        let edge_columns = vec![pcs, targets, longs("count", edges.values().copied())];

        let of_window = |name: &str, field: &dyn Fn(&Window) -> u32| words(name, windows.iter().map(field));
        let mut window_columns = vec![
            words("window", 0..windows.len() as u32),
            of_window("run", &|window| window.run),
            longs("offset", windows.iter().map(|window| window.offset)),
            of_window("instructions", &|window| window.instructions),
            of_window("pc", &|window| window.start.pc),
        ];
        window_columns
            .extend((1..32).map(|index| of_window(&format!("x{index}"), &|window| window.start.registers[index])));

        let of_access = |name: &str, field: fn(&Access) -> u32| {
            words(name, windows.iter().flat_map(|window| &window.accesses).map(field))
        };
        let owners = windows.iter().zip(0..).flat_map(|(window, id)| std::iter::repeat_n(id, window.accesses.len()));
        let access_columns = vec![
            words("window", owners),
            of_access("pc", |access| access.pc),
            of_access("address", |access| access.address),
            of_access("word", |access| access.word),
            of_access("age", |access| access.age),
        ];
        [run_columns, cell_columns, edge_columns, window_columns, access_columns].map(write)
    }

    /// From the first of [`TABLES`] alone.
    pub fn runs_in(table: Vec<u8>) -> Result<Vec<Run>, TableError> {
        read(RUNS, table, |table| {
            let (names, lengths) = (table.column("name")?.str()?, read_longs(table, "instructions")?);
            // Formats 1 to 3 lack these columns.
            let digests = table.column("digest").ok().map(Column::str).transpose()?;
            let [weights] = if digests.is_some() { read_words(table, ["weight"])? } else { [vec![1; lengths.len()]] };
            let run = |row: usize| Run {
                name: names.get(row).unwrap_or_default().to_owned(),
                instructions: lengths[row],
                weight: weights[row],
                digest: digests.and_then(|digests| digests.get(row)).map(str::to_owned),
            };
            Ok((0..lengths.len()).map(run).collect())
        })
    }

    /// Refuses tables that cannot be a recording of `program`.
    pub fn from_tables(tables: [Vec<u8>; 5], program: &Program) -> Result<Self, TableError> {
        let [runs, cells, edges, windows, accesses] = tables;
        let runs = Self::runs_in(runs)?;
        let cells = read(CELLS, cells, |table| {
            let ([pcs], executions) = (read_words(table, ["pc"])?, read_longs(table, "executions")?);
            let [ones, zeros, differences] = mask_columns().map(|names| read_words(table, names));
            let groups = [ones?, zeros?, differences?];
            let cells = |row: usize| {
                let [ones, zeros, differences] =
                    groups.each_ref().map(|group| group.each_ref().map(|masks| masks[row]));
                (pcs[row], Cells { executions: executions[row], ones, zeros, differences })
            };
            Ok((0..pcs.len()).map(cells).collect())
        })?;
        let edges = read(EDGES, edges, |table| {
            let [pcs, targets] = read_words(table, ["pc", "target"])?;
            Ok(pcs.into_iter().zip(targets).zip(read_longs(table, "count")?).collect())
        })?;
        let mut windows: Vec<_> = read(WINDOWS, windows, |table| {
            let [run, instructions, pc] = read_words(table, ["run", "instructions", "pc"])?;
            let offset = read_longs(table, "offset")?;
            let saved: [_; 31] = read_words(table, std::array::from_fn(|index| format!("x{}", index + 1)))?;
            let window = |row: usize| {
                let registers = std::array::from_fn(|index| index.checked_sub(1).map_or(0, |index| saved[index][row]));
                let start = Cpu { pc: pc[row], registers };
                Window {
                    run: run[row],
                    offset: offset[row],
                    instructions: instructions[row],
                    start,
                    accesses: Vec::new(),
                }
            };
            Ok((0..run.len()).map(window).collect())
        })?;
        read(ACCESSES, accesses, |table| {
            let [owner, pc, address, word, age] = read_words(table, ["window", "pc", "address", "word", "age"])?;
            for row in 0..owner.len() {
                let window = windows.get_mut(owner[row] as usize);
                let window = window.ok_or_else(|| polars_err!(ComputeError: "an access has no row in {}", WINDOWS))?;
                window.accesses.push(Access { pc: pc[row], address: address[row], word: word[row], age: age[row] });
            }
            Ok(())
        })?;
        let profile = Self { runs, cells, edges, windows };
        profile.check_fit(program).map(|()| profile)
    }
}

fn words(name: &str, values: impl Iterator<Item = u32>) -> Column {
    UInt32Chunked::from_vec(name.into(), values.collect()).into_column()
}

fn longs(name: &str, values: impl Iterator<Item = u64>) -> Column {
    UInt64Chunked::from_vec(name.into(), values.collect()).into_column()
}

fn read_words<const N: usize>(table: &DataFrame, names: [impl AsRef<str>; N]) -> PolarsResult<[Vec<u32>; N]> {
    let mut columns = [const { Vec::new() }; N];
    for (column, name) in columns.iter_mut().zip(names) {
        *column = table.column(name.as_ref())?.u32()?.rechunk().cont_slice()?.to_vec();
    }
    Ok(columns)
}

fn read_longs(table: &DataFrame, name: &str) -> PolarsResult<Vec<u64>> {
    Ok(table.column(name)?.u64()?.rechunk().cont_slice()?.to_vec())
}

fn write(columns: Vec<Column>) -> Vec<u8> {
    let (mut table, mut bytes) = (DataFrame::new_infer_height(columns).expect("columns are equally long"), Vec::new());
    ParquetWriter::new(&mut bytes).finish(&mut table).expect("numbers and text can be written to memory");
    bytes
}

fn read<T>(
    table: &'static str,
    bytes: Vec<u8>,
    parse: impl FnOnce(&DataFrame) -> PolarsResult<T>,
) -> Result<T, TableError> {
    let parsed = without_panic(|| {
        let mut reader = ParquetReader::new(Cursor::new(bytes));
        let metadata = reader.get_metadata()?;
        let rows = metadata.row_groups.iter().fold(0, |rows, group| group.num_rows().saturating_add(rows));
        polars_ensure!(rows == metadata.num_rows && rows <= MAX_ROWS, ComputeError: "it claims {} rows", rows);
        parse(&reader.finish()?)
    });
    parsed.and_then(|parsed| parsed.map_err(|error| error.to_string())).map_err(|reason| TableError { table, reason })
}
