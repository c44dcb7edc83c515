//! Monotone bounds on `pₙ²`, cheap at any degree.

use crate::pair::Argument;
use crate::schedule::Kind;
use crate::{Jacobi, Rates, Residual, Schedule};

/// The highest degree that is flattened when a closed form could serve instead.
const FLATTEN_BY_CHOICE: u64 = 256;
/// The highest degree that is flattened at all: the cost grows as its square.
const FLATTEN_LIMIT: u64 = 20_000;

impl Schedule {
    /// Whether [`Residual::ceiling`] has a closed form. If not, its cost grows as the square of the step.
    pub fn has_envelope(&self) -> bool {
        matches!(self.kind, Kind::Constant { .. } | Kind::Jacobi(_))
    }

    /// For constant rates, the eigenvalue up to which every `pₙ` is positive and falls with both
    /// `n` and λ. Above it the error oscillates.
    pub fn critical_eigenvalue(&self) -> Option<f64> {
        let Rates { alpha, beta } = self.constant_rates()?;
        let root = 1.0 + if self.update.is_nesterov() { beta } else { beta.sqrt() };
        Some(((1.0 - beta) / root).powi(2) / alpha)
    }

    /// For constant rates, the factor by which the slowest oscillation shrinks in a step, for
    /// eigenvalues up to `lambda_max`. It is 0 if none oscillates.
    pub fn ripple_radius(&self, lambda_max: f64) -> Option<f64> {
        let Rates { alpha, beta } = self.constant_rates()?;
        if self.critical_eigenvalue()? >= lambda_max {
            return Some(0.0);
        }
        // The larger root of one step's characteristic polynomial peaks at an end of the range.
        let shrink = 1.0 - alpha * lambda_max;
        let (at_critical, half_sum, product) = if self.update.is_nesterov() {
            (2.0 * beta / (1.0 + beta), 0.5 * (1.0 + beta) * shrink, beta * shrink)
        } else {
            (beta.sqrt(), 0.5 * (shrink + beta), beta)
        };
        let discriminant = half_sum * half_sum - product;
        let at_top =
            if discriminant > 0.0 { half_sum.abs() + discriminant.sqrt() } else { product.sqrt() };
        Some(at_critical.max(at_top))
    }
}

