//! The profile as Parquet tables.

use std::fs::File;
use std::path::{Path, PathBuf};

use optiprof_program::Cpu;
use polars::prelude::*;

use crate::{Access, Cells, Profile, Run, Window};

#[derive(Debug, thiserror::Error)]
#[error("cannot use the profile table {}: {cause}", path.display())]
pub struct TableError {
    path: PathBuf,
    cause: PolarsError,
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
    /// Writes the tables into a folder that exists.
    pub fn save(&self, folder: &Path) -> Result<(), TableError> {
        let Self { runs, cells, edges, windows } = self;
        let names: Vec<_> = runs.iter().map(|run| run.name.as_str()).collect();
        let lengths = longs("instructions", runs.iter().map(|run| run.instructions));
        write(folder, "runs", vec![words("run", 0..runs.len() as u32), Column::new("name".into(), names), lengths])?;

        let mut columns = vec![words("pc", cells.keys().copied())];
        columns.push(longs("executions", cells.values().map(|cells| cells.executions)));
        for (group, names) in mask_columns().iter().enumerate() {
            let masks = |cells: &Cells| [cells.ones, cells.zeros, cells.differences][group];
            columns.extend((0..4).map(|index| words(&names[index], cells.values().map(|cells| masks(cells)[index]))));
        }
        write(folder, "cells", columns)?;

        let [pcs, targets] =
            [words("pc", edges.keys().map(|edge| edge.0)), words("target", edges.keys().map(|edge| edge.1))];
        write(folder, "edges", vec![pcs, targets, longs("count", edges.values().copied())])?;

        let of_window = |name: &str, field: &dyn Fn(&Window) -> u32| words(name, windows.iter().map(field));
        let mut columns = vec![
            words("window", 0..windows.len() as u32),
            of_window("run", &|window| window.run),
            longs("offset", windows.iter().map(|window| window.offset)),
            of_window("instructions", &|window| window.instructions),
            of_window("pc", &|window| window.start.pc),
        ];
        columns.extend((1..32).map(|index| of_window(&format!("x{index}"), &|window| window.start.registers[index])));
        write(folder, "windows", columns)?;

        let of_access = |name: &str, field: fn(&Access) -> u32| {
            words(name, windows.iter().flat_map(|window| &window.accesses).map(field))
        };
        let owners = windows.iter().zip(0..).flat_map(|(window, id)| std::iter::repeat_n(id, window.accesses.len()));
        let columns = vec![
            words("window", owners),
            of_access("pc", |access| access.pc),
            of_access("address", |access| access.address),
            of_access("word", |access| access.word),
            of_access("age", |access| access.age),
        ];
        write(folder, "accesses", columns)
    }

    pub fn load(folder: &Path) -> Result<Self, TableError> {
        let runs: Vec<_> = read(folder, "runs", |table| {
            let (names, lengths) = (table.column("name")?.str()?, read_longs(table, "instructions")?);
            let name = |row| names.get(row).unwrap_or_default().to_owned();
            Ok(lengths
                .into_iter()
                .enumerate()
                .map(|(row, instructions)| Run { name: name(row), instructions })
                .collect())
        })?;
        let cells = read(folder, "cells", |table| {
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
        let edges = read(folder, "edges", |table| {
            let [pcs, targets] = read_words(table, ["pc", "target"])?;
            Ok(pcs.into_iter().zip(targets).zip(read_longs(table, "count")?).collect())
        })?;
        let mut windows: Vec<_> = read(folder, "windows", |table| {
            let [run, instructions, pc] = read_words(table, ["run", "instructions", "pc"])?;
            polars_ensure!(run.iter().all(|&run| (run as usize) < runs.len()), ComputeError: "a window has no run");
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
        read(folder, "accesses", |table| {
            let [owner, pc, address, word, age] = read_words(table, ["window", "pc", "address", "word", "age"])?;
            for row in 0..owner.len() {
                let window = windows.get_mut(owner[row] as usize);
                let window = window.ok_or_else(|| polars_err!(ComputeError: "an access has no window"))?;
                window.accesses.push(Access { pc: pc[row], address: address[row], word: word[row], age: age[row] });
            }
            Ok(())
        })?;
        Ok(Self { runs, cells, edges, windows })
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

fn write(folder: &Path, name: &str, columns: Vec<Column>) -> Result<(), TableError> {
    with_table(folder, name, |path| {
        ParquetWriter::new(File::create(path)?).finish(&mut DataFrame::new_infer_height(columns)?).map(drop)
    })
}

fn read<T>(folder: &Path, name: &str, parse: impl FnOnce(&DataFrame) -> PolarsResult<T>) -> Result<T, TableError> {
    with_table(folder, name, |path| parse(&ParquetReader::new(File::open(path)?).finish()?))
}

fn with_table<T>(folder: &Path, name: &str, work: impl FnOnce(&Path) -> PolarsResult<T>) -> Result<T, TableError> {
    let path = folder.join(name).with_extension("parquet");
    work(&path).map_err(|cause| TableError { path, cause })
}
