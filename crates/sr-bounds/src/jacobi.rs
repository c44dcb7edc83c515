//! Jacobi schedules: from Proposition 4.5 to Theorem 4.9.

use std::f64::consts::PI;

use sr_measure::PowerLaw;
use sr_poly::{Family, Jacobi, Schedule};

use crate::error::assume;
use crate::prediction::power;
use crate::special::{incomplete_beta, ln_factorial, ln_gamma_ratio};
use crate::worst_case::largest_loss;
use crate::{Curve, Error, Prediction, power_law_loss};

/// The last step of scheduled gradient descent's last new block.
const LAST_BLOCK_END: u64 = 65_535;

/// Proposition 4.7: `C_ζ`, by which flattening can raise a Jacobi schedule's loss on the power law.
pub fn flattening_constant(zeta: f64) -> f64 {
    if zeta >= 1.0 { (zeta + 1.0).powi(2) } else { 2.0 + 2.0 / zeta }
}

/// `C[ρ]` of Theorem 4.6 for the measure on [0, 1] with this smooth cumulative mass. The supremum is
/// taken over a grid of intervals, so the result approaches the constant from below.
pub fn flattening_constant_of(cumulative: impl Fn(f64) -> f64) -> f64 {
    let rule = Family::Legendre.gauss(48);
    let grid: Vec<f64> = [0.0]
        .into_iter()
        .chain((5..30).rev().map(|k| 0.5_f64.powi(k)))
        .chain((1..=16).map(|i| f64::from(i) / 16.0))
        .collect();
    let on = |x: f64, y: f64| {
        // The moments of the position t in [x, y], by parts. With t = s⁴ a power law at x is smooth enough.
        let above = |t: f64| {
            (cumulative(y) - cumulative(x + t * (y - x))) / (cumulative(y) - cumulative(x))
        };
        let [mean, second] = [1, 2].map(|k| {
            rule.integrate(|node| {
                let s = 0.5 * (1.0 + node);
                4.0 * s.powi(4 * k - 1) * f64::from(k) * above(s.powi(4))
            })
        });
        // The infimum over the centre c has a closed form on either side.
        second.max(1.0 - 2.0 * mean + second) / (second - mean * mean)
    };
    (0..grid.len())
        .flat_map(|j| (0..j).map(move |i| (i, j)))
        .fold(1.0, |most, (i, j)| most.max(on(grid[i], grid[j])))
}

/// The parameters of a Jacobi schedule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JacobiRates {
    /// The exponents `a` and `b`.
    pub family: Jacobi,
    /// The roots fill `[0, 2λ_max/r]`.
    pub r: f64,
}

impl JacobiRates {
    /// The schedule itself.
    pub fn schedule(self, law: PowerLaw) -> Result<Schedule, Error> {
        Ok(Schedule::jacobi(self.family, self.r, law.lambda_max())?)
    }

    fn assume_exponents(self, result: &'static str) -> Result<(f64, f64), Error> {
        let (a, b) = (self.family.a(), self.family.b());
        assume!(result, a > -0.5 && b > -0.5, "a > -1/2 and b > -1/2, but a = {a} and b = {b}");
        Ok((a, b))
    }

    fn assume_falling_peaks(self, result: &'static str) -> Result<(), Error> {
        let (a, b) = self.assume_exponents(result)?;
        let limit = (2.0 * a + 1.0) / (a + b + 1.0);
        assume!(result, self.r <= limit, "r <= (2a + 1)/(a + b + 1) = {limit}, but r = {}", self.r);
        Ok(())
    }

    /// `R(a, r, ζ)`, for `a > ζ − ½`.
    fn rate_constant(self, zeta: f64) -> f64 {
        let a = self.family.a();
        let ln_beta = ln_factorial(zeta - 1.0) - ln_gamma_ratio(2.0 * (a - zeta) + 1.0, zeta);
        0.5 * zeta
            * (zeta * (2.0 / self.r).ln() + 2.0 * ln_gamma_ratio(a - zeta + 1.0, zeta) + ln_beta)
                .exp()
    }

