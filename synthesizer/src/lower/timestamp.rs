//! When each word was last touched.
//!
//! Sound: the memory bus needs `previous < now`, strictly. Here `previous` is `now - 1 - gap` for a gap that is a
//! constant or range-checked, or no later than another access's `previous` allows, or 0, which is before every row.

use optiprof_chip::{FactKind, Gadget, Linear, Slot, Step, cost};

use super::Timing;
use super::builder::Builder;
use crate::lift::Access;

/// Longer fixed distances could tell the length of a training input.
const MAX_FIXED_DISTANCE: i64 = 64;
/// What a gap that is not short costs.
const GAP_COST: f32 = 2.0 * cost::CELL + cost::LOOKUP + cost::BYTE_CHECK;

impl Builder {
    pub fn previous_timestamps(&mut self, accesses: &[Access]) -> Vec<Linear> {
        // The accesses that have a gap of their own.
        let mut anchors = Vec::<(Access, Linear)>::new();
        let timestamp = |access: &Access| {
            let latest = Linear::from(Slot::CLOCK) + (i64::from(access.tick) - 1);
            let fixed = self.fixed_timestamp(access, &latest, &anchors);
            fixed.unwrap_or_else(|| {
                let previous = &latest - self.gap(&(&latest - access.previous()));
                anchors.extend(self.settings.shares_timestamps.then(|| (*access, previous.clone())));
                previous
            })
        };
        accesses.iter().map(timestamp).collect()
    }

    fn fixed_timestamp(&mut self, access: &Access, latest: &Linear, anchors: &[(Access, Linear)]) -> Option<Linear> {
        let previous = Linear::from(access.previous());
        if self.settings.timing >= Timing::Loose && self.evidence.guess(FactKind::Untouched, GAP_COST, &previous, 0) {
            return Some(0.into());
        }
        if self.settings.timing < Timing::Exact {
            return None;
        }
        // Each is a value, its expression in the circuit, and how far `previous` may be after it.
        let recent = (latest.clone(), latest.clone(), 0);
        let others = anchors.iter().map(|(other, expression)| {
            let slack = i64::from(access.tick) - i64::from(other.tick);
            (other.previous().into(), expression.clone(), slack)
        });
        for (value, expression, after) in [recent].into_iter().chain(others) {
            let difference = &previous - value;
            let distance = self.evidence.typical(&difference)?;
            let gain = cost::CELL + cost::BYTE_CHECK;
            if (-MAX_FIXED_DISTANCE..=after).contains(&distance)
                && self.evidence.guess(FactKind::Timestamp, gain, &(difference - distance), 0)
            {
                return Some(expression + distance);
            }
        }
        None
    }

    fn gap(&mut self, gap: &Linear) -> Linear {
        let (range_bits, clock_bits) = (self.range_bits(), self.settings.bounds.clock_bits);
        // Bits, the headroom for longer runs, the gain over the next size, and what it assumes.
        let sizes = [
            (1, 0, cost::BYTE_CHECK, Timing::Exact),
            (8, 1, cost::LOOKUP - cost::BYTE_CHECK, Timing::Exact),
            (range_bits, 2, GAP_COST - cost::CELL - cost::LOOKUP, Timing::Loose),
        ];
        let timing = self.settings.timing;
        let short = sizes.into_iter().filter(|size| size.3 <= timing && size.0 < clock_bits).find(
            |&(bits, headroom, gain, timing)| {
                let kind = if timing == Timing::Loose { FactKind::Recent } else { FactKind::Timestamp };
                self.evidence.guess_with_headroom(kind, gain, gap, bits, headroom)
            },
        );
        let slot = self.evidence.push(Step::Sum(gap.clone()));
        self.checked(Gadget::Timestamp, slot, 0, short.map_or(clock_bits, |size| size.0))
    }
}
