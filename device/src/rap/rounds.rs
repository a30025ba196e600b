//! One AIR's part in the rounds of the batched sumcheck.
//!
//! Each term is followed as a sumcheck of its own, with `eq` of the round's variable left out of its polynomial. A
//! term of degree `d` then needs `d` evaluations a round, since its claim gives the last.

use itertools::Itertools;
use openvm_stark_backend::poly_common::{UnivariatePoly, evals_eq_hypercube_serial};
use openvm_stark_sdk::config::baby_bear_poseidon2::{EF, F};
use p3_field::{Field, PrimeCharacteristicRing};
use p3_matrix::dense::RowMajorMatrix;
use rayon::prelude::*;

use super::air::Air;
use super::columns::{Strip, TILE_BLOCKS};
use super::coset::{COSET_SHIFT, Coset};
use super::eq::Weights;
use super::lanes::{Factor, LOG_LANES, Quad, four};
use super::term::{Kind, Term, sum_over_tiles};

/// Each term as a polynomial in the variable that runs through a group, with the groups weighed by `point`.
pub fn univariate_round(air: &Air, terms: &[Term], point: &[EF]) -> Vec<UnivariatePoly<EF>> {
    let (in_block, of_blocks) = point.split_at(point.len().min(LOG_LANES - air.log_group));
    let [group_weights, block_weights] = [in_block, of_blocks].map(evals_eq_hypercube_serial);
    let degree = terms.iter().map(|term| term.degree).max().unwrap_or(0);
    let cosets: Vec<_> = (0..degree).map(|number| Coset::new(air.log_group, number)).collect();
    let on_rows = |term: &Term, coset| term.kind == Kind::Constraints && coset == 0;
    let load = |strips: &[&Strip], tile, coset: usize, registers: &mut [Quad]| {
        air.columns.load(strips, tile, cosets[coset].as_ref(), registers);
    };
    let value = |term: &Term, tile: usize, registers: &mut [Quad]| {
        let mut blocks = [Quad::ZERO; TILE_BLOCKS];
        term.program.run::<false>(registers, |group, outputs| {
            for (block, sum) in blocks.iter_mut().enumerate() {
                *sum = *sum + Quad::weigh(four!(at => outputs[at].0[block]), term.weights[group].each_ref());
            }
        });
        let weighed = blocks.iter().zip(&block_weights[tile * TILE_BLOCKS..]);
        weighed.fold(Quad::ZERO, |sum, (&block, &weight)| sum + block * &Factor::from(weight))
    };
    let sums = sum_over_tiles(air, terms, block_weights.len().div_ceil(TILE_BLOCKS), on_rows, load, value);
    let over_groups = |sum: &Quad, row: usize| -> EF {
        (row..).step_by(1 << air.log_group).zip(&group_weights).map(|(lane, &weight)| sum.lane(lane) * weight).sum()
    };
    let interpolate = |(term, sums): (&Term, &Vec<Quad>)| {
        let values =
            (0..1 << air.log_group).cartesian_product(sums).map(|(row, sum)| over_groups(sum, row) + term.constant);
        let values = RowMajorMatrix::new(values.collect(), term.degree);
        UnivariatePoly::from_geometric_cosets_evals_idft(values, COSET_SHIFT, F::ONE)
    };
    terms.iter().zip(&sums).map(interpolate).collect()
}

/// An AIR after the univariate round.
pub struct Folded<'a> {
    pub air: &'a Air<'a>,
    pub terms: Vec<Term>,
    /// Each term's factor in the batch.
    pub scales: Vec<EF>,
    /// Each term's sum over the variables that are left.
    pub claims: Vec<EF>,
    /// Every input, for each vector of the table.
    pub table: Vec<Vec<Quad>>,
}

/// A polynomial in Newton's form, by its divided differences at 0, 1 and so on.
pub struct Differences(Vec<EF>);

impl Folded<'_> {
    /// Each term's polynomial in variable number `round`, where the AIR's variables are weighed by `point`.
    pub fn round(&self, round: usize, point: &[EF]) -> Vec<Differences> {
        let weights = Weights::new(&point[round + 1..self.air.variables()], round + 1);
        // The points are 1, 2 and so on.
        let load = |strips: &[&Strip], pair, steps, registers: &mut [Quad]| {
            let (first, second) = self.pair(pair);
            for input in strips.iter().flat_map(|strip| strip.inputs.clone()) {
                let [low, high] = first[input].split(second[input], round);
                registers[input] = (0..steps).fold(high, |value, _| value + (high - low));
            }
        };
        let value = |term: &Term, pair: usize, registers: &mut [Quad]| {
            let mut sum = Quad::ZERO;
            term.program.run::<true>(registers, |group, outputs| {
                for (&output, weight) in outputs.into_iter().zip(&term.weights[group]) {
                    sum = sum + output * weight;
                }
            });
            sum * &Factor::from(weights.vectors[pair])
        };
        let sums = sum_over_tiles(self.air, &self.terms, weights.vectors.len(), |_, _| false, load, value);
        let at_zero_share = (EF::ONE - point[round]).inverse();
        let polynomial = |((term, sums), &claim): ((&Term, Vec<Quad>), &EF)| {
            let mut values: Vec<_> = sums.iter().map(|sum| weights.total(sum) + term.constant).collect();
            values.insert(0, (claim - point[round] * values[0]) * at_zero_share);
            Differences::new(values)
        };
        self.terms.iter().zip(sums).zip(&self.claims).map(polynomial).collect()
    }

    pub fn bind(&mut self, round: usize, polynomials: &[Differences], challenge: EF) {
        self.claims = polynomials.iter().map(|polynomial| polynomial.at(challenge)).collect();
        let challenge = Factor::from(challenge);
        let fold = |pair| {
            let (first, second) = self.pair(pair);
            first.iter().zip(second).map(|(first, &second)| first.fold(second, round, &challenge)).collect()
        };
        self.table = (0..self.table.len().div_ceil(2)).into_par_iter().map(fold).collect();
    }

    /// Its share of the batch, given a value for each term.
    pub fn batch(&self, values: impl Iterator<Item = EF>) -> EF {
        values.zip(&self.scales).map(|(value, &scale)| value * scale).sum()
    }

    /// A lone vector pairs with itself, and the lanes that come from the copy weigh nothing.
    fn pair(&self, pair: usize) -> (&[Quad], &[Quad]) {
        (&self.table[2 * pair], &self.table[(2 * pair + 1) % self.table.len()])
    }
}

impl Differences {
    /// From the values at 0, 1 and so on.
    fn new(mut values: Vec<EF>) -> Self {
        let mut factorial = F::ONE;
        for order in 1..values.len() {
            (order..values.len()).rev().for_each(|at| values[at] = values[at] - values[at - 1]);
        }
        for (order, value) in values.iter_mut().enumerate().skip(2) {
            factorial *= F::from_usize(order);
            *value *= factorial.inverse();
        }
        Self(values)
    }

    pub fn at(&self, point: EF) -> EF {
        self.0.iter().enumerate().rfold(EF::ZERO, |sum, (order, &value)| sum * (point - F::from_usize(order)) + value)
    }
}
