//! Writes inputs for the example guests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use optiprof_datasets::{Guest, ethereum};

/// Writes seeded inputs for an example guest. With no guest, writes the small committed ones for every guest.
#[derive(Parser)]
struct Args {
    guest: Option<Guest>,
    /// For `ethereum`: blocks and their witnesses, plain or gzipped, to convert into `<number>.bin` instead
    #[arg(value_name = "FILE", conflicts_with_all = ["bytes", "seed", "count"])]
    files: Vec<PathBuf>,
    /// The rough size of each input
    #[arg(long, requires = "guest", default_value_t = 500_000, value_parser = clap::value_parser!(u32).range(..=1 << 28))]
    bytes: u32,
    /// The seed of the first input
    #[arg(long, requires = "guest", default_value_t = 1000)]
    seed: u32,
    #[arg(long, requires = "guest", default_value_t = 1)]
    count: u32,
    /// The folder to write into [default: `target/datasets/<guest>`, or `datasets` with no guest]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

fn main() -> ExitCode {
    let Err(error) = run(Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(args: Args) -> Result<()> {
    let Some(guest) = args.guest else {
        let root = args.output.unwrap_or_else(|| "datasets".into());
        for &guest in Guest::value_variants() {
            let mut seeds = 0..;
            for (part, sizes) in ["train", "test"].into_iter().zip(guest.committed_sizes()) {
                let folder = root.join(guest.name()).join(part);
                sizes.iter().zip(&mut seeds).try_for_each(|(&bytes, seed)| generate(&folder, guest, bytes, seed))?;
            }
        }
        return Ok(());
    };
    let folder = args.output.unwrap_or_else(|| Path::new("target/datasets").join(guest.name()));
    if !args.files.is_empty() {
        ensure!(guest == Guest::Ethereum, "only `ethereum` converts files; the other guests read theirs as they are");
        let inputs = ethereum::convert_all(&args.files)?;
        return inputs.iter().try_for_each(|input| write(&folder, &format!("{}.bin", input.number), &input.bytes));
    }
    let mut seeds = (args.seed.into()..).take(args.count as usize);
    seeds.try_for_each(|seed| generate(&folder, guest, args.bytes as usize, seed))
}

fn generate(folder: &Path, guest: Guest, bytes: usize, seed: u64) -> Result<()> {
    write(folder, &format!("{seed}-{bytes}.{}", guest.extension()), &guest.generate(bytes, seed))
}

/// The file appears whole or not at all.
fn write(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    let (path, partial) = (folder.join(name), folder.join(format!(".{name}.{}", process::id())));
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&partial, bytes))
        .and_then(|()| fs::rename(&partial, &path))
        .inspect_err(|_| drop(fs::remove_file(&partial)))
        .with_context(|| format!("cannot write {}", path.display()))?;
    println!("{}", path.display());
    Ok(())
}
