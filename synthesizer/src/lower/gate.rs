//! A bit of a word, as a function of a few cells that are 0 or 1.

use std::sync::LazyLock;

use optiprof_chip::{Linear, Polynomial, Slot, field_inverse};
use optiprof_program::{AluOp, P};
use smallvec::{SmallVec, smallvec};

/// The cells of a gate that one side of a constraint can hold.
pub const FLAT: usize = 3;
/// An xor of more cells still gets its own in one constraint, as three of them on one side and three on the other.
const LONGEST_XOR: usize = 2 * FLAT - 1;
/// A gate's term of degree 3 has a coefficient from -4 to 4.
static INVERSES: LazyLock<[i64; 5]> = LazyLock::new(|| [0, 1, 2, 3, 4].map(field_inverse));
const ONE: [Slot; 3] = [Slot::VALID; 3];

/// The xor of products of cells. Both are sorted, so equal functions compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gate(pub SmallVec<[[Slot; 3]; 6]>);

impl From<Slot> for Gate {
    fn from(cell: Slot) -> Self {
        Self(smallvec![[Slot::VALID, Slot::VALID, cell]])
    }
}

impl From<bool> for Gate {
    fn from(bit: bool) -> Self {
        Self(bit.then_some(ONE).into_iter().collect())
    }
}

impl FromIterator<[Slot; 3]> for Gate {
    fn from_iter<I: IntoIterator<Item = [Slot; 3]>>(products: I) -> Self {
        let mut kept = Self::default().0;
        for product in products {
            match kept.binary_search(&product) {
                Ok(index) => _ = kept.remove(index),
                Err(index) => kept.insert(index, product),
            }
        }
        Self(kept)
    }
}

type Cells = SmallVec<[Slot; 12]>;

fn cells(products: &[[Slot; 3]]) -> Cells {
    let mut cells: Cells = products.iter().flatten().copied().filter(|&cell| cell != Slot::VALID).collect();
    cells.sort_unstable();
    cells.dedup();
    cells
}

impl Gate {
    pub fn cells(&self) -> Cells {
        cells(&self.0)
    }

    pub fn as_constant(&self) -> Option<bool> {
        self.0.iter().all(|&product| product == ONE).then_some(!self.0.is_empty())
    }

    pub fn is_xor(&self) -> bool {
        self.0.iter().all(|product| product[1] == Slot::VALID)
    }

    /// The same for a gate and its complement.
    pub fn upright(&self) -> Self {
        Self(self.0.iter().copied().filter(|&product| product != ONE).collect())
    }

    /// Two flat gates whose xor is this one, which is an xor of six cells at most.
    pub fn sides(&self) -> [Vec<[Slot; 3]>; 2] {
        let (left, right) = self.0.split_at(self.0.len().saturating_sub(FLAT));
        [left.to_vec(), right.to_vec()]
    }

    pub fn xor(&self, other: &Self) -> Self {
        if other.0.is_empty() { self.clone() } else { self.0.iter().chain(&other.0).copied().collect() }
    }

    fn and(&self, other: &Self) -> Option<Self> {
        let pairs = self.0.iter().flat_map(|&a| other.0.iter().map(move |&b| cells(&[a, b])));
        let product = |cells: Cells| {
            let mut product = ONE;
            product[FLAT.checked_sub(cells.len())?..].copy_from_slice(&cells);
            Some(product)
        };
        pairs.map(product).collect()
    }

    /// `None` if no one constraint could give the result a cell.
    pub fn combine(&self, op: AluOp, other: &Self) -> Option<Self> {
        let result = match op {
            AluOp::Xor => self.xor(other),
            AluOp::And => self.and(other)?,
            _ => self.and(other)?.xor(&self.xor(other)),
        };
        (result.cells().len() <= if result.is_xor() { LONGEST_XOR } else { FLAT }).then_some(result)
    }

    /// The coefficient of each subset of `cells` in the polynomial that agrees with the gate on bits.
    fn coefficients(&self, cells: &[Slot]) -> [i64; 8] {
        let subset = |product: &[Slot; 3]| -> usize {
            cells.iter().enumerate().map(|(index, cell)| usize::from(product.contains(cell)) << index).sum()
        };
        let value = |set: usize| self.0.iter().filter(|product| subset(product) & !set == 0).count() as i64 % 2;
        let mut table: [i64; 8] = std::array::from_fn(value);
        for bit in [1, 2, 4] {
            (0..8).filter(|set| set & bit != 0).for_each(|set| table[set] -= table[set - bit]);
        }
        table
    }

    /// Adds `weight` times a flat gate, as one product wherever that is enough.
    pub fn add_to(&self, sum: &mut Polynomial, weight: i64) {
        let cells = self.cells();
        let mut table = self.coefficients(&cells);
        let cell = |index: usize| cells.get(index).map_or_else(Linear::default, |&cell| cell.into());
        if table[7] != 0 {
            // `k (a + x) (b + y) (c + z)` has all the terms of degree 2 and 3, and leaves a linear rest.
            let inverse = INVERSES[table[7].unsigned_abs() as usize] * table[7].signum();
            let offsets = [1, 2, 4].map(|bit| table[7 - bit] * inverse % P);
            sum.cubes.push((weight * table[7], [0, 1, 2].map(|index| (cell(index) + offsets[index]).in_field())));
            for set in [0, 1, 2, 4] {
                let absent = (0..3).filter(|index| set >> index & 1 == 0);
                table[set] = (table[set] - absent.fold(table[7], |product, index| product * offsets[index] % P)) % P;
            }
        } else {
            let pair = |a: usize, b: usize| table[1 << a | 1 << b];
            // A cell that is in every term is taken out.
            let [a, b, c] = [[1, 2, 0], [2, 0, 1]].into_iter().find(|&[_, b, c]| pair(b, c) == 0).unwrap_or([0, 1, 2]);
            let products = [(a, cell(b) * pair(a, b) + cell(c) * pair(a, c)), (b, cell(c) * pair(b, c))];
            let products = products.into_iter().filter(|product| product.1 != 0.into());
            sum.products.extend(products.map(|(first, rest)| [cell(first) * weight, rest]));
        }
        let linear = (0..cells.len()).map(|index| cell(index) * table[1 << index]).sum::<Linear>() + table[0];
        sum.linear = std::mem::take(&mut sum.linear) + (linear * weight).in_field();
    }
}
