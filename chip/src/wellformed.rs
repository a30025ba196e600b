//! What a chip must be for any code to run it. Whether it is also sound is the checker's question.

use std::collections::BTreeSet;

use optiprof_program::{Blocks, Instruction, Item, Program, Space, System};

use crate::{Bus, Chip, ChipSet, Linear, MAX_BUNDLE, MAX_SITE_FIELDS, Message, REGISTER_FIELDS, Slot, Step};

/// Well above what the compiler writes, and low enough that no arithmetic on one expression overflows.
pub const MAX_COEFFICIENT: u64 = 1 << 40;
/// Of an expression, and of a constraint. OpenVM walks their nodes by recursion.
pub const MAX_TERMS: usize = 1024;
pub const MAX_PRODUCTS: usize = 64;

impl ChipSet {
    /// Gives the first chip that is out of shape and says how, as in a file that was edited or is a stranger's.
    pub fn wellformed(&self, program: &Program) -> Result<(), (usize, &'static str)> {
        let mut blocks = Blocks::new(program, &self.selects);
        self.chips.iter().enumerate().try_for_each(|(index, chip)| {
            chip.wellformed(program).map_err(|reason| (index, reason))?;
            let fits = chip.sites().all(|(starts, path)| match starts {
                [] => is_straight_code(program, path),
                _ => after_blocks(&mut blocks, starts, path).is_some_and(<[Item]>::is_empty),
            });
            fits.then_some(()).ok_or((index, "its path is not the program's"))
        })
    }
}

/// What is left of the path, if it begins with these blocks.
fn after_blocks<'a>(blocks: &mut Blocks, starts: &[u32], path: &'a [Item]) -> Option<&'a [Item]> {
    starts.iter().try_fold(path, |path, &pc| {
        let id = blocks.at(pc).filter(|&id| !blocks[id].is_system())?;
        path.strip_prefix(&blocks[id].items[..])
    })
}

fn is_straight_code(program: &Program, path: &[Item]) -> bool {
    program.straight_code(path[0].pc).take(path.len()).eq(path.iter().copied())
}

