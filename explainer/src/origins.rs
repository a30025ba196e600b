//! Finds which instruction of a path computes a slot, which a chip does not record.
//!
//! The steps and the instructions are both run on a few made-up machines, and results that agree on all are matched.

use std::collections::HashMap;

use optiprof_chip::{Chip, Step};
use optiprof_program::{Cpu, Instruction, Item, Memory, Reg, Role, Space};

const TRIALS: usize = 6;

/// What a place holds on a made-up machine. A register may be a pointer, so it is a multiple of 4.
fn made_up(trial: usize, space: Space, pointer: u32) -> u32 {
    let place = (trial as u64) << 40 | (space as u64) << 32 | u64::from(pointer);
    let mixed = place.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (mixed >> 32) as u32 & !3
}

struct MadeUp {
    trial: usize,
    words: HashMap<u32, [u8; 4]>,
}

impl Memory for MadeUp {
    fn word(&mut self, address: u32) -> Option<&mut [u8; 4]> {
        let first = || made_up(self.trial, Space::Memory, address & !3).to_le_bytes();
        Some(self.words.entry(address & !3).or_insert_with(first))
    }
}

/// The register that an instruction of the path has written, or one byte of it.
#[derive(Clone, Copy)]
pub struct Origin {
    pub position: usize,
    pub byte: Option<u32>,
}

/// For each slot, the first instruction that leaves its value in a register.
pub fn origins(chip: &Chip, site: usize, path: &[Item]) -> Vec<Option<Origin>> {
    let slots: [_; TRIALS] = std::array::from_fn(|trial| slots(chip, site, trial));
    let results: [_; TRIALS] = std::array::from_fn(|trial| results(path, trial));
    let mut positions = HashMap::new();
    // What is entered last wins: whole words over bytes, and earlier instructions over later.
    let bytes = [Some(3), Some(2), Some(1), Some(0), None].into_iter();
    for origin in bytes.flat_map(|byte| (0..path.len()).rev().map(move |position| Origin { position, byte })) {
        let part = |word: i64| origin.byte.map_or(word, |byte| word >> (8 * byte) & 0xff);
        let values = results.each_ref().map(|results| part(results[origin.position]));
        // Flags and constants would agree by chance.
        if values.iter().any(|&value| !matches!(value, 0 | 1 | 0xff) && value != values[0]) {
            positions.insert(values, origin);
        }
    }
    (0..chip.steps.len()).map(|slot| positions.get(&slots.each_ref().map(|slots| slots[slot])).copied()).collect()
}

fn slots(chip: &Chip, site: usize, trial: usize) -> Vec<i64> {
    let mut slots = Vec::<i64>::new();
    for step in &chip.steps {
        slots.push(match *step {
            Step::Read { space, pointer, .. } => made_up(trial, space, slots[pointer.index()] as u32).into(),
            _ => step.apply(site, |slot| slots[slot.index()]),
        });
    }
    slots
}

/// What each instruction's register then holds, or 0. For an arm, that is what the select leaves there.
fn results(path: &[Item], trial: usize) -> Vec<i64> {
    let first = |index| if index == 0 { 0 } else { made_up(trial, Space::Registers, Reg(index as u8).pointer()) };
    let mut cpu = Cpu { pc: 0, registers: std::array::from_fn(first) };
    let (mut memory, mut outcome) = (MadeUp { trial, words: HashMap::new() }, false);
    let result = |&Item { instruction, role, .. }: &Item| {
        if let Instruction::Branch { test, rs1, rs2, .. } = instruction {
            outcome = test.apply(cpu.get(rs1), cpu.get(rs2)) == 1;
        }
        let mut after = cpu;
        if after.step(instruction, &mut memory).is_ok() && role != Role::Arm(!outcome) {
            cpu = after;
        }
        instruction.registers()[2].map_or(0, |register| cpu.get(register).into())
    };
    path.iter().map(result).collect()
}
