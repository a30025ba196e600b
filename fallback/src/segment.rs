//! Opens and closes segments.

use openvm_circuit::arch::{Arena as _, ExecutionState};
use optiprof_chip::{Chip, ChipSet};
use optiprof_program::{Arena, Space, StockVm};

use crate::meter::Meter;
use crate::{Hashes, Image, Layout, Limits, Touched, Tree};

/// Everything that trace generation needs of one segment, beside the machine's memory.
pub struct Segment {
    pub from: ExecutionState<u32>,
    pub to: ExecutionState<u32>,
    /// The guest has ended.
    pub ended: bool,
    /// The guest has, or the part of its run that was asked for.
    pub is_last: bool,
    /// Before padding, for every AIR of the layout.
    pub rows: Vec<u64>,
    /// The rows of the hashers. They are not counted for the last segment that is to be proved.
    pub hashes: u64,
    pub touched: Touched,
    /// How often a stock chip ran each instruction of the program.
    pub frequencies: Vec<u32>,
    /// For each stock AIR.
    pub arenas: Vec<Arena>,
    /// For each chip.
    pub records: Vec<Vec<u32>>,
    /// The segment will not be proved, so each arena holds only its last record.
    pub counts_only: bool,
}

/// The segment has no room for the next row.
pub struct Full;

/// What one segment of a run leaves to the next.
pub struct Segmenter<'a> {
    /// See [`Segment::counts_only`].
    pub counts_only: bool,
    layout: &'a Layout,
    set: &'a ChipSet,
    /// The guest's memory is zero from here on.
    memory_extent: usize,
    /// Of memory before the first segment.
    pub image: Image,
    /// Made when it is first needed.
    hashes: Option<Hashes>,
}

impl<'a> Segmenter<'a> {
    /// The machine's memory is zero from `memory_extent` on.
    pub fn new(vm: &StockVm, memory_extent: usize, set: &'a ChipSet, layout: &'a Layout) -> Self {
        let memory =
            [vm.bytes(Space::Registers), &vm.bytes(Space::Memory)[..memory_extent], vm.bytes(Space::PublicValues)];
        let image = Tree::new(&vm.program.config).image(memory);
        Self { counts_only: false, layout, set, memory_extent, image, hashes: None }
    }

    pub fn open(&mut self, vm: &mut StockVm, limits: Limits) -> (Segment, Meter<'a>) {
        vm.restart_clock();
        let (program, stock_airs) = (vm.program, self.layout.stock_airs());
        let touched = Touched::new(&program.config, self.memory_extent);
        let most_words = self.set.chips.iter().map(Chip::reads).max().unwrap_or_default();
        let meter = Meter::new(self.layout, limits, touched.clone(), most_words as u64);
        let segment = Segment {
            from: state(vm),
            to: state(vm),
            ended: false,
            is_last: false,
            rows: Vec::new(),
            hashes: 0,
            touched,
            counts_only: self.counts_only,
            frequencies: vec![0; program.instructions().len()],
            arenas: stock_airs.iter().map(|air| Arena::with_capacity(0, air.columns as usize)).collect(),
            records: vec![Vec::new(); self.set.chips.len()],
        };
        (segment, meter)
    }

    pub fn close(&mut self, vm: &StockVm, mut segment: Segment, mut meter: Meter) -> Segment {
        // As in the prover, since the roots need rows.
        if meter.touched.leaves.is_empty() {
            meter.touched.add(Space::Registers, 0);
        }
        [meter.rows[self.layout.boundary], meter.rows[self.layout.merkle]] = meter.touched.rows();
        self.memory_extent = meter.touched.memory_extent;
        if self.counts_only || !segment.is_last {
            let hashes = self.hashes.get_or_insert_with(|| Hashes::new(meter.touched.tree, &self.image));
            segment.hashes = hashes.advance(&meter.touched, Space::ALL.map(|space| vm.bytes(space)));
            let [own, left] = self.layout.share_hashes(segment.hashes);
            meter.rows[self.layout.hasher] = own;
            self.layout.spare_hasher.into_iter().for_each(|spare| meter.rows[spare] = left);
        }
        Segment { to: state(vm), rows: meter.rows, touched: meter.touched, ..segment }
    }
}

fn state(vm: &StockVm) -> ExecutionState<u32> {
    ExecutionState::new(vm.state.pc(), vm.state.memory.timestamp)
}
