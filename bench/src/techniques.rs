//! What each technique contributes: the figures with it turned off, over the figures with everything on.

use std::path::Path;

use anyhow::Result;
use optiprof_datasets::Guest;
use serde_json::Value;

use crate::cli::number;
use crate::figure::Topic;
use crate::report::Report;
use crate::subject::Subject;

#[derive(Clone, Copy)]
pub struct Technique {
    pub name: &'static str,
    switch: Switch,
    /// Where it is measured unless guests are named.
    guest: Guest,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Switch {
    /// `synthesize --without NAME`.
    Compiler,
    /// `synthesize --no-NAME`.
    Flag,
    /// `prove --without NAME`.
    Prover,
}

const fn technique(name: &'static str, switch: Switch, guest: Guest) -> Technique {
    Technique { name, switch, guest }
}

pub const TECHNIQUES: [Technique; 15] = [
    technique("bits", Switch::Compiler, Guest::Sha256),
    technique("addition-chains", Switch::Compiler, Guest::Sha256),
    technique("shared-timestamps", Switch::Compiler, Guest::Sha256),
    technique("wide-arithmetic", Switch::Compiler, Guest::U256),
    technique("carried-state", Switch::Compiler, Guest::Matmul),
    technique("unrolling", Switch::Compiler, Guest::Matmul),
    technique("selects", Switch::Compiler, Guest::Sort),
    technique("optimism", Switch::Flag, Guest::Sort),
    technique("superblocks", Switch::Flag, Guest::Json),
    technique("shapes", Switch::Flag, Guest::Json),
    technique("padding", Switch::Prover, Guest::Json),
    technique("table-sizing", Switch::Prover, Guest::Json),
    technique("pipelining", Switch::Prover, Guest::Json),
    technique("lanes", Switch::Prover, Guest::Sha256),
    technique("device", Switch::Prover, Guest::Sha256),
];

/// With no names it takes every technique, and with no guests it takes each on its own.
pub fn measure(binary: &Path, guests: &[Guest], names: &[String], report: &mut Report) -> Result<()> {
    let is_named = |technique: &Technique| names.is_empty() || names.iter().any(|name| name == technique.name);
    let techniques: Vec<_> = TECHNIQUES.into_iter().filter(is_named).collect();
    let own: Vec<_> = techniques.iter().map(|technique| technique.guest).collect();
    let all = if guests.is_empty() { &own } else { guests };
    for (_, &guest) in all.iter().enumerate().filter(|(index, guest)| !all[..*index].contains(guest)) {
        let here = techniques.iter().filter(|technique| !guests.is_empty() || technique.guest == guest);
        let (of_prover, of_compiler): (Vec<_>, Vec<_>) = here.partition(|technique| technique.switch == Switch::Prover);
        let subject = Subject::new(binary, guest)?;
        subject.synthesize(&[])?;
        if !of_prover.is_empty() {
            time(&subject, &of_prover, report)?;
        }
        if !of_compiler.is_empty() {
            weigh(&subject, &of_compiler, report)?;
        }
    }
    Ok(())
}

fn time(subject: &Subject, techniques: &[Technique], report: &mut Report) -> Result<()> {
    let input = subject.one_test_input();
    let with = subject.cli.warm_seconds(&input, &[])?;
    for technique in techniques {
        let without = subject.cli.seconds(&input, &["--without", technique.name])?;
        add_row(subject, technique, [None, None, Some(without / with)], report)?;
    }
    Ok(())
}

/// Replaces the subject's set.
fn weigh(subject: &Subject, techniques: &[Technique], report: &mut Report) -> Result<()> {
    let with = subject.measure("test")?;
    for technique in techniques {
        match technique.switch {
            Switch::Flag => subject.synthesize(&[&format!("--no-{}", technique.name)])?,
            _ => subject.synthesize(&["--without", technique.name])?,
        };
        let without = subject.measure("test")?;
        let gain = |factor| Ok::<_, anyhow::Error>(Some(number(&with, factor)? / number(&without, factor)?));
        add_row(subject, technique, [gain("/factors/riscv_cells")?, gain("/factors/cost")?, None], report)?;
    }
    Ok(())
}

fn add_row(subject: &Subject, technique: &Technique, factors: [Option<f64>; 3], report: &mut Report) -> Result<()> {
    let [riscv_cells, cost, seconds] = factors.map(Value::from);
    let names = [("technique", technique.name.into()), ("guest", subject.guest.name().into())];
    let factors = [("riscv_cells", riscv_cells), ("cost", cost), ("time", seconds)];
    report.row(Topic::Techniques, &[&names[..], &factors].concat())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::ValueEnum;

    use super::*;

    #[test]
    fn the_table_has_just_the_compilers_techniques() {
        let listed = TECHNIQUES.iter().filter(|technique| technique.switch == Switch::Compiler);
        let known = optiprof_synthesizer::Technique::value_variants().iter().filter_map(ValueEnum::to_possible_value);
        assert_eq!(
            listed.map(|technique| technique.name.to_owned()).collect::<BTreeSet<_>>(),
            known.map(|value| value.get_name().to_owned()).collect()
        );
    }
}
