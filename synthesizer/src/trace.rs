//! The profile's windows, run again and cut into blocks.

use std::collections::BTreeMap;
use std::ops::Range;

use optiprof_fallback::Tiling;
use optiprof_profiler::{Access, Profile, Window};
use optiprof_program::{BlockId, Blocks, Cpu, Instruction, Item, Memory, Program, Selects};

/// A branch becomes a select if its rarer direction has at least this share.
const UNPREDICTABLE: f64 = 0.08;
/// How many accesses ahead to look for a word that a chip touches before the program does.
const LOOK_AHEAD: usize = 24;

/// An index into [`Trace::ids`].
pub type Position = u32;

/// One recorded run of a path, or of one site of a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample {
    pub position: Position,
    /// The block's instructions before a tile. None of them is a select.
    pub offset: u32,
    pub site: u32,
}

impl Sample {
    /// Of a path, which starts where a block does.
    pub fn at(position: Position, site: u32) -> Self {
        Self { position, offset: 0, site }
    }
}

pub struct Trace<'a> {
    pub program: &'a Program,
    pub profile: &'a Profile,
    pub blocks: Blocks<'a>,
    /// Pointers among these will not keep their top byte on larger inputs.
    pub outgrowing: Range<i64>,

    /// The blocks of every window, one window after another.
    pub ids: Vec<BlockId>,
    pub windows: Vec<Range<usize>>,
    /// What a row in each window counts for. Over all their instructions the mean is 1.
    pub weights: Vec<f64>,
    is_weighted: bool,
    states: Vec<State>,
    /// By block id.
    stock_costs: Vec<f32>,
    positions: Vec<Vec<Position>>,
}

/// The machine as a block starts.
struct State {
    registers: [u32; 32],
    window: u32,
    access: u32,
}

/// The branches that are too unpredictable to assert. Copies of one branch are judged together.
pub fn unpredictable_branches(program: &Program, profile: &Profile) -> Selects {
    let mut copies = BTreeMap::<Instruction, ([u64; 2], Vec<u32>)>::new();
    for (&(pc, target), &count) in &profile.edges {
        if let branch @ Instruction::Branch { if_true, .. } = program.at(pc) {
            let (counts, pcs) = copies.entry(program.with_landings(branch)).or_default();
            counts[usize::from(target == if_true)] += count;
            pcs.push(pc);
        }
    }
    let unpredictable = |[a, b]: [u64; 2]| a.min(b) as f64 >= UNPREDICTABLE * (a + b) as f64;
    copies.into_values().filter(|copy| unpredictable(copy.0)).flat_map(|copy| copy.1).collect()
}

impl<'a> Trace<'a> {
    pub fn new(program: &'a Program, profile: &'a Profile, selects: &'a Selects) -> Self {
        let blocks = Blocks::new(program, selects);
        let (mut weights, is_weighted) =
            (vec![1.0; profile.windows.len()], profile.runs.iter().any(|run| run.weight != profile.runs[0].weight));
        if is_weighted {
            let (own, lengths) =
                (profile.window_weights(), profile.windows.iter().map(|window| f64::from(window.instructions)));
            let mean =
                lengths.clone().zip(&own).map(|(length, weight)| length * weight).sum::<f64>() / lengths.sum::<f64>();
            weights = own.iter().map(|weight| weight / mean).collect();
        }
        let mut trace = Self {
            program,
            profile,
            blocks,
            outgrowing: crate::heap::outgrowing_addresses(program, profile),
            ids: vec![],
            windows: vec![],
            weights,
            is_weighted,
            states: vec![],
            stock_costs: vec![],
            positions: vec![],
        };
        for (index, window) in profile.windows.iter().enumerate() {
            let start = trace.ids.len();
            trace.replay(index as u32, window);
            trace.windows.push(start..trace.ids.len());
        }
        // Blocks that ran outside the windows come last.
        let jumps = profile.edges.keys().map(|&(_, target)| target);
        let systems = profile.cells.keys().filter(|&&pc| matches!(program.at(pc), Instruction::System(_)));
        let starts = jumps.chain(systems.map(|pc| pc + 4)).filter(|pc| profile.cells.contains_key(pc));
        starts.for_each(|pc| _ = trace.blocks.at(pc));
        let no_tiles = Tiling::new(program, Vec::new());
        trace.stock_costs = trace.blocks.all().iter().map(|block| no_tiles.cost(block)).collect();
        trace.positions = vec![Vec::new(); trace.stock_costs.len()];
        trace.ids.iter().zip(0..).for_each(|(id, position)| trace.positions[id.0 as usize].push(position));
        trace
    }

