//! Replays the lemmas, which show that expressions of cells are the values of the chip's steps.
//!
//! A step's value follows from its operands', with three exceptions that the row decides: a `Read` is the bytes that
//! the row receives, a `Divu` is whatever bytes the prover supplies, and a view's lane is the one whose flag is set.

mod address;
mod arithmetic;
pub mod bits;
mod carries;
mod choice;
mod comparison;
mod wiring;

use std::collections::{HashMap, HashSet};

use optiprof_chip::{Chip, Lemma, Reason, Slot, Spot, Step};
use optiprof_program::AluOp;

use crate::algebra::Expr;
use crate::exchange::{Access, Exchange};
use crate::integers::{Integers, Interval};
use crate::row::Row;
use crate::sites::Sites;
use crate::{Checked, Fault, at, each, require};

const BYTE: Interval = [0, 255];
/// Timestamps are below 2^29, so one that is earlier by at most this, in the field, is earlier as an integer too.
pub const AGE: Interval = [1, 1 << 29];

/// What holds of the steps on every row, besides that the messages carry their values.
#[derive(Default)]
pub struct Findings {
    pub flags: Vec<(Slot, bool)>,
    /// Where each `Read` of memory is.
    pub spots: HashMap<Slot, Spot>,
    pub same_words: HashSet<[Spot; 2]>,
}

struct Words<'a> {
    chip: &'a Chip,
    exchange: &'a Exchange,
    sites: &'a Sites<'a>,
    integers: Integers<'a>,
    /// Four for each word, each within 0 and 255.
    bytes: HashMap<Slot, Vec<Expr>>,
    /// Equal to each word modulo 2^32.
    residues: HashMap<Slot, Expr>,
    products: HashMap<[Slot; 2], Vec<Expr>>,
    bits: bits::Memo,
    choices: choice::Memo,
    signs: comparison::Memo,
    wiring: wiring::Memo,
    carries: carries::Memo,
    /// The latest tick of the words of memory that are so far taken to hold bytes.
    trusted_tick: u32,
    /// What `trusted_tick` was when an expression was first known to be a byte.
    byte_since: HashMap<Expr, u32>,
    has_next_pc: bool,
    findings: Findings,
}

pub fn replay(chip: &Chip, row: &Row, exchange: &Exchange, sites: &Sites) -> Result<Findings, Fault> {
    let mut integers = Integers::new(row);
    each("listed cell", sites.ranges(), |(cell, range)| integers.learn(&cell.into(), range))?;
    each("relation", &chip.derivation.relations, |(_, relation)| integers.admit(relation))?;
    let mut wiring = wiring::Memo::default();
    each("logic", &chip.derivation.logic, |logic| wiring.admit(&mut integers, logic))?;
    // Before any read is trusted: a word is bytes only because it was sent strictly earlier.
    each("access", &exchange.accesses, |access| {
        let is_later = access.age.as_ref().is_none_or(|age| integers.is_within(age, AGE));
        require(is_later, "an access may not be later than the one before it")
    })?;
    let cells = (0..chip.steps.len() as u32).map(|cell| Expr::from(Slot(cell)));
    let byte_since = cells.filter(|cell| integers.is_within(cell, BYTE)).map(|cell| (cell, 0)).collect();
    let (bytes, residues, products, bits, choices, signs, carries, findings) = Default::default();
    let mut words = Words {
        chip,
        exchange,
        sites,
        integers,
        bytes,
        residues,
        products,
        bits,
        choices,
        signs,
        wiring,
        carries,
        trusted_tick: 0,
        byte_since,
        has_next_pc: false,
        findings,
    };
    each("view", &chip.derivation.views, |view| words.add_view(view))?;
    each("lemma", &chip.derivation.lemmas, |lemma| words.lemma(lemma))?;
    words.settle_signs().map_err(at("the comparisons"))?;
    each("access", &exchange.accesses, |access| words.access(access))?;
    require(words.has_next_pc, "nothing accounts for the next pc").map_err(at("the lemmas"))?;
    Ok(words.findings)
}

