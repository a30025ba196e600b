//! Cuts a run into shards that take about equally long to prove.
//!
//! The cuts follow from the forecast, in arithmetic that is the same on every machine, so all workers find the same ones.

use optiprof_chip::{ChipSet, cost};
use optiprof_program::{Input, Interpreter, Program, RunError};

use crate::cursor::Map;
use crate::ends::Segments;
use crate::forecast::Forecast;
use crate::grid::Grid;
use crate::prices::Price;
use crate::{Layout, Limits};

/// Each further shard adds a segment, so the slowest may be slower than it need be by this share of an empty one.
const SLACK: f32 = 0.125;
const HALVINGS: usize = 24;

/// The instruction at which each of `count` shards begins, and last the run's length, which is `instructions`. Shards that
/// would save no time are empty, and come last.
pub fn cuts(
    (program, set, layout): (&Program, &ChipSet, &Layout),
    (input, instructions): (&Input, u64),
    limits: Limits,
    count: usize,
) -> Result<Vec<u64>, RunError> {
    let mut cuts = vec![0];
    if count > 1 {
        let interpreter = || Interpreter::new(program, input, instructions);
        let grid = Grid::by_weight(interpreter(), layout)?;
        let mut map = Map::new(interpreter(), program.image_end() as usize, set);
        let (prices, mut forecast) =
            (Price::list(set, layout, &mut map), Forecast::new(set, layout, &mut map, grid, instructions));
        forecast.finish(&mut map)?;
        let segments = Segments::new(&forecast, 0, &prices, 1.0, limits);
        // However a stretch is cut into segments, it is run once, and so only shards need count that.
        let costs = |start: usize| {
            let running =
                |last: usize| cost::INSTRUCTION * (forecast.span(last).end - forecast.span(start).start) as f32;
            segments.costs(start).zip(start..).map(|(proving, last)| proving + running(last)).collect()
        };
        let costs = Vec::from_iter((0..forecast.intervals.len()).map(costs));
        let starts = starts(&costs, count, SLACK * segments.fixed_cost());
        cuts = starts.into_iter().map(|interval| forecast.span(interval).start).collect();
    }
    cuts.resize(count + 1, instructions);
    Ok(cuts)
}

/// The first intervals of at most `count` shards, whose dearest is within `slack` of the least that it can be.
/// `costs` has [`Segments::costs`] for each interval.
fn starts(costs: &[Vec<f32>], count: usize, slack: f32) -> Vec<usize> {
    let within = |budget: f32| {
        let next = |&start: &usize| Some(reach(costs, start, budget)).filter(|&end| end < costs.len());
        Vec::from_iter(std::iter::successors(Some(0), next).take(count + 1))
    };
    // No shard is cheaper than the dearest interval, and none need be dearer than a segment for each.
    let alone = || costs.iter().map(|costs| costs[0]);
    let (mut low, mut high) = (alone().fold(0.0, f32::max), 2.0 * alone().sum::<f32>());
    for _ in 0..HALVINGS {
        let middle = (low + high) / 2.0;
        if within(middle).len() <= count { high = middle } else { low = middle }
    }
    // Padding may let a longer shard cost less, so a larger budget could take more of them.
    Some(within(high + slack)).filter(|starts| starts.len() <= count).unwrap_or_else(|| within(high))
}

/// The end of the longest shard from `start` that the budget pays for, in whatever segments cost least.
fn reach(costs: &[Vec<f32>], start: usize, budget: f32) -> usize {
    let (mut least, mut end) = (vec![f32::INFINITY; costs.len() + 1], start + 1);
    least[start] = 0.0;
    for from in start..costs.len() {
        if least[from] <= budget {
            for (cost, to) in costs[from].iter().zip(from + 1..) {
                least[to] = least[to].min(least[from] + cost);
                end = if least[to] <= budget { end.max(to) } else { end };
            }
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use super::starts;

    /// A segment costs 10 and its intervals' weights, and holds `most` of them.
    fn costs(weights: &[f32], most: usize) -> Vec<Vec<f32>> {
        let from = |start: usize| {
            let ends = (start + 1..=weights.len()).take(most);
            ends.map(|end| 10.0 + weights[start..end].iter().sum::<f32>()).collect()
        };
        (0..weights.len()).map(from).collect()
    }

    #[test]
    fn shards_are_equal_in_cost_and_not_in_length() {
        assert_eq!(starts(&costs(&[100.0; 12], 2), 3, 1.0), [0, 4, 8]);
        let weights = [300.0, 100.0, 100.0, 100.0, 150.0, 150.0];
        assert_eq!(starts(&costs(&weights, 9), 3, 1.0), [0, 1, 4]);
        assert_eq!(starts(&costs(&weights, 9), 1, 1.0), [0]);
    }

    #[test]
    fn no_shard_is_made_that_saves_no_time() {
        assert_eq!(starts(&costs(&[0.1; 8], 9), 4, 1.0), [0]);
        assert_eq!(starts(&costs(&[900.0, 5.0, 5.0, 5.0], 9), 64, 1.0), [0, 1]);
    }
}
