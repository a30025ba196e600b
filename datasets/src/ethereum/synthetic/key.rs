//! Throwaway secp256k1 keys. Secrets and nonces have 32 bits, so they are quick to multiply by and protect nothing.

use std::sync::LazyLock;

use num_bigint::BigUint;
use rand::Rng;

use super::state::Address;
use crate::ethereum::block::{Hash, keccak};

type Point = [BigUint; 2];

static FIELD: LazyLock<BigUint> =
    LazyLock::new(|| parse("FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEFFFFFC2F"));
static ORDER: LazyLock<BigUint> =
    LazyLock::new(|| parse("FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141"));
static GENERATOR: LazyLock<Point> = LazyLock::new(|| {
    [
        parse("79BE667EF9DCBBAC55A06295CE870B07029BFCDB2DCE28D959F2815B16F81798"),
        parse("483ADA7726A3C4655DA4FBFC0E1108A8FD17B448A68554199C47D08FFB10D4B8"),
    ]
});

pub struct Key {
    secret: u32,
    pub address: Address,
}

pub struct Signature {
    pub parity: u8,
    pub r: [u8; 32],
    pub s: [u8; 32],
}

impl Key {
    pub fn random(rng: &mut impl Rng) -> Self {
        let secret = rng.random_range(1..=u32::MAX);
        let hash = keccak(times_generator(secret).each_ref().map(word).as_flattened());
        Self { secret, address: std::array::from_fn(|index| hash[12 + index]) }
    }

    /// With the low `s` that transactions need.
    pub fn sign(&self, rng: &mut impl Rng, hash: &Hash) -> Signature {
        let nonce = rng.random_range(1..=u32::MAX);
        let [r, y] = times_generator(nonce);
        let s = divide(BigUint::from_bytes_be(hash) + &r * self.secret, nonce.into(), &ORDER);
        let negated = &*ORDER - &s;
        Signature { parity: (y.bit(0) != (negated < s)).into(), r: word(&r), s: word(&s.min(negated)) }
    }
}

/// Doubles and adds. A factor this far below the order never meets the point at infinity.
fn times_generator(factor: u32) -> Point {
    (0..factor.ilog2()).rev().fold(GENERATOR.clone(), |point, bit| {
        let doubled = add(&point, &point);
        if factor >> bit & 1 == 1 { add(&doubled, &GENERATOR) } else { doubled }
    })
}

fn add([x1, y1]: &Point, [x2, y2]: &Point) -> Point {
    let p = &*FIELD;
    let slope = if x1 == x2 { divide(x1 * x1 * 3u8, y1 * 2u8, p) } else { divide(p + y2 - y1, p + x2 - x1, p) };
    let x = (&slope * &slope + p + p - x1 - x2) % p;
    let y = (slope * (p + x1 - &x) + p - y1) % p;
    [x, y]
}

fn divide(dividend: BigUint, divisor: BigUint, prime: &BigUint) -> BigUint {
    dividend * divisor.modinv(prime).expect("the divisor is no multiple of the prime") % prime
}

fn word(value: &BigUint) -> [u8; 32] {
    super::state::word(&value.to_bytes_be())
}

fn parse(hex: &str) -> BigUint {
    BigUint::parse_bytes(hex.as_bytes(), 16).expect("a constant in hex")
}
