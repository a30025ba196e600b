//! Lifts a path to word-level SSA, in which each register is read and written at most once.

mod assume;
mod carry;
mod expand;
mod graph;
mod memory;
mod parameters;
mod sites;

use std::collections::BTreeMap;

use graph::Graph;
use memory::Words;
use optiprof_chip::{Bundle, Check, Reach, Rewrite, Site, Slot, Spot, Step, View};
use optiprof_program::{AluOp, Instruction, Item, Operand, Reg, Role, Space};
pub use parameters::{is_near, per_site};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Technique;
use crate::compile::Compiler;
use crate::evidence::{Evidence, Policy};
use crate::likeness::numbers;
use crate::secrets::BySite;
use crate::trace::{Sample, Trace};

pub struct Lifted {
    pub evidence: Evidence,
    pub rewrites: Vec<Rewrite>,
    pub accesses: Vec<Access>,
    pub views: Vec<View>,
    pub reaches: Vec<Reach>,
    pub conditions: Vec<Condition>,
    /// The registers that the row is handed, and those that it hands on. Each has an access.
    pub bundles: [Bundle; 2],
    /// Where each site starts.
    pub pcs: Vec<u32>,
    /// See [`Settings::is_wary`](crate::lower::Settings::is_wary).
    pub is_wary: bool,
    pub next_pc: Slot,
    pub ticks: u32,
    /// For words that are read, the bits that were ever 1 in the whole profile.
    pub ones_ever: FxHashMap<Slot, u32>,
    /// The words that serve as addresses.
    pub pointers: FxHashSet<Slot>,
}

/// One pair of messages on the memory bus.
#[derive(Clone, Copy)]
pub struct Access {
    pub place: Place,
    pub pointer: Slot,
    pub tick: u32,
    /// The `Read` step. Its `Previous` step is the next.
    pub before: Slot,
    pub after: Slot,
    /// How many of the path's loads and stores come before it.
    pub skipped: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Register,
    Word(Spot),
}

#[derive(Clone, Copy)]
pub enum Condition {
    Flag(Slot, bool),
    SameWord([Spot; 2]),
}

impl Lifted {
    pub fn view_of(&self, lane: Slot) -> usize {
        self.views.iter().position(|view| view.lane == lane).expect("every lane is a view's")
    }
}

impl Place {
    pub fn space(self) -> Space {
        if matches!(self, Self::Register) { Space::Registers } else { Space::Memory }
    }
}

impl Access {
    pub fn previous(&self) -> Slot {
        Slot(self.before.0 + 1)
    }
}

/// `None` if the path contradicts itself. The sites have one shape, and `samples` are in order.
pub fn lift(compiler: &Compiler, sites: &[Site], samples: &[Sample], policy: Policy) -> Option<Lifted> {
    let Compiler { trace, options, plain_size } = *compiler;
    let runs = samples.iter().map(|sample| trace.run(sample.position)).collect();
    let evidence = Evidence::new(
        [runs, samples.iter().map(|sample| sample.site).collect()],
        |run| trace.profile.runs[run as usize].instructions,
        policy,
    );
    let mut lifter = Lifter {
        trace,
        sites,
        samples,
        sampled_registers: samples.iter().map(|&sample| trace.registers(sample)).collect(),
        by_site: BySite::new(samples, sites.len()),
        index: 0,
        plain_size,
        graph: Graph::new(evidence, options.allows(Technique::WideArithmetic)),
        accesses: Vec::new(),
        registers: [None; 32],
        words: Words::default(),
        select: None,
        ones_ever: FxHashMap::default(),
        pointers: FxHashSet::default(),
    };
    let (last, rest) = sites.first()?.path.split_last()?;
    for item in rest {
        let exit = lifter.item(item);
        lifter.index += 1;
        lifter.graph.assume_exit(exit, &lifter.at_each_site(|next| next.pc));
    }
    let next_pc = match lifter.item(last) {
        Exit::Onward => lifter.fixed(|last| last.pc + 4),
        Exit::To(target) => target,
        Exit::Branch { flag, targets } => {
            let [no, yes] = targets.map(|targets| lifter.graph.parameter(&targets));
            lifter.graph.select(flag, yes, no)
        }
    };
    if matches!(last.instruction, Instruction::JumpRegister { .. }) {
        // `jalr` would clear the bit. A row that did not would send a pc that nothing receives.
        let low_bit = lifter.graph.evidence.push(Step::Bits { of: next_pc, shift: 0, width: 1 });
        lifter.graph.evidence.require(Check::Domain, &low_bit.into(), 0);
        let (base, offset) = lifter.graph.split_offset(next_pc);
        lifter.note_pointer(base, offset);
    }
    lifter.finish(next_pc)
}

