//! AIRs of random expressions that share their parts, as constraints and as messages, and traces that break them.

use std::sync::Arc;

use openvm_stark_backend::interaction::InteractionBuilder;
use openvm_stark_backend::prover::error::LogupZerocheckError;
use openvm_stark_backend::prover::{AirProvingContext, DeviceDataTransporter};
use openvm_stark_backend::{AirRef, PartitionedBaseAir, StarkEngine};
use openvm_stark_sdk::config::baby_bear_poseidon2::F;
use optiprof_device::{Config, Error, Traces};
use p3_air::{Air, AirBuilderWithPublicValues, BaseAir, BaseAirWithPublicValues};
use p3_field::{Algebra, PrimeCharacteristicRing};
use p3_matrix::Matrix;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::airs::random_matrix;
use crate::{Stock, parameters};

const PUBLIC_VALUES: [F; 2] = [F::new(7), F::new(1 << 30)];
const DEGREE: usize = 3;

/// A row is `size` free cells, and a cell for the value of each of `size` expressions.
#[derive(Clone, Copy)]
struct Tangle {
    seed: u64,
    size: usize,
}

impl Tangle {
    /// The same expressions whether the cells are symbols or values.
    fn expressions<E: Algebra<F>>(&self, cells: &[E], public_values: [E; 2]) -> Vec<E> {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let constants = [1, -1, 2, -2, 3, 256].map(|value| E::from(F::from_i32(value)));
        let mut known: Vec<_> = constants.into_iter().chain(public_values).map(|constant| (constant, 0)).collect();
        let constants = known.len();
        known.extend(cells[..self.size].iter().map(|cell| (cell.clone(), 1)));
        for _ in 0..8 * self.size {
            // Each is paired with its degree. Most extend the one before, so that there are long sums.
            let left = if rng.random_bool(0.6) { known.len() - 1 } else { rng.random_range(0..known.len()) };
            let choices = [constants, constants + self.size, known.len()][rng.random_range(0..3)];
            let ((left, a), (right, b)) = (known[left].clone(), known[rng.random_range(0..choices)].clone());
            known.push(match rng.random_range(0..8) {
                0..3 if a + b <= DEGREE => (left * right, a + b),
                3 => (-left, a),
                4 | 5 => (left - right, a.max(b)),
                _ => (left + right, a.max(b)),
            });
        }
        (0..self.size).map(|_| known[rng.random_range(0..known.len())].0.clone()).collect()
    }

    fn trace(&self, log_height: usize) -> AirProvingContext<optiprof_device::Backend> {
        let mut trace = random_matrix(&mut ChaCha8Rng::seed_from_u64(self.seed), 1 << log_height, 2 * self.size);
        for row in trace.rows_mut() {
            let values = self.expressions(row, PUBLIC_VALUES);
            row[self.size..].copy_from_slice(&values);
        }
        AirProvingContext::simple(trace, PUBLIC_VALUES.to_vec())
    }
}

impl BaseAir<F> for Tangle {
    fn width(&self) -> usize {
        2 * self.size
    }
}

impl BaseAirWithPublicValues<F> for Tangle {
    fn num_public_values(&self) -> usize {
        PUBLIC_VALUES.len()
    }
}

impl PartitionedBaseAir<F> for Tangle {}

impl<B: InteractionBuilder<F = F> + AirBuilderWithPublicValues> Air<B> for Tangle {
    fn eval(&self, builder: &mut B) {
        let row: Vec<B::Expr> = builder.main().row(0).unwrap().into_iter().map(Into::into).collect();
        let public_values = [0, 1].map(|index| builder.public_values()[index].into());
        let values = self.expressions(&row, public_values);
        let results = &row[self.size..];
        values.iter().zip(results).for_each(|(value, result)| builder.assert_eq(value.clone(), result.clone()));
        // The first few are also sent, and received as their cells.
        for length in 1..self.size.min(8) {
            let count = if length % 2 == 0 { B::Expr::ONE } else { values[length].clone() };
            builder.push_interaction(length as u16, values[..length].to_vec(), count.clone(), 0);
            builder.push_interaction(length as u16, results[..length].to_vec(), -count, 0);
        }
    }
}

#[test]
fn tangles_of_all_shapes_are_proved_as_openvm_would() {
    for (seed, l_skip) in (0..).zip([4, 2, 3, 4]) {
        let stock = Stock::new(parameters(l_skip, 11 - l_skip, 1, 2, DEGREE));
        let shapes = [(10, 9), (7, 300), (6, 30), (4, 1), (3, 12), (2, 5), (0, 40)];
        let tangles = shapes.map(|(log_height, size)| Tangle { seed: 16 * seed + log_height as u64, size });
        let (key, verifying_key) = stock.keygen(&tangles.map(|tangle| Arc::new(tangle) as AirRef<Config>));
        let key = stock.device().transport_pk_to_device(&key);
        let traces = || Traces::new((0..shapes.len()).map(|air| (air, tangles[air].trace(shapes[air].0))).collect());
        let ours = optiprof_device::prove(&key, traces()).unwrap();
        assert!(ours == stock.prove(&key, traces()).unwrap(), "proofs differ for seed {seed}");
        stock.verify(&verifying_key, &ours).unwrap();
    }
}

#[test]
fn a_wrong_cell_gives_an_error_or_a_proof_that_is_refused() {
    let (stock, tangle) = (Stock::new(parameters(4, 4, 1, 2, DEGREE)), Tangle { seed: 0, size: 24 });
    let (key, verifying_key) = stock.keygen(&[Arc::new(tangle) as AirRef<Config>]);
    let key = stock.device().transport_pk_to_device(&key);
    for result in 0..tangle.size {
        let mut trace = tangle.trace(6);
        trace.common_main.row_mut(2 * result)[tangle.size + result] += F::ONE;
        match optiprof_device::prove(&key, Traces::new(vec![(0, trace)])) {
            Ok(proof) => assert!(result >= 7 && stock.verify(&verifying_key, &proof).is_err(), "result {result}"),
            Err(Error::LogupZerocheck(LogupZerocheckError::NonZeroRootSum)) => assert!(result < 7, "result {result}"),
            Err(error) => panic!("{error}"),
        }
    }
}
