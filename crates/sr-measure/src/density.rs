//! The eigenvalue densities of Pedregosa and Scieur's average-case analysis.

use sr_poly::{Recurrence, Schedule, require};

use crate::Error;

/// A probability density of eigenvalues whose optimal schedule is known in closed form.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Density {
    /// Uniform on [low, high].
    Uniform { low: f64, high: f64 },
    /// `e^(−λ/mean)/mean`.
    Exponential { mean: f64 },
    /// The law of `JᵀJ`, where `J` has `ratio` times as many rows as columns, and independent entries whose variance is
    /// `variance` over the number of columns. Its support is the interval between `σ²(1 ∓ √r)²`, with an atom of
    /// `1 − r` at 0 if `r < 1`.
    MarchenkoPastur { ratio: f64, variance: f64 },
}

impl Density {
    /// The Marchenko–Pastur law with this mean whose support ends at `high`.
    pub fn marchenko_pastur(mean: f64, high: f64) -> Result<Self, Error> {
        require("mean", mean, mean > 0.0 && mean < high, "above 0 and below lambda_max")?;
        let variance = (high.sqrt() - mean.sqrt()).powi(2);
        Ok(Self::MarchenkoPastur { ratio: mean / variance, variance })
    }

    /// The exponential law for a matrix of this size, mean eigenvalue and largest eigenvalue.
    ///
    /// The method's error grows like `e^(λ/2·mean)` before it falls. So if the largest eigenvalue is
    /// too far out for such a law, the mean is raised until it fits.
    pub fn exponential(mean: f64, high: f64, size: usize) -> Self {
        Self::Exponential { mean: mean.max(high / ((size as f64).ln() + 5.0)) }
    }

    /// The schedule with the least expected error at every step.
    pub fn schedule(self) -> Result<Schedule, Error> {
        Ok(match self {
            Self::Uniform { low, high } => Schedule::uniform(low, high)?,
            Self::Exponential { mean } => Schedule::exponential(mean)?,
            Self::MarchenkoPastur { ratio, variance } => {
                require("ratio", ratio, ratio > 0.0, "above 0")?;
                require("variance", variance, variance > 0.0, "above 0")?;
                Schedule::marchenko_pastur(
                    variance * ratio,
                    variance * (1.0 + ratio.sqrt()).powi(2),
                )?
            }
        })
    }

    /// `E‖xₙ − x*‖²/‖x₀ − x*‖²` under the optimal schedule at steps `0..=steps`, for an isotropic `x₀ − x*`.
    pub fn expected_error(self, steps: usize) -> Result<Vec<f64>, Error> {
        self.schedule()?;
        if let Self::MarchenkoPastur { ratio, .. } = self {
            // πₖ(0)² = rᵏ. The recurrence would lose that to rounding where it decays.
            let add = |sum: &mut f64, _| Some(1.0 / std::mem::replace(sum, 1.0 + ratio * *sum));
            return Ok((0..=steps).scan(1.0, add).collect());
        }
        Ok(self.recurrence(steps)?.christoffel(0.0).collect())
    }

    /// The first `n` terms of the density's recurrence, which give its Gauss rules.
    pub fn recurrence(self, n: usize) -> Result<Recurrence, Error> {
        let term = |k: f64| match self {
            Self::Uniform { low, high } => {
                (low.midpoint(high), 0.5 * (high - low) / (4.0 - (k + 1.0).powi(-2)).sqrt())
            }
            Self::Exponential { mean } => (mean * (2.0 * k + 1.0), mean * (k + 1.0)),
            Self::MarchenkoPastur { ratio, variance } => {
                (variance * (ratio + k.min(1.0)), variance * ratio.sqrt())
            }
        };
        Ok(Recurrence::new((0..n).map(|k| term(k as f64)))?)
    }
}
