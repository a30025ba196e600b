//! Folds the input's little-endian 256-bit words with sums, products, modular products and quotients, and reveals the
//! xor of the results. A short last word is padded with zeros.

use ruint::aliases::{U256, U512};
use ruint::uint;

/// 2^255 - 19.
const PRIME: U256 = uint!(0x7fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffed_U256);

fn main() {
    let mut bytes = openvm::io::read_vec();
    let mut sum = U256::from(bytes.len());
    bytes.resize(bytes.len().next_multiple_of(32), 0);
    let (mut product, mut residue, mut quotients, mut squares) = (U256::ONE, U256::ONE, U256::ZERO, U512::ZERO);
    for &word in bytes.as_chunks::<32>().0 {
        let word = U256::from_le_bytes(word);
        sum = sum.wrapping_add(word);
        product = product.wrapping_mul(word | U256::ONE).wrapping_sub(sum);
        squares = squares.wrapping_add(word.widening_mul(word));
        residue = residue.mul_mod(word, PRIME).add_mod(sum, PRIME);
        quotients = quotients.wrapping_add(product.checked_div(word >> 128).unwrap_or_default());
    }
    let [low, high] = [squares, squares >> 256].map(U256::wrapping_from);
    openvm::io::reveal_bytes32((sum ^ product ^ residue ^ quotients ^ low ^ high).to_le_bytes());
}
