//! Reveals the input's SHA-256 digest, computed by OpenVM's hand-written extension.

use openvm_sha2::{Digest, Sha256};

fn main() {
    openvm::io::reveal_bytes32(Sha256::digest(openvm::io::read_vec()).into());
}
