//! Picks the circuit for each chosen path, and spends what is left of the budget on careful twins.

use optiprof_chip::{Chip, FactKind};

use crate::compile::{Size, Variant};
use crate::select::{Budget, Candidate, Unit, Usage, Worth};

/// The share of rows assumed to miss because inputs differ from the profile in ways that it cannot show.
const DRIFT: f64 = 0.02;
/// A miss costs at least this many of the chip's own rows, as the rows around it no longer line up.
const MIN_MISS_COST: f64 = 0.5;

/// A path loops if this share of its rows come within a few units of its last.
const LOOPING_SHARE: f64 = 0.2;
const LOOP_UNITS: usize = 4;

/// Whether each path loops.
pub fn looping(parse: &[Vec<Unit>], paths: &[Candidate]) -> Vec<bool> {
    let mut repeats = vec![0; paths.len()];
    for units in parse.iter().flat_map(|units| units.windows(LOOP_UNITS + 1)) {
        if let Some(path) = units[0].path.filter(|_| units[1..].iter().any(|unit| unit.path == units[0].path)) {
            repeats[path] += 1;
        }
    }
    paths.iter().zip(repeats).map(|(path, repeats)| f64::from(repeats) > LOOPING_SHARE * path.worth.rows).collect()
}

/// A path's circuits. The last is the careful one.
pub struct Circuits {
    pub variants: Vec<Variant>,
    pub worth: Worth,
    /// The path often follows soon after itself.
    pub loops: bool,
}

impl Circuits {
    /// The variant with the least expected cost of a row, and that cost.
    fn best(&self, miss_cost: f64, exact_timing: bool) -> (usize, f64) {
        let costs = self.variants.iter().map(|variant| {
            let drift = if variant.chip.facts().next().is_some() { DRIFT } else { 0.0 };
            f64::from(variant.size.cost) + (1.0 - f64::from(variant.chip.expected_hit_rate) + drift) * miss_cost
        });
        let allowed = |variant: usize| {
            exact_timing || self.variants[variant].chip.facts().all(|kind| kind != FactKind::Timestamp)
        };
        costs.enumerate().filter(|cost| allowed(cost.0)).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    /// After stock rows a chip with exact timing misses, and in a loop with no twin it would go on missing.
    fn alone(&self) -> (usize, f64) {
        let row = f64::from(self.variants[0].size.cost);
        self.best((self.worth.saving / self.worth.rows).max(MIN_MISS_COST * row), !self.loops)
    }

    /// The circuit that the path gets if it has no twin.
    pub fn single(&self) -> Option<&Variant> {
        (!self.variants.is_empty()).then(|| &self.variants[self.alone().0])
    }

    pub fn size(&self) -> Option<Size> {
        self.single().map(|variant| variant.size)
    }

    /// Of a row, with its share of the misses.
    pub fn expected_cost(&self) -> Option<f64> {
        (!self.variants.is_empty()).then(|| self.alone().1)
    }

    fn with_twin(&self) -> (usize, f64) {
        let [bold, careful] = [0, self.variants.len() - 1].map(|variant| f64::from(self.variants[variant].size.cost));
        self.best(careful - bold, true)
    }

    fn usage(&self, budget: &Budget, variant: usize) -> Usage {
        budget.usage(self.variants[variant].size, self.variants[variant].chip.path.len())
    }
}

/// The chips of the busiest paths come first, and each twin follows its bold chip.
pub fn choose(mut paths: Vec<Circuits>, budget: &Budget) -> Vec<Chip> {
    paths.retain(|path| !path.variants.is_empty());
    paths.sort_by(|a, b| b.worth.saving.total_cmp(&a.worth.saving));
    let (mut total, mut picks) = (Usage::default(), Vec::new());
    let mut spend = |usage: Usage| {
        let fits = total.plus(usage, 1.0).greatest() <= 1.0;
        total = total.plus(usage, f32::from(fits));
        fits
    };
    // Sizes still move a little with the final parse.
    paths.retain(|path| spend(path.usage(budget, path.alone().0)));
    picks.extend(paths.iter().map(|path| vec![path.alone().0]));

    let merit = |path: &Circuits| {
        let saving = path.worth.rows * (path.alone().1 - path.with_twin().1);
        saving / budget.price(path.usage(budget, path.variants.len() - 1))
    };
    // A tile's twin would save too little to have all of its sites in the table again.
    let wants_twin = |path: &Circuits| !path.variants[0].chip.is_tile() && merit(path) > 0.0;
    let mut order: Vec<_> = (0..paths.len()).filter(|&index| wants_twin(&paths[index])).collect();
    order.sort_by(|&a, &b| merit(&paths[b]).total_cmp(&merit(&paths[a])));
    for index in order {
        let path = &paths[index];
        let (alone, bold, careful) = (path.alone().0, path.with_twin().0, path.variants.len() - 1);
        let change =
            path.usage(budget, bold).plus(path.usage(budget, careful), 1.0).plus(path.usage(budget, alone), -1.0);
        if path.variants[bold].size.cost < path.variants[careful].size.cost && spend(change) {
            picks[index] = vec![bold, careful];
        }
    }
    let picked = paths.into_iter().zip(picks).flat_map(|(path, picks)| {
        path.variants.into_iter().enumerate().filter(move |(index, _)| picks.contains(index))
    });
    picked.map(|(_, variant)| variant.chip).collect()
}
