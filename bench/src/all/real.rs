//! Inputs that no generator made: JSON and text from installed packages.

use std::fs;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::read::ZlibEncoder;
use itertools::Itertools;
use optiprof_datasets::Guest;
use serde::de::IgnoredAny;
use walkdir::WalkDir;

pub const GUESTS: [Guest; 5] = [Guest::Json, Guest::Regex, Guest::Inflate, Guest::Sha256, Guest::Keccak];

/// The upper end gives runs about as long as the usual ones.
const BYTES: RangeInclusive<u64> = 1_000..=600_000;
const TRAINING_FILES: usize = 6;

pub struct Files {
    guest: Guest,
    /// The first is to test on.
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Files {
    /// The largest different files in `folder` that suit the guest.
    pub fn find(guest: Guest, folder: &Path) -> Result<Self> {
        let extension = if guest == Guest::Json { "json" } else { "txt" };
        let sized = WalkDir::new(folder).into_iter().flatten().filter_map(|entry| {
            let is_wanted = entry.file_type().is_file() && entry.path().extension()? == extension;
            Some((entry.metadata().ok().filter(|_| is_wanted)?.len(), entry.into_path()))
        });
        let largest = sized.filter(|(bytes, _)| BYTES.contains(bytes)).sorted().rev();
        let files = largest.filter_map(|(_, path)| fs::read(&path).ok().map(|bytes| (path, bytes)));
        let files =
            files.filter(|(_, bytes)| guest != Guest::Json || serde_json::from_slice::<IgnoredAny>(bytes).is_ok());
        // Copies are equally large, so they come together.
        let files = files.dedup_by(|one, other| one.1 == other.1).take(1 + TRAINING_FILES).collect_vec();
        ensure!(
            files.len() > 1,
            "{} has fewer than two .{extension} files of 1 to 600 kB. Name a folder that has with --files",
            folder.display()
        );
        Ok(Self { guest, files })
    }

    pub fn test_name(&self) -> String {
        self.files[0].0.file_name().unwrap_or_default().display().to_string()
    }

    /// Writes the folder `train` and the file `test`.
    pub fn write_inputs(&self, folder: &Path) -> Result<()> {
        fs::create_dir(folder.join("train"))?;
        for (index, (path, bytes)) in self.files.iter().enumerate() {
            let name = if index == 0 { "test".to_owned() } else { format!("train/{index}") };
            eprintln!("{name}: {}", path.display());
            let mut input = Vec::new();
            match self.guest {
                Guest::Inflate => _ = ZlibEncoder::new(&bytes[..], Compression::default()).read_to_end(&mut input)?,
                _ => input.extend(bytes),
            }
            fs::write(folder.join(name), input)?;
        }
        Ok(())
    }
}
