//! jemalloc, as the prover likes it.

use std::ptr::null_mut;
use std::thread;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// The settings that OpenVM recommends. Keeping freed memory mapped saves about a third of the proving time.
#[unsafe(export_name = "_rjem_malloc_conf")]
static ALLOCATOR_SETTINGS: &[u8; 102] =
    b"retain:true,background_thread:true,metadata_thp:always,thp:always,dirty_decay_ms:-1,muzzy_decay_ms:-1\0";

/// Segments reuse each other's memory. The recursion's proofs all differ in size, and keeping theirs doubles the peak.
pub fn stop_keeping_freed_memory() {
    thread::spawn(|| {
        loop {
            // SAFETY: this control takes no argument and gives no result. Arena 4096 stands for all of them.
            unsafe { tikv_jemalloc_sys::mallctl(c"arena.4096.purge".as_ptr(), null_mut(), null_mut(), null_mut(), 0) };
            thread::sleep(Duration::from_millis(500));
        }
    });
}
