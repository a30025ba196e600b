//! What a chip's guard needs of values, grouped as a person would say it, and in plain words.

use std::collections::HashMap;

use optiprof_chip::{Check, Chip, FactKind, Linear, Slot, Step};
use optiprof_program::AluOp;

use crate::assembly::number;
use crate::values::Values;

/// A range of this many bits only says that a value is not negative.
const SIGN_BITS: u32 = 62;

/// One fact, or several about the same word.
pub struct Claim {
    pub check: Check,
    /// The slots that must be zero.
    pub zeros: Vec<Slot>,
}

/// All but the branch directions, which the selector sees before it picks a chip.
pub fn claims(chip: &Chip) -> Vec<Claim> {
    let (mut claims, mut of_word) = (Vec::<Claim>::new(), HashMap::new());
    for step in &chip.steps {
        let &Step::Require { zero, check: check @ (Check::Fact(_) | Check::Domain) } = step else { continue };
        let word = match check {
            Check::Fact(FactKind::UpperHalf | FactKind::Constant) => byte(chip, zero).map(|byte| byte.word),
            Check::Fact(FactKind::Alignment) => unused_lane(chip, zero).map(|(lane, _)| lane),
            _ => None,
        };
        match word.map(|word| *of_word.entry(word).or_insert(claims.len())).and_then(|index| claims.get_mut(index)) {
            Some(claim) => claim.zeros.push(zero),
            None => claims.push(Claim { check, zeros: vec![zero] }),
        }
    }
    claims
}

/// The expression that a guard's slot tests, and the bits that it must fit in.
fn tested(chip: &Chip, zero: Slot) -> (Linear, u32) {
    let (of, bits) = match chip.steps[zero.index()] {
        Step::Floor { of, shift } => (of, shift),
        _ => (zero, 0),
    };
    (if let Step::Sum(linear) = &chip.steps[of.index()] { linear.clone() } else { of.into() }, bits)
}

struct Byte {
    word: Slot,
    index: u32,
    value: i64,
}

fn byte(chip: &Chip, zero: Slot) -> Option<Byte> {
    let (linear, 0) = tested(chip, zero) else { return None };
    let [(slot, 1)] = linear.terms[..] else { return None };
    let Step::Bits { of, shift: shift @ (0 | 8 | 16 | 24), width: 8 } = chip.steps[slot.index()] else { return None };
    Some(Byte { word: of, index: shift / 8, value: -linear.constant })
}

/// The low two bits of an address, and a value that they must not have.
fn unused_lane(chip: &Chip, zero: Slot) -> Option<(Slot, i64)> {
    let Step::Alu(AluOp::Equal, lane, unused) = chip.steps[zero.index()] else { return None };
    if let Step::Constant(unused) = chip.steps[unused.index()] { Some((lane, unused)) } else { None }
}

impl Claim {
    pub fn words(&self, values: &Values) -> String {
        let (linear, bits) = tested(values.chip, self.zeros[0]);
        let special = match self.check {
            Check::Fact(FactKind::UpperHalf | FactKind::Constant) => self.bytes(values),
            Check::Fact(FactKind::Alignment) => self.alignment(values),
            Check::Fact(FactKind::Timestamp | FactKind::Recent | FactKind::Untouched) => timing(values, &linear, bits),
            Check::Fact(FactKind::Alias) => pair(&linear)
                .map(|[a, b]| format!("{} and {} point to the same word", values.pointer(a), values.pointer(b))),
            Check::Fact(FactKind::Carry | FactKind::LowCarry) => {
                Some(format!("{} does not carry past {bits} bits", values.linear(&linear)))
            }
            _ => None,
        };
        special.unwrap_or_else(|| plain(values, &linear, bits))
    }

