//! Routes alloy's and revm's SHA-256 and secp256k1 to OpenVM's extensions.

use std::sync::Arc;

use alloy_consensus::crypto::{CryptoProvider, RecoveryError, install_default_provider};
use alloy_primitives::Address;
use openvm_sha2::{Digest, Sha256};
use revm::precompile::{Crypto, PrecompileHalt, install_crypto};

use crate::secp256k1::recover_public_key;

#[derive(Debug)]
struct Extensions;

pub fn install() {
    assert!(install_default_provider(Arc::new(Extensions)).is_ok() && install_crypto(Extensions));
}

fn recover_address(signature: &[u8], parity: u8, hash: &[u8; 32]) -> Option<Address> {
    recover_public_key(signature, parity, hash).map(|key| Address::from_raw_public_key(&key))
}

/// For the senders of transactions and the authorities of EIP-7702. alloy refuses a high `s` itself.
impl CryptoProvider for Extensions {
    fn recover_signer_unchecked(&self, signature: &[u8; 65], hash: &[u8; 32]) -> Result<Address, RecoveryError> {
        recover_address(&signature[..64], signature[64], hash).ok_or_else(RecoveryError::new)
    }

    fn verify_and_compute_signer_unchecked(
        &self,
        key: &[u8; 65],
        signature: &[u8; 64],
        hash: &[u8; 32],
    ) -> Result<Address, RecoveryError> {
        let recovers = |parity| recover_public_key(signature, parity, hash).is_some_and(|found| found == key[1..]);
        (0..2).any(recovers).then(|| Address::from_raw_public_key(&key[1..])).ok_or_else(RecoveryError::new)
    }
}

/// For the precompiles. The others keep revm's software.
impl Crypto for Extensions {
    fn sha256(&self, input: &[u8]) -> [u8; 32] {
        Sha256::digest(input).into()
    }

    fn secp256k1_ecrecover(
        &self,
        signature: &[u8; 64],
        parity: u8,
        hash: &[u8; 32],
    ) -> Result<[u8; 32], PrecompileHalt> {
        let address = recover_address(signature, parity, hash).ok_or(PrecompileHalt::Secp256k1RecoverFailed)?;
        Ok(address.into_word().0)
    }
}
