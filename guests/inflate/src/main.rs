//! Decompresses zlib data, and reveals a hash of the result, its length and the input's length.

fn main() {
    let packed = openvm::io::read_vec();
    let bytes = miniz_oxide::inflate::decompress_to_vec_zlib(&packed).expect("the input is not zlib data");
    let hash = bytes.iter().fold(0u32, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    openvm::io::reveal_u32(hash, 0);
    openvm::io::reveal_u32(bytes.len() as u32, 1);
    openvm::io::reveal_u32(packed.len() as u32, 2);
}
