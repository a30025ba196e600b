//! The witness: SHA-256 is run on integers, and the rows are then spread into cells in parallel.

use std::array::from_fn;

use adapter::{INITIAL, ROUNDS};
use plonky2::field::types::Field;
use plonky2_maybe_rayon::{IndexedParallelIterator, MaybeParIter, ParallelIterator};

use crate::F;
use crate::columns::*;
use crate::constraints::Sha256Table;

#[derive(Clone)]
pub struct Trace {
    pub rows: Vec<Vec<F>>,
    pub digest: [F; 8],
}

impl Trace {
    pub fn new(table: Sha256Table, blocks: &[[u32; 16]]) -> Self {
        let mut rows = vec![Row { state: INITIAL, ..Row::default() }];
        for index in 1..table.height() {
            // Below the digest, the table goes on hashing blocks of zeros.
            rows.push(rows[index - 1].next(blocks.get(index / STEPS).unwrap_or(&[0; 16])));
        }
        let digest_row = F::from_canonical_usize(table.digest_row());
        Self {
            digest: rows[table.digest_row()].state.map(F::from_canonical_u32),
            rows: rows
                .par_iter()
                .enumerate()
                .map(|(index, row)| row.cells(digest_row - F::from_canonical_usize(index)))
                .collect(),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Row {
    step: usize,
    state: [u32; 8],
    incoming: [u32; 8],
    schedule: [u32; LANES],
    pending: [[u64; 3]; LANES],
    /// Before they wrap.
    a_sums: [u64; LANES],
    e_sums: [u64; LANES],
    schedule_sums: [u64; LANES],
}

impl Row {
    fn next(&self, block: &[u32; 16]) -> Self {
        let incoming = if self.step == 0 { self.state } else { self.incoming };
        let mut next = Self { step: (self.step + 1) % STEPS, incoming, ..Self::default() };
        next.fill_schedule(self, block);
        next.fill_state(self);
        next
    }

    fn fill_schedule(&mut self, above: &Self, block: &[u32; 16]) {
        let mut words = above.schedule.to_vec();
        for lane in 0..LANES {
            let [far, middle, near] = above.pending[lane];
            let sigma_0 = small_sigma(words[lane + 1], [7, 18, 3]);
            self.pending[lane] = [sum([words[lane], sigma_0]), far, middle + u64::from(words[lane + 1])];
            self.schedule_sums[lane] = near + u64::from(small_sigma(words[lane + 2], [17, 19, 10]));
            self.schedule[lane] = match self.step {
                1..FIRST_SCHEDULED_STEP => block[LANES * (self.step - 1) + lane],
                _ => self.schedule_sums[lane] as u32,
            };
            words.push(self.schedule[lane]);
        }
    }

    fn fill_state(&mut self, above: &Self) {
        let chained: [u32; 8] = from_fn(|index| above.incoming[index].wrapping_add(above.state[index]));
        self.state = above.state;
        for lane in 0..LANES {
            let [a, b, c, d, e, f, g, h] = self.state;
            let constant = if self.step == 0 { 0 } else { ROUNDS[LANES * (self.step - 1) + lane] };
            let shared = sum([h, big_sigma(e, [6, 11, 25]), (e & f) | (!e & g), constant, self.schedule[lane]]);
            self.a_sums[lane] = shared + sum([big_sigma(a, [2, 13, 22]), (a & b) | (c & (a | b))]);
            self.e_sums[lane] = shared + u64::from(d);
            let (new_a, new_e) = match self.step {
                0 => (chained[3 - lane], chained[7 - lane]),
                _ => (self.a_sums[lane] as u32, self.e_sums[lane] as u32),
            };
            self.state = [new_a, a, b, c, new_e, e, f, g];
        }
    }

    fn cells(&self, countdown: F) -> Vec<F> {
        let mut cells = vec![F::ZERO; WIDTH];
        for (index, word) in self.state.into_iter().enumerate() {
            write_bits(&mut cells[STATE.at(index)], word.into());
        }
        for lane in 0..LANES {
            write_bits(&mut cells[SCHEDULE.at(lane)], self.schedule[lane].into());
            write_carry(&mut cells[A_CARRY.at(lane)], self.a_sums[lane], self.state[3 - lane]);
            write_carry(&mut cells[E_CARRY.at(lane)], self.e_sums[lane], self.state[7 - lane]);
            write_carry(&mut cells[SCHEDULE_CARRY.at(lane)], self.schedule_sums[lane], self.schedule[lane]);
            cells[PENDING.at(lane)].copy_from_slice(&self.pending[lane].map(F::from_canonical_u64));
        }
        cells[INCOMING].copy_from_slice(&self.incoming.map(F::from_canonical_u32));
        cells[STEP][self.step] = F::ONE;
        cells[COUNTDOWN] = countdown;
        cells[COUNTDOWN_INVERSE] = countdown.try_inverse().unwrap_or(F::ZERO);
        cells
    }
}

fn write_bits(cells: &mut [F], value: u64) {
    cells.iter_mut().enumerate().for_each(|(bit, cell)| *cell = F::from_canonical_u64(value >> bit & 1));
}

/// Where the word does not come from the sum, the carry is the field element that balances the two.
fn write_carry(cells: &mut [F], sum: u64, word: u32) {
    if sum as u32 == word {
        write_bits(cells, sum >> 32);
    } else {
        cells[0] = (F::from_canonical_u64(sum) - F::from_canonical_u32(word)) * F::inverse_2exp(32);
    }
}

fn sum<const N: usize>(words: [u32; N]) -> u64 {
    words.into_iter().map(u64::from).sum()
}

fn big_sigma(word: u32, [first, second, third]: [u32; 3]) -> u32 {
    word.rotate_right(first) ^ word.rotate_right(second) ^ word.rotate_right(third)
}

fn small_sigma(word: u32, [first, second, shift]: [u32; 3]) -> u32 {
    word.rotate_right(first) ^ word.rotate_right(second) ^ (word >> shift)
}