impl Residual<'_> {
    /// For each point, an upper bound on `pₙ²` over [point, `lambda_max`].
    ///
    /// `None` beyond step 20,000, except for constant rates and the Jacobi schedule.
    pub fn ceiling(self, points: &[f64], lambda_max: f64) -> Option<Vec<f64>> {
        match self.schedule.kind {
            Kind::Constant { .. } if self.steps > FLATTEN_BY_CHOICE => {
                let (critical, ripple) =
                    (self.schedule.critical_eigenvalue()?, self.ripple(lambda_max)?);
                let bound =
                    |(&at, p): (&f64, f64)| if at <= critical { ripple.max(p * p) } else { ripple };
                Some(points.iter().zip(self.values(points)).map(bound).collect())
            }
            Kind::Jacobi(family) if self.steps > FLATTEN_BY_CHOICE => {
                Some(self.sonin(family, points, lambda_max))
            }
            _ => (self.steps <= FLATTEN_LIMIT).then(|| self.flattened(lambda_max).values(points)),
        }
    }

    /// For each of the ascending points, a lower bound on `pₖ²` over [0, point] for all `k ≤ n`.
    pub fn floor(self, points: &[f64]) -> Vec<f64> {
        // While p₁, …, pₙ are all positive, each ratio pₖ₊₁/pₖ is at most 1 and falls with λ.
        let inside = points.partition_point(|&at| self.before_first_root(at));
        let mut bounds: Vec<f64> = self.values(&points[..inside]).iter().map(|p| p * p).collect();
        bounds.resize(points.len(), 0.0);
        bounds
    }

    /// For constant rates, an upper bound on `pₙ²` between the critical eigenvalue and `lambda_max`.
    pub fn ripple(self, lambda_max: f64) -> Option<f64> {
        let (radius, n) = (self.schedule.ripple_radius(lambda_max)?, self.steps as f64);
        // With t₁, t₂ the roots of one step's characteristic polynomial,
        // pₙ = t₁ⁿ + t₂ (1 − t₁) Σ t₁ᵏ t₂ⁿ⁻¹⁻ᵏ.
        let terms = if self.schedule.constant_rates()?.beta == 0.0 {
            1.0
        } else {
            1.0 + n * (1.0 + radius)
        };
        Some(if radius == 0.0 { 0.0 } else { (terms * radius.powf(n)).powi(2) })
    }

    /// For constant rates, an upper bound on `|pₖ(z)|²` for all `k ≤ n`, at a complex point `(re, im)`.
    pub fn peak(self, z: (f64, f64)) -> Option<f64> {
        let Rates { alpha, beta } = self.schedule.constant_rates()?;
        let first = (1.0 - alpha * z.0, -alpha * z.1);
        let (half_sum, product) = if self.schedule.update.is_nesterov() {
            let half = 0.5 * (1.0 + beta);
            ((half * first.0, half * first.1), (beta * first.0, beta * first.1))
        } else {
            ((0.5 * (first.0 + beta), 0.5 * first.1), (beta, 0.0))
        };
        // The roots are h ± √d, and the larger has the square |h|² + |d| + 2|Re(h̄ √d)|.
        let square = Argument::complex(z).times(half_sum, half_sum);
        let d = (square.0 - product.0, square.1 - product.1);
        let [h2, size] = [square, d].map(|(re, im)| re.hypot(im));
        let cross = (2.0 * (h2 * size + square.0 * d.0 + square.1 * d.1)).abs().sqrt();
        // Roots that nearly meet are known only to the root of the rounding.
        let (radius, n) = (((h2 + size + cross).sqrt() + 1e-7).max(1.0), self.steps as f64);
        Some(((1.0 + n * (radius + first.0.hypot(first.1))) * radius.powf(n)).powi(2))
    }

    fn before_first_root(self, lambda: f64) -> bool {
        if let Some(critical) = self.schedule.critical_eigenvalue() {
            // Oscillation reaches its first zero late only very close to the critical eigenvalue.
            if lambda <= critical || self.steps > 1 << 20 {
                return lambda <= critical;
            }
        }
        let mut state = [1.0, 0.0];
        self.schedule.gains().take(self.steps as usize).all(|gains| {
            let ahead = state[0] + gains.ahead * state[1];
            state = gains.step(lambda, state);
            state[0] > 0.0 && ahead > 0.0
        })
    }

    /// How large the error at `lambda` has grown at its worst, in the mean square, if every step adds a
    /// random one of size 1. A stretch of unstable rates makes it huge, even where `pₙ` is tiny.
    pub fn amplification(self, lambda: f64) -> f64 {
        // The error and the velocity have the covariance [[a, b], [b, c]].
        let ([mut a, mut b, mut c], mut worst) = ([0.0; 3], 1.0_f64);
        for gains in self.schedule.gains().take(self.steps as usize) {
            let ([a0, b0], [b1, c1]) = (gains.step(lambda, [a, b]), gains.step(lambda, [b, c]));
            [a, b] = gains.step(lambda, [a0, b1]);
            (a, c) = (a + 1.0, gains.step(lambda, [b0, c1])[1]);
            worst = if a.is_finite() { worst.max(a) } else { f64::INFINITY };
        }
        worst.sqrt()
    }

    /// Sonin's function `S = p² + x(1 − x) (dp/dx)² / (n(n + a + b + 1))`, with `x` the position in
    /// the roots' interval, lies above `p²` and turns only at `x = (a + ½)/(a + b + 1)`.
    fn sonin(self, Jacobi { a, b }: Jacobi, points: &[f64], lambda_max: f64) -> Vec<f64> {
        let (unit, n) = (self.schedule.unit, self.steps as f64);
        let top = lambda_max.min(1.0 / unit);
        let turn = ((a + 0.5) / (a + b + 1.0) / unit).max(0.0).min(top);
        let at: Vec<f64> = [lambda_max, top, turn].iter().chain(points).copied().collect();
        let sonin = |(lambda, (p, slope)): (&f64, (f64, f64))| {
            let x = (lambda * unit).min(1.0);
            let value = p * p + x * (1.0 - x) * (slope / unit).powi(2) / (n * (n + a + b + 1.0));
            if value.is_nan() { f64::INFINITY } else { value }
        };
        let values: Vec<f64> = at.iter().zip(self.slopes(&at)).map(sonin).collect();
        let right = values[0].max(values[1]);
        let bound = |(&at, value): (&f64, &f64)| {
            value.max(right).max(if at < turn { values[2] } else { 0.0 })
        };
        points.iter().zip(&values[3..]).map(bound).collect()
    }
}
