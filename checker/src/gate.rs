//! A bit as the xor of products of cells that are 0 or 1. Each function of such cells has just one form of this kind.

use std::collections::BTreeSet;

use optiprof_chip::Slot;

use crate::algebra::{Expr, Poly};
use crate::{Checked, require};

/// Well above what a function of three cells has.
const MAX_PRODUCTS: usize = 64;
const ONE: [Slot; 3] = [Slot::VALID; 3];
const TOO_DEEP: &str = "a gate has too many cells";

/// The products are in order, and so are the cells of each, with the row's flag for those that it lacks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gate(Vec<[Slot; 3]>);

impl Gate {
    pub fn constant(bit: bool) -> Self {
        Self(bit.then_some(ONE).into_iter().collect())
    }

    pub fn read(products: &[[Slot; 3]]) -> Checked<Self> {
        Self::sum(products.iter().map(|&cells| product([cells, ONE])).collect::<Checked<_>>()?)
    }

    fn sum(mut products: Vec<[Slot; 3]>) -> Checked<Self> {
        products.sort_unstable();
        let odd = products.chunk_by(PartialEq::eq).filter(|same| same.len() % 2 == 1);
        let products: Vec<_> = odd.map(|same| same[0]).collect();
        require(products.len() <= MAX_PRODUCTS, TOO_DEEP).map(|()| Self(products))
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn xor(&self, other: &Self) -> Checked<Self> {
        Self::sum([&self.0[..], &other.0].concat())
    }

    pub fn and(&self, other: &Self) -> Checked<Self> {
        let pairs = self.0.iter().flat_map(|&a| other.0.iter().map(move |&b| [a, b]));
        Self::sum(pairs.map(product).collect::<Checked<_>>()?)
    }

    pub fn or(&self, other: &Self) -> Checked<Self> {
        self.xor(other)?.xor(&self.and(other)?)
    }

    pub fn cells(&self) -> BTreeSet<Slot> {
        self.0.iter().flatten().copied().filter(|&cell| cell != Slot::VALID).collect()
    }

    pub fn value(&self, is_set: impl Fn(Slot) -> bool) -> bool {
        let holds = |cells: &&[Slot; 3]| cells.iter().all(|&cell| cell == Slot::VALID || is_set(cell));
        self.0.iter().filter(holds).count() % 2 == 1
    }

    /// Adds `weight` times the polynomial that agrees with the gate wherever its cells are 0 or 1.
    pub fn add_to(&self, sum: &mut Poly, weight: i128) -> Checked {
        let cells = Vec::from_iter(self.cells());
        require(cells.len() <= 3, TOO_DEEP)?;
        let members = |subset: usize| cells.iter().enumerate().filter(move |(index, _)| subset >> index & 1 == 1);
        let values: Vec<_> =
            (0..1 << cells.len()).map(|set| self.value(|cell| members(set).any(|member| *member.1 == cell))).collect();
        for subset in 0..values.len() {
            // By inclusion and exclusion.
            let smaller = (0..=subset).filter(|&part| part & !subset == 0 && values[part]);
            let coefficient: i128 =
                smaller.map(|part| if (subset ^ part).count_ones() % 2 == 0 { 1 } else { -1 }).sum();
            let mut factors = members(subset).map(|member| Expr::from(*member.1));
            let first = &factors.next().unwrap_or(1.into()) * (coefficient * weight);
            match (factors.next(), factors.next()) {
                _ if coefficient == 0 => {}
                (Some(second), Some(third)) => sum.cubes.push([first, second, third]),
                (Some(second), None) => sum.products.push([first, second]),
                _ => sum.linear = Expr::weighted([(&sum.linear, 1), (&first, 1)]),
            }
        }
        Ok(())
    }
}

/// A bit times itself is that bit.
fn product(factors: [[Slot; 3]; 2]) -> Checked<[Slot; 3]> {
    let mut product = ONE;
    for cell in factors.into_iter().flatten().filter(|&cell| cell != Slot::VALID) {
        if !product.contains(&cell) {
            require(product[0] == Slot::VALID, TOO_DEEP)?;
            product[0] = cell;
            product.sort_unstable();
        }
    }
    Ok(product)
}
