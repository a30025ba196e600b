//! Runs the guest for the prover, a segment at a time.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use openvm_circuit::system::TouchedMemory;
use optiprof_fallback::{Limits, Segment, Selector};
use optiprof_program::{F, Space};

use crate::Error;

pub struct Executed {
    pub segment: Segment,
    /// Each word as the segment left it.
    pub touched: TouchedMemory<F>,
    /// The public values, if the guest has ended.
    pub revealed: Option<Vec<u8>>,
    pub instructions: u64,
    pub elapsed: Duration,
}

/// Gives each segment to `prove`. With `ahead`, another thread runs the next one meanwhile, and then waits.
pub fn each_segment(
    selector: &mut Selector,
    limits: Limits,
    ahead: bool,
    mut prove: impl FnMut(Executed) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut goes_on = true;
    let mut segments = std::iter::from_fn(|| {
        let executed = goes_on.then(|| execute(selector, limits))?;
        goes_on = executed.as_ref().is_ok_and(|executed| !executed.segment.is_last);
        Some(executed)
    });
    if !ahead {
        return segments.try_for_each(|executed| prove(executed?));
    }
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(0);
        // Sending fails once the prover has given up.
        scope.spawn(move || segments.all(|executed| sender.send(executed).is_ok()));
        receiver.into_iter().try_for_each(|executed| prove(executed?))
    })
}

fn execute(selector: &mut Selector, limits: Limits) -> Result<Executed, Error> {
    let (started, before) = (Instant::now(), selector.tally.all);
    let (segment, touched) = (selector.segment(limits)?, selector.vm.state.memory.finalize());
    let revealed = segment.ended.then(|| selector.vm.bytes(Space::PublicValues).to_vec());
    Ok(Executed { segment, touched, revealed, instructions: selector.tally.all - before, elapsed: started.elapsed() })
}
