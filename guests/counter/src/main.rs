//! Hashes the input with a loop whose counter stays below 256 on short inputs.

fn main() {
    let mut hash = 0u32;
    for (counter, byte) in openvm::io::read_vec().into_iter().enumerate() {
        hash = hash.wrapping_mul(31).wrapping_add(counter as u32 ^ u32::from(byte));
    }
    openvm::io::reveal_u32(hash, 0);
}
