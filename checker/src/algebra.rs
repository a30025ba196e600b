//! Exact expressions of cells. Inputs are small enough that nothing here overflows.

use std::ops::{Add, Mul, Sub};

use optiprof_chip::{Linear, MAX_COEFFICIENT, MAX_PRODUCTS, MAX_TERMS, Polynomial, Slot};

use crate::{Checked, require};

pub const P: i128 = optiprof_program::P as i128;
pub const WORD: i128 = 1 << 32;

const MAX_MONOMIALS: usize = 1 << 16;
/// So many monomials of this size add up to far less than 2^126.
const EXACT_BITS: u32 = 100;

/// Terms are sorted and none is zero, so equal expressions compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr {
    pub terms: Vec<(Slot, i128)>,
    pub constant: i128,
}

#[derive(Clone, Debug, Default)]
pub struct Poly {
    pub linear: Expr,
    pub products: Vec<[Expr; 2]>,
    pub cubes: Vec<[Expr; 3]>,
}

/// A polynomial's coefficients, by monomial. `None` is the factor 1.
pub type Expansion = Vec<([Option<Slot>; 3], i128)>;

/// The residue nearest to zero.
pub fn reduce(value: i128, modulus: i128) -> i128 {
    if value.abs() < (modulus + 1) / 2 { value } else { (value + modulus / 2).rem_euclid(modulus) - modulus / 2 }
}

fn collected<K: Ord + Copy>(mut terms: Vec<(K, i128)>, finish: impl Fn(i128) -> i128) -> Vec<(K, i128)> {
    terms.sort_by_key(|term| term.0);
    let sums = terms.chunk_by(|a, b| a.0 == b.0).map(|like| (like[0].0, finish(like.iter().map(|term| term.1).sum())));
    sums.filter(|term| term.1 != 0).collect()
}

impl Expr {
    pub fn read(linear: &Linear) -> Checked<Self> {
        let mut numbers = linear.terms.iter().map(|term| term.1).chain([linear.constant]);
        let fits = linear.terms.len() <= MAX_TERMS && numbers.all(|number| number.unsigned_abs() < MAX_COEFFICIENT);
        require(fits, "an expression is oversized")?;
        let terms = linear.terms.iter().map(|&(cell, factor)| (cell, factor.into())).collect();
        Ok(Self::new(terms, linear.constant.into()))
    }

    pub fn read_all(linears: &[Linear]) -> Checked<Vec<Self>> {
        linears.iter().map(Self::read).collect()
    }

    pub fn new(terms: Vec<(Slot, i128)>, constant: i128) -> Self {
        Self { terms: collected(terms, |sum| sum), constant }
    }

    pub fn weighted<'a>(parts: impl IntoIterator<Item = (&'a Self, i128)>) -> Self {
        let (mut terms, mut constant) = (Vec::new(), 0);
        for (part, weight) in parts {
            terms.extend(part.terms.iter().map(|&(cell, factor)| (cell, factor * weight)));
            constant += part.constant * weight;
        }
        Self::new(terms, constant)
    }

    /// The integer with these bytes, lowest first.
    pub fn from_bytes(bytes: &[Self]) -> Self {
        Self::weighted(bytes.iter().zip((0..).step_by(8)).map(|(byte, shift)| (byte, 1 << shift)))
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn is(&self, constant: i128) -> bool {
        self.as_constant() == Some(constant)
    }

    pub fn modulo(&self, modulus: i128) -> Self {
        let terms = self.terms.iter().map(|&(cell, factor)| (cell, reduce(factor, modulus)));
        Self { terms: terms.filter(|term| term.1 != 0).collect(), constant: reduce(self.constant, modulus) }
    }

    /// Whether the two are the same word, whatever integers their cells are.
    pub fn is_congruent(&self, other: &Self) -> bool {
        (self - other).modulo(WORD).is(0)
    }
}

impl Poly {
    pub fn read(polynomial: &Polynomial) -> Checked<Self> {
        let products = polynomial.products.iter().map(|[a, b]| Ok([Expr::read(a)?, Expr::read(b)?]));
        let cubes = polynomial.cubes.iter().map(|(weight, [a, b, c])| {
            Ok([&Expr::read(a)? * reduce((*weight).into(), P), Expr::read(b)?, Expr::read(c)?])
        });
        let (products, cubes) = (products.collect::<Checked<_>>()?, cubes.collect::<Checked<_>>()?);
        let read = Self { linear: Expr::read(&polynomial.linear)?, products, cubes };
        require(read.factors().count() <= MAX_PRODUCTS && read.size() <= MAX_MONOMIALS, "a polynomial is oversized")?;
        Ok(read)
    }

