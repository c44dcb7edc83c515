//! The exact power law.

use sr_poly::{Jacobi, Schedule, require};

use crate::{Discrete, Error};

/// The measure with `ρ((0, λ]) = Q λ^ζ` on (0, `λ_max`].
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct PowerLaw {
    zeta: f64,
    q: f64,
    lambda_max: f64,
}

impl PowerLaw {
    /// ζ must be from 1e-9 to 1000, and the other two above 0.
    pub fn new(zeta: f64, q: f64, lambda_max: f64) -> Result<Self, Error> {
        require("zeta", zeta, (1e-9..=1e3).contains(&zeta), "from 1e-9 to 1000")?;
        require("Q", q, q > 0.0, "above 0")?;
        require("lambda_max", lambda_max, lambda_max > 0.0, "above 0")?;
        let law = Self { zeta, q, lambda_max };
        Error::check_range("Q lambda_max^zeta", law.mass().max(f64::MIN_POSITIVE))?;
        Ok(law)
    }

    /// The exponent ζ.
    pub fn zeta(self) -> f64 {
        self.zeta
    }

    /// The constant Q.
    pub fn q(self) -> f64 {
        self.q
    }

    /// Where the measure ends.
    pub fn lambda_max(self) -> f64 {
        self.lambda_max
    }

    /// The total mass, `Q λ_max^ζ`.
    pub fn mass(self) -> f64 {
        self.cumulative(self.lambda_max)
    }

    /// `ρ((0, λ])`.
    pub fn cumulative(self, lambda: f64) -> f64 {
        self.q * lambda.clamp(0.0, self.lambda_max).powf(self.zeta)
    }

    /// The Gauss rule that gives every schedule's loss exactly up to step `steps`.
    pub fn quadrature(self, steps: usize) -> Result<Discrete, Error> {
        let rule = Jacobi::new(self.zeta - 1.0, 0.0)?.unit_gauss(steps + 1);
        let mass = self.mass();
        Discrete::new(
            rule.nodes.iter().zip(&rule.weights).map(|(x, w)| (x * self.lambda_max, w * mass)),
        )
    }

    /// The loss at each of the steps `0..=steps`: equation (29). The cost grows as `steps²`.
    pub fn loss_curve(self, schedule: &Schedule, steps: usize) -> Result<Vec<f64>, Error> {
        Ok(self.quadrature(steps)?.loss_curve(schedule, steps))
    }
}
