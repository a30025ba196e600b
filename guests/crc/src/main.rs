//! Reveals the CRC-32 of its input.

#[inline(never)]
fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = u32::MAX;
    for &byte in bytes {
        crc ^= u32::from(byte);
        for _ in 0..8 {
            crc = (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
        }
    }
    !crc
}

fn main() {
    openvm::io::reveal_u32(crc32(&openvm::io::read_vec()), 0);
}
