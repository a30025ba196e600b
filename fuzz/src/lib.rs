//! What the targets share.

mod published;

pub use published::{CHIPS, DERIVATIONS, check};

/// Defines a target that fails on a panic only if it escapes. libFuzzer's own hook would also stop at the panics of
/// OpenVM and Polars that the readers turn into errors.
#[macro_export]
macro_rules! target {
    (|$bytes:ident| $body:expr) => {
        libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |$bytes: &[u8]| {
            _ = $body;
        });
    };
}

/// The contents of a stored file, by its path in the working folder.
#[macro_export]
macro_rules! fixture {
    ($path:literal) => {
        include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/format-1/", $path)).as_slice()
    };
}
