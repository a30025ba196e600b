//! A chip for straight code that has never run, as other compilers make one.

use optiprof_chip::{Chip, Circuit, Site};
use optiprof_profiler::Profile;
use optiprof_program::{Program, Selects};

use crate::Options;
use crate::compile::Compiler;
use crate::trace::Trace;

/// The circuit with the least `cost`. It has no facts: it assumes only that each load and store is aligned to its own
/// size, and that different pointers do not meet in one word.
pub fn unprofiled_chip(program: &Program, pc: u32, cost: impl Fn(&Circuit) -> f32) -> Option<Chip> {
    let (profile, selects) = (Profile::default(), Selects::new());
    let compiler =
        Compiler { trace: &Trace::new(program, &profile, &selects), options: &Options::default(), plain_size: 0 };
    compiler.careful(&[Site { blocks: Vec::new(), path: program.straight_code(pc).collect() }], &[], cost)
}
