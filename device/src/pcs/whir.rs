//! WHIR, which opens all stacked polynomials at one point.
//!
//! The polynomial is only ever held as coefficients. Every claim about it is a sum of them under product weights, so for
//! the `k` variables of a round a claim comes down to `2^k` partial sums, and no table of weights is ever made.

use itertools::Itertools;
use openvm_stark_backend::poly_common::{Squarable, horner_eval};
use openvm_stark_backend::proof::WhirProof;
use openvm_stark_backend::{FiatShamirTranscript, SystemParams};
use openvm_stark_sdk::config::baby_bear_poseidon2::{D_EF, EF, F};
use p3_field::{BasedVectorSpace, PrimeCharacteristicRing};
use rayon::prelude::*;

use super::Commitment;
use super::dft::remainders;
use super::lanes::{combine, into_parts};
use super::merkle::{Code, Tree, paths, root};
use super::sumcheck::{Factor, Product, equality, send_round, subset_sums, sum_high, sum_low, tensor};
use crate::{Config, Transcript};

struct Claim {
    scale: EF,
    /// The weights of the coefficients, for each variable that is not yet bound.
    factors: Vec<Factor>,
}

impl Claim {
    /// About the value at `x` of a polynomial with `2^variables` coefficients.
    fn at(x: EF, variables: usize, scale: EF) -> Self {
        Self { scale, factors: x.exp_powers_of_2().take(variables).map(|power| [EF::ONE, power]).collect() }
    }

    fn partial_sums(&self, polynomial: &[EF], k: usize) -> Vec<EF> {
        sum_high(polynomial, &tensor(&self.factors[k..]))
    }

    /// The claim as a sum over the hypercube of its next `k` variables, which it gives up.
    fn next_product(&mut self, mut partial_sums: Vec<EF>, k: usize) -> Product {
        subset_sums(&mut partial_sums);
        let on_hypercube = self.factors.drain(..k).map(|[clear, set]| [clear - set, set]).collect_vec();
        let weights = tensor(&on_hypercube).into_iter().map(|weight| weight * self.scale).collect();
        Product { values: partial_sums, weights }
    }
}

/// A folded polynomial, committed to as four polynomials over the base field.
struct Folded {
    parts: Vec<F>,
    tree: Tree,
}

fn four(parts: &[F]) -> Vec<&[F]> {
    parts.chunks(parts.len() / D_EF).collect()
}

impl Folded {
    /// The partial sums for claims at points of the base field, given by their `2^k`th powers.
    fn partial_sums(&self, k: usize, powers: &[F]) -> Vec<Vec<EF>> {
        let parts: Vec<_> = four(&self.parts).par_iter().map(|part| remainders(part, 1 << k, powers)).collect();
        let sum = |claim: usize, index: usize| EF::from_basis_coefficients_fn(|part| parts[part][claim][index]);
        (0..powers.len()).map(|claim| (0..1 << k).map(|index| sum(claim, index)).collect()).collect()
    }
}

