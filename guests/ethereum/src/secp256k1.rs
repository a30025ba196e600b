//! ECDSA key recovery on OpenVM's modular and elliptic-curve extensions.

use core::ops::Neg;

use alloy_primitives::uint;
use openvm_algebra_guest::moduli_macros::{moduli_declare, moduli_init};
use openvm_algebra_guest::{DivUnsafe, IntMod, Reduce};
use openvm_ecc_guest::Group;
use openvm_ecc_guest::sw_macros::{sw_declare, sw_init};
use openvm_ecc_guest::weierstrass::{CachedMulTable, FromCompressed, IntrinsicCurve, WeierstrassPoint};

moduli_declare! {
    Coordinate { modulus = "0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEFFFFFC2F" },
    Scalar { modulus = "0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141" },
}
sw_declare! { Secp256k1Point { mod_type = Coordinate, b = SEVEN } }

// An instruction names its modulus by position, so this order is that of `openvm.toml`.
moduli_init! {
    "0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEFFFFFC2F",
    "0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141",
}
sw_init! { "Secp256k1Point" }

const SEVEN: Coordinate = Coordinate::from_const_u8(7);
const GENERATOR: Secp256k1Point = uint!(Secp256k1Point {
    x: Coordinate::from_const_bytes(
        0x79BE667EF9DCBBAC55A06295CE870B07029BFCDB2DCE28D959F2815B16F81798_U256.to_le_bytes()
    ),
    y: Coordinate::from_const_bytes(
        0x483ADA7726A3C4655DA4FBFC0E1108A8FD17B448A68554199C47D08FFB10D4B8_U256.to_le_bytes()
    ),
});
const WINDOW_BITS: usize = 4;

struct Secp256k1;

impl IntrinsicCurve for Secp256k1 {
    type Scalar = Scalar;
    type Point = Secp256k1Point;

    fn msm(scalars: &[Scalar], points: &[Secp256k1Point]) -> Secp256k1Point {
        CachedMulTable::<Self>::new_with_prime_order(points, WINDOW_BITS).windowed_mul(scalars)
    }
}

/// The key `(s R - hash G) / r` as big-endian `x` and `y`, where `signature` is `r` then `s`, and `R` is the point at
/// `r` whose `y` has the given parity.
pub fn recover_public_key(signature: &[u8], parity: u8, hash: &[u8; 32]) -> Option<[u8; 64]> {
    let (r_bytes, s_bytes) = signature.split_at(32);
    let (r, s) = (Scalar::from_be_bytes(r_bytes)?, Scalar::from_be_bytes(s_bytes)?);
    if parity > 1 || r == Scalar::ZERO || s == Scalar::ZERO {
        return None;
    }
    let nonce_point = Secp256k1Point::decompress(Coordinate::from_be_bytes(r_bytes)?, &parity)?;
    let scalars = [s.div_unsafe(&r), Scalar::reduce_be_bytes(hash).neg().div_unsafe(&r)];
    let key = Secp256k1::msm(&scalars, &[nonce_point, GENERATOR]);
    if key.is_identity() {
        return None;
    }

    // The extension proves a result only up to a multiple of the modulus, which would change the address.
    let mut bytes = [0; 64];
    for (half, coordinate) in bytes.chunks_exact_mut(32).zip([key.x(), key.y()]) {
        coordinate.assert_reduced();
        half.copy_from_slice(&coordinate.to_be_bytes());
    }
    Some(bytes)
}
