//! The problems that show the upper bounds to be tight: from Theorem 4.11 to Proposition 4.14.

use sr_measure::{Discrete, PowerLaw};
use sr_poly::{Schedule, require};

use crate::conjugate::least_loss;
use crate::constant::rescaled;
use crate::error::assume;
use crate::prediction::power;
use crate::{Curve, Error, Prediction};

/// The most atoms in a stage, and the most atom-steps spent on testing one.
const MAX_ATOMS: f64 = 2e7;
const MAX_WORK: f64 = 3e10;

/// One stage of Theorem 4.11's construction: a problem under `law` with `λₖ = λ_max (k₀/k)^ν`, on which
/// `schedule`'s loss at `step` is at least `1 − delta` times that of Theorem 4.4.
///
/// `k₀` doubles until that holds. The result is `None` if the problem grows past 2e7 atoms first.
pub fn stage_problem(
    law: PowerLaw,
    nu: f64,
    schedule: &Schedule,
    step: u64,
    delta: f64,
) -> Result<Option<Discrete>, Error> {
    require("nu", nu, nu > 0.0, "above 0")?;
    require("delta", delta, delta > 0.0 && delta < 1.0, "above 0 and below 1")?;
    let n = step.max(1) as f64;
    // The last eigenvalue is below 0.01/n², where no polynomial of this degree can do much.
    let sizes = (0..).map(|doubling| {
        (2f64.powi(doubling), (2f64.powi(doubling) * (100.0 * n * n).powf(1.0 / nu)).floor() + 1.0)
    });
    for (first, last) in sizes.take_while(|&(_, last)| last <= MAX_ATOMS.min(MAX_WORK / n)) {
        let cumulative = |k: f64| if k > last { 0.0 } else { (first / k).powf(nu * law.zeta()) };
        let atom = |k: f64| ((first / k).powf(nu), cumulative(k) - cumulative(k + 1.0));
        let problem = rescaled(law, (first as u64..=last as u64).rev().map(|k| atom(k as f64)))?;
        if problem.loss(schedule, step) >= (1.0 - delta) * least_loss(law, step as f64) {
            return Ok(Some(problem));
        }
    }
    Ok(None)
}

/// Theorem 4.11: a decay of the eigenvalues does not help a predefined schedule. At each step, `lower`
/// is a loss that some such problem forces on it, and `exact` its loss on [`stage_problem`].
pub fn predefined_lower_bound(
    law: PowerLaw,
    nu: f64,
    schedule: &Schedule,
    delta: f64,
) -> Result<Prediction, Error> {
    stage_problem(law, nu, schedule, 0, delta)?;
    let schedule = schedule.clone();
    Ok(Prediction {
        exact: Curve::partial(move |step| {
            Some(stage_problem(law, nu, &schedule, step, delta).ok()??.loss(&schedule, step))
        }),
        lower: Curve::formula(move |n| (1.0 - delta) * least_loss(law, n)),
        constants: vec![("delta", delta)],
        ..Prediction::default()
    })
}

/// The two-diagonal operator of Theorem 4.12, on which CG is as slow as Theorem 4.10 allows.
///
/// `J` is multiplied by `√λ_max` and the target by `√(Qλ_max^ζ)`. The operator's own largest eigenvalue
/// is up to six times `λ_max`. Its measure is `O(λ^ζ)` unless ζ is a whole number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bidiagonal {
    law: PowerLaw,
    nu: f64,
}

/// The quantity of Proposition 4.14, which is of order `ε^exponent` as ε falls to 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resolvent {
    /// `∫ λ^−2m (λ + ε)^−j dρ`, where `2m + j − 1 < ζ < 2m + j` and `j` is 1 or 2.
    pub quantity: f64,
    /// `ζ − 2m − j`.
    pub exponent: f64,
}

impl Bidiagonal {
    /// Needs `ν > 0`.
    pub fn new(law: PowerLaw, nu: f64) -> Result<Self, Error> {
        Ok(Self { law, nu: require("nu", nu, nu > 0.0, "above 0")? })
    }

    fn exponent(self) -> f64 {
        (2.0 + self.nu) * self.law.zeta()
    }

    /// The magnitudes of the entries `(k, k)` and `(k + 1, k)` before rescaling, with `k` from 1.
    fn column(self, k: usize) -> (f64, f64) {
        let diagonal = (k as f64).powf(-0.5 * self.nu);
        (diagonal, diagonal * (1.0 + 1.0 / k as f64).powf(0.5 * (1.0 - self.exponent())))
    }

