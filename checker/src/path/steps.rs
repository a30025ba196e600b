//! The chip's steps as terms at one site, with all that its fixed flags and its rewrites make equal.

use optiprof_chip::{Rewrite, Slot, Step};
use optiprof_program::AluOp;

use super::laws::{LAWS, Pattern};
use super::terms::{Head, Term, Terms};
use crate::{Checked, require};

pub struct Steps<'a> {
    pub terms: Terms,
    steps: &'a [Step],
    site: usize,
    /// For each slot, its term and the most that it can be.
    slots: Vec<(Term, u32)>,
}

type Bindings<'a> = Vec<(&'a str, Slot)>;

/// What a step computes from its operands, if that is a word.
fn head_of(step: &Step) -> Option<Head> {
    Some(match *step {
        Step::Constant(value) => Head::Constant(value as u32),
        Step::Alu(op, ..) => Head::Alu(op),
        Step::Select { .. } => Head::Select,
        Step::Pick { .. } => Head::Pick,
        Step::Pack(_) => Head::Pack,
        Step::Bits { shift: shift @ (0 | 8 | 16 | 24), width: 8, .. } => Head::Byte(shift / 8),
        _ => return None,
    })
}

/// The same for a step of the chip, where a parameter is a constant and a quotient is only the prover's claim.
fn computed_head(step: &Step, site: usize) -> Option<Head> {
    let parameter = step.as_parameter().map(|values| Head::Constant(values[site] as u32));
    parameter.or(head_of(step)).filter(|&head| head != Head::Alu(AluOp::Divu))
}

/// The most that the head gives, from the most that its operands are and the second's value if that is a constant.
pub fn greatest(head: Head, operands: &[u32], second: Option<u32>) -> u32 {
    match (head, operands, second) {
        (Head::Constant(value), ..) => value,
        (Head::Byte(_), ..) => 255,
        (Head::Alu(AluOp::Slt | AluOp::Sltu | AluOp::Equal), ..) => 1,
        (Head::Alu(AluOp::And), &[a, b], _) => a.min(b),
        (Head::Alu(AluOp::Xor), &[a, b], _) => u32::MAX.unbounded_shr((a | b).leading_zeros()),
        (Head::Alu(AluOp::Srl), &[a, _], Some(amount)) => a.wrapping_shr(amount),
        (Head::Pick, [_, options @ ..], _) => options.iter().copied().fold(0, u32::max),
        _ => u32::MAX,
    }
}

impl<'a> Steps<'a> {
    /// Each step must come after its operands.
    pub fn new(steps: &'a [Step], site: usize) -> Self {
        let (mut terms, mut slots) = (Terms::new(), Vec::<(Term, u32)>::new());
        for (step, slot) in steps.iter().zip((0..).map(Slot)) {
            let (head, operands) =
                computed_head(step, site).map_or((Head::Free(slot), vec![]), |head| (head, step.operands().to_vec()));
            let (operands, most): (Vec<_>, Vec<_>) = operands.iter().map(|operand| slots[operand.index()]).unzip();
            let second = operands.get(1).and_then(|&second| terms.value(second));
            slots.push((terms.add(head, &operands), greatest(head, &most, second)));
        }
        Self { terms, steps, site, slots }
    }

    pub fn term(&self, slot: Slot) -> Checked<Term> {
        self.slots.get(slot.index()).map(|slot| slot.0).ok_or("a slot has no step")
    }

    pub fn is(&mut self, slot: Slot, term: Term) -> bool {
        self.term(slot).is_ok_and(|own| self.terms.same(own, term))
    }

    pub fn fix(&mut self, flag: Slot, outcome: bool) -> Checked {
        let (term, value) = (self.term(flag)?, self.terms.constant(outcome.into()));
        self.terms.merge(term, value);
        if let (&Step::Alu(AluOp::Equal, a, b), true) = (&self.steps[flag.index()], outcome) {
            self.terms.merge(self.term(a)?, self.term(b)?);
        }
        Ok(())
    }

    pub fn rewrite(&mut self, Rewrite { rule, asked, result }: &Rewrite) -> Checked {
        let (head, slots) = (head_of(asked).ok_or("a rewrite is of no word")?, asked.operands());
        let operands = slots.iter().map(|&slot| self.term(slot)).collect::<Checked<Vec<_>>>()?;
        let (asked, offered) = (self.terms.add(head, &operands), self.term(*result)?);
        for law in LAWS.iter().filter(|law| law.rule == *rule) {
            let mut bound = vec![("result", *result)];
            if self.matches_node(&law.asked, head, &slots, &mut bound)
                && law.given.iter().all(|given| {
                    let premise = self.instance(given, &bound);
                    self.terms.value(premise) == Some(1)
                })
            {
                let answer = self.instance(&law.answer, &bound);
                self.terms.merge(asked, answer);
            }
        }
        require(self.terms.same(asked, offered), "no law gives a rewrite's result")
    }

    fn matches_node<'p>(
        &mut self,
        pattern: &'p Pattern,
        head: Head,
        operands: &[Slot],
        bound: &mut Bindings<'p>,
    ) -> bool {
        matches!(pattern, Pattern::Apply(own, parts)
            if *own == head && parts.iter().zip(operands).all(|(part, &slot)| self.matches(part, slot, bound)))
    }

    fn matches<'p>(&mut self, pattern: &'p Pattern, slot: Slot, bound: &mut Bindings<'p>) -> bool {
        let ((term, most), step) = (self.slots[slot.index()], &self.steps[slot.index()]);
        match pattern {
            Pattern::Apply(Head::Constant(value), _) => self.terms.value(term) == Some(*value),
            Pattern::Apply(..) => computed_head(step, self.site)
                .is_some_and(|head| self.matches_node(pattern, head, &step.operands(), bound)),
            Pattern::Variable(name) => {
                let earlier = bound.iter().find(|binding| binding.0 == name).map(|binding| binding.1);
                bound.push((name, slot));
                most <= Pattern::greatest(name) && earlier.is_none_or(|earlier| self.is(earlier, term))
            }
        }
    }

    fn instance(&mut self, pattern: &Pattern, bound: &Bindings) -> Term {
        match pattern {
            Pattern::Variable(name) => {
                let binding = bound.iter().find(|binding| binding.0 == name).expect("a law binds its variables");
                self.slots[binding.1.index()].0
            }
            Pattern::Apply(head, parts) => {
                let mut operands = [Term::default(); 5];
                parts.iter().zip(&mut operands).for_each(|(part, operand)| *operand = self.instance(part, bound));
                self.terms.add(*head, &operands)
            }
        }
    }
}