struct Lifter<'a> {
    trace: &'a Trace<'a>,
    sites: &'a [Site],
    samples: &'a [Sample],
    sampled_registers: Vec<[u32; 32]>,
    by_site: BySite,
    /// Of the item that is being lifted.
    index: usize,
    plain_size: u32,
    graph: Graph,
    accesses: Vec<Access>,
    /// The access of each register that has been touched.
    registers: [Option<usize>; 32],
    words: Words,
    select: Option<Select>,
    ones_ever: FxHashMap<Slot, u32>,
    pointers: FxHashSet<Slot>,
}

/// Where control goes after an instruction.
enum Exit {
    Onward,
    To(Slot),
    /// Each site's targets for a flag of 0 and of 1.
    Branch {
        flag: Slot,
        targets: [Vec<u32>; 2],
    },
}

/// A select whose arms are being lifted.
struct Select {
    flag: Slot,
    /// What the arm for each outcome has written.
    arms: [BTreeMap<Reg, Slot>; 2],
}

impl Lifter<'_> {
    fn item(&mut self, &Item { instruction, role, .. }: &Item) -> Exit {
        let arm = if let Role::Arm(outcome) = role { Some(usize::from(outcome)) } else { None };
        if arm.is_none() {
            self.join_arms();
        }
        let [rs1, rs2, _] = instruction.registers().map(|register| register.unwrap_or(Reg::ZERO));
        let [a, b] = [(rs1, 1), (rs2, 0)].map(|(register, operand)| {
            let value = self.read(register, arm);
            self.ones_ever.extend(self.ones(operand).filter(|_| arm.is_none()).map(|ones| (value, ones)));
            value
        });

        let (rd, result, next_pc) = match instruction {
            Instruction::Alu { op, rd, operand, .. } => {
                let b = if let Operand::Immediate(_) = operand { self.number(0) } else { b };
                (rd, self.graph.operation(op, a, b), None)
            }
            Instruction::Constant { rd, .. } => (rd, self.number(0), None),
            Instruction::Load { rd, size, signed, .. } => {
                let address = self.offset_from(a);
                let (value, spare) = (self.load(address, size.into()), 32 - 8 * u32::from(size));
                let top = signed.then(|| self.graph.with(AluOp::Sll, value, spare));
                (rd, top.map_or(value, |top| self.graph.with(AluOp::Sra, top, spare)), None)
            }
            Instruction::Store { size, .. } => {
                let address = self.offset_from(a);
                self.store(address, size.into(), b);
                return Exit::Onward;
            }
            Instruction::Branch { test, .. } => {
                let flag = self.graph.alu(test, a, b);
                if role == Role::Select {
                    self.select = Some(Select { flag, arms: Default::default() });
                    return Exit::Onward;
                }
                let targets = [0, 1].map(|which| self.at_each_site(|item| numbers(item.instruction)[which]));
                return Exit::Branch { flag, targets };
            }
            Instruction::Jump { rd, .. } => (rd, self.number(1), Some(self.number(0))),
            Instruction::JumpRegister { rd, .. } => (rd, self.number(1), Some(self.offset_from(a))),
            Instruction::System(_) => {
                self.graph.contradicted = true;
                return Exit::Onward;
            }
        };
        match (arm, &mut self.select) {
            _ if rd == Reg::ZERO => {}
            (Some(arm), Some(select)) => _ = select.arms[arm].insert(rd, result),
            _ => self.write(rd, result),
        }
        next_pc.map_or(Exit::Onward, Exit::To)
    }

    fn offset_from(&mut self, base: Slot) -> Slot {
        let offset = self.number(0);
        self.graph.alu(AluOp::Add, base, offset)
    }

    fn join_arms(&mut self) {
        let Some(Select { flag, arms }) = self.select.take() else { return };
        let mut written: Vec<_> = arms.iter().flat_map(BTreeMap::keys).copied().collect();
        written.sort();
        written.dedup();
        for register in written {
            let [no, yes] =
                [0, 1].map(|arm| arms[arm].get(&register).copied().unwrap_or_else(|| self.read(register, None)));
            let value = self.graph.select(flag, yes, no);
            self.write(register, value);
        }
    }

    fn read(&mut self, register: Reg, arm: Option<usize>) -> Slot {
        if register == Reg::ZERO {
            return self.graph.constant(0);
        }
        let in_arm = self.select.as_ref().zip(arm).and_then(|(select, arm)| select.arms[arm].get(&register).copied());
        let value = in_arm.unwrap_or_else(|| {
            let access = self.register(register);
            self.accesses[access].after
        });
        self.graph.known(value)
    }

    fn write(&mut self, register: Reg, value: Slot) {
        let access = self.register(register);
        self.accesses[access].after = value;
    }

    fn register(&mut self, register: Reg) -> usize {
        self.registers[register.index()].unwrap_or_else(|| {
            let names = self.names_of(register);
            let pointer = self.pointer_to(&names);
            let sampled = self.samples.iter().zip(&self.sampled_registers);
            let values: Vec<_> = sampled.map(|(sample, all)| all[names[sample.site as usize].index()].into()).collect();
            let access = self.open(Place::Register, pointer, 0, values.into_iter());
            *self.registers[register.index()].insert(access)
        })
    }

    fn open(&mut self, place: Place, pointer: Slot, tick: u32, values: impl Iterator<Item = i64>) -> usize {
        let before = self.graph.evidence.push(Step::Read { space: place.space(), pointer, tick });
        self.graph.evidence.observe(before, values);
        let previous = self.graph.evidence.push(Step::Previous);
        if self.is_secret_address(pointer) {
            [before, previous].into_iter().for_each(|slot| self.graph.evidence.conceal(slot));
        } else if self.by_site.may_be_secret(self.graph.evidence.values(before), self.plain_size) {
            self.graph.evidence.conceal(before);
        }
        self.accesses.push(Access { place, pointer, tick, before, after: before, skipped: self.words.reaches.len() });
        self.accesses.len() - 1
    }

    /// Whatever is learnt of the word at such an address says where the address is.
    fn is_secret_address(&self, pointer: Slot) -> bool {
        self.graph.evidence.is_concealed(&pointer.into()) && self.by_site.has_few(self.graph.evidence.values(pointer))
    }

    fn write_back(&mut self, access: usize) {
        let Access { before, after, .. } = self.accesses[access];
        if after != before {
            self.graph.evidence.push(Step::Write { read: before, value: after });
        }
    }

    fn finish(mut self, next_pc: Slot) -> Option<Lifted> {
        let ticks = self.tick();
        self.registers.into_iter().flatten().for_each(|access| self.write_back(access));
        let Self { sites, graph, accesses, words, ones_ever, pointers, .. } = self;
        let Graph { evidence, rewrites, conditions, contradicted, .. } = graph;
        let Words { views, reaches, .. } = words;
        (!contradicted).then_some(Lifted {
            evidence,
            rewrites,
            accesses,
            views,
            reaches,
            conditions,
            bundles: Default::default(),
            pcs: sites.iter().map(|site| site.path[0].pc).collect(),
            is_wary: false,
            next_pc,
            ticks,
            ones_ever,
            pointers,
        })
    }
}