impl Chip {
    pub fn wellformed(&self, program: &Program) -> Result<(), &'static str> {
        // Before the rest, which takes time by the number of these.
        let registers = self.steps.iter().filter(|step| matches!(step, Step::Read { space: Space::Registers, .. }));
        if registers.count() > 31 {
            return Err("it touches a register twice");
        }
        let starts: BTreeSet<_> =
            self.sites().map(|(blocks, path)| (blocks, path.first().map(|item| item.pc))).collect();
        let (circuit, is_slot) = (&self.circuit, |slot: &Slot| slot.index() < self.steps.len());
        let exists = |&pc: &u32| program.at(pc) != Instruction::System(System::Missing);
        let is_column = |slot: Slot| circuit.columns.binary_search(&slot).is_ok();
        let mut terms = circuit.linears().flat_map(|linear| &linear.terms);
        let mut numbers =
            circuit.linears().flat_map(|linear| linear.terms.iter().map(|term| term.1).chain([linear.constant]));
        let range_bits = i64::from(program.config.bounds().range_bits);
        let is_parameter = |field: &Linear| {
            matches!(field.terms[..], [(cell, 1)] if field.constant == 0
                && self.steps.get(cell.index()).is_some_and(|step| step.as_parameter().is_some()))
        };
        let has_start = |(blocks, path): (&[u32], &[Item])| {
            blocks.is_empty() == self.is_tile()
                && path.first().is_some_and(|item| blocks.first().is_none_or(|&pc| pc == item.pc))
        };
        let is_bridge = self.bridge().is_some();
        let site_lookups = circuit.messages.iter().filter(|message| message.bus == Bus::Sites).count();
        let fits_bus = |message: &Message| match (message.bus, &message.fields[..]) {
            (Bus::Execution, [_, _]) | (Bus::Memory, [_, _, _, _, _, _, _]) | (Bus::Bitwise, [_, _, _, _]) => true,
            (Bus::Range, [_, bits]) => bits.as_constant().is_some_and(|bits| (0..=range_bits).contains(&bits)),
            (Bus::Carried, [_, _, registers @ ..]) => {
                registers.len() % REGISTER_FIELDS == 0 && registers.len() <= MAX_BUNDLE * REGISTER_FIELDS
            }
            (Bus::Sites, fields) => {
                site_lookups == 1
                    && !is_bridge
                    && !message.received
                    && fields.len() <= MAX_SITE_FIELDS
                    && fields.iter().all(is_parameter)
            }
            _ => false,
        };
        let conditions = [
            (self.sites().all(has_start), "it has no start"),
            (starts.len() + usize::from(is_bridge) == self.site_count(), "it lists a site twice"),
            (self.carries_well(), "its carried registers do not fit its steps"),
            (
                self.pcs.iter().chain(self.sites().flat_map(|site| site.0)).all(exists),
                "it names a pc where the program has no instruction",
            ),
            (
                self.steps.starts_with(&[Step::Constant(1), Step::Clock]),
                "its steps do not start with its flag and clock",
            ),
            ((0..self.steps.len()).all(|index| self.step_is_wellformed(index)), "one of its steps cannot be run"),
            (is_slot(&self.next_pc) && circuit.columns.iter().all(is_slot), "it names a slot that no step computes"),
            (circuit.columns.is_sorted_by(|a, b| a < b) && is_column(Slot::VALID), "its columns are out of order"),
            (terms.all(|term| is_column(term.0)), "its circuit uses a cell that has no column"),
            (numbers.all(|number| number.unsigned_abs() < MAX_COEFFICIENT), "its circuit has an oversized number"),
            (
                circuit.linears().all(|linear| linear.terms.len() <= MAX_TERMS),
                "its circuit has an oversized expression",
            ),
            (
                circuit.constraints.iter().all(|zero| zero.products.len() + zero.cubes.len() <= MAX_PRODUCTS),
                "its circuit has an oversized constraint",
            ),
            (circuit.messages.iter().all(fits_bus), "one of its messages does not fit its bus"),
            // With no tick, rows could form a cycle. OpenVM bounds the messages of a segment, and so its clock.
            ((1..=circuit.messages.len()).contains(&(self.ticks as usize)), "its ticks are not from 1 to its messages"),
        ];
        conditions.into_iter().find(|condition| !condition.0).map_or(Ok(()), |condition| Err(condition.1))
    }

    /// Only a bridge is given anything: its pc, and a pointer for each register. A tile carries nothing.
    fn carries_well(&self) -> bool {
        match self.bridge() {
            None => {
                let most = if self.is_tile() { 0 } else { MAX_BUNDLE };
                self.givens() == 0 && self.bundles.iter().all(|bundle| bundle.len() <= most)
            }
            Some(_) => {
                (1..=MAX_BUNDLE).contains(&self.reads())
                    && self.givens() == 1 + self.reads()
                    && self.other_sites.is_empty()
            }
        }
    }

    fn is_register(&self, pointer: Slot) -> bool {
        match &self.steps[pointer.index()] {
            Step::Parameter(pointers) => pointers.iter().all(|pointer| (4..128).contains(pointer)),
            other => matches!(other, Step::Constant(4..128) | Step::Given),
        }
    }

    fn step_is_wellformed(&self, index: usize) -> bool {
        let step = &self.steps[index];
        let is_read = |index: usize| matches!(self.steps.get(index), Some(Step::Read { .. }));
        step.operands().iter().all(|operand| operand.index() < index)
            && match *step {
                Step::Clock => index == Slot::CLOCK.index(),
                Step::Read { space, pointer, tick } => {
                    (space == Space::Memory || (space == Space::Registers && self.is_register(pointer)))
                        && tick < self.ticks
                        && self.steps.get(index + 1) == Some(&Step::Previous)
                }
                Step::Parameter(ref values) => {
                    values.len() == self.site_count()
                        && values.iter().all(|value| value.unsigned_abs() <= u32::MAX.into())
                }
                Step::Previous => is_read(index.wrapping_sub(1)),
                Step::Write { read, .. } => is_read(read.index()),
                Step::Bits { shift, width, .. } => shift < 63 && width < 63,
                Step::Floor { shift, .. } => shift < 63,
                _ => true,
            }
    }
}
