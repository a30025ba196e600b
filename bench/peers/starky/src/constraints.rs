//! The table's constraints. Its public inputs are the digest's eight words.

use std::array::from_fn;

use adapter::{INITIAL, ROUNDS};
use plonky2::field::extension::FieldExtension;
use plonky2::field::packed::PackedField;
use plonky2::field::types::Field;
use plonky2::iop::ext_target::ExtensionTarget;
use plonky2::plonk::circuit_builder::CircuitBuilder;
use starky::constraint_consumer::{ConstraintConsumer, RecursiveConstraintConsumer};
use starky::evaluation_frame::{StarkEvaluationFrame, StarkFrame};
use starky::stark::Stark;

use crate::F;
use crate::columns::*;

#[derive(Clone, Copy)]
pub struct Sha256Table {
    pub blocks: usize,
}

impl Sha256Table {
    pub fn digest_row(self) -> usize {
        self.blocks * STEPS
    }

    pub fn height(self) -> usize {
        (self.digest_row() + 1).next_power_of_two()
    }

    /// The verifier reads the height from the proof, so the last row is tied down too: else a trace could stop short.
    fn output<P: PackedField>(self, [row, next]: [&Row<P>; 2], digest: &[P::Scalar], zero: &mut ConstraintConsumer<P>) {
        let (countdown, first) = (row.cells[COUNTDOWN], P::Scalar::from_canonical_usize(self.digest_row()));
        zero.constraint_first_row(countdown - first);
        zero.constraint_transition(next.cells[COUNTDOWN] + P::ONES - countdown);
        zero.constraint_last_row(countdown + P::Scalar::from_canonical_usize(self.height() - 1) - first);
        // This is one at the digest's row, whatever the prover gives as the inverse.
        let is_digest = P::ONES - countdown * row.cells[COUNTDOWN_INVERSE];
        for (word, &public) in row.state.iter().zip(digest) {
            zero.constraint(is_digest * (word.value - public));
        }
    }
}

impl Stark<F, 2> for Sha256Table {
    type EvaluationFrame<FE, P, const D2: usize>
        = StarkFrame<P, FE, WIDTH, 8>
    where
        FE: FieldExtension<D2, BaseField = F>,
        P: PackedField<Scalar = FE>;

    type EvaluationFrameTarget = StarkFrame<ExtensionTarget<2>, ExtensionTarget<2>, WIDTH, 8>;

    fn eval_packed_generic<FE, P, const D2: usize>(
        &self,
        frame: &Self::EvaluationFrame<FE, P, D2>,
        zero: &mut ConstraintConsumer<P>,
    ) where
        FE: FieldExtension<D2, BaseField = F>,
        P: PackedField<Scalar = FE>,
    {
        let rows = [&Row::new(frame.get_local_values()), &Row::new(frame.get_next_values())];
        bits(rows[0], zero);
        steps(rows, zero);
        schedule(rows, zero);
        rounds(rows, zero);
        chaining(rows, zero);
        self.output(rows, frame.get_public_inputs(), zero);
    }

    fn eval_ext_circuit(
        &self,
        _: &mut CircuitBuilder<F, 2>,
        _: &Self::EvaluationFrameTarget,
        _: &mut RecursiveConstraintConsumer<F, 2>,
    ) {
        unreachable!("only a recursive verifier asks for this, and the bench verifies natively")
    }

    fn constraint_degree(&self) -> usize {
        3
    }
}

#[derive(Clone, Copy)]
struct Word<'a, P> {
    bits: &'a [P],
    value: P,
}

impl<'a, P: PackedField> Word<'a, P> {
    fn new(bits: &'a [P]) -> Self {
        Self { bits, value: pack(bits.len(), |bit| bits[bit]) }
    }

    fn big_sigma(self, rotations: [usize; 3]) -> P {
        pack(32, |bit| {
            let [x, y, z] = rotations.map(|by| self.bits[(bit + by) % 32]);
            xor(xor(x, y), z)
        })
    }

    fn small_sigma(self, [first, second, shift]: [usize; 3]) -> P {
        pack(32, |bit| {
            let rotated = xor(self.bits[(bit + first) % 32], self.bits[(bit + second) % 32]);
            self.bits.get(bit + shift).map_or(rotated, |&shifted| xor(rotated, shifted))
        })
    }
}

