//! Straight-line code that evaluates an AIR's expressions at many points at once, in either field.

use std::cell::RefCell;

use openvm_stark_sdk::config::baby_bear_poseidon2::F;

use super::lanes::{Lanes, Quad, four};

/// The first registers are the inputs, which no program writes.
pub type Register = u32;

pub enum Step {
    /// The constant, and the next of the program's summands: so many added, so many subtracted, so many scaled.
    Sum {
        to: Register,
        constant: F,
        added: u32,
        subtracted: u32,
        scaled: u32,
    },
    Product {
        to: Register,
        left: Register,
        right: Register,
    },
    /// Hands over the next four outputs.
    Emit([Register; 4]),
}

pub struct Program {
    pub steps: Vec<Step>,
    pub summands: Vec<(Register, F)>,
    pub registers: usize,
    /// Whether it reads each input.
    pub reads: Vec<bool>,
}

impl Program {
    /// `emit` is told which group of four outputs it has.
    #[inline(always)]
    pub fn run<const EXTENSION: bool>(&self, registers: &mut [Quad], mut emit: impl FnMut(usize, [&Quad; 4])) {
        let (mut summands, mut groups) = (&self.summands[..], 0);
        let mut take = |count: u32| summands.split_off(..count as usize).expect("each sum has its summands");
        for step in &self.steps {
            match *step {
                Step::Sum { to, constant, added, subtracted, scaled } => {
                    let constant = Lanes::splat(constant);
                    let mut sum = if EXTENSION { Quad::from_base(constant) } else { Quad([constant; 4]) };
                    for &(register, _) in take(added) {
                        sum = sum + registers[register as usize];
                    }
                    for &(register, _) in take(subtracted) {
                        sum = sum - registers[register as usize];
                    }
                    if scaled > 0 {
                        let rest = add_scaled::<4>(&mut sum, take(scaled), registers);
                        let rest = add_scaled::<2>(&mut sum, rest, registers);
                        add_scaled::<1>(&mut sum, rest, registers);
                    }
                    registers[to as usize] = sum;
                }
                Step::Product { to, left, right } => {
                    let (left, right) = (registers[left as usize], registers[right as usize]);
                    registers[to as usize] =
                        if EXTENSION { left * right } else { Quad(four!(at => left.0[at] * right.0[at])) };
                }
                Step::Emit(outputs) => {
                    emit(groups, four!(at => &registers[outputs[at] as usize]));
                    groups += 1;
                }
            }
        }
    }
}

/// Adds `N` at a time, and returns those left over.
#[inline(always)]
fn add_scaled<'a, const N: usize>(
    sum: &mut Quad,
    summands: &'a [(Register, F)],
    registers: &[Quad],
) -> &'a [(Register, F)] {
    let (groups, rest) = summands.as_chunks::<N>();
    for group in groups {
        let (values, factors) = (group.map(|summand| &registers[summand.0 as usize]), group.map(|summand| summand.1));
        *sum = *sum + Quad(four!(at => Lanes::combine(values.map(|value| value.0[at]), factors)));
    }
    rest
}

/// Lends the thread's registers, with whatever was last in them. A wide AIR's are too many to make for each task.
pub fn with_registers<T>(count: usize, task: impl FnOnce(&mut [Quad]) -> T) -> T {
    thread_local!(static REGISTERS: RefCell<Vec<Quad>> = const { RefCell::new(Vec::new()) });
    REGISTERS.with_borrow_mut(|registers| {
        registers.resize(count.max(registers.len()), Quad::ZERO);
        task(registers)
    })
}
