//! Hands an aggregated proof to OpenVM's own root prover, whose proof is the one that Halo2 wraps for the EVM.
//!
//! `cargo run --release --features root-prover --example root -- DIR INPUT`, for a `--dir` folder that has chips.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use openvm_sdk::Sdk;
use openvm_sdk::config::AggregationSystemParams;
use openvm_stark_backend::StarkEngine;
use optiprof::{Aggregated, Input, Vm, Workspace};

fn main() -> Result<()> {
    let [folder, input] = &Vec::from_iter(std::env::args().skip(1))[..] else { bail!("usage: root DIR INPUT") };
    let (set, silence) = (Workspace::new(folder).set(None)?, &|_| {});
    let mut prover = set.prover(Vm::Optimised, silence)?;
    let run = prover.prove(Input::load(Path::new(input), None)?, silence)?;
    let Aggregated { proof, mut metadata } = prover.aggregate(run.proof, silence)?;
    drop(prover);
    println!("aggregated");

    // From here on nothing knows of chips: this is the SDK of the stock VM, with the root key that it always had.
    let sdk = Sdk::new(set.app_config()?, AggregationSystemParams::default())?;
    let mut evm = sdk.evm_prover_without_halo2(fs::read(set.folder().join("guest.elf"))?)?;
    let root = evm.prove_root_from_vm_stark_proof(proof, &mut metadata).map_err(|error| anyhow!("{error}"))?;
    evm.root_prover.create_engine().verify(&evm.root_prover.0.get_vk(), &root)?;
    // With `evm-prove`: sdk.halo2_prover().prove_for_evm(&root)
    println!("OpenVM's root prover has proved it, and the root proof verifies");
    Ok(())
}
