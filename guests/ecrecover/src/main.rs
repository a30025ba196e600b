//! Recovers the signer of each record in software, and reveals the Keccak-256 digest of their Ethereum addresses.
//! A record is a hash, `r` and `s` of 32 big-endian bytes each, and a recovery id of one byte. One that has no signer,
//! has a high `s` or is cut short goes into the digest as it is.

use k256::ecdsa::{RecoveryId, Signature, VerifyingKey};
use tiny_keccak::{Hasher, Keccak};

const RECORD_BYTES: usize = 97;

fn keccak(bytes: &[u8]) -> [u8; 32] {
    let (mut hasher, mut digest) = (Keccak::v256(), [0; 32]);
    hasher.update(bytes);
    hasher.finalize(&mut digest);
    digest
}

fn signer(record: &[u8]) -> Option<VerifyingKey> {
    let (hash, rest) = record.split_at_checked(32)?;
    let (&id, signature) = rest.split_last()?;
    VerifyingKey::recover_from_prehash(hash, &Signature::from_slice(signature).ok()?, RecoveryId::from_byte(id)?).ok()
}

fn main() {
    let mut addresses = Vec::new();
    for record in openvm::io::read_vec().chunks(RECORD_BYTES) {
        match signer(record) {
            Some(key) => addresses.extend_from_slice(&keccak(&key.to_encoded_point(false).as_bytes()[1..])[12..]),
            None => addresses.extend_from_slice(record),
        }
    }
    openvm::io::reveal_bytes32(keccak(&addresses));
}
