//! Blocks: the stretches of a run that paths are made of.
//!
//! A block runs from any pc to the next transfer of control. It also runs *through* a chosen branch whose
//! short arms only compute, since a circuit can take both arms and select. Compilers often copy the code that
//! follows such a branch into both arms, so a block follows two copies for as long as they are the same.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{AluOp, Instruction, Program, Reg};

const MAX_ITEMS: usize = 4096;
/// In both arms together.
const MAX_ARM_INSTRUCTIONS: usize = 4;
const MAX_COPIED_INSTRUCTIONS: usize = 12;

/// The pcs of the branches that blocks run through, where their arms allow it.
pub type Selects = BTreeSet<u32>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    Always,
    /// A branch whose arms follow.
    Select,
    /// Runs only if the last select's test had this outcome.
    Arm(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub pc: u32,
    pub instruction: Instruction,
    pub role: Role,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub items: Vec<Item>,
    /// Every pc that the block can run, in arms and copies too.
    pub pcs: BTreeSet<u32>,
    /// Of the first item, here so that a run need not fetch that.
    start: u32,
    is_system: bool,
    /// The copies of the last item.
    last: [u32; 2],
    /// Whether the block also takes a plain jump that its last branch lands on.
    takes_jump: bool,
}

impl Block {
    #[inline]
    pub fn start(&self) -> u32 {
        self.start
    }

    /// A system instruction is a block by itself, and no chip covers it.
    #[inline]
    pub fn is_system(&self) -> bool {
        self.is_system
    }

    /// Runs the block with `step`, which runs the instruction at a pc and returns the next pc.
    #[inline(always)]
    pub fn run<E>(&self, program: &Program, mut step: impl FnMut(u32) -> Result<u32, E>) -> Result<(), E> {
        let (mut pc, mut last, mut takes_jump) = (self.start, self.last, self.takes_jump);
        // `step` is called in one place, so that it is inlined.
        loop {
            let next = step(pc)?;
            if pc == last[0] || pc == last[1] {
                if !std::mem::take(&mut takes_jump) || landing(program, next) == next {
                    return Ok(());
                }
                last = [next; 2];
            }
            pc = next;
        }
    }

    fn new(program: &Program, selects: &Selects, start: u32) -> Self {
        let is_system = matches!(program.at(start), Instruction::System(_));
        let mut block =
            Self { items: Vec::new(), pcs: BTreeSet::new(), start, is_system, last: [start; 2], takes_jump: false };
        let mut copies = [start; 2];
        loop {
            let (mut instruction, single) = (program.at(copies[0]), copies[0] == copies[1]);
            block.pcs.extend(copies);
            block.last = copies;
            let selected = block.items.len() < MAX_ITEMS && copies.iter().any(|pc| selects.contains(pc));
            let fork = selected.then(|| Fork::find(program, instruction, &block.pcs)).flatten();
            if successors(instruction).is_some() && (fork.is_some() || !single) {
                // Copies of a branch agree only on where their jumps land.
                block.add_jumps(program, copies.iter().filter_map(|&pc| successors(program.at(pc))).flatten());
                instruction = program.with_landings(instruction);
                block.takes_jump = fork.is_none();
            }
            let role = if fork.is_some() { Role::Select } else { Role::Always };
            block.items.push(Item { pc: copies[0], instruction, role });
            let next = copies.map(|pc| pc + 4);
            copies = match fork {
                Some(fork) => {
                    block.pcs.extend(fork.arms.iter().map(|item| item.pc));
                    block.add_jumps(program, fork.arms.iter().map(|item| item.pc + 4));
                    block.items.extend(fork.arms);
                    fork.join
                }
                None if instruction.transfers_control() || block.is_system() => return block,
                None if single => {
                    let full = block.items.len() >= MAX_ITEMS || block.pcs.contains(&next[0]);
                    if full || matches!(program.at(next[0]), Instruction::System(_)) {
                        return block;
                    }
                    next
                }
                None => {
                    block.add_jumps(program, next);
                    next.map(|pc| landing(program, pc))
                }
            };
        }
    }

    fn add_jumps(&mut self, program: &Program, pcs: impl IntoIterator<Item = u32>) {
        self.pcs.extend(pcs.into_iter().filter(|&pc| landing(program, pc) != pc));
    }
}

/// Where control is once a plain jump at `pc`, if there is one, has been taken.
fn landing(program: &Program, pc: u32) -> u32 {
    match program.at(pc) {
        Instruction::Jump { rd: Reg::ZERO, target, .. } => target,
        _ => pc,
    }
}

fn successors(instruction: Instruction) -> Option<[u32; 2]> {
    match instruction {
        Instruction::Branch { if_true, if_false, .. } => Some([if_true, if_false]),
        _ => None,
    }
}

