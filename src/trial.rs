//! A plain run of an input, which finds in a moment whatever would stop its proof, and the proofs that follow it.

use std::ops::Range;
use std::time::{Duration, Instant};

use optiprof_program::Outcome;
use optiprof_prover::{Piece, Pieces, Prover, Run};

use crate::kept::Kept;
use crate::shard::RunId;
use crate::{Error, Input, Listener, Progress, Set, Stage};

pub struct Trial<'a> {
    pub run: Run<'a>,
    pub public_values: Vec<u8>,
    pub elapsed: Duration,
}

impl Set {
    pub(crate) fn trial<'a>(&self, input: &'a Input, max_instructions: u64) -> Result<Trial<'a>, Error> {
        let (guest, started) = (self.guest()?, Instant::now());
        let Outcome { instructions, public_values } = guest.run(input, max_instructions)?;
        let limits = self.manifest.limits.optimised_without(&self.without);
        Ok(Trial { run: Run { input, instructions, limits }, public_values, elapsed: started.elapsed() })
    }
}

impl Trial<'_> {
    pub fn id(&self, set: &Set) -> RunId {
        RunId::new(set, self.run.input, self.run.instructions)
    }

    /// Proves the segments that `pieces` lacks of `span`. Returns the instructions of those that it had.
    pub fn fill(
        &self,
        prover: &mut Prover,
        span: &Range<u64>,
        pieces: &mut Pieces,
        kept: Option<&Kept>,
        listener: Listener,
    ) -> Result<Vec<Range<u64>>, Error> {
        // A segment is kept before it is verified, and a bad one would spoil every later try.
        pieces.segments.retain(|segment| segment.is_segment_under(&prover.key));
        let gaps = pieces.gaps(span);
        let done = Vec::from_iter(pieces.segments.iter().map(|segment| segment.instructions.clone()));
        if !done.is_empty() {
            listener(Progress::Note(format!("going on from {} segment(s) that were proved before", done.len())));
        }
        listener(Progress::Stage(Stage::Proving, Some(gaps.iter().map(|gap| gap.end - gap.start).sum())));
        let mut finished = |segment: Piece| {
            kept.inspect(|kept| kept.add_segment(&segment, listener));
            pieces.segments.push(segment);
        };
        for gap in gaps {
            prover.prove(self.run, gap, |_| {}, &|proved| listener(Progress::Advance(proved)), &mut finished)?;
        }
        pieces.segments.sort_by_key(|segment| segment.instructions.start);
        Ok(done)
    }
}
