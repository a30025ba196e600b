//! Names for the values in a chip's row. A shape's are those of one of its sites.
//!
//! `a0` is the register as the row finds it, `[sp + 8]` a word of memory, `a3@12` what instruction 12 of the path
//! writes to `a3`, and `v57` a value that has no shorter name.

use std::collections::HashMap;

use optiprof_chip::{Chip, Linear, Slot, Step};
use optiprof_program::{AluOp, Item, Reg, Space};

use crate::assembly::{mnemonic, number, register, word};
use crate::origins::{Origin, origins};

/// How far an expression is spelt out, and the length past which its instruction is named instead.
const DEPTH: u32 = 3;
const SHORT: usize = 20;

pub struct Values<'a> {
    pub chip: &'a Chip,
    pub path: &'a [Item],
    site: usize,
    origins: Vec<Option<Origin>>,
    /// By pointer.
    first_reads: HashMap<Slot, Slot>,
}

/// Neighbouring bits of one value.
#[derive(Clone, Copy)]
struct Field {
    of: Slot,
    shift: u32,
    width: u32,
}

impl<'a> Values<'a> {
    pub fn new(chip: &'a Chip, site: usize) -> Self {
        let path = chip.sites().nth(site).map_or(&[][..], |(_, path)| path);
        let reads = chip.steps.iter().enumerate().rev().filter_map(|(slot, step)| match *step {
            Step::Read { space: Space::Memory, pointer, .. } => Some((pointer, Slot(slot as u32))),
            _ => None,
        });
        Self { chip, path, site, origins: origins(chip, site, path), first_reads: reads.collect() }
    }