impl Program {
    /// The instructions from `pc` on, up to the first transfer of control or to before the first system instruction.
    pub fn straight_code(&self, pc: u32) -> impl Iterator<Item = Item> + '_ {
        let item = |pc: u32| {
            let instruction = self.at(pc);
            (!matches!(instruction, Instruction::System(_))).then_some(Item { pc, instruction, role: Role::Always })
        };
        std::iter::successors(item(pc), move |last| item(last.pc + 4).filter(|_| !last.instruction.transfers_control()))
    }

    /// The instruction with a branch's targets moved past plain jumps. Copies of one branch become equal.
    pub fn with_landings(&self, mut instruction: Instruction) -> Instruction {
        if let Instruction::Branch { if_true, if_false, .. } = &mut instruction {
            (*if_true, *if_false) = (landing(self, *if_true), landing(self, *if_false));
        }
        instruction
    }
}

/// The arms of a branch, and the copies of the code after them.
struct Fork {
    arms: Vec<Item>,
    join: [u32; 2],
}

impl Fork {
    fn find(program: &Program, branch: Instruction, seen: &BTreeSet<u32>) -> Option<Self> {
        let starts = successors(program.with_landings(branch))?;
        let lengths = (0..=MAX_ARM_INSTRUCTIONS).flat_map(|total| (0..=total).map(move |first| [first, total - first]));
        lengths.into_iter().find_map(|lengths| {
            let mut fork = Self { arms: Vec::new(), join: starts };
            for (side, outcome) in [true, false].into_iter().enumerate() {
                for _ in 0..lengths[side] {
                    let (pc, instruction) = (fork.join[side], program.at(fork.join[side]));
                    (fits_in_arm(instruction) && !seen.contains(&pc)).then_some(())?;
                    fork.arms.push(Item { pc, instruction, role: Role::Arm(outcome) });
                    fork.join[side] = landing(program, pc + 4);
                }
            }
            // A block meets no pc twice, which is how `Block::run` knows its end.
            let fresh = |pc: &u32| !seen.contains(pc) && fork.arms.iter().all(|item| item.pc != *pc);
            common_run(program, fork.join)?.iter().all(fresh).then_some(fork)
        })
    }
}

/// An arm that is not taken must do no harm, and a division's circuit rules out a divisor of zero.
fn fits_in_arm(instruction: Instruction) -> bool {
    match instruction {
        Instruction::Alu { op, .. } => !matches!(op, AluOp::Div | AluOp::Divu | AluOp::Rem | AluOp::Remu),
        other => matches!(other, Instruction::Constant { .. }),
    }
}

/// The pcs of two copies that do the same until they meet or branch alike, with the instruction where they do.
fn common_run(program: &Program, mut copies: [u32; 2]) -> Option<Vec<u32>> {
    let mut pcs = Vec::new();
    for _ in 0..MAX_COPIED_INSTRUCTIONS {
        let [first, second] = copies.map(|pc| program.with_landings(program.at(pc)));
        let unfit = matches!(first, Instruction::System(_) | Instruction::Jump { rd: Reg::ZERO, .. });
        if first != second || unfit || copies.iter().any(|pc| pcs.contains(pc)) {
            return None;
        }
        pcs.extend(copies);
        if copies[0] == copies[1] || successors(first).is_some() {
            return Some(pcs);
        }
        if first.transfers_control() {
            return None;
        }
        copies = copies.map(|pc| landing(program, pc + 4));
    }
    None
}

/// The blocks of a program, built as a run meets them.
pub struct Blocks<'a> {
    program: &'a Program,
    selects: &'a Selects,
    ids: Vec<Option<BlockId>>,
    blocks: Vec<Block>,
}

impl<'a> Blocks<'a> {
    pub fn new(program: &'a Program, selects: &'a Selects) -> Self {
        Self { program, selects, ids: vec![None; program.instructions().len()], blocks: Vec::new() }
    }

    /// The block that starts at `pc`, if the program reaches that far.
    #[inline(always)]
    pub fn at(&mut self, pc: u32) -> Option<BlockId> {
        Some(*self.ids.get_mut(self.program.index(pc))?.get_or_insert_with(|| {
            self.blocks.push(Block::new(self.program, self.selects, pc));
            BlockId(self.blocks.len() as u32 - 1)
        }))
    }

    /// The block that starts at `pc`, if it has been met.
    pub fn known(&self, pc: u32) -> Option<&Block> {
        Some(&self[(*self.ids.get(self.program.index(pc))?)?])
    }

    /// The blocks met so far, by id.
    pub fn all(&self) -> &[Block] {
        &self.blocks
    }
}

impl std::ops::Index<BlockId> for Blocks<'_> {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.0 as usize]
    }
}