pub fn prove(
    transcript: &mut Transcript,
    params: &SystemParams,
    commitments: &[Commitment],
    point: &[EF],
) -> WhirProof<Config> {
    let (whir, k) = (&params.whir, params.k_whir());
    let mut proof = WhirProof {
        mu_pow_witness: transcript.grind(whir.mu_pow_bits),
        whir_sumcheck_polys: Vec::new(),
        codeword_commits: Vec::new(),
        ood_values: Vec::new(),
        folding_pow_witnesses: Vec::new(),
        query_phase_pow_witnesses: Vec::new(),
        initial_round_opened_rows: Vec::new(),
        initial_round_merkle_proofs: Vec::new(),
        codeword_opened_values: Vec::new(),
        codeword_merkle_proofs: Vec::new(),
        final_poly: Vec::new(),
    };
    let stacked = commitments.iter().flat_map(|commitment| commitment.stack.polynomials()).collect_vec();
    let mu_powers = transcript.sample_ext().powers().take(stacked.len()).collect();
    let mut polynomial = combine(&stacked, &mu_powers, 1 << point.len());
    let mut code = Code::of(params);
    let mut last: Option<Folded> = None;
    // The claims that queries made are apart, with their points: those are roots of unity, which share work.
    let mut claims = vec![Claim { scale: EF::ONE, factors: equality(point) }];
    let (mut queried, mut roots) = (Vec::<Claim>::new(), Vec::<F>::new());

    for (round, config) in whir.rounds.iter().enumerate() {
        roots.iter_mut().for_each(|root| *root = root.exp_power_of_2(k));
        let mut sums = claims.iter().map(|claim| claim.partial_sums(&polynomial, k)).collect_vec();
        sums.extend(last.iter().flat_map(|folded| folded.partial_sums(k, &roots)));
        let all_claims = claims.iter_mut().chain(&mut queried).collect();
        let monomials = sumcheck(transcript, params, all_claims, sums, &mut proof);
        polynomial = sum_low(&polynomial, &tensor(&monomials));
        let variables = point.len() - (round + 1) * k;

        let next_code = Code { log_rows: code.log_rows - 1, k };
        let next = (round + 1 < whir.rounds.len()).then(|| {
            let parts = into_parts(&polynomial);
            let tree = next_code.commit(&four(&parts));
            transcript.observe_commit(root(&tree));
            proof.codeword_commits.push(root(&tree));
            let outside = transcript.sample_ext();
            let claim = Claim::at(outside, variables, EF::ONE);
            let value = horner_eval(&claim.partial_sums(&polynomial, k), outside);
            transcript.observe_ext(value);
            proof.ood_values.push(value);
            (Folded { parts, tree }, claim)
        });
        if next.is_none() {
            polynomial.iter().for_each(|&coefficient| transcript.observe_ext(coefficient));
        }

        proof.query_phase_pow_witnesses.push(transcript.grind(whir.query_phase_pow_bits));
        let queries = (0..config.num_queries).map(|_| transcript.sample_bits(code.log_rows - k) as usize).collect_vec();
        answer(code, &queries, commitments, last.take(), &mut proof);

        let gamma = transcript.sample_ext();
        let Some((folded, outside)) = next else { break };
        claims.push(Claim { scale: gamma, ..outside });
        for (&query, scale) in queries.iter().zip(gamma.powers().skip(2)) {
            roots.push(code.folded_point(query));
            queried.push(Claim::at(code.folded_point(query).into(), variables, scale));
        }
        (last, code) = (Some(folded), next_code);
    }
    WhirProof { final_poly: polynomial, ..proof }
}

/// Binds `k` variables of all claims. Returns the factors that bind them in the coefficients.
fn sumcheck(
    transcript: &mut Transcript,
    params: &SystemParams,
    mut claims: Vec<&mut Claim>,
    partial_sums: Vec<Vec<EF>>,
    proof: &mut WhirProof<Config>,
) -> Vec<Factor> {
    let k = params.k_whir();
    let mut products =
        claims.iter_mut().zip(partial_sums).map(|(claim, sums)| claim.next_product(sums, k)).collect_vec();
    let bind = |_| {
        proof.whir_sumcheck_polys.push(send_round(transcript, products.iter()));
        proof.folding_pow_witnesses.push(transcript.grind(params.whir.folding_pow_bits));
        let alpha = transcript.sample_ext();
        products.iter_mut().for_each(|product| product.bind(alpha));
        [EF::ONE, alpha]
    };
    let monomials = (0..k).map(bind).collect();
    claims.into_iter().zip(products).for_each(|(claim, product)| claim.scale = product.weights[0]);
    monomials
}

/// Opens the last folded polynomial, or in the first round all commitments.
fn answer(
    code: Code,
    queries: &[usize],
    commitments: &[Commitment],
    last: Option<Folded>,
    proof: &mut WhirProof<Config>,
) {
    if let Some(folded) = last {
        let values = |rows: Vec<Vec<F>>| EF::reconstitute_from_base(rows.concat());
        proof.codeword_opened_values.push(code.rows(&four(&folded.parts), queries).into_iter().map(values).collect());
        proof.codeword_merkle_proofs.push(paths(&folded.tree, queries));
    } else {
        let rows = |commitment: &Commitment| code.rows(&commitment.stack.polynomials(), queries);
        proof.initial_round_opened_rows = commitments.par_iter().map(rows).collect();
        proof.initial_round_merkle_proofs = commitments.iter().map(|it| paths(it.tree, queries)).collect();
    }
}
