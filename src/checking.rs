//! `check`: a chip set and its key, taken on no one's word.

use std::path::Path;
use std::time::Instant;

use optiprof_checker::{check_chips, check_key};
use optiprof_chip::ChipSet;
use optiprof_program::{Program, read_file};
use optiprof_prover::{AppKey, Commitment, Leaves, Parameters, exe_commitment};
use serde::Serialize;

use crate::set::APP_KEY;
use crate::{Error, Listener, Progress, Set, Stage, Vm, derivations, stored};

/// What the derived key is compared with. With neither, it is the set's own key.
#[derive(Clone, Copy, Debug, Default)]
pub struct Published<'a> {
    /// A file like `app.vk`.
    pub key: Option<&'a Path>,
    pub vm_commitment: Option<Commitment>,
}

/// A set that has passed [`Set::check`].
#[derive(Debug, Serialize)]
pub struct Checked {
    pub set: String,
    pub chips: usize,
    pub security_bits: f64,
    pub app_exe_commit: Commitment,
    /// Derived only if there is something to compare it or the recursion's keys with.
    pub app_vm_commit: Option<Commitment>,
    pub seconds: f64,
}

/// A chip that the checker did not accept.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("chip {chip}, for the path at {pc:#x}: {reason}")]
pub struct Rejected {
    pub chip: usize,
    pub pc: u32,
    pub reason: String,
}

/// Takes out of the set every chip that the checker does not accept.
pub(crate) fn remove_rejected(program: &Program, set: &mut ChipSet) -> Vec<Rejected> {
    let (mut verdicts, mut rejected) = (check_chips(program, &set.chips).into_iter().enumerate(), Vec::new());
    set.chips.retain(|chip| match verdicts.next().expect("each chip has a verdict") {
        (_, Ok(())) => true,
        (index, Err(fault)) => {
            rejected.push(Rejected { chip: index, pc: chip.start(), reason: fault.to_string() });
            false
        }
    });
    rejected
}

/// The key of accepted chips, once the checker has found them and nothing else in it, and the leaves of its tables.
pub(crate) fn checked_key(
    program: &Program,
    parameters: &Parameters,
    set: &ChipSet,
) -> Result<(AppKey, Vec<Leaves>), Error> {
    let (key, outline, tables) = AppKey::outlined(program, parameters, set)?;
    check_key(program, set, &outline).map_err(|fault| Error::Refuted(fault.to_string()))?;
    Ok((key, tables))
}

impl Set {
    /// Checks every chip against the guest, derives the key and the commitments again, and compares them with what
    /// the set states and what was published. A set that is found wanting gives [`Error::Refuted`].
    pub fn check(&self, published: Published, listener: Listener) -> Result<Checked, Error> {
        let (started, parameters) = (Instant::now(), &self.manifest.parameters);
        self.key_digest()?;
        [Vm::Optimised, Vm::Stock].into_iter().try_for_each(|vm| self.refuse_lone_baseline(vm))?;
        let own_key = self.folder.join(APP_KEY);
        let own_key = (own_key.exists() || (published.key.is_none() && published.vm_commitment.is_none()))
            .then(|| self.app_key(Vm::Optimised).map(|key| (own_key.as_path(), key.to_bytes())));
        let given_key = published.key.map(|path| Ok((path, read_file(path, stored::KEY)?)));
        let keys = given_key.into_iter().chain(own_key).collect::<Result<Vec<_>, Error>>()?;

        listener(Progress::Stage(Stage::CheckingChips, None));
        let (program, chips) = (&self.guest()?.program, self.checked_chips()?);
        listener(Progress::Stage(Stage::GeneratingKey, None));
        let (key, exe) =
            rayon::join(|| checked_key(program, parameters, &chips), || exe_commitment(program, parameters));
        let (key, app_exe_commit) = match key {
            Err(Error::Prover(weak @ optiprof_prover::Error::Insecure { .. })) => Err(Error::Refuted(weak.to_string())),
            key => Ok((key?.0, exe?)),
        }?;
        let derived = key.to_bytes();
        if let Some((path, _)) = keys.iter().find(|(_, bytes)| *bytes != derived) {
            return Err(Error::Refuted(format!("{} is not the key that the chips give", path.display())));
        }
        if self.manifest.exe_commitment != Some(app_exe_commit) {
            return Err(Error::Refuted("its manifest has the commitment of another executable".to_owned()));
        }
        _ = self.exe_commitment.set(app_exe_commit);
        let app_vm_commit = self.check_recursion(&key, published.vm_commitment, listener)?;
        Ok(Checked {
            set: self.id().to_owned(),
            chips: chips.chips.len(),
            security_bits: key.security_bits(),
            app_exe_commit,
            app_vm_commit,
            seconds: started.elapsed().as_secs_f64(),
        })
    }

    fn checked_chips(&self) -> Result<ChipSet, Error> {
        let mut set = self.unchecked_chips()?;
        derivations::load_into(&mut set, &self.folder, &self.manifest.chips_digest)?;
        let count = set.chips.len();
        let program = &self.guest()?.program;
        match &remove_rejected(program, &mut set)[..] {
            [] => self.fits_guest(&set).map(|()| set),
            all @ [first, ..] => {
                Err(Error::Refuted(format!("the checker rejects {} of {count} chips. The first is {first}", all.len())))
            }
        }
    }

    /// `verify` trusts the stored keys of the recursion, so they are derived again too.
    fn check_recursion(
        &self,
        key: &AppKey,
        published: Option<Commitment>,
        listener: Listener,
    ) -> Result<Option<Commitment>, Error> {
        self.check_stored_stark_key(Vm::Stock, listener)?;
        if published.is_none() && !self.has_stark_key(Vm::Optimised)? {
            return Ok(None);
        }
        let recursion = self.generate_recursion(key, listener)?;
        self.compare_stored_stark_key(Vm::Optimised, &recursion)?;
        match (published, recursion.vm_commitment()) {
            (Some(published), derived) if published != derived => {
                Err(Error::Refuted(format!("the chips give the VM commitment {derived}, and not {published}")))
            }
            (_, derived) => Ok(Some(derived)),
        }
    }
}

#[cfg(test)]
mod tests {
    use optiprof_program::Config;
    use optiprof_program::testing::{assemble, random_input, random_program};

    use super::*;

    #[test]
    fn a_rejected_chip_is_left_out_and_named() {
        let program = assemble(&random_program(1), Config::default());
        let profile = optiprof_profiler::record(&program, 1, |_| Ok(random_input(1, 400, false)), 1 << 20, |_| {});
        let mut set = optiprof_synthesizer::synthesize(&program, &profile.unwrap(), &Default::default(), &|| {});
        let mut others = set.clone();
        let pc = others.chips.remove(1).start();
        set.chips[1].circuit.messages.pop();
        let rejected = remove_rejected(&program, &mut set);
        assert!(matches!(&rejected[..], [only] if (only.chip, only.pc) == (1, pc)) && set == others);
    }
}