    pub fn step(&self, slot: Slot) -> &'a Step {
        &self.chip.steps[slot.index()]
    }

    pub fn fixed(&self, slot: Slot) -> Option<i64> {
        let step = self.step(slot);
        matches!(step, Step::Constant(_) | Step::Parameter(_)).then(|| step.apply(self.site, |_| 0))
    }

    pub fn name(&self, slot: Slot) -> String {
        self.spell(slot, DEPTH)
    }

    /// The register or word whose last touch a `Previous` step gives.
    pub fn touched(&self, previous: Slot) -> String {
        self.name(Slot(previous.0.saturating_sub(1)))
    }

    fn spell(&self, slot: Slot, depth: u32) -> String {
        let written = self.origins[slot.index()].and_then(|Origin { position, byte }| {
            let word = format!("{}@{position}", register(self.path[position].instruction.registers()[2]?));
            Some(byte.map_or(word.clone(), |byte| format!("byte {byte} of {word}")))
        });
        match (self.expression(slot, depth), written) {
            (Some(expression), Some(_)) if expression.len() <= SHORT => expression,
            (expression, written) => written.or(expression).unwrap_or_else(|| format!("v{}", slot.0)),
        }
    }

    fn operand(&self, slot: Slot, depth: u32) -> String {
        let text = self.spell(slot, depth);
        let is_closed = text.starts_with('[') && text.rfind('[') == Some(0) && text.ends_with(']');
        if text.contains(' ') && !is_closed { format!("({text})") } else { text }
    }

    fn expression(&self, slot: Slot, depth: u32) -> Option<String> {
        if let Some(value) = self.fixed(slot) {
            return Some(u32::try_from(value).map_or_else(|_| number(value), word));
        }
        let inner = depth.checked_sub(1);
        let operand = |slot| Some(self.operand(slot, inner?));
        Some(match *self.step(slot) {
            Step::Clock => "clock".to_owned(),
            Step::Read { space: Space::Registers, pointer, .. } => {
                register(Reg((self.fixed(pointer)? / 4) as u8)).to_owned()
            }
            Step::Read { pointer, tick, .. } => {
                let again = if self.first_reads.get(&pointer) == Some(&slot) {
                    String::new()
                } else {
                    format!(" again at tick {tick}")
                };
                format!("[{}]{again}", self.address(pointer, inner?))
            }
            Step::Previous => format!("last({})", self.spell(Slot(slot.0.checked_sub(1)?), inner?)),
            Step::Alu(AluOp::Add, a, b) if self.fixed(b).is_some_and(|b| (-4096..0).contains(&(b as i32))) => {
                format!("{} - {}", operand(a)?, -(self.fixed(b)? as i32))
            }
            Step::Alu(op, a, b) => match symbol(op) {
                Some(symbol) => format!("{} {symbol} {}", operand(a)?, operand(b)?),
                None => format!("{}({}, {})", mnemonic(op), self.spell(a, inner?), self.spell(b, inner?)),
            },
            Step::Select { flag, yes, no } => format!("{} ? {} : {}", operand(flag)?, operand(yes)?, operand(no)?),
            Step::Bits { of, .. } if depth == 0 && matches!(self.step(of), Step::Bits { .. }) => return None,
            Step::Bits { of, shift, width } => self.field(Field { of, shift, width }, depth),
            Step::Floor { of, shift } => format!("{} >> {shift}", operand(of)?),
            Step::Sum(ref linear) => self.sum(linear, inner?),
            Step::Product(a, b) => format!("{} * {}", operand(a)?, operand(b)?),
            Step::Inverse(of) => format!("1 / {}", operand(of)?),
            _ => return None,
        })
    }

    /// A pointer to a word, without the rounding down that every one of them has.
    pub fn pointer(&self, pointer: Slot) -> String {
        self.address(pointer, DEPTH)
    }

    fn address(&self, mut pointer: Slot, depth: u32) -> String {
        let mut offset = 0i32;
        while let &Step::Alu(op, base, other) = self.step(pointer) {
            match (op, self.fixed(other).map(|value| value as i32)) {
                (AluOp::Add, Some(step)) => offset = offset.wrapping_add(step),
                (AluOp::And, Some(-4)) => {}
                _ => break,
            }
            pointer = base;
        }
        match offset {
            0 => self.spell(pointer, depth),
            ..0 => format!("{} - {}", self.operand(pointer, depth), number(-i64::from(offset))),
            _ => format!("{} + {}", self.operand(pointer, depth), number(offset.into())),
        }
    }

    fn field(&self, Field { of, shift, width }: Field, depth: u32) -> String {
        let (unit, size) = if shift % 8 == 0 && width % 8 == 0 { ("byte", 8) } else { ("bit", 1) };
        let (first, count) = (shift / size, width / size);
        let whole = self.operand(of, depth.saturating_sub(1));
        match count {
            4 if size == 8 && first == 0 => whole,
            0 | 1 => format!("{unit} {first} of {whole}"),
            _ => format!("{unit}s {first}-{} of {whole}", first + count - 1),
        }
    }

    pub fn linear(&self, linear: &Linear) -> String {
        self.sum(linear, DEPTH)
    }

    /// Bytes that make up a longer stretch of their word are named together.
    fn sum(&self, linear: &Linear, depth: u32) -> String {
        let (mut fields, mut others, mut constant) = (Vec::new(), Vec::new(), linear.constant);
        for &(slot, factor) in &linear.terms {
            match (self.step(slot), self.fixed(slot)) {
                (_, Some(value)) => constant = constant.wrapping_add(value.wrapping_mul(factor)),
                (&Step::Bits { of, shift, width }, _) => fields.push((Field { of, shift, width }, factor)),
                _ => others.push((self.operand(slot, depth), factor)),
            }
        }
        fields.sort_by_key(|(field, _)| (field.of, field.shift));
        fields.dedup_by(|(next, next_factor), (field, factor)| {
            let follows = next.of == field.of && next.shift == field.shift + field.width;
            let joins = follows && factor.checked_mul(1 << field.width) == Some(*next_factor);
            field.width += if joins { next.width } else { 0 };
            joins
        });
        let is_alone = fields.len() + others.len() == 1 && constant == 0;
        let fields = fields.into_iter().map(|(field, factor)| {
            let text = self.field(field, depth);
            (if (is_alone && factor == 1) || !text.contains(" of ") { text } else { format!("({text})") }, factor)
        });
        terms(fields.chain(others), constant)
    }
}

/// A sum of multiples of named values, and a constant.
pub fn terms(terms: impl Iterator<Item = (String, i64)>, constant: i64) -> String {
    let mut terms: Vec<_> = terms.collect();
    terms.sort_by_key(|term| term.1 < 0);
    let multiple = |(name, factor): (String, i64)| {
        (if factor.abs() == 1 { name } else { format!("{}*{name}", number(factor.abs())) }, factor < 0)
    };
    let constant = (constant != 0 || terms.is_empty()).then(|| (number(constant.abs()), constant < 0));
    let signed = terms.into_iter().map(multiple).chain(constant).enumerate().map(|(index, (text, is_negative))| {
        [["", "-"], [" + ", " - "]][index.min(1)][usize::from(is_negative)].to_owned() + &text
    });
    signed.collect()
}

fn symbol(op: AluOp) -> Option<&'static str> {
    Some(match op {
        AluOp::Add => "+",
        AluOp::Sub => "-",
        AluOp::Xor => "^",
        AluOp::Or => "|",
        AluOp::And => "&",
        AluOp::Sll => "<<",
        AluOp::Srl => ">>",
        AluOp::Sltu => "<",
        AluOp::Equal => "==",
        AluOp::Mul => "*",
        _ => return None,
    })
}
