//! `explain`.

use optiprof_explainer::{Basis, Evidence, Explainer, Explanation, Observation};
use optiprof_profiler::Profile;
use optiprof_synthesizer::Outlook;

use crate::measured::Measured;
use crate::{Error, Inputs, Listener, Progress, Set, files};

/// What is known of how a set runs. It has a measurement, or a profile, or both.
pub(crate) struct Knowledge {
    pub measured: Option<Measured>,
    pub profile: Option<(Profile, Outlook)>,
}

impl Set {
    /// Explains a chip by its number, a pc in hex, or a function by its name, or else the whole set.
    ///
    /// The counts are those of `inputs`, or else of the last [measurement](Self::measure) of this set, or else an
    /// estimate from the profile.
    pub fn explain(
        &self,
        question: Option<&str>,
        inputs: Option<&Inputs>,
        listener: Listener,
    ) -> Result<Explanation, Error> {
        self.with_explainer(&self.knowledge(inputs, listener)?, |explainer| Ok(explainer.explain(question)?))
    }

    pub(crate) fn knowledge(&self, inputs: Option<&Inputs>, listener: Listener) -> Result<Knowledge, Error> {
        let (chips, guest) = (self.chips()?, self.guest()?);
        let measured = match inputs.map(|inputs| self.observe(inputs, listener)).transpose()?.zip(inputs) {
            Some(((figures, _), _)) if !figures.failed.is_empty() => return Err(Error::Inputs(figures.failed)),
            Some(((figures, observation), inputs)) => {
                Some(Measured::new(&figures, observation, inputs)).inspect(|measured| self.keep(measured, listener))
            }
            None => self.last_measured(),
        };
        let profile = self.workspace.as_ref().map_or(Ok(None), |workspace| {
            let _still = files::hold_still(&workspace.folder);
            workspace.profile_of(guest)
        });
        // The profile is its owner's alone, and a measurement can do without it.
        let profile = match profile {
            Err(error) if measured.is_some() => {
                listener(Progress::Warning(error.to_string()));
                None
            }
            profile => profile?,
        };
        let profile = profile.map(|profile| {
            let outlook = Outlook::new(&guest.program, &profile, &self.manifest.options, chips);
            (profile, outlook)
        });
        Ok(Knowledge { measured, profile })
    }

    pub(crate) fn with_explainer<T>(
        &self,
        knowledge: &Knowledge,
        work: impl FnOnce(&Explainer) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (guest, profile) = (self.guest()?, knowledge.profile.as_ref().map(|(profile, outlook)| (profile, outlook)));
        let (observation, basis) = match (&knowledge.measured, profile) {
            (Some(Measured { observation, runs, figures, .. }), _) => {
                let inputs = runs.iter().map(|run| run.name.clone()).collect();
                let parts = figures["parts"]["optimised"].as_object().into_iter().flat_map(|parts| parts.values());
                let whole_cost = parts.filter_map(|part| part["cost"].as_f64()).sum();
                (
                    observation,
                    Basis::Measured {
                        inputs,
                        profiled: figures["profiled_inputs"].as_u64().unwrap_or_default(),
                        whole_cost,
                    },
                )
            }
            (None, Some((_, outlook))) => (&Observation::from(outlook.ledger.clone()), Basis::Estimated),
            (None, None) => {
                let advice =
                    "this set has not been measured, and its profile is not here. Name some inputs with --input";
                return Err(Error::Usage(advice.to_owned()));
            }
        };
        let (program, elf, set) = (&guest.program, &guest.elf[..], self.chips()?);
        work(&Explainer::new(Evidence { program, elf, set, observation, basis, profile }))
    }
}
