//! Writes inputs for the example guests.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use optiprof_datasets::Guest;

/// Writes seeded inputs for an example guest. With no guest, writes the small committed ones for every guest.
#[derive(Parser)]
struct Args {
    guest: Option<Guest>,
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

fn main() -> Result<()> {
    let args = Args::parse();
    let Some(guest) = args.guest else {
        let root = args.output.unwrap_or_else(|| "datasets".into());
        for &guest in Guest::value_variants() {
            let mut seeds = 0..;
            for (part, sizes) in ["train", "test"].into_iter().zip(guest.committed_sizes()) {
                let folder = root.join(guest.name()).join(part);
                sizes.iter().zip(&mut seeds).try_for_each(|(&bytes, seed)| write(&folder, guest, bytes, seed))?;
            }
        }
        return Ok(());
    };
    let folder = args.output.unwrap_or_else(|| Path::new("target/datasets").join(guest.name()));
    (args.seed.into()..).take(args.count as usize).try_for_each(|seed| write(&folder, guest, args.bytes as usize, seed))
}

fn write(folder: &Path, guest: Guest, bytes: usize, seed: u64) -> Result<()> {
    let path = folder.join(format!("{seed}-{bytes}.{}", guest.extension()));
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, guest.generate(bytes, seed)));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    println!("{}", path.display());
    Ok(())
}
