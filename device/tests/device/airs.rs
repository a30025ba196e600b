//! A family of AIRs that between them use all that the proof system offers, and traces that satisfy them.

use openvm_stark_backend::PartitionedBaseAir;
use openvm_stark_backend::air_builders::PartitionedAirBuilder;
use openvm_stark_backend::interaction::InteractionBuilder;
use openvm_stark_sdk::config::baby_bear_poseidon2::F;
use p3_air::{Air, AirBuilder, AirBuilderWithPublicValues, BaseAir, BaseAirWithPublicValues, PairBuilder};
use p3_field::PrimeCharacteristicRing;
use p3_matrix::Matrix;
use p3_matrix::dense::RowMajorMatrix;
use rand::Rng;

/// The rows of the ledger, each of which takes the amounts that were sent under its number.
pub const ACCOUNTS: usize = 8;
const LEDGER_BUS: u16 = 0;
const ECHO_BUS: u16 = 3;

// The columns of a sample. Those from `FREE` on are random.
const PRODUCT: usize = 0;
const SUM: usize = 1;
const MIXED: usize = 2;
const ACCOUNT: usize = 3;
const FREE: usize = 4;

#[derive(Clone, Debug)]
pub struct Sample {
    pub height: usize,
    pub free_columns: usize,
    /// `PRODUCT` is a product of so many free cells. At 0 it is unconstrained.
    pub degree: usize,
    /// `SUM` adds up a column, from one public value in the first row to another in the last.
    pub rotates: bool,
    /// `MIXED` is the sum of all cells that the preprocessed and cached traces have in its row.
    pub preprocessed: Option<RowMajorMatrix<F>>,
    pub cached: Vec<RowMajorMatrix<F>>,
    /// So many of the free columns are amounts that go to the ledger.
    pub payments: usize,
    /// The length of a message that the AIR both sends and receives, if not 0.
    pub echo: usize,
}

pub fn random_matrix(rng: &mut impl Rng, height: usize, width: usize) -> RowMajorMatrix<F> {
    RowMajorMatrix::new((0..height * width).map(|_| F::from_u32(rng.random())).collect(), width)
}

impl Sample {
    pub fn random(rng: &mut impl Rng, log_height: usize, max_degree: usize) -> Self {
        let height = 1 << log_height;
        let free_columns = if rng.random_bool(0.2) { rng.random_range(12..70) } else { rng.random_range(1..12) };
        let mut widths: Vec<usize> = (0..3).map(|_| rng.random_range(1..20)).collect();
        let preprocessed = rng.random_bool(0.2).then(|| random_matrix(rng, height, widths[0]));
        widths.retain(|_| rng.random_bool(0.1));
        Self {
            height,
            free_columns,
            degree: rng.random_range(0..=max_degree),
            rotates: rng.random(),
            preprocessed,
            cached: widths.into_iter().map(|width| random_matrix(rng, height, width)).collect(),
            payments: rng.random_range(0..6),
            echo: if rng.random() { rng.random_range(1..10) } else { 0 },
        }
    }

    fn free<T: Clone>(&self, row: &[T], index: usize) -> T {
        row[FREE + index % self.free_columns].clone()
    }

    /// The trace and the public values. What it pays is added to `ledger`.
    pub fn fill(&self, rng: &mut impl Rng, ledger: &mut [F; ACCOUNTS]) -> (RowMajorMatrix<F>, Vec<F>) {
        let mut trace = random_matrix(rng, self.height, BaseAir::width(self));
        let mut sums = vec![trace.values[SUM]];
        for (index, row) in trace.rows_mut().enumerate() {
            row[PRODUCT] = (0..self.degree).map(|factor| self.free(row, factor)).product();
            row[SUM] = sums[index];
            sums.push(row[SUM] + row[FREE]);
            row[MIXED] = self.preprocessed.iter().chain(&self.cached).flat_map(|side| side.row(index).unwrap()).sum();
            let account = rng.random_range(0..ACCOUNTS);
            row[ACCOUNT] = F::from_usize(account);
            ledger[account] += (0..self.payments).map(|payment| self.free(row, payment)).sum::<F>();
        }
        (trace, if self.rotates { vec![sums[0], sums[self.height - 1]] } else { Vec::new() })
    }
}

impl BaseAir<F> for Sample {
    fn width(&self) -> usize {
        FREE + self.free_columns
    }

    fn preprocessed_trace(&self) -> Option<RowMajorMatrix<F>> {
        self.preprocessed.clone()
    }
}

impl BaseAirWithPublicValues<F> for Sample {
    fn num_public_values(&self) -> usize {
        if self.rotates { 2 } else { 0 }
    }
}

impl PartitionedBaseAir<F> for Sample {
    fn cached_main_widths(&self) -> Vec<usize> {
        self.cached.iter().map(|cached| cached.width).collect()
    }
}

fn row<B: AirBuilder>(matrix: &B::M, index: usize) -> Vec<B::Expr> {
    matrix.row(index).unwrap().into_iter().map(Into::into).collect()
}

impl<B> Air<B> for Sample
where
    B: InteractionBuilder<F = F> + PartitionedAirBuilder + PairBuilder + AirBuilderWithPublicValues,
{
    fn eval(&self, builder: &mut B) {
        let (local, next) = (row::<B>(builder.common_main(), 0), row::<B>(builder.common_main(), 1));
        if self.degree > 0 {
            let product: B::Expr = (0..self.degree).map(|factor| self.free(&local, factor)).product();
            builder.assert_eq(local[PRODUCT].clone(), product);
        }
        if self.rotates {
            let (first, last) = (builder.public_values()[0], builder.public_values()[1]);
            builder.when_first_row().assert_eq(local[SUM].clone(), first);
            builder.when_transition().assert_eq(next[SUM].clone(), local[SUM].clone() + local[FREE].clone());
            builder.when_last_row().assert_eq(local[SUM].clone(), last);
        }
        let (other, other_index) = if self.rotates { (&next, 1) } else { (&local, 0) };
        let mut sides: Vec<_> = builder.cached_mains().iter().flat_map(|side| row::<B>(side, other_index)).collect();
        sides.extend(self.preprocessed.iter().flat_map(|_| row::<B>(&builder.preprocessed(), other_index)));
        if !sides.is_empty() {
            builder.assert_eq(other[MIXED].clone(), sides.into_iter().sum::<B::Expr>());
        }
        for payment in 0..self.payments {
            builder.push_interaction(LEDGER_BUS, [local[ACCOUNT].clone()], self.free(&local, payment), 0);
        }
        if self.echo > 0 {
            for (row, sign) in [(&local, F::ONE), (other, F::NEG_ONE)] {
                let field = |index: usize| match index % 3 {
                    0 => self.free(row, index),
                    1 => self.free(row, index) * row[SUM].clone() - F::TWO,
                    _ => F::from_usize(index).into(),
                };
                builder.push_interaction(ECHO_BUS, (0..self.echo).map(field), row[ACCOUNT].clone() * sign, 0);
            }
        }
    }
}

/// Its rows are an account and the sum of what was paid to it.
pub struct Ledger;

impl BaseAir<F> for Ledger {
    fn width(&self) -> usize {
        2
    }
}

impl BaseAirWithPublicValues<F> for Ledger {}
impl PartitionedBaseAir<F> for Ledger {}

impl<B: InteractionBuilder<F = F>> Air<B> for Ledger {
    fn eval(&self, builder: &mut B) {
        let local = row::<B>(&builder.main(), 0);
        builder.push_interaction(LEDGER_BUS, [local[0].clone()], -local[1].clone(), 0);
    }
}
