//! Tables of multilinear polynomials, with the first variable in the lowest bit, and the sumcheck of their products.

use std::ops::AddAssign;

use openvm_stark_backend::FiatShamirTranscript;
use openvm_stark_sdk::config::baby_bear_poseidon2::EF;
use p3_field::{PrimeCharacteristicRing, dot_product};
use rayon::prelude::*;

use crate::Transcript;

/// Fewer elements than this are not worth sharing between threads.
const SERIAL: usize = 1 << 12;

/// What a product takes from one variable, where its bit is clear and where it is set.
pub type Factor = [EF; 2];

/// The factors of the weights that evaluate a table at `point`.
pub fn equality(point: &[EF]) -> Vec<Factor> {
    point.iter().map(|&x| [EF::ONE - x, x]).collect()
}

/// The table of all products.
pub fn tensor(factors: &[Factor]) -> Vec<EF> {
    if factors.len() <= 1 {
        return factors.first().map_or(vec![EF::ONE], |factor| factor.to_vec());
    }
    let (low, high) = factors.split_at(factors.len() / 2);
    let (bits, low, high) = (low.len(), tensor(low), tensor(high));
    let indices = (0..low.len() * high.len()).into_par_iter().with_min_len(SERIAL);
    indices.map(|index| low[index % (1 << bits)] * high[index >> bits]).collect()
}

/// Turns the coefficients of a multilinear polynomial into its table.
#[inline]
pub fn subset_sums<T: AddAssign + Copy>(values: &mut [T]) {
    for half in (0..values.len().trailing_zeros()).map(|bit| 1 << bit) {
        for block in values.chunks_mut(2 * half) {
            let (without, with) = block.split_at_mut(half);
            with.iter_mut().zip(without).for_each(|(with, without)| *with += *without);
        }
    }
}

/// Sums the first variables away under `weights`.
pub fn sum_low(table: &[EF], weights: &[EF]) -> Vec<EF> {
    let blocks = table.par_chunks(weights.len()).with_min_len(SERIAL / weights.len());
    blocks.map(|block| dot_product(block.iter().copied(), weights.iter().copied())).collect()
}

/// Sums the last variables away under `weights`.
pub fn sum_high(table: &[EF], weights: &[EF]) -> Vec<EF> {
    let len = table.len() / weights.len();
    let add = |mut sums: Vec<EF>, (block, &weight): (&[EF], &EF)| {
        sums.iter_mut().zip(block).for_each(|(sum, &value)| *sum += value * weight);
        sums
    };
    let shares = table.par_chunks(len).zip(weights).with_min_len(SERIAL / len).fold(|| EF::zero_vec(len), add);
    shares.reduce(|| EF::zero_vec(len), |sums, share| add(sums, (&share, &EF::ONE)))
}

/// Two tables whose product is summed. If their length is odd, they end with a zero that is left out.
#[derive(Default)]
pub struct Product {
    pub values: Vec<EF>,
    pub weights: Vec<EF>,
}

/// The values where the first variable is 0 and 1.
fn line(pair: &[EF]) -> (EF, EF) {
    (pair[0], pair.get(1).copied().unwrap_or_default())
}

impl Product {
    /// The sum over all variables but the first, which is 1 and then 2.
    fn round(&self) -> [EF; 2] {
        let pairs = self.values.par_chunks(2).zip(self.weights.par_chunks(2)).with_min_len(SERIAL);
        let terms = pairs.map(|(values, weights)| {
            let ((v0, v1), (w0, w1)) = (line(values), line(weights));
            [v1 * w1, (v1.double() - v0) * (w1.double() - w0)]
        });
        terms.reduce(Default::default, add_pairs)
    }

    pub fn bind(&mut self, x: EF) {
        for table in [&mut self.values, &mut self.weights] {
            *table = table.par_chunks(2).with_min_len(SERIAL).map(line).map(|(y0, y1)| y0 + (y1 - y0) * x).collect();
        }
    }
}

fn add_pairs(a: [EF; 2], b: [EF; 2]) -> [EF; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

/// Sends one round's polynomial for the sum of all `products`.
pub fn send_round<'a>(transcript: &mut Transcript, products: impl Iterator<Item = &'a Product>) -> [EF; 2] {
    let sent = products.map(Product::round).fold(Default::default(), add_pairs);
    sent.into_iter().for_each(|value| transcript.observe_ext(value));
    sent
}
