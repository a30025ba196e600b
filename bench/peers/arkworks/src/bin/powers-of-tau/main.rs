//! `powers-of-tau POWER FILE` writes a prepared `.ptau` file, for snarkjs circuits of up to 2^POWER constraints.
//!
//! A ceremony never learns tau, so snarkjs must run its FFTs on curve points. This program draws tau itself and runs
//! them on scalars, which takes seconds. The file suits benchmarks only: whoever makes it could forge proofs.

mod ptau;

use anyhow::{Context, Result, bail, ensure};
use ark_bn254::{Fr, G1Projective, G2Projective};
use ark_ec::{PrimeGroup, ScalarMul};
use ark_ff::{FftField, Field, UniformRand};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use ark_std::rand::thread_rng;

use crate::ptau::Section;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [power, file] = arguments.as_slice() else { bail!("usage: powers-of-tau POWER FILE") };
    let power = power.parse().context("the power must be a whole number")?;
    // The quotient's domain is twice the circuit's.
    ensure!((1..Fr::TWO_ADICITY).contains(&power), "the power must be from 1 to {}", Fr::TWO_ADICITY - 1);
    std::fs::write(file, ptau::encode(&sections(power))).with_context(|| format!("cannot write {file}"))
}

fn sections(power: u32) -> Vec<(Section, Vec<u8>)> {
    let [tau, alpha, beta] = std::array::from_fn(|_| Fr::rand(&mut thread_rng()));
    let size = 1 << power;
    let long_powers: Vec<_> = std::iter::successors(Some(Fr::ONE), |x| Some(tau * x)).take(2 * size - 1).collect();
    let powers = &long_powers[..size];
    let bases: Vec<_> = (0..=power).flat_map(|level| lagrange_basis(&powers[..1 << level])).collect();
    // G1 has one more level, for the quotient. That level's last power is not in the file, and counts as zero.
    let long_bases = [bases.as_slice(), &lagrange_basis(&long_powers)].concat();

    let g1 = |factor: Fr, scalars: &[Fr]| ptau::points(&(G1Projective::generator() * factor).batch_mul(scalars));
    let g2 = |scalars: &[Fr]| ptau::points(&G2Projective::generator().batch_mul(scalars));
    vec![
        (Section::Header, ptau::header(power)),
        (Section::TauG1, g1(Fr::ONE, &long_powers)),
        (Section::TauG2, g2(powers)),
        (Section::AlphaTauG1, g1(alpha, powers)),
        (Section::BetaTauG1, g1(beta, powers)),
        (Section::BetaG2, g2(&[beta])),
        (Section::Contributions, ptau::NO_CONTRIBUTIONS.to_vec()),
        (Section::LagrangeG1, g1(Fr::ONE, &long_bases)),
        (Section::LagrangeG2, g2(&bases)),
        (Section::AlphaLagrangeG1, g1(alpha, &bases)),
        (Section::BetaLagrangeG1, g1(beta, &bases)),
    ]
}

/// The value at tau of each Lagrange polynomial of the smallest domain that holds these powers of tau.
fn lagrange_basis(powers: &[Fr]) -> Vec<Fr> {
    Radix2EvaluationDomain::<Fr>::new(powers.len()).expect("the power is below the field's two-adicity").ifft(powers)
}