    fn replay(&mut self, index: u32, window: &Window) {
        let (program, mut cpu, mut left): (_, Cpu, _) = (self.program, window.start, window.instructions);
        let mut memory = Recording { accesses: &window.accesses, next: 0, word: [0; 4] };
        while let Some(id) = self.blocks.at(cpu.pc) {
            let state = State { registers: cpu.registers, window: index, access: memory.next as u32 };
            let whole = self.blocks[id].run(program, |pc| {
                left = left.checked_sub(1).ok_or(())?;
                cpu.step(program.at(pc), &mut memory).map(|_| cpu.pc).map_err(drop)
            });
            if whole.is_err() {
                return;
            }
            self.ids.push(id);
            self.states.push(state);
        }
    }

    pub fn stock_cost(&self, block: BlockId) -> f32 {
        self.stock_costs[block.0 as usize]
    }

    /// Where the block runs, in order.
    pub fn positions(&self, block: BlockId) -> &[Position] {
        &self.positions[block.0 as usize]
    }

    pub fn items<'b>(&'b self, blocks: &'b [BlockId]) -> impl Iterator<Item = &'b Item> {
        blocks.iter().flat_map(|&id| &self.blocks[id].items)
    }

    fn before(&self, sample: Sample) -> &[Item] {
        &self.blocks[self.ids[sample.position as usize]].items[..sample.offset as usize]
    }

    pub fn registers(&self, sample: Sample) -> [u32; 32] {
        let mut cpu = Cpu { pc: 0, registers: self.states[sample.position as usize].registers };
        let mut memory = Recording { accesses: self.accesses(sample.position), next: 0, word: [0; 4] };
        self.before(sample).iter().for_each(|item| _ = cpu.step(item.instruction, &mut memory));
        cpu.registers
    }

    pub fn window(&self, position: Position) -> u32 {
        self.states[position as usize].window
    }

    /// How many rows those at these positions count for.
    pub fn weigh(&self, positions: &[Position]) -> f64 {
        if !self.is_weighted {
            return positions.len() as f64;
        }
        positions.iter().map(|&position| self.weights[self.window(position) as usize]).sum()
    }

    pub fn run(&self, position: Position) -> u32 {
        self.profile.windows[self.window(position) as usize].run
    }

    /// The window's loads and stores from `position` on.
    pub fn accesses(&self, position: Position) -> &[Access] {
        let state = &self.states[position as usize];
        &self.profile.windows[state.window as usize].accesses[state.access as usize..]
    }

    /// The next access to the word at `pointer`, once `skipped` loads and stores have run in the sample.
    pub fn next_access(&self, sample: Sample, skipped: usize, pointer: u32) -> Option<&Access> {
        let before = self.before(sample).iter().filter(|item| item.instruction.accesses_memory()).count();
        self.accesses(sample.position)
            .iter()
            .skip(before + skipped)
            .take(LOOK_AHEAD)
            .find(|access| access.address & !3 == pointer)
    }
}

/// A stand-in for a value that the trace does not show. It is different each time, so no fact holds of it.
pub fn noise(position: Position, salt: u32) -> u32 {
    ((u64::from(position) << 32 | u64::from(salt)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29))
        .wrapping_mul(0xbf58_476d_1ce4_e5b9)
        .rotate_left(32) as u32
}

struct Recording<'a> {
    accesses: &'a [Access],
    next: usize,
    word: [u8; 4],
}

impl Memory for Recording<'_> {
    fn word(&mut self, address: u32) -> Option<&mut [u8; 4]> {
        self.word = self.accesses.get(self.next).filter(|access| access.address == address)?.word.to_le_bytes();
        self.next += 1;
        Some(&mut self.word)
    }

    fn extension(&mut self) -> Option<(u32, u32)> {
        self.next += 1;
        self.accesses.get(self.next - 1).map(|access| (access.address, access.word))
    }
}
