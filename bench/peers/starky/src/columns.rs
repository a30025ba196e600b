//! Where things are in a row.
//!
//! Four rounds replace all eight words of the state, so a row does four, and no bit is copied to the next row. A block
//! has 17 steps: its incoming state, then 16 rows of rounds. The step after the last block holds the digest.

use std::ops::Range;

/// Rounds in a row.
pub const LANES: usize = 4;
/// Rows in a block.
pub const STEPS: usize = 1 + 64 / LANES;
/// Steps from 1 up to this one take their words from the message. This one and later ones compute them.
pub const FIRST_SCHEDULED_STEP: usize = 1 + 16 / LANES;

/// Adjacent groups of columns, all of one width.
#[derive(Clone, Copy)]
pub struct Groups {
    start: usize,
    count: usize,
    width: usize,
}

impl Groups {
    pub const fn at(self, index: usize) -> Range<usize> {
        self.start + index * self.width..self.start + (index + 1) * self.width
    }

    pub const fn all(self) -> Range<usize> {
        self.start..self.start + self.count * self.width
    }

    const fn followed_by(self, count: usize, width: usize) -> Self {
        Self { start: self.all().end, count, width }
    }
}

/// The bits of the words a to h after this row's rounds, least significant first.
pub const STATE: Groups = Groups { start: 0, count: 8, width: 32 };
/// The bits of the schedule's word for each lane.
pub const SCHEDULE: Groups = STATE.followed_by(LANES, 32);
/// The bits of what each lane's sums carry beyond 32 bits.
pub const A_CARRY: Groups = SCHEDULE.followed_by(LANES, 3);
pub const E_CARRY: Groups = A_CARRY.followed_by(LANES, 3);
pub const SCHEDULE_CARRY: Groups = E_CARRY.followed_by(LANES, 2);
/// For each lane, the part that is known so far of the schedule's word three rows, two rows and one row below.
pub const PENDING: Groups = SCHEDULE_CARRY.followed_by(LANES, 3);
/// The words of the last incoming state above this row.
pub const INCOMING: Range<usize> = PENDING.all().end..PENDING.all().end + 8;
/// One flag for each step.
pub const STEP: Range<usize> = INCOMING.end..INCOMING.end + STEPS;
/// How many rows below this one the digest is, and the inverse of that.
pub const COUNTDOWN: usize = STEP.end;
pub const COUNTDOWN_INVERSE: usize = COUNTDOWN + 1;
pub const WIDTH: usize = COUNTDOWN_INVERSE + 1;
