//! Sorts the input's little-endian 32-bit words and reveals a hash of the sorted list. A short last word is
//! padded with zeros.

fn main() {
    let mut bytes = openvm::io::read_vec();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    let mut words: Vec<u32> = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
    words.sort_unstable();
    let hash = words.iter().fold(0u32, |hash, &word| hash.wrapping_mul(31).wrapping_add(word));
    openvm::io::reveal_u32(hash, 0);
    openvm::io::reveal_u32(words.len() as u32, 1);
}
