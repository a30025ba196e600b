//! Runs the program on symbols from one site's pc, and shows that it ends with what the row sends.

mod control;
pub mod laws;
mod memory;
pub mod steps;
pub mod terms;

use std::collections::HashMap;

use control::Control;
use optiprof_chip::{Chip, Reach, Slot};
use optiprof_program::{AluOp, Instruction, Item, Operand, Program, Reg, Role};
use steps::Steps;
use terms::{Head, Term};

use crate::exchange::Exchange;
use crate::words::Findings;
use crate::{Checked, Fault, at, each, require};

/// `None` for a register that the row does not touch.
type Registers = [Option<Term>; 32];

struct Machine<'a> {
    chip: &'a Chip,
    exchange: &'a Exchange,
    findings: &'a Findings,
    steps: Steps<'a>,
    control: Control<'a>,
    registers: Registers,
    /// The loads and stores still to come.
    reaches: std::slice::Iter<'a, Reach>,
    /// What the program has stored, by the `Read` of each word.
    written: HashMap<Slot, Term>,
    /// Of the accesses that loads and stores have gone through so far, and of the last store's.
    latest_tick: u32,
    stored_tick: u32,
}

/// `touched` has the register of each access.
pub fn follow(
    program: &Program,
    chip: &Chip,
    (site, path): (usize, &[Item]),
    touched: &[Option<Reg>],
    exchange: &Exchange,
    findings: &Findings,
) -> Result<(), Fault> {
    let mut steps = Steps::new(&chip.steps, site);
    each("condition", &findings.flags, |&(flag, outcome)| steps.fix(flag, outcome))?;
    each("rewrite", &chip.derivation.rewrites, |rewrite| steps.rewrite(rewrite))?;
    require(!steps.terms.contradicted, "no row meets them all").map_err(at("the conditions"))?;

    let mut registers = [None; 32];
    registers[0] = Some(steps.terms.constant(0));
    for (register, access) in
        exchange.accesses.iter().zip(touched).filter_map(|(access, &register)| Some((register?, access)))
    {
        registers[register.index()] = steps.term(access.words[0]).ok();
    }
    let mut machine = Machine {
        chip,
        exchange,
        findings,
        steps,
        control: Control::new(program, chip, path[0].pc),
        registers,
        reaches: chip.derivation.reaches.iter(),
        written: HashMap::new(),
        latest_tick: 0,
        stored_tick: 0,
    };
    // Each stretch is one instruction, or a select and its arms.
    let mut stretches = path.chunk_by(|_, next| matches!(next.role, Role::Arm(_))).peekable();
    while let Some(stretch) = stretches.next() {
        let done = if stretches.peek().is_some() { machine.run(stretch) } else { machine.finish(stretch) };
        done.map_err(|reason| at(format!("the instruction at {:#x}", stretch[0].pc))(reason))?;
    }
    each("access", exchange.accesses.iter().zip(touched), |(access, &register)| {
        let last = match register {
            Some(register) => machine.get(register)?,
            None => machine.word(access.words[0])?,
        };
        require(machine.steps.is(access.words[1], last), "the row leaves a value that the program does not")
    })
}

/// Where an instruction sends control.
enum Exit {
    Onward,
    To(Term),
    Branch { flag: Term, targets: [u32; 2] },
}

