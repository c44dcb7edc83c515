//! Values, roots and Gauss weights of a classical family, from its recurrence and its differential
//! equation.

use crate::Rates;
use crate::scaled::{self, State};
use crate::wide::Wide;

/// At a point, the coefficients of `σp″ + τp′ + κp = 0`.
pub(crate) struct Equation {
    pub sigma: f64,
    pub tau: f64,
    pub kappa: f64,
}

/// A family in the variable that is 0 at one end of its interval, scaled to `pₙ(0) = 1`.
pub(crate) trait Classical: Copy {
    /// The first `n` steps of the recurrence.
    fn rates(self, n: usize) -> Vec<Rates>;

    /// `pₙ′(x)`, in the units of the state.
    fn slope(self, n: f64, x: f64, state: State) -> f64;

    /// The equation that `pₙ` satisfies.
    fn equation(self, n: f64, x: f64) -> Equation;

    /// `factor · pₙ` at each point.
    fn multiples(self, n: usize, points: &[f64], factor: Wide) -> Vec<f64> {
        scaled::run(&self.rates(n), points, |state| {
            (Wide::new(state.p, state.exponent) * factor).rounded()
        })
    }

    /// The roots of `pₙ` that Newton's method finds from some guesses, if it settles, and their Gauss
    /// weights up to a common factor. These are `1/(σp′²)`, which is accurate however small it is.
    fn polished(self, n: usize, mut roots: Vec<f64>) -> Option<(Vec<f64>, Vec<Wide>)> {
        let (rates, n) = (self.rates(n), n as f64);
        let mut weights = vec![Wide::default(); roots.len()];
        let mut open: Vec<usize> = (0..roots.len()).collect();
        // An eigensolver may round a tiny root to 0, where the equation is singular.
        roots.iter_mut().for_each(|root| *root = root.max(f64::EPSILON));
        for _ in 0..12 {
            let points: Vec<f64> = open.iter().map(|&i| roots[i]).collect();
            let mut states = scaled::run(&rates, &points, |state| state).into_iter();
            open.retain(|&i| {
                let (x, state) = (roots[i], states.next().unwrap_or_default());
                let (slope, Equation { sigma, tau, kappa }) =
                    (self.slope(n, x, state), self.equation(n, x));
                // The equation gives p″/p′ near a root. With it the step is third order, and the
                // slope follows the root without another evaluation.
                let (step, bend) = (-state.p / slope, -tau / sigma);
                roots[i] = x + step - 0.5 * bend * step * step;
                let slope = slope * (1.0 + bend * step);
                let sigma_at_root = self.equation(n, roots[i]).sigma;
                weights[i] = Wide::new(1.0 / (sigma_at_root * slope * slope), -2 * state.exponent);
                let settled = step * step * kappa <= 1e-16 * sigma && step.abs() < 1e-3 * roots[i];
                !settled
            });
            if open.is_empty() {
                return Some((roots, weights));
            }
        }
        None
    }
}
