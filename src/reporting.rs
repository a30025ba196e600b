//! `report`.

use std::path::{Path, PathBuf};

use optiprof_chip::ChipSet;
use optiprof_explainer::{Ladder, Rung, cell_factor};
use optiprof_profiler::Profile;
use optiprof_program::digest;
use optiprof_synthesizer::{Outlook, PROGRESS_STEPS, synthesize};
use serde::Serialize;
use serde_json::Value;

use crate::cache::LADDER;
use crate::explaining::Knowledge;
use crate::measured::Measured;
use crate::{Error, Inputs, Listener, Options, Progress, Set, Stage, files};

/// A report that has been written.
#[derive(Debug, Serialize)]
pub struct Reported {
    pub report: PathBuf,
    pub set: String,
    /// Whether its figures are of real runs, and not an estimate from the profile.
    pub measured: bool,
    pub ladder: Ladder,
}

impl Set {
    /// Writes one HTML file, with the counts that [`Self::explain`] would use.
    ///
    /// With `ladder`, it synthesizes the sets of plainer techniques too, which takes most of its time. A workspace
    /// keeps them for the next report.
    pub fn report(
        &self,
        inputs: Option<&Inputs>,
        ladder: bool,
        output: &Path,
        listener: Listener,
    ) -> Result<Reported, Error> {
        let knowledge = self.knowledge(inputs, listener)?;
        let figures = knowledge.measured.as_ref().map_or(&Value::Null, |measured| &measured.figures);
        self.with_explainer(&knowledge, |explainer| {
            files::check_writable(output)?;
            let ladder = self.ladder(&knowledge, inputs, ladder, listener)?;
            files::write(output, explainer.page(self.id(), figures, &ladder).as_bytes())?;
            Ok(Reported { report: output.to_owned(), set: self.id().to_owned(), measured: !figures.is_null(), ladder })
        })
    }

    /// Every rung is judged alike: on the measured inputs if those can be run again, and otherwise on the profile.
    fn ladder(
        &self,
        Knowledge { measured, profile }: &Knowledge,
        given: Option<&Inputs>,
        is_whole: bool,
        listener: Listener,
    ) -> Result<Ladder, Error> {
        let (program, chips, own) = (&self.guest()?.program, self.chips()?, &self.manifest.options);
        let mut rungs = vec![Rung { name: "Stock OpenVM", chips: 0, riscv_cells: 1.0 }];
        let mut factor = measured.as_ref().and_then(|measured| measured.figures["factors"]["riscv_cells"].as_f64());
        let mut estimated = factor.is_none();
        if let Some((profile, outlook)) = profile {
            let plainer = Vec::from_iter(plainer_options(own).filter(|_| is_whole));
            // A pipe can be read only once.
            let given = given.filter(|inputs| inputs.files.iter().all(|file| file.is_file()));
            let inputs = given.cloned().or_else(|| measured.as_ref().filter(|_| is_whole).and_then(Measured::inputs));
            let sets = self.rung_sets(profile, &plainer, listener)?;
            let factors = match inputs.zip(measured.as_ref()).filter(|_| !sets.is_empty()) {
                Some((inputs, measured)) => {
                    let cells = self.riscv_cells(&sets, &inputs, listener)?.into_iter();
                    Vec::from_iter(cells.map(|cells| measured.stock_riscv_cells as f64 / cells as f64))
                }
                None => {
                    estimated |= !sets.is_empty();
                    let ledger = |options, chips| Outlook::new(program, profile, options, chips).ledger;
                    plainer
                        .iter()
                        .zip(&sets)
                        .map(|(own, chips)| cell_factor(program, chips, &ledger(own, chips)))
                        .collect()
                }
            };
            for ((options, chips), riscv_cells) in plainer.iter().zip(&sets).zip(factors) {
                rungs.push(Rung { name: rung_name(options), chips: chips.chips.len(), riscv_cells });
            }
            factor = if estimated { Some(cell_factor(program, chips, &outlook.ledger)) } else { factor };
        }
        rungs.extend(factor.map(|riscv_cells| Rung { name: rung_name(own), chips: chips.chips.len(), riscv_cells }));
        Ok(Ladder { rungs, estimated, unbounded: own.unbounded })
    }

    /// They are synthesized once for each set and profile.
    fn rung_sets(&self, profile: &Profile, rungs: &[Options], listener: Listener) -> Result<Vec<ChipSet>, Error> {
        let (program, basis) = (&self.guest()?.program, digest(format!("{:?}", profile.runs).as_bytes()));
        if rungs.is_empty() {
            return Ok(Vec::new());
        }
        let kept = LADDER.kept(self).and_then(|bytes| serde_json::from_slice::<(String, _)>(&bytes).ok());
        if let Some((_, sets)) = kept.filter(|kept| kept.0 == basis) {
            return Ok(sets);
        }
        let sets = Vec::from_iter(rungs.iter().map(|options| {
            let name = rung_name(options);
            listener(Progress::Note(format!("making a set for the ladder's rung {name:?}, which --no-ladder skips")));
            listener(Progress::Stage(Stage::ChoosingChips, Some(PROGRESS_STEPS as u64)));
            synthesize(program, profile, options, &|| listener(Progress::Advance(1)))
        }));
        // Where they cannot be kept, the next report makes them again.
        _ = LADDER.keep(self, || serde_json::to_vec(&(basis, &sets)).expect("chips are plain data"));
        Ok(sets)
    }
}

/// Basic blocks, and then those with facts, as far as these are less than `own`.
fn plainer_options(own: &Options) -> impl Iterator<Item = Options> {
    let options = [false, own.optimism].map(|optimism| Options { optimism, superblocks: false, ..own.clone() });
    options.into_iter().take(1 + usize::from(own.optimism)).filter(move |options| options != own)
}

fn rung_name(options: &Options) -> &'static str {
    match (options.optimism, options.superblocks) {
        (false, false) => "Basic blocks",
        (true, false) => "Blocks and facts",
        (false, true) => "Superblocks",
        (true, true) => "Superblocks and facts",
    }
}