impl Machine<'_> {
    fn get(&self, register: Reg) -> Checked<Term> {
        self.registers[register.index()].ok_or("the row leaves out a register")
    }

    fn set(&mut self, register: Reg, value: Term) -> Checked {
        if register != Reg::ZERO {
            self.get(register)?;
            self.registers[register.index()] = Some(value);
        }
        Ok(())
    }

    fn execute(&mut self, item: &Item) -> Checked<Exit> {
        self.control.arrive(item)?;
        let [a, b, _] = item.instruction.registers().map(|register| self.get(register.unwrap_or(Reg::ZERO)));
        let (a, b, terms) = (a?, b?, &mut self.steps.terms);
        let (rd, value, exit) = match item.instruction {
            Instruction::Alu { op, rd, operand: Operand::Immediate(b), .. } => (rd, terms.with(op, a, b), Exit::Onward),
            Instruction::Alu { op, rd, .. } => (rd, terms.add(Head::Alu(op), &[a, b]), Exit::Onward),
            Instruction::Constant { rd, value } => (rd, terms.constant(value), Exit::Onward),
            Instruction::Load { rd, offset, size, signed, .. } => {
                let address = terms.with(AluOp::Add, a, offset);
                let mut value = self.load(address, size)?;
                for op in [AluOp::Sll, AluOp::Sra].into_iter().filter(|_| signed) {
                    value = self.steps.terms.with(op, value, 32 - 8 * u32::from(size));
                }
                (rd, value, Exit::Onward)
            }
            Instruction::Store { offset, size, .. } => {
                let address = terms.with(AluOp::Add, a, offset);
                return self.store(address, size, b).map(|()| Exit::Onward);
            }
            Instruction::Branch { test, if_true, if_false, .. } => {
                return Ok(Exit::Branch { flag: terms.add(Head::Alu(test), &[a, b]), targets: [if_true, if_false] });
            }
            Instruction::Jump { rd, link, target } => (rd, terms.constant(link), Exit::To(terms.constant(target))),
            // `jalr` clears the low bit too. No run goes on from an odd pc, so a row that leaves it set is in no proof.
            Instruction::JumpRegister { rd, link, offset, .. } => {
                (rd, terms.constant(link), Exit::To(terms.with(AluOp::Add, a, offset)))
            }
            Instruction::System(_) => return Err("no chip may stand for a system instruction"),
        };
        self.set(rd, value).map(|()| exit)
    }

    fn run(&mut self, stretch: &[Item]) -> Checked {
        match (self.execute(&stretch[0])?, &stretch[1..]) {
            (Exit::Onward, []) => self.control = self.control.after(true),
            (Exit::To(target), []) => self.control.jump(self.steps.terms.value(target).ok_or("a target is not fixed")?),
            (Exit::Branch { flag, .. }, arms) => match self.steps.terms.value(flag) {
                Some(outcome) if stretch[0].role != Role::Select && arms.is_empty() => {
                    self.control = self.control.after(outcome == 1)
                }
                _ => self.take_both(flag, arms)?,
            },
            _ => return Err("arms follow no branch"),
        }
        Ok(())
    }

    fn take_both(&mut self, flag: Term, arms: &[Item]) -> Checked {
        let (control, registers) = (self.control.clone(), self.registers);
        let mut take = |outcome: bool| {
            (self.control, self.registers) = (control.after(outcome), registers);
            for item in arms.iter().filter(|item| item.role == Role::Arm(outcome)) {
                let computes = matches!(item.instruction, Instruction::Alu { .. } | Instruction::Constant { .. });
                require(computes, "an arm does more than compute")?;
                self.run(std::slice::from_ref(item))?;
            }
            Checked::Ok((self.control.clone(), self.registers))
        };
        let [(taken, yes), (passed, no)] = [take(true)?, take(false)?];
        self.control = taken.either(passed)?;
        self.registers =
            std::array::from_fn(|index| Some(self.steps.terms.add(Head::Select, &[flag, yes[index]?, no[index]?])));
        Ok(())
    }

    fn finish(&mut self, stretch: &[Item]) -> Checked {
        let [item] = stretch else { return Err("the path ends in an arm") };
        let next_pc = match self.execute(item)? {
            Exit::To(target) => target,
            Exit::Onward => {
                self.control.after(true).end_at(item.pc.wrapping_add(4))?;
                self.steps.terms.constant(item.pc.wrapping_add(4))
            }
            Exit::Branch { flag, targets } => {
                self.control.after(true).end_at(targets[0])?;
                self.control.after(false).end_at(targets[1])?;
                let [yes, no] = targets.map(|target| self.steps.terms.constant(target));
                self.steps.terms.add(Head::Select, &[flag, yes, no])
            }
        };
        require(self.steps.is(self.chip.next_pc, next_pc), "the row's next pc is not the program's")
    }
}
