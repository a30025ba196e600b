//! jemalloc, as the prover likes it.

use std::ptr::null_mut;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{fs, thread};

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// The settings that OpenVM recommends. Keeping freed memory mapped saves about a third of the proving time. Their
/// background thread is left out: it then has nothing to purge, and waking it takes a sixth of `synthesize`.
///
/// By default jemalloc cuts no small block from a large free one. With nothing given back, freed blocks then join into
/// ones that are never used again, so the last setting lifts that rule.
#[unsafe(export_name = "_rjem_malloc_conf")]
static ALLOCATOR_SETTINGS: &[u8; 107] =
    b"retain:true,metadata_thp:always,thp:always,dirty_decay_ms:-1,muzzy_decay_ms:-1,lg_extent_max_active_fit:60\0";

/// The resident size above which freed memory is given back.
static THRESHOLD: AtomicU64 = AtomicU64::new(u64::MAX);

/// Segments reuse each other's memory, but what is kept adds up when they differ in shape, as with precompiles.
pub fn keep_freed_memory_within(allowance: u64) {
    // The rest is for what the prover touches between two looks.
    purge_above(allowance / 16 * 15);
}

/// The recursion's proofs all differ in size, and keeping their memory doubles the peak.
pub fn stop_keeping_freed_memory() {
    purge_above(0);
}

fn purge_above(bytes: u64) {
    static WATCHER: Once = Once::new();
    THRESHOLD.store(bytes, Ordering::Relaxed);
    WATCHER.call_once(|| drop(thread::spawn(watch)));
}

fn watch() {
    loop {
        let is_over = resident_bytes().unwrap_or_default() >= THRESHOLD.load(Ordering::Relaxed);
        if is_over {
            // SAFETY: this control takes no argument and gives no result. Arena 4096 stands for all of them.
            unsafe { tikv_jemalloc_sys::mallctl(c"arena.4096.purge".as_ptr(), null_mut(), null_mut(), null_mut(), 0) };
        }
        thread::sleep(Duration::from_millis(if is_over { 500 } else { 50 }));
    }
}

/// Only Linux says.
fn resident_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"))?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}
