//! A guest in a scratch folder, with its inputs and its profile.

use std::path::Path;

use anyhow::Result;
use optiprof_datasets::Guest;
use serde_json::Value;

use crate::cli::{Cli, ROOT};
use crate::ethereum;
use crate::figure::Topic;
use crate::workloads::Workload;

const HEIGHT: [&str; 2] = ["--log-stacked-height", "21"];

pub struct Subject<'a> {
    pub guest: Guest,
    pub cli: Cli<'a>,
    /// What `record` printed.
    pub recorded: Value,
    pub has_default_height: bool,
}

impl<'a> Subject<'a> {
    /// The folder gets the inputs `train` and `test`.
    pub fn new(binary: &'a Path, guest: Guest) -> Result<Self> {
        match Workload::of(guest) {
            Some(workload) => Self::generated(binary, &workload),
            None => Self::with(binary, guest, ethereum::write_inputs),
        }
    }

    pub fn generated(binary: &'a Path, workload: &Workload) -> Result<Self> {
        Self::recorded_by(Cli::on_one_core, binary, workload.guest, |folder| workload.write_inputs(folder))
    }

    pub fn with(binary: &'a Path, guest: Guest, write_inputs: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        Self::recorded_by(Cli::run, binary, guest, write_inputs)
    }

    fn recorded_by(
        run: fn(&Cli<'a>, &[&str]) -> Result<Value>,
        binary: &'a Path,
        guest: Guest,
        write_inputs: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let (cli, name) = (Cli::new(binary)?, guest.name());
        write_inputs(cli.folder.path())?;
        let (elf, config) = (format!("{ROOT}/guests/bin/{name}.elf"), format!("{ROOT}/guests/{name}/openvm.toml"));
        let config: &[_] = if Path::new(&config).exists() { &["--config", &config] } else { &[] };
        let recorded = run(&cli, &[&["record", &elf, "--input", "train"], config].concat())?;
        Ok(Self { guest, cli, recorded, has_default_height: false })
    }

    /// Figures at OpenVM's own height have a table to themselves.
    pub fn topic(&self, usual: Topic) -> Topic {
        if self.has_default_height { Topic::DefaultHeight } else { usual }
    }

    /// The set that it makes serves every later command, with `--stock` too.
    pub fn synthesize(&self, options: &[&str]) -> Result<Value> {
        let height: &[_] = if self.has_default_height { &[] } else { &HEIGHT };
        let memory: &[_] = if self.guest == Guest::Ethereum { &ethereum::MEMORY } else { &[] };
        self.cli.run(&[&["synthesize"], height, memory, options].concat())
    }

    pub fn measure(&self, input: &str) -> Result<Value> {
        self.cli.run(&["measure", "--input", input])
    }

    /// One file: `test` itself, unless that is a folder.
    pub fn one_test_input(&self) -> String {
        if self.cli.folder.path().join("test").is_dir() {
            ethereum::test_input(ethereum::TEST[0])
        } else {
            "test".into()
        }
    }
}
