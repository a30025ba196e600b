use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{io, path::PathBuf};

use crate::SizeLimit;

/// A guest, configuration or input that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}. Check the path", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is larger than {} MiB, the limit for {}. Check that it is the right file", path.display(), limit.mebibytes, limit.kind)]
    TooLarge { path: PathBuf, limit: SizeLimit },
    #[error(
        "the guest's code and static data take {mebibytes} MiB, and the limit is {limit} MiB. Put large buffers on the heap"
    )]
    ImageTooLarge { mebibytes: u64, limit: u64 },
    #[error(
        "not an RV32IM ELF: {0}. Name the guest's cargo package, or the ELF that `cargo openvm build` leaves in target/riscv32im-risc0-zkvm-elf"
    )]
    NotElf(String),
    #[error("OpenVM cannot transpile the guest: {0}. If it uses extensions, pass its openvm.toml with --config")]
    Transpile(String),
    #[error("invalid OpenVM configuration: {0}")]
    Config(String),
    #[error("invalid input {}: {reason}", path.display())]
    Input { path: PathBuf, reason: String },
}

/// A run that no OpenVM prover could prove, or that optiprof will not.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("the guest panicked or exited with code {code}{}. Only a run that succeeds can be proved", last_words(.output))]
    Exit { code: u32, output: String },
    #[error(
        "the guest makes a misaligned or out-of-range access to {address:#x} at pc {pc:#x}, which OpenVM cannot prove"
    )]
    Access { pc: u32, address: u32 },
    #[error("the guest jumps to {pc:#x}, where its program has no instruction")]
    NoInstruction { pc: u32 },
    #[error("the guest reads past the end of its input at pc {pc:#x}. Check --input and --input-format")]
    InputExhausted { pc: u32 },
    #[error(
        "the guest's instruction at pc {pc:#x} is for a modulus, curve or extension that the configuration lacks. Pass the guest's own openvm.toml with --config"
    )]
    NotEnabled { pc: u32 },
    #[error(
        "OpenVM refuses the guest's instruction at pc {pc:#x}: {reason}. Check its operands, and that --config is the guest's own openvm.toml"
    )]
    Refused { pc: u32, reason: String },
    #[error("the guest never ends: it jumps to itself at pc {pc:#x}")]
    Stuck { pc: u32 },
    #[error("the guest has not ended after {limit} instructions. If it needs more, raise --max-instructions")]
    TooLong { limit: u64 },
    #[error("the guest asks for more random bytes than its memory holds, at pc {pc:#x}")]
    TooMuchRandomness { pc: u32 },
    #[error("a chip's steps do not do what the program does. Run `optiprof synthesize` again")]
    Astray,
    #[error("OpenVM stopped the guest: {0}")]
    Stock(String),
}

/// Runs another crate's code on data that it may refuse by panicking. The error is the panic's message.
#[inline]
pub fn without_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        message.unwrap_or("it is malformed").to_owned()
    })
}

fn last_words(output: &str) -> String {
    if output.trim().is_empty() { String::new() } else { format!(", after printing {:?}", output.trim()) }
}
