//! An OpenVM guest: its ELF, configuration, inputs and decoded instructions, and two ways to run it.

mod alu;
mod block;
mod burst;
mod config;
mod decode;
mod error;
mod file;
mod input;
mod instruction;
mod interpreter;
mod metered;
mod program;
mod stock;
pub mod testing;

pub use alu::AluOp;
pub use block::{Block, BlockId, Blocks, Item, Role, Selects};
pub use burst::{Burst, Irregular};
pub use config::{Bounds, Config};
pub use error::{Error, RunError, without_panic};
pub use file::{SizeLimit, read_file};
pub use input::{Input, InputFormat};
pub use instruction::{Instruction, Operand, Reg, System};
pub use interpreter::{Cpu, DEFAULT_MAX_INSTRUCTIONS, Effect, Interpreter, Memory, Outcome};
pub use metered::{Footprint, MeteredVm, Span};
pub use program::Program;
pub use stock::{Arena, Space, StockVm};

/// The field of every trace cell.
pub type F = p3_baby_bear::BabyBear;

/// The order of [`F`]. It is below 2^32, so no word is one field element.
pub const P: i64 = 0x7800_0001;

/// SHA-256 in hex, which names programs, configurations and chip sets.
pub fn digest(bytes: &[u8]) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes))
}