struct Row<'a, P> {
    cells: &'a [P],
    step: &'a [P],
    state: [Word<'a, P>; 8],
    schedule: [Word<'a, P>; LANES],
}

impl<'a, P: PackedField> Row<'a, P> {
    fn new(cells: &'a [P]) -> Self {
        let state = from_fn(|index| Word::new(&cells[STATE.at(index)]));
        Self { cells, step: &cells[STEP], state, schedule: from_fn(|lane| Word::new(&cells[SCHEDULE.at(lane)])) }
    }

    fn carried(&self, carry: Groups, lane: usize) -> P {
        Word::new(&self.cells[carry.at(lane)]).value * P::Scalar::from_canonical_u64(1 << 32)
    }
}

fn pack<P: PackedField>(width: usize, bit: impl Fn(usize) -> P) -> P {
    (0..width).rev().fold(P::ZEROS, |high, index| high + high + bit(index))
}

fn xor<P: PackedField>(x: P, y: P) -> P {
    x + y - (x + x) * y
}

/// The sums have degree 3 already, so no flag can turn them off. Instead, at the steps where a sum does not apply, its
/// carry is free to be any field element, and makes up the difference.
fn bits<P: PackedField>(row: &Row<P>, zero: &mut ConstraintConsumer<P>) {
    for &bit in row.cells[STATE.all()].iter().chain(&row.cells[SCHEDULE.all()]) {
        zero.constraint(bit.square() - bit);
    }
    for (carry, first_step) in [(A_CARRY, 1), (E_CARRY, 1), (SCHEDULE_CARRY, FIRST_SCHEDULED_STEP)] {
        let applies: P = row.step[first_step..].iter().copied().sum();
        row.cells[carry.all()].iter().for_each(|&bit| zero.constraint(applies * (bit.square() - bit)));
    }
}

fn steps<P: PackedField>([row, next]: [&Row<P>; 2], zero: &mut ConstraintConsumer<P>) {
    for step in 0..STEPS {
        zero.constraint_first_row(row.step[step] - P::Scalar::from_bool(step == 0));
        zero.constraint_transition(next.step[(step + 1) % STEPS] - row.step[step]);
    }
}

/// A word's terms lie up to four rows above it, so they are added up on the way down.
fn schedule<P: PackedField>([row, next]: [&Row<P>; 2], zero: &mut ConstraintConsumer<P>) {
    let words = [row.schedule, next.schedule];
    for (lane, words) in words.as_flattened().windows(LANES + 1).enumerate() {
        let (pending, next_pending) = (&row.cells[PENDING.at(lane)], &next.cells[PENDING.at(lane)]);
        zero.constraint_transition(words[0].value + words[1].small_sigma([7, 18, 3]) - next_pending[0]);
        zero.constraint_transition(pending[0] - next_pending[1]);
        zero.constraint_transition(pending[1] + words[1].value - next_pending[2]);
        let sum = pending[2] + words[2].small_sigma([17, 19, 10]);
        zero.constraint_transition(sum - words[4].value - next.carried(SCHEDULE_CARRY, lane));
    }
}

fn rounds<P: PackedField>([row, next]: [&Row<P>; 2], zero: &mut ConstraintConsumer<P>) {
    for lane in 0..LANES {
        // From oldest to newest, the four words that this round reads in one half of the state, and the one it writes.
        let half = |first: usize| -> [Word<P>; 5] {
            from_fn(|age| [row, next][(lane + age) / LANES].state[first + 3 - (lane + age) % LANES])
        };
        let ([d, c, b, a, new_a], [h, g, f, e, new_e]) = (half(0), half(4));
        let choice = pack(32, |bit| g.bits[bit] + e.bits[bit] * (f.bits[bit] - g.bits[bit]));
        let majority = pack(32, |bit| b.bits[bit] + xor(b.bits[bit], c.bits[bit]) * (a.bits[bit] - b.bits[bit]));
        let constants = ROUNDS.iter().skip(lane).step_by(LANES).map(|&value| P::Scalar::from_canonical_u32(value));
        let constant: P = next.step[1..].iter().zip(constants).map(|(&flag, value)| flag * value).sum();
        let shared = h.value + e.big_sigma([6, 11, 25]) + choice + constant + next.schedule[lane].value;
        let a_sum = shared + a.big_sigma([2, 13, 22]) + majority;
        zero.constraint_transition(a_sum - new_a.value - next.carried(A_CARRY, lane));
        zero.constraint_transition(shared + d.value - new_e.value - next.carried(E_CARRY, lane));
    }
}

fn chaining<P: PackedField>([row, next]: [&Row<P>; 2], zero: &mut ConstraintConsumer<P>) {
    for (index, column) in INCOMING.enumerate() {
        let (word, incoming) = (row.state[index].value, row.cells[column]);
        zero.constraint_first_row(word - P::Scalar::from_canonical_u32(INITIAL[index]));
        zero.constraint_transition(incoming + row.step[0] * (word - incoming) - next.cells[column]);
        let carried = incoming + word - next.state[index].value;
        zero.constraint_transition(next.step[0] * carried * (carried - P::Scalar::from_canonical_u64(1 << 32)));
    }
}
