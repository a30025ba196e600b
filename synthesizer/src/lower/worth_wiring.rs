//! Finds the logic that may be cheaper on bits than on bytes.
//!
//! Bytes pay a lookup for each operation, and bits pay a cell once, where a word comes in. So connected logic is judged
//! as a whole, and the compiler then compares the real circuits.

use std::collections::BTreeMap;

use optiprof_chip::{Slot, Step, cost};
use optiprof_program::AluOp::*;
use rustc_hash::FxHashSet;

use super::constant;
use super::plan::Demand;

/// A cell, its constraint and its terms.
const BIT_COST: f32 = 1.2 * cost::CELL;

/// A byte of logic costs its result's cell, and a lookup at `lookup_cost`.
pub fn worth_wiring(steps: &[Step], demands: &[Demand], lookup_cost: f32) -> FxHashSet<Slot> {
    let (ones, mut groups) = (possible_ones(steps), Vec::from_iter(0..steps.len()));
    // What each word saves on bits, or costs if it comes in.
    let (mut wired, mut gains, mut cuts) = (FxHashSet::default(), BTreeMap::new(), FxHashSet::default());
    for (step, slot) in steps.iter().zip((0..).map(Slot)).filter(|(_, slot)| demands[slot.index()] != Demand::Dead) {
        let Step::Alu(op, a, b) = *step else { continue };
        let (left, right, number) = (ones[a.index()], ones[b.index()], constant(steps, b));
        let lookups = match (op, number) {
            (And | Or | Xor, Some(mask)) => count_bytes(left & right & !whole_bytes(mask as u32)),
            (And | Or | Xor, None) => count_bytes(left & right),
            (Sll, _) if demands[slot.index()] < Demand::Masked => continue,
            (Sll | Srl | Sra, Some(amount)) => {
                let bit = if op == Sll { -amount } else { amount } & 7;
                if bit == 0 { 0 } else { count_bytes(left) }
            }
            _ => continue,
        };
        if lookups == 0 && !wired.contains(&a) && !wired.contains(&b) {
            continue;
        }
        // The two shifts of a rotation share their cuts.
        let is_new =
            !matches!(op, Sll | Srl) || cuts.insert((a, number.map(|by| if op == Sll { -by } else { by } & 7)));
        gains.insert(slot, if is_new { lookups as f32 * (cost::CELL + lookup_cost) } else { 0.0 });
        wired.insert(slot);
        for operand in [a, b].into_iter().filter(|&operand| constant(steps, operand).is_none()) {
            gains.entry(operand).or_insert(-BIT_COST * ones[operand.index()].count_ones() as f32);
            let leader = leader(&mut groups, operand);
            groups[leader] = slot.index();
        }
    }
    let mut totals = vec![0.0; steps.len()];
    gains.into_iter().for_each(|(slot, gain)| totals[leader(&mut groups, slot)] += gain);
    wired.retain(|&slot| totals[leader(&mut groups, slot)] > 0.0);
    wired
}

fn leader(groups: &mut [usize], slot: Slot) -> usize {
    let mut member = slot.index();
    while groups[member] != member {
        groups[member] = groups[groups[member]];
        member = groups[member];
    }
    member
}

fn count_bytes(ones: u32) -> usize {
    ones.to_le_bytes().into_iter().filter(|&byte| byte != 0).count()
}

fn whole_bytes(mask: u32) -> u32 {
    u32::from_le_bytes(mask.to_le_bytes().map(|byte| if byte == 0xff { byte } else { 0 }))
}

/// The bits that can be set in each word, by its step alone.
fn possible_ones(steps: &[Step]) -> Vec<u32> {
    let mut ones = Vec::<u32>::new();
    for step in steps {
        let of = |slot: Slot| ones[slot.index()];
        ones.push(match *step {
            Step::Constant(value) => value as u32,
            Step::Alu(And, a, b) => of(a) & of(b),
            Step::Alu(Or | Xor, a, b) | Step::Select { yes: a, no: b, .. } => of(a) | of(b),
            Step::Alu(op @ (Sll | Srl | Sra), a, b) if constant(steps, b).is_some() => op.apply(of(a), of(b)),
            Step::Alu(Slt | Sltu | Equal, ..) => 1,
            Step::Bits { .. } | Step::Pick { .. } => 0xff,
            Step::Pack(bytes) => u32::from_le_bytes(bytes.map(|byte| of(byte) as u8)),
            _ => u32::MAX,
        });
    }
    ones
}
