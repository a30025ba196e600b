//! What each command asks of the library.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::CommandFactory;
use optiprof::{
    Addition, Failure, Figures, GuestFiles, Inputs, Listener, Published, Recorded, Set, Subject, Vm, Workspace,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::args::{Args, Command};
use crate::options::GuestArgs;
use crate::prove::verify;
use crate::screen::Screen;
use crate::tables;

/// The lines of each list that `explain` shows without `--all`.
const LINES: usize = 24;

/// A result, for programs and for people.
pub struct Answer {
    pub json: Value,
    pub text: String,
    /// The inputs that the result leaves out.
    pub failed: Vec<Failure>,
    /// How it falls short of what the user demanded.
    pub shortfall: Option<String>,
    pub next: Vec<String>,
}

impl Answer {
    pub fn new<T: Serialize>(result: &T, text: impl Fn(&T) -> String, next: impl Into<Vec<String>>) -> Result<Self> {
        let (json, text) = (serde_json::to_value(result)?, text(result));
        Ok(Self { json, text, failed: Vec::new(), shortfall: None, next: next.into() })
    }

    fn stating(mut self, key: &str, value: bool) -> Self {
        self.json[key] = value.into();
        self
    }

    fn without(self, failed: &[Failure]) -> Self {
        Self { failed: failed.to_vec(), ..self }
    }
}

pub fn run(args: &Args, screen: &Screen, listener: Listener) -> Result<Answer> {
    let workspace = Workspace::new(&args.dir);
    let vm = |stock: bool| if stock { Vm::Stock } else { Vm::Optimised };
    let find = |guest: &GuestArgs, inputs| {
        guest.find(inputs, listener).inspect(|found| screen.note("guest", &tables::guest(found, "OpenVM's default")))
    };
    let held_to = |set: Set, guest: Option<GuestFiles>| match guest {
        Some(guest) => {
            screen.note("guest", &tables::guest(&guest, "the set's"));
            set.for_guest(&guest.elf, guest.config.as_deref(), listener)
        }
        None => Ok(set),
    };
    let recorded = |recorded: Recorded| {
        let next = args.then(&["synthesize"], "compiles the profile into chips");
        Ok(Answer::new(&recorded, tables::recorded, [next])?.without(&recorded.failed))
    };
    let prove = args.then(&["prove", "--input", "FILE"], "proves a run");
    let report = args.then(&["report"], "shows where the gain comes from, and what is left");
    match &args.command {
        Command::Record { guest, inputs, append, weight } => {
            let (GuestFiles { elf, config }, addition) =
                (find(guest, inputs)?, Addition { append: *append, weight: *weight });
            recorded(workspace.record_as(&elf, config.as_deref(), &inputs.inputs()?, addition, listener)?)
        }
        Command::MergeProfiles { folders, weight } => recorded(workspace.merge_profiles(folders, *weight, listener)?),
        Command::Synthesize { settings } => {
            let next = args.then(&["measure", "--input", "PATH"], "gives the gain, on inputs that were not profiled");
            Answer::new(&workspace.synthesize(&settings.announce()?, listener)?, tables::synthesized, [next])
        }
        Command::Measure { inputs, set, fail_under, without } => {
            let figures = set.open(&workspace, true)?.without(without).measure(&inputs.inputs()?, listener)?;
            let explain = args.then(&["explain"], "lists the chips by saving, and the costliest code that is left");
            let next = [explain].into_iter().chain((!figures.unbounded).then_some(prove));
            let answer = Answer::new(&figures, tables::figures, Vec::from_iter(next))?.without(&figures.failed);
            Ok(gated(answer, &figures, *fail_under, args))
        }
        Command::Explain { subject, inputs, set, all } => {
            let explained =
                set.open(&workspace, true)?.explain(subject.as_deref(), inputs.given()?.as_ref(), listener)?;
            let next = match &explained.subject {
                Subject::Overview(_) => vec![args.then(&["explain", "CHIP"], "or a function, or a pc"), report],
                _ => vec![report],
            };
            Answer::new(&explained, |explained| explained.text((!all).then_some(LINES)), next)
        }
        Command::Report { inputs, set, output, no_ladder } => {
            let (set, inputs) = (set.open(&workspace, true)?, inputs.given()?);
            let output = output.clone().unwrap_or_else(|| args.dir.join("report.html"));
            inputs.iter().try_for_each(|inputs| spare(inputs, &output))?;
            Answer::new(&set.report(inputs.as_ref(), !no_ladder, &output, listener)?, tables::reported, [prove])
        }
        Command::Prove(prove) => prove.run(args, &workspace, listener),
        Command::Merge { shards, set, aggregate, output } => {
            let set = set.open(&workspace, true)?;
            let shards = set.shards(shards)?;
            let aggregate = *aggregate || shards.have_leaves();
            let output = &output.clone().unwrap_or_else(|| workspace.proof_path(Vm::Optimised, aggregate));
            Answer::new(&set.merge(shards, aggregate, output, listener)?, tables::merged, [verify(args, output)])
        }
        Command::Verify { proof, set, guest, config, target } => {
            let set =
                held_to(set.open(&workspace, false)?, target.named(guest.as_deref(), config.as_deref(), listener)?)?;
            let verified = set.verify(proof, listener)?;
            let commit: &[_] = if verified.vm == Vm::Stock { &["commit", "--stock"] } else { &["commit"] };
            let next = args.then(commit, "gives what a verifier contract needs");
            Ok(Answer::new(&verified, tables::verified, [next])?.stating("verified", true))
        }
        Command::Check { guest, config, set, key, commitment, target } => {
            let set =
                held_to(set.open(&workspace, true)?, target.named(guest.as_deref(), config.as_deref(), listener)?)?;
            let checked = set.check(Published { key: key.as_deref(), vm_commitment: *commitment }, listener)?;
            let next = args.then(&["verify", "PROOF"], "checks a proof under this key");
            Ok(Answer::new(&checked, tables::checked, [next])?.stating("sound", true))
        }
        Command::Commit { set, stock } => {
            let commitments = set.open(&workspace, !stock)?.commitments(vm(*stock), listener)?;
            let words = ["prove", "--input", "FILE", "--aggregate", "--stock"];
            let next = args.then(&words[..words.len() - usize::from(!stock)], "makes a proof with these commitments");
            Answer::new(&commitments, tables::commitments, [next])
        }
        Command::Tune { guest, inputs, test, settings, no_prove } => {
            let test = (!test.is_empty()).then(|| inputs.inputs_at(test)).transpose()?;
            let (settings, GuestFiles { elf, config }) = (settings.announce()?, find(guest, inputs)?);
            let inputs = (&inputs.inputs()?, test.as_ref());
            let tuned = workspace.tune((&elf, config.as_deref()), inputs, &settings, !no_prove, listener)?;
            let next = [report].into_iter().chain((!tuned.figures.unbounded).then_some(prove));
            Ok(Answer::new(&tuned, tables::tuned, Vec::from_iter(next))?.without(&tuned.figures.failed))
        }
        Command::Sets => {
            let (sets, next) =
                (workspace.sets()?, args.then(&["measure", "--input", "PATH", "--set", "ID"], "compares one"));
            Answer::new(&json!({ "sets": sets }), |_| tables::sets(&sets), [next])
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "optiprof", &mut script);
            let script = String::from_utf8(script)?;
            // A shell may run this each time that it starts, so nothing is named next.
            Answer::new(&json!({ "script": script }), |_| script.clone(), [])
        }
    }
}

fn gated(answer: Answer, figures: &Figures, least: Option<f64>, args: &Args) -> Answer {
    let factor = figures.total.factors.riscv_cells;
    match least {
        Some(least) if factor < least => Answer {
            shortfall: Some(format!("the factor in RISC-V cells is {factor:.3}, which is under {least}")),
            next: vec![args.then(&["explain"], "says why. `record --append` and `synthesize` learn from such inputs")],
            ..answer.stating("passed", false)
        },
        Some(_) => answer.stating("passed", figures.failed.is_empty()),
        None => answer,
    }
}

pub fn spare(inputs: &Inputs, output: &Path) -> Result<()> {
    ensure!(!inputs.include(output), "--output would overwrite the input. Name another file");
    Ok(())
}
