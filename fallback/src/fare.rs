//! What a path costs the planner, with the bridges that it needs where its neighbours carry other registers.

use optiprof_chip::{Bridge, Bundle, Chip, MAX_BUNDLE};

/// What an entry and an exit cost, by the size of their bundle. A size that lacks one is infinitely dear.
#[derive(Clone)]
pub struct Tolls([[f32; 2]; MAX_BUNDLE + 1]);

#[derive(Clone, Copy, Debug, Default)]
pub struct Fare {
    pub cost: f32,
    pub bundles: [Bundle; 2],
    /// Of the bundle that the path receives.
    pub(crate) entry: f32,
    /// Of that bundle, and of the one that it hands on.
    pub(crate) exits: [f32; 2],
}

impl Tolls {
    /// From the bridges among the chips.
    pub fn new(chips: &[Chip]) -> Self {
        let mut tolls = [[f32::INFINITY; 2]; MAX_BUNDLE + 1];
        tolls[0] = [0.0; 2];
        for (chip, bridge) in chips.iter().filter_map(|chip| Some((chip, chip.bridge()?))) {
            tolls[chip.reads()][bridge as usize] = optiprof_chip::cost::row(&chip.circuit);
        }
        Self(tolls)
    }

    pub fn of(&self, bridge: Bridge, size: usize) -> f32 {
        self.0[size][bridge as usize]
    }

    /// No plan takes a path whose bundles lack a bridge, so every carried state has its exit.
    pub fn fare(&self, cost: f32, bundles: [Bundle; 2]) -> Fare {
        if bundles.iter().any(|bundle| self.0[bundle.len()].contains(&f32::INFINITY)) {
            return f32::INFINITY.into();
        }
        let exits = bundles.map(|bundle| self.of(Bridge::Exit, bundle.len()));
        Fare { cost, bundles, entry: self.of(Bridge::Entry, bundles[0].len()), exits }
    }
}

/// Of a path that carries nothing.
impl From<f32> for Fare {
    fn from(cost: f32) -> Self {
        Self { cost, ..Self::default() }
    }
}
