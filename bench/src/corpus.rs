//! Basic blocks compiled with no profile, beside the sizes of powdr's circuits for them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use openvm_instructions::exe::VmExe;
use openvm_instructions::{VmOpcode, instruction::Instruction as Transpiled, program::Program as Listing};
use optiprof_checker::check_chips;
use optiprof_chip::Circuit;
use optiprof_program::{Config, Instruction, Operand, P, Program};
use optiprof_synthesizer::unprofiled_chip;
use rayon::prelude::*;
use serde::Deserialize;

use crate::figure::{Target, Topic};
use crate::report::Report;

/// In columns. It is part of the comparison's definition, so it does not follow the cost model.
const MESSAGE: f64 = 6.0;
const MIN_COST: f64 = 1.25;
const MIN_WORST: f64 = 1.0;
/// For a block of frequency 0, which is judged on its own.
const MIN_UNWEIGHTED: f64 = 2.0;
const PC_LIMIT: usize = 1 << 30;

#[derive(Deserialize)]
struct Block {
    name: String,
    start_pc: u32,
    /// Each is an opcode and OpenVM's operands `a` to `g`.
    instructions: Vec<[u32; 8]>,
    frequency: u64,
    powdr: Size,
}

#[derive(Clone, Copy, Deserialize)]
struct Size {
    columns: u32,
    messages: u32,
}

impl Size {
    /// The column that flags a valid row counts too.
    fn of(circuit: &Circuit) -> Self {
        Self { columns: circuit.columns.len() as u32, messages: circuit.messages.len() as u32 }
    }

    fn cost(self) -> f64 {
        f64::from(self.columns) + MESSAGE * f64::from(self.messages)
    }
}

pub fn measure(file: &Path, report: &mut Report) -> Result<()> {
    let blocks = read(file).with_context(|| format!("cannot use {}", file.display()))?;
    let compile = |block: &Block| compile(block).with_context(|| format!("block {} of {}", block.name, file.display()));
    let ours = blocks.par_iter().map(compile).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    let pairs = || blocks.iter().zip(&ours);
    let ratio = |(block, ours): (&Block, &Size)| block.powdr.cost() / ours.cost();
    for (block, ours) in pairs() {
        let row = [
            ("name", block.name.clone().into()),
            ("instructions", block.instructions.len().into()),
            ("frequency", block.frequency.into()),
            ("powdr_columns", block.powdr.columns.into()),
            ("powdr_messages", block.powdr.messages.into()),
            ("our_columns", ours.columns.into()),
            ("our_messages", ours.messages.into()),
            ("cost", ratio((block, ours)).into()),
        ];
        report.row(Topic::Blocks, &row)?;
    }
    for (block, ours) in pairs().filter(|(block, _)| block.frequency == 0) {
        report.add(&block.name, ratio((block, ours)), Target::AtLeast(MIN_UNWEIGHTED));
    }
    let weighted = |figure: fn(Size) -> f64| {
        let powdr: f64 = blocks.iter().map(|block| block.frequency as f64 * figure(block.powdr)).sum();
        powdr / pairs().map(|(block, &ours)| block.frequency as f64 * figure(ours)).sum::<f64>()
    };
    report.note("columns", weighted(|size| size.columns.into()));
    report.note("messages", weighted(|size| size.messages.into()));
    report.add("cost", weighted(Size::cost), Target::AtLeast(MIN_COST));
    report.add("worst", pairs().map(ratio).fold(f64::INFINITY, f64::min), Target::AtLeast(MIN_WORST));
    Ok(())
}

fn read(file: &Path) -> Result<Vec<Block>> {
    let blocks: Vec<Block> = serde_json::from_slice(&fs::read(file)?).context("it is not a JSON list of blocks")?;
    ensure!(blocks.iter().any(|block| block.frequency > 0), "it has no block with a frequency above 0");
    Ok(blocks)
}

fn compile(block: &Block) -> Result<Size> {
    let program = program(block)?;
    let chip = unprofiled_chip(&program, block.start_pc, |circuit| Size::of(circuit).cost() as f32);
    let chips = [chip.context("the compiler makes no chip for it")?];
    let (covered, all) = (chips[0].pcs.len(), block.instructions.len());
    ensure!(covered == all, "it is not one basic block: its chip has {covered} of its {all} instructions");
    check_chips(&program, &chips).remove(0).map_err(|fault| anyhow!("the checker rejects its chip: {fault}"))?;
    Ok(Size::of(&chips[0].circuit))
}

/// The block alone, at its own address.
fn program(Block { start_pc, instructions, .. }: &Block) -> Result<Program> {
    ensure!(!instructions.is_empty(), "it has no instructions");
    let fits = *start_pc as usize + 4 * instructions.len() < PC_LIMIT;
    ensure!(start_pc.is_multiple_of(4) && fits, "its start_pc is misaligned or too large");
    let transpiled = instructions.iter().map(|fields| {
        let [opcode, operands @ ..] = fields.map(|field| field as usize);
        Transpiled::from_usize(VmOpcode::from_usize(opcode), operands)
    });
    let listing = Listing::new_without_debug_infos(&transpiled.collect::<Vec<_>>(), *start_pc);
    let program = Program::from_exe(VmExe::new(listing).with_pc_start(*start_pc), Config::default())?;
    for (fields, &decoded) in instructions.iter().zip(program.instructions()) {
        ensure!(is_rv32im(fields, decoded), "{fields:?} is not an RV32IM instruction as OpenVM transpiles it");
    }
    Ok(program)
}

/// Decoding takes the transpiler's conventions on trust.
fn is_rv32im(fields: &[u32; 8], decoded: Instruction) -> bool {
    let [_, a, b, c, .., g] = *fields;
    let is_register = |pointer: u32| pointer < 128 && pointer.is_multiple_of(4);
    let has_valid_c = match decoded {
        Instruction::Alu { operand: Operand::Reg(_), .. } => is_register(c),
        Instruction::Alu { .. } | Instruction::Constant { .. } => c < 1 << 24,
        Instruction::Load { .. } | Instruction::Store { .. } | Instruction::JumpRegister { .. } => c < 1 << 16,
        Instruction::Branch { .. } | Instruction::Jump { .. } => i64::from(c) < P,
        Instruction::System(_) => false,
    };
    is_register(a) && is_register(b) && has_valid_c && g < 2
}
