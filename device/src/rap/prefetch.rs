//! Our loops read in bursts with long products between them, which the processor's own prefetching follows badly.

const CACHE_LINE: usize = 64;

/// Asks for the memory of what would lie `ahead` places after `item`. Nothing need be there.
#[inline(always)]
pub fn prefetch<T>(item: &T, ahead: usize) {
    let start = std::ptr::from_ref(item).wrapping_add(ahead).cast::<i8>();
    for line in 0..size_of::<T>().div_ceil(CACHE_LINE) {
        let _address = start.wrapping_add(line * CACHE_LINE);
        // SAFETY: every x86-64 has the instruction, which is a hint and cannot fault.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
        }
    }
}
