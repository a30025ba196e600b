//! Non-negative least squares, for a few weights and a few observations.

/// The counts are nearly in proportion to each other, so the descent is slow, and each sweep is next to free.
const SWEEPS: usize = 200_000;

#[derive(Clone, Copy)]
pub struct Observation<const N: usize> {
    pub counts: [f64; N],
    pub seconds: f64,
}

impl<const N: usize> Observation<N> {
    pub fn predicted_over_real(&self, weights: &[f64; N]) -> f64 {
        self.counts.iter().zip(weights).map(|(count, weight)| count * weight).sum::<f64>() / self.seconds
    }
}

/// The seconds for one of each count that give the least sum of squared relative errors, by coordinate descent.
pub fn fit<const N: usize>(observations: &[Observation<N>]) -> [f64; N] {
    let mut weights = [0.0; N];
    for index in (0..N).cycle().take(N * SWEEPS) {
        let (mut slope, mut curvature) = (0.0, 0.0);
        for observation in observations {
            let rate = observation.counts[index] / observation.seconds;
            slope += rate * (observation.predicted_over_real(&weights) - 1.0);
            curvature += rate * rate;
        }
        if curvature > 0.0 {
            weights[index] = (weights[index] - slope / curvature).max(0.0);
        }
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    fn observed(weights: [f64; 3]) -> [Observation<3>; 5] {
        let all = [[9e7, 1e7, 1.0], [4e7, 2e7, 1.0], [2e8, 6e7, 3.0], [5e6, 2e6, 1.0], [1e8, 5e7, 4.0]];
        all.map(|counts| Observation {
            counts,
            seconds: Observation { counts, seconds: 1.0 }.predicted_over_real(&weights),
        })
    }

    #[test]
    fn exact_times_give_their_weights_back() {
        let weights = [7e-8, 4e-7, 2.5];
        let fitted = fit(&observed(weights));
        assert!(fitted.iter().zip(weights).all(|(fitted, real)| (fitted / real - 1.0).abs() < 1e-6), "{fitted:?}");
    }

    #[test]
    fn a_weight_that_would_be_negative_is_zero_and_the_others_make_up_for_it() {
        let observations = observed([7e-8, 4e-7, -0.1]);
        let fitted = fit(&observations);
        assert_eq!(fitted[2], 0.0);
        let error =
            |weights| observations.iter().map(|one| (one.predicted_over_real(weights) - 1.0).powi(2)).sum::<f64>();
        assert!(error(&fitted) < error(&[7e-8, 4e-7, 0.0]));
    }
}