impl<'a> Words<'a> {
    fn step(&self, word: Slot) -> Checked<&'a Step> {
        self.chip.steps.get(word.index()).ok_or("a slot has no step")
    }

    fn bytes(&self, word: Slot) -> Checked<Vec<Expr>> {
        self.bytes.get(&word).cloned().ok_or("a word is used before it has bytes")
    }

    fn residue(&self, word: Slot) -> Checked<Expr> {
        let bytes = self.bytes.get(&word).map(|bytes| Expr::from_bytes(bytes));
        bytes.or_else(|| self.residues.get(&word).cloned()).ok_or("a word is used before anything stands for it")
    }

    fn lemma(&mut self, lemma: &Lemma) -> Checked {
        match lemma {
            Lemma::Bound { cell, relation } => self.integers.bound(*cell, *relation),
            Lemma::Cut { byte, bit, parts: [low, high] } => {
                self.cut(Expr::read(byte)?, *bit, [Expr::read(low)?, Expr::read(high)?])
            }
            Lemma::Sign { value, flag, bits, by } => self.sign(Expr::read(value)?, Expr::read(flag)?, *bits, by),
            Lemma::Order { value, by } => self.order(Expr::read(value)?, by),
            Lemma::Lanes { view, flags } => self.lanes(*view, Expr::read_all(flags)?),
            Lemma::Sum(word) => self.sum(*word),
            Lemma::Listed { word, value } => self.listed(*word, Expr::read(value)?),
            Lemma::Scaled { word, value, by } => self.scaled(*word, Expr::read(value)?, by),
            Lemma::Product { factors, bytes, by } => self.product(*factors, Expr::read_all(bytes)?, by),
            Lemma::Wired(word) => self.wire(*word),
            Lemma::Restated { word, by } => self.restate(*word, by),
            Lemma::Halves { word, halves: [low, high] } => self.halves(*word, [Expr::read(low)?, Expr::read(high)?]),
            Lemma::Carries { carries, exact, earlier, value, by } => {
                self.sum_of_carries([carries, earlier], exact, Expr::read(value)?, by)
            }
            Lemma::Chain(chain) => self.chain(chain),
            Lemma::Word { word, bytes, reason } => {
                let bytes = Expr::read_all(bytes)?;
                self.justify(*word, &bytes, reason)?;
                bytes.iter().for_each(|byte| _ = self.byte_since.entry(byte.clone()).or_insert(self.trusted_tick));
                self.bytes.insert(*word, bytes);
                Ok(())
            }
            Lemma::Holds { reason: Reason::Step, .. } => Err("a flag is fixed for no reason"),
            Lemma::Holds { flag, outcome, reason } => {
                self.findings.flags.push((*flag, *outcome));
                self.justify(*flag, &constant_bytes((*outcome).into()), reason)
            }
            Lemma::Pointer { read, spot, value } => self.pointer(*read, *spot, &Expr::read(value)?),
            Lemma::SameWord { spots, distance } => self.same_word(*spots, &Expr::read(distance)?),
            Lemma::NextPc(value) => self.next_pc(&Expr::read(value)?),
        }
    }

    fn justify(&mut self, word: Slot, bytes: &[Expr], reason: &Reason) -> Checked {
        match (reason, self.step(word)?) {
            (Reason::Step, step) => self.apply(word, step, bytes)?,
            (Reason::Gates, _) => self.has_parts(word, bytes)?,
            (Reason::Residue(by), _) => {
                self.integers.divides(32, (&self.residue(word)? - &Expr::from_bytes(bytes)).into(), by)?
            }
            (Reason::Less { numbers, weight }, &Step::Alu(test @ (AluOp::Slt | AluOp::Sltu), a, b)) => {
                self.less(test == AluOp::Slt, [a, b], numbers, (*weight).into(), flag_of(bytes)?)?
            }
            (Reason::Equal { difference, inverse }, &Step::Alu(AluOp::Equal, a, b)) => {
                let difference = difference.as_ref().map(Expr::read).transpose()?;
                self.equal([a, b], difference, *inverse, flag_of(bytes)?)?
            }
            _ => return Err("the reason is not one for such a step"),
        }
        self.are_bytes(bytes)
    }

    fn are_bytes(&self, bytes: &[Expr]) -> Checked {
        require(bytes.iter().all(|byte| self.integers.is_within(byte, BYTE)), "a byte may be out of range")
    }

    fn apply(&mut self, word: Slot, step: &Step, bytes: &[Expr]) -> Checked {
        let expected = match *step {
            Step::Read { .. } => return self.read(self.exchange.access(word)?, bytes),
            Step::Alu(AluOp::Divu, ..) => return require(self.residue(word).is_err(), "a quotient is supplied twice"),
            Step::Alu(op @ (AluOp::And | AluOp::Or | AluOp::Xor), a, b) => return self.bitwise(op, [a, b], bytes),
            Step::Select { flag, yes, no } => return self.select(flag, [yes, no], bytes),
            Step::Pick { address, options } => return self.pick(address, options, bytes),
            Step::Constant(value) => constant_bytes(value as u32),
            Step::Bits { of, shift: shift @ (0 | 8 | 16 | 24), width: 8 } => {
                vec![self.bytes(of)?.swap_remove(shift as usize / 8), 0.into(), 0.into(), 0.into()]
            }
            Step::Pack(parts) => {
                parts.into_iter().map(|part| Ok(self.bytes(part)?.swap_remove(0))).collect::<Checked<_>>()?
            }
            Step::Alu(op @ (AluOp::Sll | AluOp::Srl | AluOp::Sra), a, amount) => self.shifted(op, a, amount)?,
            Step::Alu(op @ (AluOp::Mul | AluOp::Mulhu), a, b) => self.half_of_product(op, [a, b])?,
            _ => return Err("the step does not give bytes by itself"),
        };
        require(bytes == expected, "the bytes are not the step's")
    }

    /// Whoever sent the word showed that it is bytes.
    fn read(&mut self, access: &Access, bytes: &[Expr]) -> Checked {
        self.carries(&access.bytes[0], bytes)?;
        if !access.is_register {
            self.trusted_tick = self.trusted_tick.max(access.tick);
        }
        bytes.iter().try_for_each(|byte| self.integers.learn(byte, BYTE))
    }

    fn carries(&self, fields: &[Expr], values: &[Expr]) -> Checked {
        let equal = fields.iter().zip(values).all(|(field, value)| self.integers.row.are_equal(field, value));
        require(equal, "a message does not carry the value that it should")
    }

    fn access(&self, access: &Access) -> Checked {
        let [received, sent] = [self.bytes(access.words[0])?, self.bytes(access.words[1])?];
        self.carries(&access.bytes[0], &received)?;
        self.carries(&access.bytes[1], &sent)?;

        if !access.is_register {
            require(self.findings.spots.contains_key(&access.words[0]), "nothing accounts for a pointer")?;
            // A later tick may receive what this one sends, so it cannot vouch for it.
            let is_founded = |byte| self.byte_since.get(byte).is_some_and(|&since| since <= access.tick);
            require(sent.iter().all(is_founded), "a byte that is written is in range only if a later read is")?;
        }
        Ok(())
    }
}

fn constant_bytes(word: u32) -> Vec<Expr> {
    word.to_le_bytes().map(|byte| i128::from(byte).into()).to_vec()
}

fn flag_of(bytes: &[Expr]) -> Checked<&Expr> {
    require(bytes[1..].iter().all(|byte| byte.is(0)), "a flag has upper bytes").map(|()| &bytes[0])
}