    fn bytes(&self, values: &Values) -> Option<String> {
        let mut bytes = self.zeros.iter().map(|&zero| byte(values.chip, zero)).collect::<Option<Vec<_>>>()?;
        bytes.sort_by_key(|byte| byte.index);
        bytes.dedup_by_key(|byte| byte.index);
        let word = values.name(bytes[0].word);
        let stretches = bytes.chunk_by(|a, b| a.index + 1 == b.index).map(|bytes| {
            let value = bytes.iter().rev().fold(0, |value, byte| value << 8 | byte.value & 0xff);
            let value =
                if value == 0 { "0".to_owned() } else { format!("{value:#0digits$x}", digits = 2 + 2 * bytes.len()) };
            match (bytes[0].index, bytes.len() as u32) {
                (_, 4) => format!("{word} is {value}"),
                (3, _) => format!("top byte of {word} is {value}"),
                (index, 1) => format!("byte {index} of {word} is {value}"),
                (0, count) => format!("lower {count} bytes of {word} are {value}"),
                (index, count) if index + count == 4 => format!("upper {count} bytes of {word} are {value}"),
                _ => format!("middle 2 bytes of {word} are {value}"),
            }
        });
        Some(Vec::from_iter(stretches).join(", and "))
    }

    fn alignment(&self, values: &Values) -> Option<String> {
        let unused = self.zeros.iter().map(|&zero| unused_lane(values.chip, zero)).collect::<Option<Vec<_>>>()?;
        let Step::Bits { of: address, .. } = *values.step(unused[0].0) else { return None };
        let address = values.name(address);
        Some(match Vec::from_iter((0..4).filter(|lane| unused.iter().all(|unused| unused.1 != *lane)))[..] {
            [0] => format!("{address} is a multiple of 4"),
            [lane] => format!("{address} is {lane} modulo 4"),
            _ => format!(
                "{address} is not {} modulo 4",
                Vec::from_iter(unused.iter().map(|lane| number(lane.1))).join(" or ")
            ),
        })
    }
}

/// The two slots of a difference.
fn pair(linear: &Linear) -> Option<[Slot; 2]> {
    match linear.terms[..] {
        [(a, 1), (b, -1)] | [(b, -1), (a, 1)] if linear.constant == 0 => Some([a, b]),
        _ => None,
    }
}

fn timing(values: &Values, linear: &Linear, bits: u32) -> Option<String> {
    let with = |sign: i64| {
        let previous = linear.terms.iter().find(|term| term.1 == sign && *values.step(term.0) == Step::Previous);
        previous.map(|term| values.touched(term.0))
    };
    let ticks = |count: i64| format!("{} tick{}", count.abs(), if count.abs() == 1 { "" } else { "s" });
    Some(match (with(1), with(-1), linear.constant) {
        (None, Some(own), _) => format!("{own} was touched in the last {}", ticks(1 << bits)),
        (Some(own), None, _) if linear.terms.len() == 1 => {
            format!("{own} is touched for the first time in its segment")
        }
        (Some(own), None, before @ 1..) => format!("{own} was last touched {} before the row", ticks(before)),
        (Some(own), None, after) => format!("{own} was last touched {} into the row", ticks(after)),
        (Some(own), Some(other), 0) => format!("{own} was last touched together with {other}"),
        (Some(own), Some(other), gap) => {
            format!("{own} was last touched {} {} {other}", ticks(gap), if gap > 0 { "before" } else { "after" })
        }
        (None, None, _) => return None,
    })
}

fn plain(values: &Values, linear: &Linear, bits: u32) -> String {
    match (bits, &linear.terms[..], pair(linear)) {
        (0, _, Some([a, b])) => format!("{} equals {}", values.name(a), values.name(b)),
        (0, &[(slot, 1)], _) => match (values.step(slot), -linear.constant) {
            (&Step::Alu(AluOp::Equal, a, b), outcome @ (0 | 1)) => {
                format!("{} {} {}", values.name(a), ["differs from", "equals"][outcome as usize], values.name(b))
            }
            (_, value) => format!("{} is {}", values.name(slot), number(value)),
        },
        (0, ..) => format!("{} is 0", values.linear(linear)),
        (SIGN_BITS, ..) => format!("{} is not negative", values.linear(linear)),
        _ => format!("{} fits in {bits} bits", values.linear(linear)),
    }
}
