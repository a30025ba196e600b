//! Records for the `ecrecover` guest.

use rand::Rng;

use crate::ethereum::synthetic::key::{Key, Signature};

/// A hash, `r`, `s` and the recovery id.
pub const RECORD_BYTES: usize = 97;

pub struct Signed {
    pub record: Vec<u8>,
    /// The Ethereum address that the guest should recover.
    pub signer: [u8; 20],
}

/// A random hash, signed by a new key. The key is short, and the scalars that recovery multiplies by are not.
pub fn signed(rng: &mut impl Rng) -> Signed {
    let (key, hash) = (Key::random(rng), rng.random());
    let Signature { parity, r, s } = key.sign(rng, &hash);
    Signed { record: [&hash[..], &r, &s, &[parity]].concat(), signer: key.address }
}
