//! Whether this build uses the processor's vector instructions. Plonky3 picks them when it is compiled.

/// What to tell the user, if a build for this processor would prove faster.
pub fn vector_advice() -> Option<String> {
    unused().map(|name| {
        format!(
            "this build does not use the processor's {name} instructions, so it proves more slowly than it could. \
             Build or install it again with RUSTFLAGS=\"-C target-cpu=native\" (and `cargo install --force`)"
        )
    })
}

#[cfg(target_arch = "x86_64")]
fn unused() -> Option<&'static str> {
    let sets = [
        ("AVX-512", is_x86_feature_detected!("avx512f") && !cfg!(target_feature = "avx512f")),
        ("AVX2", is_x86_feature_detected!("avx2") && !cfg!(target_feature = "avx2")),
    ];
    sets.into_iter().find_map(|(name, is_unused)| is_unused.then_some(name))
}

/// Arm's NEON is on by default, and Plonky3 has no others.
#[cfg(not(target_arch = "x86_64"))]
fn unused() -> Option<&'static str> {
    None
}
