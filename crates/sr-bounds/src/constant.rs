//! Constant rates: Theorems 4.2 and 4.3, and where a power law stops applying.

use sr_measure::{Discrete, JUMP_STEPS, PowerLaw};
use sr_poly::{Rates, Schedule, require};

use crate::error::assume;
use crate::prediction::power;
use crate::special::ln_factorial;
use crate::{Curve, Error, Prediction, worst_case_loss};

/// The schedule's rates, if they are constant and stable.
pub(crate) fn stable_rates(
    result: &'static str,
    schedule: &Schedule,
    lambda_max: f64,
) -> Result<Rates, Error> {
    assume!(result, schedule.constant_rates().is_some(), "constant rates; choose gd, hb or nag");
    let rates = schedule.constant_rates().unwrap_or_default();
    let (alpha, limit) = (rates.alpha * lambda_max, schedule.update().stability_limit(rates.beta));
    assume!(result, alpha < limit, "stable rates, alpha < {limit}, but alpha = {alpha}");
    Ok(rates)
}

/// `C` in the loss `C n^−ζ` of a method whose learning rate is in effect `alpha`.
pub(crate) fn descent_constant(law: PowerLaw, alpha: f64) -> f64 {
    0.5 * law.q() * (ln_factorial(law.zeta()) - law.zeta() * (2.0 * alpha).ln()).exp()
}

/// Theorem 4.2: `Lₙ ~ ½QΓ(ζ + 1) (2αn/(1 − β))^−ζ`, with `Lₙ` and `L̄ₙ` themselves. The constant `u`
/// is 0 if they are equal, and otherwise their difference falls about as `u^2n`.
///
/// The paper covers gradient descent and heavy ball. Nesterov's method has the same asymptote.
pub fn constant_rates(law: PowerLaw, schedule: &Schedule) -> Result<Prediction, Error> {
    let Rates { alpha, beta } = stable_rates("Theorem 4.2", schedule, law.lambda_max())?;
    let constant = descent_constant(law, alpha / (1.0 - beta));
    let constants =
        vec![("C", constant), ("u", schedule.ripple_radius(law.lambda_max()).unwrap_or_default())];
    Ok(Prediction {
        asymptote: power(constant, law.zeta()),
        constants,
        ..worst_case_loss(law, schedule)
    })
}

/// Theorem 4.3: the staircase with `λₖ = λ_max k^−ν` meets both spectral conditions, and its loss has
/// the asymptote of Theorem 4.2.
///
/// Returns the bounds on that loss, and the staircase's first `size` atoms, the last of which takes
/// the tail's mass. The lower bound is that problem's loss, and holds once its last eigenvalue is
/// below those that oscillate.
pub fn discrete_power_law(
    law: PowerLaw,
    nu: f64,
    schedule: &Schedule,
    size: usize,
) -> Result<(Prediction, Discrete), Error> {
    stable_rates("Theorem 4.3", schedule, law.lambda_max())?;
    let example = rescaled(law, Discrete::staircase(law.zeta(), nu, size)?.atoms())?;
    let (measure, own) = (example.clone(), schedule.clone());
    let valid = schedule.critical_eigenvalue() >= Some(example.eigenvalues()[0]);
    let lower =
        Curve::partial(move |step| (valid && step <= JUMP_STEPS).then(|| measure.loss(&own, step)));
    Ok((Prediction { exact: None, lower, ..constant_rates(law, schedule)? }, example))
}

/// Takes atoms from the scale `Q = λ_max = 1` to that of `law`.
pub(crate) fn rescaled(
    law: PowerLaw,
    atoms: impl Iterator<Item = (f64, f64)>,
) -> Result<Discrete, Error> {
    Ok(Discrete::new(atoms.map(|(lambda, mass)| (lambda * law.lambda_max(), mass * law.mass())))?)
}

/// How fast a method works its way down the spectrum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Regime {
    /// Constant rates, with `α` absolute.
    Constant(Rates),
    /// Jacobi schedules, and CG without a decay of the eigenvalues.
    Accelerated,
    /// Stable CG, on eigenvalues that decay with this ν.
    Conjugate(f64),
}

/// Equation (102), a heuristic: about the last step at which a power law that ends at `lambda_low`
/// still governs the loss. By then half of what is left lies below that eigenvalue.
pub fn last_power_law_step(law: PowerLaw, lambda_low: f64, regime: Regime) -> Result<f64, Error> {
    let valid = lambda_low > 0.0 && lambda_low <= law.lambda_max();
    let lambda = require("lambda_min", lambda_low, valid, "above 0 and at most lambda_max")?
        * (1.0 / law.zeta()).exp2();
    Ok(match regime {
        Regime::Constant(Rates { alpha, beta }) => (1.0 - beta) / (alpha * lambda),
        Regime::Accelerated => (law.lambda_max() / lambda).sqrt(),
        Regime::Conjugate(nu) => {
            (law.lambda_max() / lambda).powf(1.0 / (2.0 + require("nu", nu, nu > 0.0, "above 0")?))
        }
    })
}
