//! What each word's users need of it, and which words could be gates or carries.

use optiprof_chip::{Slot, Step};
use optiprof_program::AluOp::{self, *};
use rustc_hash::{FxHashMap, FxHashSet};

use super::listed::as_scaled;
use super::sum::as_sum;
use super::worth_wiring::worth_wiring;
use crate::lift::{Condition, Lifted, per_site};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    Dead,
    /// Its users are sums, carries and gates, which ask for what they need.
    Lazy,
    Residue,
    Bytes,
    /// Bytes that will be masked or shifted, so it pays to know which of their bits can be set.
    Masked,
}

/// How a path's words are represented, where there is a choice.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Dense logic works on gates.
    pub bits: bool,
    /// What logic on bytes would pay for each lookup.
    pub lookup_cost: f32,
    /// A product stays a residue, and carries come from the sums that they are of.
    pub wide: bool,
    /// A sum gets bytes only when something needs them.
    pub chains: bool,
}

pub struct Plan {
    pub demands: Vec<Demand>,
    /// How many live words each is an operand of.
    pub users: Vec<u32>,
    pub wired: FxHashSet<Slot>,
    /// For a carry, a borrow or the high half of a product, the word that the exact result wraps to.
    pub wrapped: FxHashMap<Slot, Slot>,
}

impl Style {
    /// Those of `self` and its plainer forms that can make a difference to the path.
    pub fn choices(self, lifted: &Lifted) -> Vec<Self> {
        let plan = Plan::new(lifted, self);
        let steps = &lifted.evidence.steps;
        let is_product = |slot: Slot| {
            matches!(steps[slot.index()], Step::Alu(Mul, ..))
                && plan.demands[slot.index()] != Demand::Dead
                && as_sum(steps, slot, Demand::Lazy).is_none()
                && as_scaled(steps, slot).is_none()
        };
        let is_wide = self.wide && (!plan.wrapped.is_empty() || (0..steps.len() as u32).map(Slot).any(is_product));
        let both = |applies: bool| if applies { &[true, false][..] } else { &[false] };
        let with_bits = |&bits: &bool| both(is_wide).iter().map(move |&wide| Self { bits, wide, ..self });
        both(!plan.wired.is_empty()).iter().flat_map(with_bits).collect()
    }
}

impl Plan {
    pub fn new(lifted: &Lifted, style: Style) -> Self {
        let steps = &lifted.evidence.steps;
        let (demands, users, wired, wrapped) = Default::default();
        let mut plan = Self { demands, users, wired, wrapped };
        plan.propagate(lifted);
        if style.bits {
            plan.wired = worth_wiring(steps, &plan.demands, style.lookup_cost);
        }
        if style.wide {
            plan.wrapped = carries(steps, &plan.demands);
        }
        if !plan.wired.is_empty() || !plan.wrapped.is_empty() {
            plan.propagate(lifted);
        }
        plan
    }

    fn propagate(&mut self, lifted: &Lifted) {
        let steps = &lifted.evidence.steps;
        let (mut demands, mut users) = (vec![Demand::Dead; steps.len()], vec![0; steps.len()]);
        roots(lifted).into_iter().for_each(|(slot, demand)| demands[slot.index()] = demands[slot.index()].max(demand));
        for (index, step) in steps.iter().enumerate().rev() {
            let slot = Slot(index as u32);
            let demand = match *step {
                _ if demands[index] == Demand::Dead || per_site(steps, slot).is_some() => continue,
                Step::Read { .. } | Step::Alu(Divu, ..) => continue,
                _ if self.wired.contains(&slot) => Demand::Masked,
                _ if as_scaled(steps, slot).is_some() => Demand::Residue,
                _ if as_sum(steps, slot, demands[index]).is_some() => Demand::Lazy,
                Step::Alu(Sltu, ..) if self.wrapped.contains_key(&slot) => Demand::Lazy,
                Step::Alu(Slt | Sltu | Equal, ..) => Demand::Residue,
                Step::Alu(And | Or | Xor | Sll | Srl | Sra, ..) => Demand::Masked,
                _ => Demand::Bytes,
            };
            let operands = if let Step::Pick { options, .. } = step { options[..].into() } else { step.operands() };
            for operand in operands {
                let stays_wired = self.wired.contains(&slot) && self.wired.contains(&operand);
                let demand = if stays_wired { Demand::Lazy } else { demand };
                demands[operand.index()] = demands[operand.index()].max(demand);
                users[operand.index()] += 1;
            }
        }
        (self.demands, self.users) = (demands, users);
    }
}

fn roots(lifted: &Lifted) -> Vec<(Slot, Demand)> {
    let mut roots = vec![(lifted.next_pc, Demand::Residue)];
    roots.extend(
        lifted.accesses.iter().flat_map(|access| [access.before, access.after]).map(|word| (word, Demand::Bytes)),
    );
    roots.extend(lifted.views.iter().map(|view| (view.origin, Demand::Residue)));
    for condition in &lifted.conditions {
        if let Condition::Flag(flag, _) = *condition {
            let operands = lifted.evidence.steps[flag.index()].operands();
            roots.extend(operands.into_iter().map(|operand| (operand, Demand::Residue)));
        }
    }
    roots
}

fn carries(steps: &[Step], demands: &[Demand]) -> FxHashMap<Slot, Slot> {
    let live = steps.iter().zip((0..).map(Slot)).filter(|(_, slot)| demands[slot.index()] != Demand::Dead);
    let live: FxHashMap<(AluOp, Slot, Slot), Slot> = live
        .filter_map(|(step, slot)| match *step {
            Step::Alu(op @ (Sltu | Sub | Mul | Mulhu), a, b) => Some(((op, a, b), slot)),
            _ => None,
        })
        .collect();
    let wrapped = |op: AluOp, a: Slot, b: Slot| match (op, &steps[a.index()]) {
        (Sltu, &Step::Alu(Add, x, y)) if [x, y].contains(&b) => Some(a),
        (Sltu, _) => live.get(&(Sub, a, b)).copied(),
        (Mulhu, _) => live.get(&(Mul, a, b)).copied(),
        _ => None,
    };
    live.iter().filter_map(|(&(op, a, b), &slot)| Some((slot, wrapped(op, a, b)?))).collect()
}
