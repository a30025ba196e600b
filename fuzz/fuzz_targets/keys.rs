//! `app.vk`, `agg.vk` and `baseline.json`.

#![no_main]

use optiprof_fuzz::fixture;
use optiprof_prover::{AppKey, StarkKey};

fn read(bytes: &[u8]) {
    _ = AppKey::from_bytes(bytes);
    _ = if bytes.starts_with(b"{") {
        StarkKey::from_bytes([fixture!("sets/62d3814a98d6/agg.vk"), bytes])
    } else {
        StarkKey::from_bytes([bytes, fixture!("sets/62d3814a98d6/baseline.json")])
    };
}

optiprof_fuzz::target!(|bytes| read(bytes));
