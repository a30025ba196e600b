//! The rules that are about bytes, gates or intervals, on every case.

use optiprof_chip::Slot;
use optiprof_program::AluOp;

use crate::algebra::{P, Poly};
use crate::gate::Gate;
use crate::integers::{Interval, cannot_wrap, product, quotients};
use crate::path::laws::heads;
use crate::path::steps::greatest;
use crate::words::bits::{possible_bits, twice_and_weights};

fn bytes() -> impl Iterator<Item = [i128; 2]> {
    (0..256).flat_map(|a| (0..256).map(move |b| [a, b]))
}

fn intervals() -> impl Iterator<Item = Interval> {
    (-6..=6).flat_map(|least| (least..=6).map(move |most| [least, most]))
}

/// Every function of the cells 1, 2 and 3.
fn gates() -> Vec<Gate> {
    let product = |set: u32| [0, 1, 2].map(|index| Slot((set >> index & 1) * (index + 1)));
    let gate = |sets: u32| Gate::read(&Vec::from_iter((0..8).filter(|set| sets >> set & 1 == 1).map(product))).unwrap();
    (0..256).map(gate).collect()
}

fn is_set(point: u32, cell: Slot) -> bool {
    point >> (cell.0 - 1) & 1 == 1
}

fn truth_table(gate: &Gate) -> u32 {
    (0..8).map(|point| u32::from(gate.value(|cell| is_set(point, cell))) << point).sum()
}

#[test]
fn gates_combine_as_their_values_do() {
    let gates: Vec<_> = gates().into_iter().map(|gate| (truth_table(&gate), gate)).collect();
    for ((left, a), (right, b)) in gates.iter().flat_map(|a| gates.iter().map(move |b| (a, b))) {
        let results = [a.xor(b), a.and(b), a.or(b)].map(|gate| truth_table(&gate.unwrap()));
        assert_eq!(results, [left ^ right, left & right, left | right]);
    }
}

#[test]
fn a_gate_agrees_with_its_polynomial() {
    for (gate, point) in gates().iter().flat_map(|gate| (0..8).map(move |point| (gate, point))) {
        let mut polynomial = Poly::default();
        gate.add_to(&mut polynomial, 5).unwrap();
        let holds = |cells: &[Option<Slot>; 3]| cells.iter().flatten().all(|&cell| is_set(point, cell));
        let value: i128 = polynomial.expand(P).into_iter().filter(|term| holds(&term.0)).map(|term| term.1).sum();
        assert_eq!(value, 5 * i128::from(truth_table(gate) >> point & 1));
    }
}

#[test]
fn twice_the_and_fixes_each_bitwise_operation() {
    for (op, [a, b]) in bytes().flat_map(|pair| [AluOp::And, AluOp::Or, AluOp::Xor].map(|op| (op, pair))) {
        let ([both, own], result) = (twice_and_weights(op), i128::from(op.apply(a as u32, b as u32)));
        assert!(own != 0 && both * (a + b) + own * result == 2 * (a & b));
        assert_eq!(a ^ b, a + b - 2 * (a & b));
    }
}

#[test]
fn a_byte_has_only_its_possible_bits() {
    for [max, step] in bytes() {
        // Any sum of multiples of some numbers is a multiple of the power of two that divides them all.
        let (bits, unit) = (possible_bits(max, [step, 0].into_iter()), 1 << step.trailing_zeros().min(8));
        assert!((0..=max).step_by(unit).all(|byte| byte & !bits == 0), "{max} {step}");
    }
}

#[test]
fn a_mask_that_keeps_one_side_of_a_cut_gives_that_part() {
    for ([bits, mask], bit) in bytes().flat_map(|pair| (1..8).map(move |bit| (pair, bit))) {
        let mut fitting = (0..=bits).filter(|byte| byte & !bits == 0);
        if bits & mask == bits % (1 << bit) {
            assert!(fitting.all(|byte| byte & mask == byte % (1 << bit)));
        } else if bits & mask == bits >> bit << bit {
            assert!(fitting.all(|byte| byte & mask == byte >> bit << bit));
        }
    }
}

#[test]
fn intervals_hold_every_product_and_quotient() {
    for (a, b) in intervals().flat_map(|a| intervals().map(move |b| (a, b))) {
        let products = || (a[0]..=a[1]).flat_map(|x| (b[0]..=b[1]).map(move |y| x * y));
        assert_eq!(product(a, b), products().min().zip(products().max()).map(Into::into));
        if b[0] != 0 {
            let [least, most] = quotients(a, b[0]);
            assert!((-9..=9).all(|x| (least..=most).contains(&x) == (a[0]..=a[1]).contains(&(b[0] * x))));
        }
    }
}

#[test]
fn bounds_wrap_just_where_they_reach_a_whole_field_away() {
    for (ends, known) in intervals().flat_map(|ends| intervals().map(move |known| (ends, known))) {
        for bounds in [[ends[0] - P, 0], [0, ends[1] + P]] {
            let is_in = |x: i128| (bounds[0]..=bounds[1]).contains(&x);
            assert_eq!(cannot_wrap(bounds, known), !(known[0]..=known[1]).any(|x| is_in(x - P) || is_in(x + P)));
        }
    }
}

#[test]
fn no_step_exceeds_its_greatest() {
    let sizes = [0, 1, 2, 3, 5, 8, 31, 32, 255, 256, 1 << 31, u32::MAX];
    let cases: Vec<_> = sizes.iter().flat_map(|&most| sizes.map(|value| [value.min(most), most])).collect();
    for (head, [a, most_a]) in heads().flat_map(|head| cases.iter().map(move |&case| (head, case))) {
        for &[b, most_b] in &cases {
            let value = head.apply([a, b, b, b, b]).unwrap();
            for most in [&[most_a, most_b][..], &[most_a, most_b, most_b, most_b, most_b]] {
                assert!([None, Some(b)].into_iter().all(|second| value <= greatest(head, most, second)), "{head:?}");
            }
        }
    }
}
