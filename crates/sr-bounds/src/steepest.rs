//! Steepest descent: Theorems 4.15 and 4.16, and equation (86).

use sr_measure::{Discrete, PowerLaw};

use crate::constant::descent_constant;
use crate::error::assume;
use crate::prediction::power;
use crate::{Curve, Error, Prediction};

/// The last step that is followed on the exact power law. The cost grows as its square.
const MAX_STEPS: u64 = 20_000;
/// The step at which the limit of the inverse rates is read off, to about four digits.
const SETTLED: usize = 2000;

/// The sequences of Theorem 4.15 on one measure.
#[derive(Clone, Debug, PartialEq)]
pub struct SteepestDescent {
    /// `bₙ = 1/αₙ`, the mean of `σₙ ∝ λpₙ² dρ`, from step 0.
    pub inverse_rates: Vec<f64>,
    /// The loss at the same steps.
    pub losses: Vec<f64>,
    /// The predicted limit of `bₙ + bₙ₊₁`: the sum of the two ends of the support.
    pub limit: f64,
    /// `q` in `b₂ₙ = qλ_min + (1 − q)λ_max`, at the last even step.
    pub q: f64,
}

impl SteepestDescent {
    /// Follows `σₙ` up to step `steps`.
    pub fn new(measure: &Discrete, steps: usize) -> Result<Self, Error> {
        let mut atoms: Vec<(f64, f64)> =
            measure.atoms().filter(|atom| atom.0 > 0.0 && atom.1 > 0.0).collect();
        assume!("Theorem 4.15", atoms.len() >= 2, "mass at two eigenvalues or more");
        let (low, high) = (atoms[0].0, atoms[atoms.len() - 1].0);
        let (mut inverse_rates, mut losses, mut scale) = (Vec::new(), Vec::new(), 1.0);
        for _ in 0..=steps {
            let moments = |[zeroth, first, second]: [f64; 3], &(x, mass): &(f64, f64)| {
                [zeroth + mass, first + mass * (x / high), second + mass * (x / high).powi(2)]
            };
            let [zeroth, first, second] = atoms.iter().fold([0.0; 3], moments);
            let (alpha, inverse) = (first / second / high, zeroth.recip());
            scale *= zeroth;
            inverse_rates.push(alpha.recip());
            losses.push(0.5 * scale);
            // The floor keeps faded masses from turning subnormal and slow.
            atoms.iter_mut().for_each(|(x, mass)| {
                *mass = (*mass * inverse * (1.0 - alpha * *x).powi(2)).max(1e-250)
            });
        }
        let q = (high - inverse_rates[steps - steps % 2]) / (high - low);
        Ok(Self { inverse_rates, losses, limit: low + high, q })
    }

    fn on(law: PowerLaw, step: u64) -> Option<Self> {
        Self::new(
            &(step <= MAX_STEPS).then(|| law.quadrature(step as usize + 2))?.ok()?,
            step as usize + 1,
        )
        .ok()
    }
}

fn settled_q(law: PowerLaw) -> Result<f64, Error> {
    Ok(SteepestDescent::new(&law.quadrature(SETTLED + 1)?, SETTLED)?.q)
}

/// Theorem 4.15 on the exact power law: the rates settle into a cycle of two. `exact` is `bₙ + bₙ₊₁`,
/// and `asymptote` its limit, `λ_max`.
pub fn steepest_descent_cycle(law: PowerLaw) -> Result<Prediction, Error> {
    Ok(Prediction {
        exact: Curve::partial(move |step| {
            Some(SteepestDescent::on(law, step)?.inverse_rates[step as usize..].iter().sum())
        }),
        asymptote: Curve::formula(move |_| law.lambda_max()),
        constants: vec![("q", settled_q(law)?)],
        ..Prediction::default()
    })
}

/// Theorem 4.16: steepest descent's loss is of order `n^−ζ`, no better than at a constant rate.
///
/// The example is the exact power law, which [`PowerLaw::quadrature`] turns into a diagonal problem.
/// The asymptote's constant, that of gradient descent at the cycle's mean rate, is beyond the paper.
pub fn steepest_descent(law: PowerLaw) -> Result<Prediction, Error> {
    let q = settled_q(law)?;
    let constant = descent_constant(law, 0.5 / (q * (1.0 - q) * law.lambda_max()));
    Ok(Prediction {
        exact: Curve::partial(move |step| {
            Some(SteepestDescent::on(law, step)?.losses[step as usize])
        }),
        asymptote: power(constant, law.zeta()),
        constants: vec![("C", constant), ("q", q)],
        ..Prediction::default()
    })
}

/// Equation (86): with no eigenvalue in (0, `lambda_min`), each step multiplies the loss by at most
/// `((λ_max − λ_min)/(λ_max + λ_min))²`. By Kantorovich's inequality this holds from the first step.
pub fn steepest_descent_linear(
    initial_loss: f64,
    lambda_min: f64,
    lambda_max: f64,
) -> Result<Prediction, Error> {
    assume!(
        "equation (86)",
        0.0 < lambda_min && lambda_min < lambda_max,
        "0 < lambda_min < lambda_max, but they are {lambda_min} and {lambda_max}"
    );
    let rate = 2.0 * (-2.0 * lambda_min / (lambda_max + lambda_min)).ln_1p();
    Ok(Prediction {
        upper: Curve::formula(move |n| initial_loss * (rate * n).exp()),
        constants: vec![("factor", rate.exp())],
        ..Prediction::default()
    })
}
