//! Parses one window as the selector would, and works out what each path is worth there.

use optiprof_fallback::plan::Paths;

use crate::trace::{Position, Trace};

/// A saving below this is rounding.
const EPSILON: f64 = 1e-3;

/// One row of a chip, or one block on the stock chips.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub start: Position,
    pub end: Position,
    pub path: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Worth {
    pub rows: u32,
    /// For a chosen path, what its rows would cost more without it. For another, what choosing it would save.
    pub saving: f64,
}

pub struct Surveyor<'a> {
    pub trace: &'a Trace<'a>,
    /// The chosen paths, by themselves.
    pub chosen: Paths,
    pub chosen_costs: &'a [f32],
    pub rivals: Paths,
    pub rival_costs: &'a [f32],
}

impl Surveyor<'_> {
    /// The window's units, and the worth of the chosen paths followed by that of their rivals.
    pub fn window(&self, window: usize) -> (Vec<Unit>, Vec<Worth>) {
        let range = self.trace.windows[window].clone();
        let (first, ids) = (range.start as Position, &self.trace.ids[range]);
        let stock = |position: usize| self.trace.stock_costs[ids[position].0 as usize];
        let to_go = self.chosen.costs_to_go(ids, self.chosen_costs, &self.trace.stock_costs);

        let (mut units, mut unit_at, mut ranked) = (Vec::new(), Vec::new(), Vec::new());
        while let start = unit_at.len()
            && start < ids.len()
        {
            self.chosen.rank(&ids[start..], &to_go[start..], self.chosen_costs, stock(start), &mut ranked);
            let end = start + ranked.first().map_or(1, |best| best.length);
            unit_at.resize(end, units.len());
            units.push(Unit {
                start: start as Position,
                end: end as Position,
                path: ranked.first().map(|best| best.path),
            });
        }
        let edges = |start: usize, edge: &mut dyn FnMut(Option<usize>, usize, f64)| {
            edge(None, start + 1, stock(start).into());
            self.chosen.matches(&ids[start..], |path, length| {
                edge(Some(path), start + length, self.chosen_costs[path].into())
            });
        };

        // The cost from each position on, if the rest of its unit may not use the unit's path.
        let mut detours = vec![f64::INFINITY; ids.len()];
        let onward =
            |detours: &[f64], unit: &Unit, end: usize| if end < unit.end as usize { detours[end] } else { to_go[end] };
        for start in (0..ids.len()).rev() {
            let unit = &units[unit_at[start]];
            edges(start, &mut |path, end, cost| {
                if path.is_none() || path != unit.path {
                    detours[start] = detours[start].min(cost + onward(&detours, unit, end));
                }
            });
        }

        let mut worths = vec![Worth::default(); self.chosen_costs.len() + self.rival_costs.len()];
        let (mut without, mut rival_ends) = (vec![f64::INFINITY; units.len()], vec![0; self.rival_costs.len()]);
        let mut so_far = vec![f64::INFINITY; ids.len() + 1];
        so_far[0] = 0.0;
        for start in 0..ids.len() {
            let (reached, next_unit) =
                (so_far[start], unit_at[start] + usize::from(units[unit_at[start]].start as usize != start));
            edges(start, &mut |path, end, cost| {
                so_far[end] = so_far[end].min(reached + cost);
                let entered = units[next_unit..]
                    .iter()
                    .zip(&mut without[next_unit..])
                    .take_while(|(unit, _)| (unit.start as usize) < end);
                for (unit, without) in entered.filter(|(unit, _)| unit.path != path) {
                    *without = without.min(reached + cost + onward(&detours, unit, end));
                }
            });
            self.rivals.matches(&ids[start..], |rival, length| {
                let saving = to_go[0] - (reached + f64::from(self.rival_costs[rival]) + to_go[start + length]);
                if saving > EPSILON && start >= rival_ends[rival] {
                    rival_ends[rival] = start + length;
                    worths[self.chosen_costs.len() + rival].add(Worth { rows: 1, saving });
                }
            });
        }
        for (unit, without) in units.iter_mut().zip(without) {
            unit.path.inspect(|&path| worths[path].add(Worth { rows: 1, saving: without - to_go[0] }));
            (unit.start, unit.end) = (unit.start + first, unit.end + first);
        }
        (units, worths)
    }
}

impl Worth {
    pub fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.saving += other.saving;
    }
}
