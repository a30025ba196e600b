//! `chips.json`.

#![no_main]

optiprof_fuzz::target!(|bytes| serde_json::from_slice::<optiprof_chip::ChipSet>(bytes));
