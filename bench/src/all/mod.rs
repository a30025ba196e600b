//! Every command on every guest, on small, large and real inputs.

mod growth;
mod real;
mod steps;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use optiprof_datasets::Guest;
use steps::Step;

use crate::ethereum;
use crate::figure::{Figure, Topic};
use crate::report::Report;
use crate::subject::Subject;
use crate::workloads::Workload;

#[derive(clap::Args)]
pub struct Options {
    /// [default: all]
    guests: Vec<Guest>,
    /// [default: all]
    #[arg(long, value_name = "CASE", value_delimiter = ',')]
    cases: Vec<Case>,
    /// Time only these, besides `record`, `synthesize` and `measure`
    #[arg(long, value_name = "COMMAND", value_delimiter = ',')]
    only: Vec<Step>,
    /// Where to look for real JSON and text
    #[arg(long, value_name = "FOLDER", default_value = "/usr/share")]
    files: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Case {
    /// A hundredth of the usual size
    Small,
    Usual,
    /// Ten times the usual size
    Tenfold,
    /// Installed files, or for ethereum the blocks in OPTIPROF_BLOCKS
    Real,
}

/// The generated cases in order of size, with their names and their sizes in hundredths of the usual one.
const SIZES: [(Case, &str, usize); 3] =
    [(Case::Small, "small", 1), (Case::Usual, "usual", 100), (Case::Tenfold, "tenfold", 1_000)];

fn or_all<T: ValueEnum>(named: &[T]) -> &[T] {
    if named.is_empty() { T::value_variants() } else { named }
}

pub fn measure(binary: &Path, options: &Options, report: &mut Report) -> Result<()> {
    let (cases, steps) = (or_all(&options.cases), or_all(&options.only));
    for &guest in or_all(&options.guests) {
        let section = |case: &str| format!("{} {case}", guest.name());
        for (case, name, hundredths) in SIZES.into_iter().filter(|(case, ..)| cases.contains(case)) {
            let workload = Workload::scaled(guest, hundredths);
            let subject = || Subject::with(binary, guest, |folder| workload.write_inputs(folder));
            time(&section(name), steps, subject, report)?;
            if case == Case::Tenfold {
                let growths = growth::between(&kept(&section("usual"), report)?, &kept(&section(name), report)?);
                growths.iter().for_each(|(name, growth)| report.add(name, *growth, growth::LIMIT));
            }
        }
        if cases.contains(&Case::Real) && real::GUESTS.contains(&guest) {
            let files = real::Files::find(guest, &options.files)?;
            let subject = || Subject::with(binary, guest, |folder| files.write_inputs(folder));
            time(&format!("{} on {}", guest.name(), files.test_name()), steps, subject, report)?;
        } else if cases.contains(&Case::Real) && guest == Guest::Ethereum {
            match ethereum::blocks_folder() {
                Ok(_) => time("ethereum on a mainnet block", steps, || Subject::new(binary, guest), report)?,
                Err(error) => eprintln!("no mainnet block is timed: {error}"),
            }
        }
    }
    Ok(())
}

/// A case that this build has finished on this machine is not run again.
fn time<'a>(
    section: &str,
    steps: &[Step],
    subject: impl FnOnce() -> Result<Subject<'a>>,
    report: &mut Report,
) -> Result<()> {
    report.section(Topic::Commands, section)?;
    let kept = kept(section, report)?;
    if steps.iter().all(|step| kept.iter().any(|figure| figure.name == step.figure())) {
        kept.iter().filter(|figure| figure.target.is_empty()).for_each(|figure| report.recall(figure));
        return Ok(());
    }
    steps::time(&subject()?, steps, report)?;
    report.save()?;
    // A row of the page is of one build, though this one may have taken fewer steps.
    let is_stale = |figure: &Figure| is_of(figure, section) && !is_current(figure, report);
    report.store.change(|figures| figures.retain(|figure| !is_stale(figure)))
}

fn kept(section: &str, report: &Report) -> Result<Vec<Figure>> {
    let mut figures = report.store.rows::<Figure>()?;
    figures.retain(|figure| is_of(figure, section) && is_current(figure, report));
    Ok(figures)
}

fn is_of(figure: &Figure, section: &str) -> bool {
    figure.topic == Topic::Commands && figure.section == section
}

fn is_current(figure: &Figure, report: &Report) -> bool {
    figure.build == report.build && figure.origin.machine == report.origin.machine
}
