//! What holds of cells as integers.
//!
//! A cell with a range narrower than the field stands for the one integer in it that the field takes for the cell. A
//! cell with no range has no integer, and no bounds can be had of anything that uses it. What the field says of an
//! expression holds of its integer only if the bounds leave no room to wrap.

use std::collections::HashMap;

use optiprof_chip::{Citation, Relation, Slot};

use crate::algebra::{Expr, P, Poly};
use crate::row::Row;
use crate::{Checked, require};

/// The least and the greatest value.
pub type Interval = [i128; 2];

const MAX_CITATIONS: usize = 64;
/// So many stay far from overflowing, whatever their numbers.
const MAX_MULTIPLES: usize = 1024;
const WRAPS: &str = "an equation or a range check could wrap the field";

pub struct Integers<'a> {
    pub row: &'a Row,
    ranges: HashMap<Slot, Interval>,
    /// For each relation but an xor: an expression, and the most that it is in the field.
    relations: Vec<Option<(Poly, i128)>>,
}

/// Whether an integer in `bounds` that the field takes for one in `known` is that one.
pub fn cannot_wrap(bounds: Interval, known: Interval) -> bool {
    known[1] - P < bounds[0] && bounds[1] < known[0] + P
}

fn sum(a: Interval, b: Interval) -> Option<Interval> {
    Some([a[0].checked_add(b[0])?, a[1].checked_add(b[1])?])
}

pub fn product(a: Interval, b: Interval) -> Option<Interval> {
    let corners = [a[0].checked_mul(b[0])?, a[0].checked_mul(b[1])?, a[1].checked_mul(b[0])?, a[1].checked_mul(b[1])?];
    Some([corners.into_iter().min()?, corners.into_iter().max()?])
}

/// The integers `x` for which `factor * x` is in `multiples`.
pub fn quotients(multiples: Interval, factor: i128) -> Interval {
    let [least, most] = if factor > 0 { multiples } else { [-multiples[1], -multiples[0]] };
    [-(-least).div_euclid(factor.abs()), most.div_euclid(factor.abs())]
}

impl<'a> Integers<'a> {
    pub fn new(row: &'a Row) -> Self {
        Self { row, ranges: HashMap::new(), relations: Vec::new() }
    }

    /// Makes the relation one that lemmas can cite, if the circuit enforces it.
    pub fn admit(&mut self, relation: &Relation) -> Checked {
        let citable = match relation {
            Relation::Zero(polynomial) => {
                let zero = Poly::read(polynomial)?;
                require(self.row.is_zero(&zero), "no constraint enforces an equation")?;
                Some((zero, 0))
            }
            Relation::Range { value, bits } => {
                let value = Expr::read(value)?;
                require(*bits <= 30 && self.row.fits(&value, *bits), "nothing enforces a range")?;
                if let [(_, 1 | -1)] = value.terms[..] {
                    self.learn(&value, [0, (1 << bits) - 1])?;
                }
                Some((value.into(), (1 << bits) - 1))
            }
            Relation::Xor([x, y, z]) => {
                let enforced = self.row.is_xor([&Expr::read(x)?, &Expr::read(y)?, &Expr::read(z)?]);
                require(enforced, "no lookup enforces an xor").map(|()| None)?
            }
        };
        self.relations.push(citable);
        Ok(())
    }

    pub fn bounds(&self, value: &Expr) -> Checked<Interval> {
        self.row.spend(value.terms.len())?;
        value.terms.iter().try_fold([value.constant; 2], |total, (cell, factor)| {
            let range = *self.ranges.get(cell).ok_or("a cell has no range")?;
            product(range, [*factor; 2]).and_then(|term| sum(total, term)).ok_or(WRAPS)
        })
    }

    fn poly_bounds(&self, value: &Poly) -> Checked<Interval> {
        require(value.cubes.is_empty(), "an equation of degree 3 is read over the integers")?;
        value.products.iter().try_fold(self.bounds(&value.linear)?, |total, [a, b]| {
            product(self.bounds(a)?, self.bounds(b)?).and_then(|term| sum(total, term)).ok_or(WRAPS)
        })
    }

    pub fn is_within(&self, value: &Expr, [least, most]: Interval) -> bool {
        self.bounds(value).is_ok_and(|[min, max]| least <= min && max <= most)
    }

    /// Whether the value is zero if the field takes it for zero.
    pub fn is_exact(&self, value: &Expr) -> bool {
        self.bounds(value).is_ok_and(|bounds| cannot_wrap(bounds, [0, 0]))
    }

    pub fn is_zero(&self, value: &Expr) -> bool {
        self.is_exact(value) && self.row.is_zero(&value.clone().into())
    }

