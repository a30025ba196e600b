//! Reveals the input's Keccak-256 digest, computed in software.

use tiny_keccak::{Hasher, Keccak};

fn main() {
    let (mut hasher, mut digest) = (Keccak::v256(), [0; 32]);
    hasher.update(&openvm::io::read_vec());
    hasher.finalize(&mut digest);
    openvm::io::reveal_bytes32(digest);
}
