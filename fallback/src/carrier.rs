//! Keeps track of the registers that are out of memory, and adds the bridges' rows.
//!
//! The machine's memory always has every register's value. Only the messages differ, so a guard knows nothing of this.

use optiprof_chip::{Bridge, Bundle, ChipSet, MAX_BUNDLE};
use optiprof_program::{Space, StockVm};

use crate::meter::Meter;
use crate::segment::Segment;

/// The site, the clock and the pc.
const RECORD_HEAD: usize = 3;
/// A register's pointer, value and previous timestamp.
const RECORD_REGISTER: usize = 3;
/// An entry before a row, and an exit after it.
const BRIDGE_TICKS: u32 = 2;

pub struct Carrier {
    /// What the last row handed on. The meter has counted its exit already, so a segment can always end.
    pub held: Bundle,
    /// By size, the entry's and the exit's number among the chips.
    chips: [[usize; 2]; MAX_BUNDLE + 1],
    first_chip: usize,
}

impl Carrier {
    pub fn new(set: &ChipSet, first_chip: usize) -> Self {
        let mut chips = [[0; 2]; MAX_BUNDLE + 1];
        for (number, chip) in set.chips.iter().enumerate() {
            chip.bridge().inspect(|&bridge| chips[chip.reads()][bridge as usize] = number);
        }
        Self { held: Bundle::EMPTY, chips, first_chip }
    }

    #[inline]
    fn air(&self, bridge: Bridge, bundle: Bundle) -> Option<usize> {
        (!bundle.is_empty()).then(|| self.first_chip + self.chips[bundle.len()][bridge as usize])
    }

    /// The AIRs that get a row if the next chip has these bundles, once any other bundle is put back.
    #[inline]
    fn airs(&self, [received, sent]: [Bundle; 2]) -> impl Iterator<Item = usize> + Clone + use<> {
        let entry = self.air(Bridge::Entry, received).filter(|_| self.held != received);
        let exit = self.air(Bridge::Exit, sent).filter(|_| self.held.len() != sent.len());
        entry.into_iter().chain(exit)
    }

    /// Whether the segment can take a row of `air` that ends at `clock`, and its bridges.
    #[inline]
    pub fn has_room(&self, meter: &mut Meter, air: usize, bundles: [Bundle; 2], clock: u32) -> bool {
        let bridges = self.airs(bundles);
        if bridges.clone().any(|bridge| meter.is_brimming(bridge)) {
            meter.has_room_for_all(bridges.chain([air]).map(|air| (air, 1)), clock + BRIDGE_TICKS)
        } else {
            meter.has_room(air, 1, clock + BRIDGE_TICKS)
        }
    }

    /// Only counts the bridges before a row with these bundles.
    #[inline]
    pub fn foresee(&mut self, [received, sent]: [Bundle; 2], rows: &mut [u64]) {
        if self.held != received {
            let bridges = [self.air(Bridge::Exit, self.held), self.air(Bridge::Entry, received)];
            bridges.into_iter().flatten().for_each(|air| rows[air] += 1);
        }
        self.held = sent;
    }

    /// Puts back what is held, unless that is `wanted`.
    #[inline]
    pub fn keep_only(&mut self, wanted: Bundle, vm: &mut StockVm, segment: &mut Segment) {
        if self.held != wanted && !self.held.is_empty() {
            let records = &mut segment.records[self.chips[self.held.len()][Bridge::Exit as usize]];
            cross(std::mem::take(&mut self.held), vm, records);
        }
    }

    /// Runs `row` with the bundle that it receives in hand. If that says no, an entry that it needed is taken back.
    #[inline]
    pub fn carry(
        &mut self,
        [received, sent]: [Bundle; 2],
        vm: &mut StockVm,
        segment: &mut Segment,
        meter: &mut Meter,
        row: impl FnOnce(&mut StockVm, &mut Segment) -> bool,
    ) -> bool {
        let entry = (self.held != received).then(|| self.chips[received.len()][Bridge::Entry as usize]);
        let start = entry.map_or(0, |entry| cross(received, vm, &mut segment.records[entry]));
        let holds = row(vm, segment);
        if let Some(records) = entry.map(|entry| &mut segment.records[entry]) {
            for &[pointer, _, previous] in records[start + RECORD_HEAD..].as_chunks::<RECORD_REGISTER>().0 {
                if !holds {
                    vm.stamp(Space::Registers, pointer, previous);
                } else if previous == 0 {
                    meter.touched.add(Space::Registers, pointer);
                }
            }
            if !holds {
                records.truncate(start);
                vm.state.memory.timestamp -= 1;
            }
        }
        if holds {
            self.airs([received, sent]).for_each(|air| meter.add_rows(air, 1));
            if let Some(unused) = self.air(Bridge::Exit, self.held).filter(|_| self.held.len() != sent.len()) {
                meter.rows[unused] -= 1;
            }
            self.held = sent;
        }
        holds
    }
}

/// Appends the record of a bridge's row, and says where it starts.
fn cross(bundle: Bundle, vm: &mut StockVm, records: &mut Vec<u32>) -> usize {
    let (start, clock) = (records.len(), vm.state.memory.timestamp);
    records.extend([0, clock, vm.state.pc()]);
    for register in bundle.registers() {
        let (previous, word) = vm.stamp(Space::Registers, register.pointer(), clock);
        records.extend([register.pointer(), word, previous]);
    }
    vm.state.memory.timestamp += 1;
    start
}
