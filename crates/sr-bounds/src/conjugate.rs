//! Conjugate gradients: Theorems 4.4 and 4.10.

use sr_measure::{EigenvalueDecay, PowerLaw};

use crate::prediction::power;
use crate::special::{ln_factorial, ln_gamma_ratio};
use crate::worst_case::largest_loss;
use crate::{Curve, Error, JacobiRates, Prediction};

/// Up to this step, Theorem 4.10's bound tries every split.
const EXHAUSTIVE: u64 = 128;

/// `½Qλ_max^ζ (Γ(ζ + 1) n!/Γ(n + ζ + 1))²`.
pub(crate) fn least_loss(law: PowerLaw, n: f64) -> f64 {
    0.5 * law.mass()
        * (2.0 * (ln_factorial(law.zeta()) - ln_gamma_ratio(n + 1.0, law.zeta()))).exp()
}

/// Theorem 4.4: CG's loss on the exact power law, which no first-order method beats there. CG is then
/// the Jacobi schedule `a = ζ, b = 0, r = 2`.
pub fn conjugate_gradients(law: PowerLaw) -> Prediction {
    let constant = 0.5 * law.mass() * (2.0 * ln_factorial(law.zeta())).exp();
    Prediction {
        exact: Curve::formula(move |n| least_loss(law, n)),
        asymptote: power(constant, 2.0 * law.zeta()),
        constants: vec![("C", constant)],
        ..Prediction::default()
    }
}

/// Theorem 4.10: if the eigenvalues decay too, the bound for exact or stable CG tends to
/// `C_ζ R Q Λ^ζ (n/2)^−(2+ν)ζ`. Plain CG in floating point breaks it.
///
/// The finite bound is beyond the paper: CG does as well as `m` steps that remove the top `m`
/// eigenvalues, followed by the Jacobi schedule on the rest.
pub fn conjugate_gradients_with_decay(
    law: PowerLaw,
    decay: EigenvalueDecay,
    rates: JacobiRates,
) -> Result<Prediction, Error> {
    let (zeta, nu, lambda) = (law.zeta(), decay.nu(), decay.lambda() / law.lambda_max());
    let exponent = (2.0 + nu) * zeta;
    let constant = rates.worst_constant("Theorem 4.10", law)? * lambda.powf(zeta) * exponent.exp2();
    let schedule = rates.schedule(law)?;
    let upper = move |step: u64| {
        let split = |m: u64| {
            Some(
                (lambda * ((m + 1) as f64).powf(-nu)).min(1.0).powf(zeta)
                    * largest_loss(law, &schedule, step - m)?,
            )
        };
        // Every split gives a bound. For a large step the best is 0, or near nν/(2 + ν).
        let best = (step as f64 * nu / (2.0 + nu)) as u64;
        let splits = if step <= EXHAUSTIVE { (0..step.max(1)).collect() } else { vec![0, best] };
        splits.into_iter().filter_map(split).reduce(f64::min)
    };
    Ok(Prediction {
        asymptote: power(constant, exponent),
        upper: Curve::partial(upper),
        constants: vec![("C", constant), ("exponent", exponent)],
        ..Prediction::default()
    })
}
