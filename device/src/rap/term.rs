//! The polynomials whose sums the batched sumcheck proves. Each is a weighted sum of an AIR's expressions.
//!
//! An AIR has a term for its counts, one for its fingerprints, and one for the constraints of each degree, so that
//! nothing is evaluated at more points than its degree asks for.

use itertools::Itertools;
use openvm_stark_backend::poly_common::eval_eq_mle;
use openvm_stark_sdk::config::baby_bear_poseidon2::{EF, F};
use p3_field::PrimeCharacteristicRing;
use rayon::prelude::*;

use super::air::{Air, Combination};
use super::columns::Strip;
use super::compile;
use super::graph::Graph;
use super::lanes::{Factor, Quad, factors};
use super::program::{Program, with_registers};

/// The challenges that the terms depend on.
pub struct Challenges {
    pub beta: EF,
    pub lambda: EF,
    /// Where the GKR proof ended.
    pub leaf_point: Vec<EF>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Counts,
    Fingerprints,
    Constraints,
}

pub struct Term {
    pub kind: Kind,
    /// At least 1.
    pub degree: usize,
    pub constant: EF,
    pub program: Program,
    /// Those of the program's outputs.
    pub weights: Vec<[Factor; 4]>,
}

impl Term {
    fn new(kind: Kind, graph: &Graph, Combination { mut nodes, constant }: Combination) -> Self {
        nodes.sort_unstable_by_key(|node| node.0);
        let merged = nodes.into_iter().coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
        let (outputs, weights): (Vec<_>, Vec<_>) = merged.unzip();
        let degree = outputs.iter().map(|&node| graph.degrees[node].into()).max().unwrap_or(1);
        Self { kind, degree, constant, program: compile::emitting(graph, &outputs), weights: factors(&weights) }
    }
}

pub fn terms(air: &Air, challenges: &Challenges) -> Vec<Term> {
    let (graph, mut combinations) = (&air.graph, Vec::new());
    if !air.messages.is_empty() {
        let (mut counts, mut fingerprints) = (Combination::default(), Combination::default());
        let (point, count_scale) = (&challenges.leaf_point[air.log_group + air.variables()..], air.count_scale());
        for (place, message) in (air.fractions.start / air.rows()..).zip(air.messages) {
            let bits: Vec<_> = (0..point.len()).map(|bit| F::from_bool(place >> bit & 1 == 1)).collect();
            let weight: EF = eval_eq_mle(point, &bits);
            counts.add(graph, message.count, weight * count_scale);
            fingerprints.add_fingerprint(graph, message, challenges.beta, weight);
        }
        combinations.extend([(Kind::Counts, counts), (Kind::Fingerprints, fingerprints)]);
    }
    let constraints: Vec<_> = air.constraints.iter().copied().zip(challenges.lambda.powers()).collect();
    // A linear constraint that holds on every row holds at every point between them, so it adds nothing.
    for degree in 2..=constraints.iter().map(|&(node, _)| graph.degrees[node]).max().unwrap_or(0) {
        let nodes: Vec<_> = constraints.iter().copied().filter(|&(node, _)| graph.degrees[node] == degree).collect();
        combinations
            .extend((!nodes.is_empty()).then_some((Kind::Constraints, Combination { nodes, constant: EF::ZERO })));
    }
    combinations.into_par_iter().map(|(kind, combination)| Term::new(kind, graph, combination)).collect()
}

/// For each term and each of as many points as its degree, the sum of `value(term, tile)` over all tiles.
///
/// `load(strips, tile, point)` sets the inputs. A sum that is `known_zero` is not computed.
pub fn sum_over_tiles(
    air: &Air,
    terms: &[Term],
    tiles: usize,
    known_zero: impl Fn(&Term, usize) -> bool + Sync,
    load: impl Fn(&[&Strip], usize, usize, &mut [Quad]) + Sync,
    value: impl Fn(&Term, usize, &mut [Quad]) -> Quad + Sync,
) -> Vec<Vec<Quad>> {
    let points = terms.iter().map(|term| term.degree).max().unwrap_or(0);
    let registers = terms.iter().map(|term| term.program.registers).max().unwrap_or(0);
    let wanted = |term: &Term, point: usize| point < term.degree && !known_zero(term, point);
    let programs_at = |point| terms.iter().filter(move |term| wanted(term, point)).map(|term| &term.program);
    let strips: Vec<_> = (0..points).map(|point| air.strips(programs_at(point))).collect();

    let zeros = || terms.iter().map(|term| vec![Quad::ZERO; term.degree]).collect::<Vec<_>>();
    let sums = (0..tiles * points).into_par_iter().fold(zeros, |mut sums, task| {
        let (tile, point) = (task / points, task % points);
        with_registers(registers, |registers| {
            load(&strips[point], tile, point, registers);
            for (term, sums) in terms.iter().zip(&mut sums).filter(|(term, _)| wanted(term, point)) {
                sums[point] = sums[point] + value(term, tile, registers);
            }
        });
        sums
    });
    let merged = sums.reduce_with(|mut sums, others| {
        sums.iter_mut().flatten().zip(others.iter().flatten()).for_each(|(sum, other)| *sum = *sum + *other);
        sums
    });
    merged.unwrap_or_default()
}
