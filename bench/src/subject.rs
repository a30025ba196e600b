//! A guest in a scratch folder, with its inputs and its profile.

use std::path::Path;

use anyhow::Result;
use optiprof_datasets::Guest;
use serde_json::Value;

use crate::cli::{Cli, ROOT};
use crate::ethereum;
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
        let Some(workload) = Workload::of(guest) else {
            let cli = Cli::new(binary)?;
            ethereum::write_inputs(cli.folder.path())?;
            let config = format!("{ROOT}/guests/ethereum/openvm.toml");
            let recorded = cli.run(&["record", &elf(guest), "--config", &config, "--input", "train"])?;
            return Ok(Self { guest, cli, recorded, has_default_height: false });
        };
        Self::generated(binary, &workload)
    }

    pub fn generated(binary: &'a Path, workload: &Workload) -> Result<Self> {
        let (guest, cli) = (workload.guest, Cli::new(binary)?);
        workload.write_inputs(cli.folder.path())?;
        let recorded = cli.on_one_core(&["record", &elf(guest), "--input", "train"])?;
        Ok(Self { guest, cli, recorded, has_default_height: false })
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
        if self.guest == Guest::Ethereum { ethereum::test_input(ethereum::TEST[0]) } else { "test".into() }
    }
}

fn elf(guest: Guest) -> String {
    format!("{ROOT}/guests/bin/{}.elf", guest.name())
}
