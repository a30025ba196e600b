//! The cheapest way to cover a stretch of blocks with paths. The synthesizer plans with the same code.

use optiprof_chip::Bundle;
use optiprof_program::BlockId;

use crate::Fare;
pub use crate::paths::{Found, Paths};

impl Paths {
    /// For each position, and for the end, the least cost of the blocks from there on.
    pub fn costs_to_go(&self, blocks: &[BlockId], fares: &[Fare], stock_costs: &[f32]) -> Vec<ToGo> {
        let mut to_go = vec![ToGo::default(); blocks.len() + 1];
        for (position, found) in (0..blocks.len()).rev().zip(self.scan(blocks)) {
            let stock = stock_costs[blocks[position].0 as usize];
            let (mut least, mut carried, mut bundle) = (f64::INFINITY, f64::INFINITY, Bundle::EMPTY);
            for (path, length) in self.list(found) {
                let (fare, after) = (&fares[path], &to_go[position + length]);
                // The usual case, and much the quickest.
                if fare.bundles == [Bundle::EMPTY; 2] {
                    least = lesser(least, f64::from(fare.cost) + after.cost);
                    continue;
                }
                let onward = after.after(fare);
                least = lesser(least, f64::from(fare.entry) + onward);
                if !fare.bundles[0].is_empty() && onward < carried {
                    (carried, bundle) = (onward, fare.bundles[0]);
                }
            }
            least = lesser(least, f64::from(stock) + to_go[position + 1].cost);
            to_go[position] = ToGo { cost: least, stock, found, bundle, change: (carried - least) as f32 };
        }
        to_go
    }

    /// The paths that beat the stock chips at the start of `to_go`, with `held` in hand, best first. In a tie the
    /// longer comes first, and then the one with the lower number.
    pub fn rank(&self, to_go: &[ToGo], fares: &[Fare], held: Bundle, ranked: &mut Vec<Choice>) {
        ranked.clear();
        for (path, length) in self.list(to_go[0].found) {
            // Every other choice pays for an exit, so one that takes what is held is credited with it.
            let fare = &fares[path];
            let start = if fare.bundles[0] == held { -fare.exits[0] } else { fare.entry };
            let total = f64::from(start) + to_go[length].after(fare);
            if total < f64::from(to_go[0].stock) + to_go[1].cost {
                ranked.push(Choice { path, length, total });
            }
        }
        ranked.sort_unstable_by(|a, b| a.total.total_cmp(&b.total).then((b.length, a.path).cmp(&(a.length, b.path))));
    }
}

/// Quicker than `f64::min`, which has to look for NaN.
#[inline(always)]
pub fn lesser(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

/// The least cost from some position on.
#[derive(Clone, Copy, Debug, Default)]
pub struct ToGo {
    /// With every register in memory.
    pub cost: f64,
    /// What the block there costs without a path.
    pub stock: f32,
    pub found: Found,
    /// What the best of the paths that are handed something wants, and how having it in hand changes the cost.
    bundle: Bundle,
    change: f32,
}

impl ToGo {
    /// With a path that ends here.
    #[inline(always)]
    fn after(&self, fare: &Fare) -> f64 {
        let handing_over = if fare.bundles[1] == self.bundle { self.change.min(fare.exits[1]) } else { fare.exits[1] };
        f64::from(fare.cost + handing_over) + self.cost
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub path: usize,
    /// In blocks.
    pub length: usize,
    /// With everything after it.
    pub total: f64,
}
