//! `prove`: here, in shards, or on a cluster.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::value_parser;
use optiprof::{Cluster, Job, Listener, MAX_SHARDS, Progress, Shard, Speedup, Vm, Workspace};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::args::Args;
use crate::commands::{Answer, spare};
use crate::next::argument;
use crate::options::{InputArgs, SetArgs};
use crate::tables;

const MANY: &str = "On many machines";

#[derive(clap::Args)]
pub struct ProveArgs {
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    pub set: SetArgs,
    /// Use OpenVM's own prover and no chips
    #[arg(long)]
    stock: bool,
    /// Go on from the segments' proofs to one STARK, or with --shard to their leaf proofs
    #[arg(long)]
    aggregate: bool,
    /// Check the traces' constraints and buses, and prove nothing
    #[arg(long, conflicts_with_all = ["stock", "aggregate", "output"])]
    dry_run: bool,
    /// Where the proof or the shard goes [default: in the --dir folder]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Turn the prover's techniques off, to measure what they contribute
    #[arg(long, value_name = "TECHNIQUE", value_delimiter = ',', conflicts_with = "stock")]
    without: Vec<Speedup>,
    /// Prove only share I of N, for `merge`; I counts from 0
    #[arg(long, value_name = "I/N", conflicts_with_all = ["stock", "dry_run", "without"], help_heading = MANY)]
    shard: Option<Shard>,
    /// Submit N shards and their merge to Slurm, and wait for the proof
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_SHARDS.into()), help_heading = MANY)]
    #[arg(conflicts_with_all = ["stock", "dry_run", "without", "shard"])]
    slurm: Option<u32>,
    /// For sbatch, such as --partition=big --exclusive
    #[arg(last = true, value_name = "SBATCH_OPTION", requires = "slurm", help_heading = MANY)]
    sbatch: Vec<OsString>,
}

impl ProveArgs {
    pub fn run(&self, args: &Args, workspace: &Workspace, listener: Listener) -> Result<Answer> {
        let (set, inputs) = (self.set.open(workspace, !self.stock)?.without(&self.without), self.inputs.inputs()?);
        ensure!(inputs.runs() == 1, "a proof is of one run, and --input names {}. Name one", inputs.runs());
        let (input, max_instructions) = (inputs.load(0)?, inputs.max_instructions);
        if self.dry_run {
            let next = args.then(&["prove", "--input", "FILE"], "proves a run");
            return Answer::new(&set.dry_run(&input, max_instructions, listener)?, tables::rehearsed, [next]);
        }
        let (vm, aggregate) = (if self.stock { Vm::Stock } else { Vm::Optimised }, self.aggregate);
        let usual =
            || self.shard.map_or_else(|| workspace.proof_path(vm, aggregate), |shard| workspace.shard_path(shard));
        let output = &self.output.clone().unwrap_or_else(usual);
        spare(&inputs, output)?;
        let job = Job { vm, aggregate, max_instructions, output };
        if let Some(shard) = self.shard {
            let next = args.then(&["merge", "SHARD..."], "joins the shards, once all are proved");
            return Answer::new(&set.prove_shard(&input, shard, job, listener)?, tables::shard, [next]);
        }
        let Some(shards) = self.slurm else {
            return Answer::new(&set.prove(&input, job, listener)?, tables::proved, [verify(args, output)]);
        };
        let cluster = Cluster { shards, program: &std::env::current_exe()?, options: &self.sbatch, threads: args.jobs };
        let (submission, stop) = (set.for_slurm(&input, job, cluster)?, Arc::default());
        if self.sbatch.is_empty() {
            let advice =
                "each job gets the cluster's default, often one CPU. For whole nodes, add `-- --exclusive --mem=0`";
            listener(Progress::Note(advice.to_owned()));
        }
        // A second signal ends it at once, in case Slurm hangs. After a hang-up the jobs go on, and write the proof.
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&stop))?;
            signal_hook::flag::register(signal, Arc::clone(&stop))?;
        }
        Answer::new(&submission.run(&stop, listener)?, tables::merged, [verify(args, output)])
    }
}

pub fn verify(args: &Args, proof: &Path) -> String {
    args.then(&["verify", &argument(proof)], "checks it again")
}
