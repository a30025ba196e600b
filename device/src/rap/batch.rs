//! The batched sumcheck: it shows that every constraint is zero, and that the traces give the leaves their value.

use openvm_stark_backend::poly_common::{UnivariatePoly, eq_uni_poly, eval_eq_uni, evals_eq_hypercube_serial};
use openvm_stark_backend::proof::{BatchConstraintProof, column_openings_by_rot};
use openvm_stark_backend::{FiatShamirTranscript, SystemParams};
use openvm_stark_sdk::config::baby_bear_poseidon2::{EF, F};
use p3_field::{PrimeCharacteristicRing, TwoAdicField};
use rayon::prelude::*;

use super::air::Air;
use super::eq::eq;
use super::lanes::factors;
use super::rounds::{Folded, univariate_round};
use super::term::{Challenges, Kind, Term, terms};
use crate::{Config, Transcript};

/// An AIR's terms, and the polynomial of each in the univariate round.
type Univariate = (Vec<Term>, Vec<UnivariatePoly<EF>>);

/// `point` weighs the rows of the tallest AIR. Returns the challenges too.
pub fn prove(
    transcript: &mut Transcript,
    airs: &[Air],
    challenges: &Challenges,
    point: &[EF],
    parameters: &SystemParams,
) -> (BatchConstraintProof<Config>, Vec<EF>) {
    let (log_group, group, degree) = (parameters.l_skip, 1 << parameters.l_skip, parameters.max_constraint_degree);
    let (in_group, of_groups) = point.split_at(log_group);
    let start = |air| {
        let terms = terms(air, challenges);
        let polynomials = univariate_round(air, &terms, &of_groups[..air.variables()]);
        (terms, polynomials)
    };
    let univariates: Vec<Univariate> = airs.par_iter().map(start).collect();

    // Messages weigh a group's rows as a cube, as the GKR proof did. Constraints weigh them as roots of unity.
    let row_weights = evals_eq_hypercube_serial(in_group);
    let kernels = [UnivariatePoly::from_evals_idft(&row_weights), eq_uni_poly::<F, EF>(log_group, in_group[0])];
    let roots = F::two_adic_generator(log_group).powers().collect_n(group);
    let share = |(terms, polynomials): &Univariate, kind: Kind| -> EF {
        let Some(index) = terms.iter().position(|term| term.kind == kind) else { return EF::ZERO };
        let values = roots.iter().map(|&root| polynomials[index].eval_at_point(EF::from(root)));
        values.zip(&row_weights).map(|(value, &weight)| value * weight).sum()
    };
    let shares = univariates.par_iter().map(|air| (share(air, Kind::Counts), share(air, Kind::Fingerprints)));
    let (numerators, denominators): (Vec<_>, Vec<_>) = shares.unzip();
    itertools::interleave(&numerators, &denominators).for_each(|&share| transcript.observe_ext(share));

    let mu = transcript.sample_ext().powers().collect_n(3 * airs.len());
    let power_and_kernel = |air: usize, term: &Term| match term.kind {
        Kind::Counts => (mu[2 * air], 0),
        Kind::Fingerprints => (mu[2 * air + 1], 0),
        Kind::Constraints => (mu[2 * airs.len() + air], 1),
    };
    let mut batches = [(); 2].map(|()| EF::zero_vec(degree * (group - 1) + 1));
    for (air, (terms, polynomials)) in univariates.iter().enumerate() {
        for (term, polynomial) in terms.iter().zip(polynomials) {
            let (power, kernel) = power_and_kernel(air, term);
            add_scaled(&mut batches[kernel], polynomial.coeffs(), power);
        }
    }
    let mut univariate = EF::zero_vec((degree + 1) * (group - 1) + 1);
    for (batch, kernel) in batches.iter().zip(&kernels) {
        kernel.coeffs().iter().enumerate().for_each(|(shift, &by)| add_scaled(&mut univariate[shift..], batch, by));
    }
    univariate.iter().for_each(|&coefficient| transcript.observe_ext(coefficient));

    let first = transcript.sample_ext();
    let kernels = kernels.map(|kernel| kernel.eval_at_point(first));
    let lagrange = factors(&Vec::from_iter(roots.iter().map(|&root| eval_eq_uni(log_group, first, root.into()))));
    let folded = airs.par_iter().zip(univariates).enumerate().map(|(index, (air, (terms, polynomials)))| {
        let scales = terms.iter().map(|term| power_and_kernel(index, term));
        Folded {
            air,
            scales: scales.map(|(power, kernel)| power * kernels[kernel]).collect(),
            claims: polynomials.iter().map(|polynomial| polynomial.eval_at_point(first)).collect(),
            table: air.columns.fold_groups(&lagrange),
            terms,
        }
    });
    let mut folded: Vec<_> = folded.collect();
    let (sumcheck_round_polys, later) = multilinear_rounds(transcript, &mut folded, of_groups, degree);

    let proof = BatchConstraintProof {
        numerator_term_per_air: numerators,
        denominator_term_per_air: denominators,
        univariate_round_coeffs: univariate,
        sumcheck_round_polys,
        column_openings: open_columns(transcript, &folded),
    };
    (proof, [vec![first], later].concat())
}

