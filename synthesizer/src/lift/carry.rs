//! Gives a lifted path the registers that it is handed and hands on.

use optiprof_chip::{Bundle, Step};
use optiprof_program::{Reg, Space};

use super::{Access, Lifted, Place};
use crate::secrets::BySite;
use crate::trace::{Sample, Trace};

impl Lifted {
    /// The register of an access, if it is the same at every site.
    pub fn register_of(&self, access: &Access) -> Option<Reg> {
        match (access.place, &self.evidence.steps[access.pointer.index()]) {
            (Place::Register, &Step::Constant(pointer)) => Some(Reg(pointer as u8 / 4)),
            _ => None,
        }
    }

    /// Whether the word comes from the row before, and whether it goes to the next, without memory.
    pub fn carries(&self, access: &Access) -> [bool; 2] {
        self.bundles.map(|bundle| self.register_of(access).is_some_and(|register| bundle.has(register)))
    }

    /// A register that the path leaves alone gets an access too. No site may reach one of them by a parameter.
    pub fn carry(&mut self, bundles: [Bundle; 2], trace: &Trace, samples: &[Sample], plain_size: u32) {
        self.bundles = bundles;
        let touched: Bundle = self.accesses.iter().filter_map(|access| self.register_of(access)).collect();
        let idle = Bundle((bundles[0].0 | bundles[1].0) & !touched.0);
        let by_site = BySite::new(samples, self.pcs.len());
        for register in idle.registers() {
            let pointer = self.evidence.push(Step::Constant(register.pointer().into()));
            let before = self.evidence.push(Step::Read { space: Space::Registers, pointer, tick: 0 });
            self.evidence.observe(before, samples.iter().map(|&at| trace.registers(at)[register.index()].into()));
            self.evidence.push(Step::Previous);
            if by_site.may_be_secret(self.evidence.values(before), plain_size) {
                self.evidence.conceal(before);
            }
            self.accesses.push(Access { place: Place::Register, pointer, tick: 0, before, after: before, skipped: 0 });
        }
    }
}
