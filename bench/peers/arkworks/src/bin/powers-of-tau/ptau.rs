//! The bytes of snarkjs's `.ptau` format, for BN254. Every number is little-endian.

use ark_bn254::Fq;
use ark_ec::AffineRepr;
use ark_ff::{BigInteger, Field, PrimeField};

const VERSION: u32 = 1;

/// A list of contributions starts with its length.
pub const NO_CONTRIBUTIONS: [u8; 4] = 0u32.to_le_bytes();

#[derive(Clone, Copy)]
pub enum Section {
    Header = 1,
    TauG1 = 2,
    TauG2 = 3,
    AlphaTauG1 = 4,
    BetaTauG1 = 5,
    BetaG2 = 6,
    Contributions = 7,
    LagrangeG1 = 12,
    LagrangeG2 = 13,
    AlphaLagrangeG1 = 14,
    BetaLagrangeG1 = 15,
}

pub fn encode(sections: &[(Section, Vec<u8>)]) -> Vec<u8> {
    let mut file = [*b"ptau", VERSION.to_le_bytes(), (sections.len() as u32).to_le_bytes()].concat();
    for (section, body) in sections {
        file.extend((*section as u32).to_le_bytes());
        file.extend((body.len() as u64).to_le_bytes());
        file.extend(body);
    }
    file
}

/// The power comes twice: the file's own, then that of the ceremony that it was cut from.
pub fn header(power: u32) -> Vec<u8> {
    let modulus = Fq::MODULUS.to_bytes_le();
    [&(modulus.len() as u32).to_le_bytes()[..], &modulus, &power.to_le_bytes(), &power.to_le_bytes()].concat()
}

/// Affine coordinates in Montgomery form, which is also how arkworks holds them. Infinity is all zeros.
pub fn points<Point: AffineRepr<BaseField: Field<BasePrimeField = Fq>>>(points: &[Point]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (x, y) in points.iter().map(|point| point.xy().unwrap_or_default()) {
        for element in x.to_base_prime_field_elements().chain(y.to_base_prime_field_elements()) {
            bytes.extend(element.0.to_bytes_le());
        }
    }
    bytes
}