    /// The entries `(row, column, value)` of the first `size` columns, from 0, and the target. There
    /// are `size + 1` rows. For `size` steps, every method behaves as on the endless operator.
    pub fn problem(self, size: u32) -> (Vec<(u32, u32, f64)>, Vec<f64>) {
        let unit = self.law.lambda_max().sqrt();
        let entries = |k: u32| {
            let (diagonal, below) = self.column(k as usize + 1);
            [(k, k, unit * diagonal), (k + 1, k, -unit * below)]
        };
        (
            (0..size).flat_map(entries).collect(),
            (0..=size).map(|row| if row == 0 { self.law.mass().sqrt() } else { 0.0 }).collect(),
        )
    }

    /// Theorem 4.12: CG's loss is `1/(2 Σ m^((2+ν)ζ − 1))`, summed to `n + 1`.
    pub fn conjugate_gradients(self) -> Prediction {
        let (s, half) = (self.exponent(), 0.5 * self.law.mass());
        let exact = move |n: f64| {
            let head = (n + 1.0).min(1000.0 + 100.0 * s.ceil());
            // Euler and Maclaurin's formula gives the rest of the sum.
            let tail = |x: f64| {
                x.powf(s)
                    * (1.0 / s
                        + 0.5 / x
                        + (s - 1.0) / (12.0 * x * x)
                            * (1.0 - (s - 2.0) * (s - 3.0) / (60.0 * x * x)))
            };
            half / ((1..=head as u64).map(|m| (m as f64).powf(s - 1.0)).sum::<f64>()
                + (tail(n + 1.0) - tail(head)))
        };
        Prediction {
            exact: Curve::formula(exact),
            asymptote: power(half * s, s),
            constants: vec![("exponent", s)],
            ..Prediction::default()
        }
    }

    /// Lemma 4.13: bounds on the `k`-th eigenvalue, with `k` in place of the step. The upper constant,
    /// `(1 + √2)²`, is our own.
    pub fn eigenvalues(self) -> Prediction {
        let (unit, nu) = (self.law.lambda_max(), self.nu);
        Prediction {
            lower: Curve::formula(move |k| unit * (2.0 * k).powf(-nu)),
            upper: Curve::formula(move |k| unit * (1.0 + 2f64.sqrt()).powi(2) * k.powf(-nu)),
            ..Prediction::default()
        }
    }

    /// Proposition 4.14 before rescaling, on enough rows that their number no longer matters.
    pub fn resolvent(self, epsilon: f64) -> Result<Resolvent, Error> {
        let zeta = self.law.zeta();
        assume!(
            "Proposition 4.14",
            zeta.fract() != 0.0,
            "a zeta that is not a whole number, but zeta = {zeta}"
        );
        require("epsilon", epsilon, (1e-12..=1.0).contains(&epsilon), "from 1e-12 to 1")?;
        const ROWS: usize = 200_000;
        // With signs alternated, J has a positive inverse, and nothing below cancels.
        let columns: Vec<(f64, f64)> = (1..=ROWS).map(|k| self.column(k)).collect();
        // The pivots of JJᵀ + shift are d² + extra.
        let solve = |x: &mut [f64], shift: f64| {
            let (mut pivots, mut extra) = (Vec::with_capacity(ROWS), shift);
            for (k, &(d, below)) in columns.iter().enumerate() {
                pivots.push(d * d + extra);
                extra = shift + below * below * extra / pivots[k];
                if k + 1 < ROWS {
                    x[k + 1] += d * below / pivots[k] * x[k];
                }
            }
            for (k, &(d, below)) in columns.iter().enumerate().rev() {
                x[k] = (x[k] + d * below * x.get(k + 1).unwrap_or(&0.0)) / pivots[k];
            }
        };
        let mut smoothed = vec![0.0; ROWS];
        smoothed[0] = 1.0;
        (0..(0.5 * zeta) as u32).for_each(|_| solve(&mut smoothed, 0.0));
        let mut resolved = smoothed.clone();
        solve(&mut resolved, epsilon);
        let other = if zeta % 2.0 < 1.0 { &smoothed } else { &resolved };
        Ok(Resolvent {
            quantity: resolved.iter().zip(other).map(|(x, y)| x * y).sum(),
            exponent: zeta - zeta.ceil(),
        })
    }

    /// [`Self::resolvent`] as a curve in `1/ε`.
    pub fn resolvent_curve(self) -> Result<Prediction, Error> {
        let constants = vec![("exponent", self.resolvent(1.0)?.exponent)];
        Ok(Prediction {
            exact: Curve::partial(move |n| Some(self.resolvent(1.0 / n as f64).ok()?.quantity)),
            constants,
            ..Prediction::default()
        })
    }
}