    /// `linear + a * b`.
    pub fn new(linear: Expr, a: &Expr, b: &Expr) -> Self {
        Self { linear, products: vec![[a.clone(), b.clone()]], cubes: Vec::new() }
    }

    /// Zero for 0 and 1 alone.
    pub fn boolean(value: &Expr) -> Self {
        Self::new(0.into(), value, &(value + -1))
    }

    pub fn plus(mut self, other: &Self, weight: i128) -> Self {
        self.linear = Expr::weighted([(&self.linear, 1), (&other.linear, weight)]);
        self.products.extend(other.products.iter().map(|[a, b]| [a * weight, b.clone()]));
        self.cubes.extend(other.cubes.iter().map(|[a, b, c]| [a * weight, b.clone(), c.clone()]));
        self
    }

    /// `None` if its degree would be above 3.
    pub fn times(&self, other: &Self) -> Option<Self> {
        let (higher, lower) = if self.factors().next().is_some() { (self, other) } else { (other, self) };
        (higher.cubes.is_empty() && lower.factors().next().is_none()).then(|| Self {
            cubes: higher.products.iter().map(|[a, b]| [a.clone(), b.clone(), lower.linear.clone()]).collect(),
            ..Self::new(0.into(), &higher.linear, &lower.linear)
        })
    }

    /// Those of each product and cube.
    fn factors(&self) -> impl Iterator<Item = &[Expr]> {
        self.products.iter().map(|factors| &factors[..]).chain(self.cubes.iter().map(|factors| &factors[..]))
    }

    /// The work of [`Self::expand`].
    pub fn size(&self) -> usize {
        let size = |factors: &[Expr]| factors.iter().map(|factor| factor.terms.len() + 1).product::<usize>();
        self.linear.terms.len() + self.factors().map(size).sum::<usize>()
    }

    /// Over the integers. One with numbers too large to multiply out is not.
    pub fn is_always_zero(&self) -> bool {
        let bits = |expr: &Expr| {
            let numbers = expr.terms.iter().map(|term| term.1).chain([expr.constant]);
            i128::BITS - numbers.fold(0, |all, number| all | number.abs()).leading_zeros()
        };
        let fits = |factors: &[Expr]| factors.iter().map(bits).sum::<u32>() <= EXACT_BITS;
        self.size() <= MAX_MONOMIALS
            && bits(&self.linear) <= EXACT_BITS
            && self.factors().all(fits)
            && self.expand(1 << 126).is_empty()
    }

    /// Multiplied out, for a modulus of 2^64 at most, or for numbers that stay below the modulus.
    pub fn expand(&self, modulus: i128) -> Expansion {
        let terms = |expr: &Expr| -> Vec<_> {
            let all = expr.terms.iter().map(|&(cell, factor)| (Some(cell), factor)).chain([(None, expr.constant)]);
            all.map(|(cell, factor)| (cell, reduce(factor, modulus))).collect()
        };
        let mut monomials = Vec::new();
        for factors in [std::slice::from_ref(&self.linear)].into_iter().chain(self.factors()) {
            let mut product = vec![([None; 3], 1)];
            for factor in factors.iter().map(terms) {
                let times = |&([_, x, y], left): &([_; 3], i128)| {
                    factor.iter().map(move |&(cell, right)| {
                        let mut cells = [cell, x, y];
                        cells.sort_unstable();
                        (cells, reduce(left * right, modulus))
                    })
                };
                product = product.iter().flat_map(times).collect();
            }
            monomials.extend(product);
        }
        collected(monomials, |sum| reduce(sum, modulus))
    }
}

impl From<i128> for Expr {
    fn from(constant: i128) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<Slot> for Expr {
    fn from(cell: Slot) -> Self {
        Self { terms: vec![(cell, 1)], constant: 0 }
    }
}

impl From<Expr> for Poly {
    fn from(linear: Expr) -> Self {
        Self { linear, ..Self::default() }
    }
}

impl Add<i128> for &Expr {
    type Output = Expr;

    fn add(self, constant: i128) -> Expr {
        Expr { terms: self.terms.clone(), constant: self.constant + constant }
    }
}

impl Sub for &Expr {
    type Output = Expr;

    fn sub(self, other: Self) -> Expr {
        Expr::weighted([(self, 1), (other, -1)])
    }
}

impl Mul<i128> for &Expr {
    type Output = Expr;

    fn mul(self, factor: i128) -> Expr {
        Expr::weighted([(self, factor)])
    }
}
