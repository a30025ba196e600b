//! A host program that trains chips on `StdIn`s, loads their keys once, and proves several runs.
//!
//! `cargo run --release --example host`

use std::path::Path;

use anyhow::{Result, ensure};
use openvm_sdk::prover::verify_app_proof_with_expected_exe_commit;
use openvm_sdk::{DefaultStarkEngine, StdIn};
use optiprof::{Inputs, Progress, Settings, Vm, Workspace, save_input};

// The prover frees and takes gigabytes at a time, so the allocator should keep what is freed.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;
#[unsafe(export_name = "_rjem_malloc_conf")]
static ALLOCATOR_SETTINGS: &[u8; 87] =
    b"retain:true,thp:always,dirty_decay_ms:-1,muzzy_decay_ms:-1,lg_extent_max_active_fit:60\0";

/// The guest reveals the CRC-32 of its input.
const GUEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/guests/bin/crc.elf");

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let workspace = Workspace::new(folder.path());
    let listener = &|progress| {
        if let Progress::Warning(warning) = progress {
            eprintln!("warning: {warning}");
        }
    };

    // Once, and again when the inputs have drifted. The lowest height keeps this example quick.
    let typical = (1..5).map(|size| StdIn::from_bytes(&Vec::from_iter((0..=255).cycle().take(1000 * size))));
    workspace.record(Path::new(GUEST), None, &Inputs::from_iter(typical), listener)?;
    workspace.synthesize(&Settings { log_stacked_height: Some(19), ..Settings::default() }, listener)?;

    // When the host starts.
    let set = workspace.set(None)?;
    let mut prover = set.prover(Vm::Optimised, listener)?;

    for (text, crc) in [("123456789", 0xcbf4_3926_u32), ("The quick brown fox jumps over the lazy dog", 0x414f_a339)] {
        let stdin = StdIn::from_bytes(text.as_bytes());
        // For `optiprof record --append`, or for `cargo openvm run`.
        save_input(stdin.clone(), &folder.path().join(format!("inputs/{crc:x}.json")))?;
        let run = prover.prove(stdin, listener)?;
        ensure!(run.public_values[..4] == crc.to_le_bytes(), "that is not the CRC of {text:?}");

        // Keys and proofs are OpenVM's own types, so a verifier needs only its SDK.
        let executable = Some(set.exe_commitment()?.into());
        verify_app_proof_with_expected_exe_commit::<DefaultStarkEngine>(&prover.key().0, &run.proof.0, executable)?;
        println!("{crc:#010x}: {} instructions in {:.1?}", run.instructions, run.elapsed);
    }
    Ok(())
}
