//! Multiplies two square matrices of the input's little-endian 32-bit words, modulo 2^32, and reveals a hash of the
//! product and its order. The order is the least that holds every word, and the words repeat to fill both matrices. A
//! short last word is padded with zeros.

fn main() {
    let mut bytes = openvm::io::read_vec();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    let words = bytes.as_chunks().0;
    let order = (0..).find(|order| 2 * order * order >= words.len()).expect("some order holds them");
    let cells: Vec<u32> = words.iter().cycle().take(2 * order * order).map(|word| u32::from_le_bytes(*word)).collect();
    let (left, right) = cells.split_at(order * order);

    let mut product = vec![0u32; order * order];
    for row in 0..order {
        for column in 0..order {
            let terms = (0..order).map(|inner| left[row * order + inner].wrapping_mul(right[inner * order + column]));
            product[row * order + column] = terms.fold(0, u32::wrapping_add);
        }
    }
    let hash = product.iter().fold(0u32, |hash, &cell| hash.wrapping_mul(31).wrapping_add(cell));
    openvm::io::reveal_u32(hash, 0);
    openvm::io::reveal_u32(order as u32, 1);
}