    pub fn is_bit(&self, value: &Expr) -> bool {
        self.is_within(value, [0, 1])
            || (self.row.fits(value, 1) && self.bounds(value).is_ok_and(|bounds| cannot_wrap(bounds, [0, 1])))
    }

    /// Given that the field takes `value` for some integer in `known`, makes sure that it is that integer.
    pub fn learn(&mut self, value: &Expr, known: Interval) -> Checked {
        require(-P < known[0] && known[1] < P && known[1] - known[0] < P, WRAPS)?;
        let single = if let [(cell, sign @ (1 | -1))] = value.terms[..] { Some((cell, sign)) } else { None };
        if single.is_none_or(|(cell, _)| self.ranges.contains_key(&cell)) {
            require(cannot_wrap(self.bounds(value)?, known), WRAPS)?;
        }
        match single {
            Some((cell, sign)) => self.narrow(cell, quotients(known.map(|end| end - value.constant), sign)),
            None => Ok(()),
        }
    }

    fn narrow(&mut self, cell: Slot, [least, most]: Interval) -> Checked {
        let range = self.ranges.entry(cell).or_insert([least, most]);
        *range = [least.max(range[0]), most.min(range[1])];
        require(range[0] <= range[1], "no row meets the ranges of a cell")
    }

    /// Solves an equation for the cell, to give it a range or a narrower one.
    pub fn bound(&mut self, cell: Slot, relation: usize) -> Checked {
        let Some(Some((zero, 0))) = self.relations.get(relation) else { return Err("a bound cites no equation") };
        let term = zero.linear.terms.iter().find(|term| term.0 == cell);
        let factor = term.ok_or("a bound cites an equation without its cell")?.1;
        let multiple = &Expr::from(cell) * factor;
        let known = self.poly_bounds(&Poly::from(multiple.clone()).plus(zero, -1))?;
        self.learn(&multiple, known)?;
        self.narrow(cell, quotients(known, factor))
    }

    /// `value` less the cited expressions, and the most that those add up to. The least is 0.
    fn less_cited(&self, mut value: Poly, citations: &[Citation]) -> Checked<(Poly, i128)> {
        require(citations.len() <= MAX_CITATIONS, "a lemma cites too much")?;
        let mut slack = 0;
        for &Citation { relation, shift } in citations {
            let cited = self.relations.get(relation).and_then(Option::as_ref).filter(|_| shift < 64);
            let (cited, most) = cited.ok_or("a lemma cites what is no equation or range")?;
            require(cannot_wrap(self.poly_bounds(cited)?, [0, *most]), WRAPS)?;
            value = value.plus(cited, -(1 << shift));
            slack += most << shift;
        }
        Ok((value, slack))
    }

    pub fn bounds_given(&self, value: &Expr, citations: &[Citation]) -> Checked<Interval> {
        let (rest, slack) = self.less_cited(value.clone().into(), citations)?;
        sum(self.poly_bounds(&rest)?, [0, slack]).ok_or(WRAPS)
    }

    /// Shows that a value made of integers is a multiple of `2^bits`.
    pub fn divides(&self, bits: u32, value: Poly, citations: &[Citation]) -> Checked {
        let (rest, slack) = self.less_cited(value, citations)?;
        self.row.spend(rest.size())?;
        require(slack == 0 && rest.expand(1 << bits).is_empty(), "the cited equations do not add up to the claim")
    }

    /// Shows that a value made of integers is zero, as a sum of multiples of equations.
    pub fn follows(&self, mut value: Poly, multiples: &[(usize, i64)]) -> Checked {
        require(multiples.len() <= MAX_MULTIPLES, "a lemma cites too much")?;
        for &(relation, times) in multiples {
            let Some(Some((zero, 0))) = self.relations.get(relation) else { return Err("a lemma cites no equation") };
            require(cannot_wrap(self.poly_bounds(zero)?, [0, 0]), WRAPS)?;
            self.row.spend(value.linear.terms.len() + zero.size())?;
            value = value.plus(zero, -i128::from(times));
        }
        self.row.spend(value.size())?;
        require(value.is_always_zero(), "the cited equations do not add up to the claim")
    }

    /// Tries every case, if the values depend on one cell at most and it has two values at most.
    pub fn always<const N: usize>(&self, values: [&Expr; N], holds: impl Fn([i128; N]) -> bool) -> bool {
        let mut cells = values.iter().flat_map(|value| &value.terms).map(|term| term.0);
        let cases = match cells.next() {
            None => Some([0, 0]),
            Some(first) => self.ranges.get(&first).copied().filter(|_| cells.all(|cell| cell == first)),
        };
        let case = |x: i128| {
            let at = |value: &Expr| value.terms.first().map_or(0, |term| term.1 * x) + value.constant;
            holds(values.map(at))
        };
        cases.is_some_and(|[low, high]| high - low <= 1 && case(low) && case(high))
    }
}