fn add_scaled(sums: &mut [EF], values: &[EF], scale: EF) {
    sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += value * scale);
}

/// Returns each round's polynomial at 1, 2 and so on, and the challenges.
fn multilinear_rounds(
    transcript: &mut Transcript,
    mut active: &mut [Folded],
    point: &[EF],
    degree: usize,
) -> (Vec<Vec<EF>>, Vec<EF>) {
    let (mut sent, mut challenges) = (Vec::new(), Vec::new());
    // `bound` is `eq` of the variables so far. An AIR that has run out of variables is multiplied by each later one.
    let (mut bound, mut finished) = (EF::ONE, EF::ZERO);
    for (round, &coordinate) in point.iter().enumerate() {
        let done;
        (active, done) = active.split_at_mut(active.partition_point(|folded| folded.air.variables() > round));
        finished += bound * done.iter().map(|folded| folded.batch(folded.claims.iter().copied())).sum::<EF>();

        let polynomials: Vec<_> = active.par_iter().map(|folded| folded.round(round, point)).collect();
        let value = |at: EF| {
            let airs = active.iter().zip(&polynomials);
            let sum: EF = airs.map(|(folded, terms)| folded.batch(terms.iter().map(|term| term.at(at)))).sum();
            bound * eq(coordinate, at) * sum + finished * at
        };
        let values: Vec<_> = (1..=degree + 1).map(EF::from_usize).map(value).collect();
        values.iter().for_each(|&value| transcript.observe_ext(value));
        let challenge = transcript.sample_ext();
        active.par_iter_mut().zip(&polynomials).for_each(|(folded, terms)| folded.bind(round, terms, challenge));
        (bound, finished) = (bound * eq(coordinate, challenge), finished * challenge);
        sent.push(values);
        challenges.push(challenge);
    }
    (sent, challenges)
}

fn open_columns(transcript: &mut Transcript, airs: &[Folded]) -> Vec<Vec<Vec<EF>>> {
    let open = |folded: &Folded| folded.air.columns.openings(|input| folded.table[0][input].lane(0));
    let openings: Vec<_> = airs.iter().map(open).collect();
    // The transcript takes every AIR's common trace before any other part.
    for common in [true, false] {
        for (folded, parts) in airs.iter().zip(&openings) {
            for part in if common { &parts[..1] } else { &parts[1..] } {
                let pairs = column_openings_by_rot(part, folded.air.rotates);
                pairs.flat_map(<[EF; 2]>::from).for_each(|value| transcript.observe_ext(value));
            }
        }
    }
    openings
}
