//! The operations that have no gadget of their own, in terms of those that have.

use optiprof_chip::{Check, Rule, Slot, Step};
use optiprof_program::AluOp::{self, *};

use super::graph::Graph;

impl Graph {
    /// Any RV32IM operation. A division is defined only where its divisor is not zero.
    pub fn operation(&mut self, op: AluOp, a: Slot, b: Slot) -> Slot {
        let result = match (op, self.as_constant(b)) {
            (_, Some(_)) if self.as_constant(a).is_some() => return self.alu(op, a, b),
            (Sll | Srl | Sra, Some(..32)) => return self.alu(op, a, b),
            (Sll | Srl | Sra, Some(amount)) => self.with(op, a, amount % 32),
            (Sll, None) => {
                let power = self.power_of_two(b);
                self.alu(Mul, a, power)
            }
            (Srl, None) => self.shift_right(a, b),
            (Sra, None) => {
                let sign = self.with(Sra, a, 31);
                let flipped = self.alu(Xor, a, sign);
                let shifted = self.shift_right(flipped, b);
                self.alu(Xor, shifted, sign)
            }
            (Mulh | Mulhsu, _) => {
                // A negative factor is 2^32 less than its word, which takes the other factor off the high half.
                let (mut high, zero) = (self.alu(Mulhu, a, b), self.constant(0));
                for (signed, other) in [(a, b), (b, a)].into_iter().take(if op == Mulh { 2 } else { 1 }) {
                    let negative = self.with(Srl, signed, 31);
                    let excess = self.select(negative, other, zero);
                    high = self.alu(Sub, high, excess);
                }
                high
            }
            (Divu | Remu, _) => return self.divide(a, b)[usize::from(op == Remu)],
            (Div | Rem, _) => {
                // `i32::MIN / -1` needs no case of its own: 2^31 / 1 is `i32::MIN` again.
                let negative = [a, b].map(|word| self.with(Srl, word, 31));
                let (dividend, divisor) = (self.negate_if(negative[0], a), self.negate_if(negative[1], b));
                let magnitude = self.divide(dividend, divisor)[usize::from(op == Rem)];
                let sign = if op == Rem { negative[0] } else { self.alu(Xor, negative[0], negative[1]) };
                self.negate_if(sign, magnitude)
            }
            (Sltu, None) if self.splits_carries => return self.split_carry(a, b).unwrap_or_else(|| self.alu(op, a, b)),
            _ => return self.alu(op, a, b),
        };
        self.rewritten(Rule::Expand, Step::Alu(op, a, b), result)
    }

    /// Compilers take the carry out of `word + other + flag` from a comparison, once the sum is known to differ from
    /// `word`. As two plain carries it can join others.
    fn split_carry(&mut self, sum: Slot, word: Slot) -> Option<Slot> {
        let other_part = |sum: Slot, part: Slot| match *self.step(sum) {
            Step::Alu(Add, a, b) => [(a, b), (b, a)].into_iter().find(|own| own.0 == part).map(|own| own.1),
            _ => None,
        };
        self.built.get(&Step::Alu(Equal, word, sum)).filter(|equal| self.assumed.get(equal) == Some(&0))?;
        let is_partial = |&partial: &Slot| {
            let others = other_part(sum, partial).zip(other_part(partial, word));
            others.is_some_and(|(outer, inner)| self.is_flag(outer) || self.is_flag(inner))
        };
        let partial = self.step(sum).operands().into_iter().find(is_partial)?;
        let (first, second) = (self.alu(Sltu, partial, word), self.alu(Sltu, sum, partial));
        let result = self.alu(Add, first, second);
        Some(self.rewritten(Rule::SplitCarry, Step::Alu(Sltu, sum, word), result))
    }

    fn negate_if(&mut self, flag: Slot, word: Slot) -> Slot {
        let zero = self.constant(0);
        let negated = self.alu(Sub, zero, word);
        self.select(flag, negated, word)
    }

    /// `2^(amount % 32)`.
    fn power_of_two(&mut self, amount: Slot) -> Slot {
        let (mut power, mut rest) = (self.constant(1), self.byte(amount, 0));
        for bit in 0..5 {
            let (flag, raised) = (self.with(And, rest, 1), self.with(Sll, power, 1 << bit));
            (power, rest) = (self.select(flag, raised, power), self.with(Srl, rest, 1));
        }
        power
    }

    /// The 64-bit product with `2^(31 - amount)`, less its low 31 bits.
    fn shift_right(&mut self, word: Slot, amount: Slot) -> Slot {
        let complement = self.with(Xor, amount, u32::MAX);
        let power = self.power_of_two(complement);
        let (low, high) = (self.alu(Mul, word, power), self.alu(Mulhu, word, power));
        let (bottom, top) = (self.with(Srl, low, 31), self.with(Sll, high, 1));
        self.alu(Add, top, bottom)
    }

    /// The quotient and remainder. The prover supplies the quotient, and three conditions leave only the true one:
    /// its product with the divisor fits a word, is at most the dividend, and falls short by less than the divisor.
    fn divide(&mut self, dividend: Slot, divisor: Slot) -> [Slot; 2] {
        let quotient = self.alu(Divu, dividend, divisor);
        let (low, high) = (self.alu(Mul, quotient, divisor), self.alu(Mulhu, quotient, divisor));
        let remainder = self.alu(Sub, dividend, low);
        let conditions = [
            (self.with(Equal, high, 0), true),
            (self.alu(Sltu, dividend, low), false),
            (self.alu(Sltu, remainder, divisor), true),
        ];
        conditions.into_iter().for_each(|(flag, outcome)| self.assume(flag, outcome, Check::Domain));
        [(Rule::Divide, Divu, quotient), (Rule::Expand, Remu, remainder)]
            .map(|(rule, op, result)| self.rewritten(rule, Step::Alu(op, dividend, divisor), result))
    }
}