    /// `C_ζ R Q λ_max^ζ`, under the hypotheses of Corollary 4.8.
    pub(crate) fn worst_constant(self, result: &'static str, law: PowerLaw) -> Result<f64, Error> {
        self.assume_falling_peaks(result)?;
        let (a, zeta) = (self.family.a(), law.zeta());
        assume!(result, a > zeta - 0.5, "a > zeta - 1/2 = {}, but a = {a}", zeta - 0.5);
        Ok(flattening_constant(zeta) * self.rate_constant(zeta) * law.mass())
    }

    /// Proposition 4.5: the loss on the exact power law, and its asymptote. That is `R n^−2ζ` if
    /// `a > ζ − ½`, and of order `n^−(2a+1)` if `a` is less. The case of equality, with its factor
    /// `ln n`, is beyond the paper.
    pub fn on_power_law(self, law: PowerLaw) -> Result<Prediction, Error> {
        let ((a, b), zeta, schedule) =
            (self.assume_exponents("Proposition 4.5")?, law.zeta(), self.schedule(law)?);
        assume!("Proposition 4.5", self.r < 2.0, "r < 2, but r = {}", self.r);
        let k = law.mass() * zeta * (zeta * (2.0 / self.r).ln() + 2.0 * ln_factorial(a)).exp()
            / (4.0 * PI);
        let deficit = zeta - a - 0.5;
        let (constant, exponent) = match deficit {
            _ if deficit.abs() <= 1e-12 => (2.0 * k, 2.0 * zeta),
            ..0.0 => (law.mass() * self.rate_constant(zeta), 2.0 * zeta),
            _ => (k * incomplete_beta(0.5 * self.r, deficit, 0.5 - b), 2.0 * a + 1.0),
        };
        let logarithmic =
            move |n: f64| if n > 1.0 { constant * n.powf(-exponent) * n.ln() } else { f64::NAN };
        Ok(Prediction {
            exact: Curve::partial(move |step| power_law_loss(law, &schedule, step)),
            asymptote: if deficit.abs() <= 1e-12 {
                Curve::formula(logarithmic)
            } else {
                power(constant, exponent)
            },
            constants: vec![("C", constant), ("exponent", exponent)],
            ..Prediction::default()
        })
    }

    /// Theorem 4.6: no measure under `law` has a loss above `C_ζ Lₙ`. `exact` is `Lₙ`.
    pub fn flattened(self, law: PowerLaw) -> Result<Prediction, Error> {
        self.assume_falling_peaks("Theorem 4.6")?;
        let (constant, for_exact, for_upper) =
            (flattening_constant(law.zeta()), self.schedule(law)?, self.schedule(law)?);
        Ok(Prediction {
            exact: Curve::partial(move |step| power_law_loss(law, &for_exact, step)),
            upper: Curve::partial(move |step| {
                Some(constant * power_law_loss(law, &for_upper, step)?)
            }),
            constants: vec![("C_zeta", constant)],
            ..Prediction::default()
        })
    }

    /// Corollary 4.8: the bound of Theorem 4.6, which tends to `C_ζ R n^−2ζ`.
    pub fn heavy_ball(self, law: PowerLaw) -> Result<Prediction, Error> {
        let constant = self.worst_constant("Corollary 4.8", law)?;
        Ok(Prediction {
            exact: None,
            asymptote: power(constant, 2.0 * law.zeta()),
            constants: vec![("C", constant)],
            ..self.flattened(law)?
        })
    }

    /// Theorem 4.9: scheduled gradient descent's bound tends to `C_ζ R 4^2ζ n^−2ζ`.
    ///
    /// The finite bound is beyond the paper. It is `L̄` of the last block, at the block ends `2ᵏ − 1`.
    /// In the paper's order of the roots it would also hold until the next block's end.
    pub fn scheduled_descent(self, law: PowerLaw) -> Result<Prediction, Error> {
        let (constant, schedule) = (
            self.worst_constant("Theorem 4.9", law)? * 16f64.powf(law.zeta()),
            self.schedule(law)?,
        );
        let at_block_end = move |step: u64| {
            (step <= LAST_BLOCK_END && (step + 1).is_power_of_two())
                .then(|| largest_loss(law, &schedule, step.div_ceil(2)))?
        };
        Ok(Prediction {
            asymptote: power(constant, 2.0 * law.zeta()),
            upper: Curve::partial(at_block_end),
            constants: vec![("C", constant)],
            ..Prediction::default()
        })
    }
}
