//! The example guests, and the chips that their committed inputs give.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use optiprof_chip::ChipSet;
use optiprof_program::{Config, Input, Program};
use optiprof_synthesizer::Options;

use crate::harness::{Run, UNLIMITED, checked_run, train};

pub struct Guest {
    pub name: String,
    pub program: Program,
    pub set: ChipSet,
    /// On an input that was not profiled, with only the first row of each chip.
    pub run: Run,
}

fn files(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn program(name: &str) -> Program {
    let elf = files("guests/bin").into_iter().find(|elf| elf.file_stem().unwrap() == name).unwrap();
    Program::from_elf(&fs::read(elf).unwrap(), Config::default()).unwrap()
}

pub static GUESTS: LazyLock<Vec<Guest>> = LazyLock::new(|| {
    let guest = |elf: PathBuf| {
        let name = elf.file_stem().unwrap().to_str().unwrap().to_owned();
        let [training, tests] = ["train", "test"].map(|part| {
            let read = |file| Input::from_bytes("", &fs::read(file).unwrap());
            files(&format!("datasets/{name}/{part}")).into_iter().map(read).collect::<Vec<_>>()
        });
        let program = program(&name);
        let set = train(&program, &training, &Options::default());
        let mut run = checked_run(&program, &set, &tests[0], UNLIMITED);
        run.rows.iter_mut().for_each(|rows| rows.truncate(1));
        Guest { name, program, set, run }
    };
    // Those with a configuration of their own run extensions, which the harness has no AIRs for.
    let is_plain =
        |elf: &PathBuf| !elf.with_file_name("..").join(elf.file_stem().unwrap()).join("openvm.toml").exists();
    let has_inputs = |elf: &PathBuf| files("datasets").iter().any(|folder| folder.file_name() == elf.file_stem());
    files("guests/bin").into_iter().filter(is_plain).filter(has_inputs).map(guest).collect()
});
