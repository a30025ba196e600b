//! A folder of results. Each table is a Parquet file, which is replaced whole after every result.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use polars::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A row of a table. Its fields are text, numbers or flags.
pub trait Row: Serialize + DeserializeOwned {
    const TABLE: &str;

    /// Whether it is a new measurement of the same thing.
    fn replaces(&self, older: &Self) -> bool;
}

#[derive(Clone)]
pub struct Store(pub PathBuf);

impl Store {
    /// In the order in which they were first measured.
    pub fn rows<R: Row>(&self) -> Result<Vec<R>> {
        let path = self.0.join(R::TABLE);
        match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            file => file.map_err(Into::into).and_then(decode).with_context(|| {
                format!("cannot read the results in {}. Move it away, or name another --results", path.display())
            }),
        }
    }

    pub fn add<R: Row>(&self, new: Vec<R>) -> Result<()> {
        self.change(|rows: &mut Vec<R>| {
            for row in new {
                match rows.iter_mut().find(|older| row.replaces(older)) {
                    Some(older) => *older = row,
                    None => rows.push(row),
                }
            }
        })
    }

    pub fn change<R: Row>(&self, change: impl FnOnce(&mut Vec<R>)) -> Result<()> {
        let folder = fs::create_dir_all(&self.0).and_then(|()| File::open(&self.0));
        let folder = folder.with_context(|| format!("cannot keep results in {}", self.0.display()))?;
        // Another bench may be adding its own.
        folder.lock()?;
        let mut rows = self.rows()?;
        change(&mut rows);
        write_whole(&self.0.join(R::TABLE), &encode(&rows)?)
    }
}

pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().context("it has no folder")?;
        let mut draft = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
        draft.write_all(bytes)?;
        Ok(draft.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn encode(rows: &[impl Serialize]) -> Result<Vec<u8>> {
    let rows = rows.iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?;
    let column = |name: &String| {
        let cells = || rows.iter().map(|row| &row[name]);
        match cells().find(|cell| !cell.is_null()) {
            Some(Value::String(_)) => Column::new(name.into(), Vec::from_iter(cells().map(Value::as_str))),
            Some(Value::Bool(_)) => Column::new(name.into(), Vec::from_iter(cells().map(Value::as_bool))),
            Some(cell) if cell.is_u64() => Column::new(name.into(), Vec::from_iter(cells().map(Value::as_u64))),
            _ => Column::new(name.into(), Vec::from_iter(cells().map(Value::as_f64))),
        }
    };
    let names = rows.first().and_then(Value::as_object).into_iter().flat_map(|row| row.keys());
    let (mut table, mut bytes) = (DataFrame::new_infer_height(names.map(column).collect())?, Vec::new());
    ParquetWriter::new(&mut bytes).finish(&mut table)?;
    Ok(bytes)
}

fn decode<R: DeserializeOwned>(file: File) -> Result<Vec<R>> {
    let table = ParquetReader::new(file).finish()?;
    let cell = |column: &Column, row| -> Result<(String, Value)> {
        let value = match column.get(row)? {
            AnyValue::Boolean(flag) => flag.into(),
            AnyValue::UInt64(count) => count.into(),
            other => other.get_str().map_or_else(|| other.extract::<f64>().into(), Value::from),
        };
        Ok((column.name().to_string(), value))
    };
    let row = |row| Ok(serde_json::from_value(table.columns().iter().map(|it| cell(it, row)).collect::<Result<_>>()?)?);
    (0..table.height()).map(row).collect()
}
