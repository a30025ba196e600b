//! Verifies an Ethereum mainnet block against its execution witness, and reveals the block's hash.

// OpenVM's macros name it.
extern crate alloc;

mod crypto;
mod secp256k1;

// Defines the hook through which alloy hashes.
use openvm_keccak256 as _;

fn main() {
    crypto::install();
    match ethereum_verifier::verify(&openvm::io::read_vec()) {
        Ok(hash) => openvm::io::reveal_bytes32(hash.0),
        Err(error) => panic!("the block is refused: {error}"),
    }
}
