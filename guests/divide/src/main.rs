//! Divides a running value by each input byte, and counts the zeros that it has to skip.

fn main() {
    let (mut value, mut zeros) = (u32::MAX, 0u32);
    for divisor in openvm::io::read_vec() {
        let quotient = value.checked_div(divisor.into()).unwrap_or_else(|| {
            zeros += 1;
            1
        });
        value = value.rotate_left(7) ^ quotient;
    }
    openvm::io::reveal_u32(value, 0);
    openvm::io::reveal_u32(zeros, 1);
}
