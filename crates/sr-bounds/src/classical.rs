//! The classical bounds, and how they compare: equations (1), (2) and (93) to (97), and Theorem 5.1.

use serde::Serialize;
use sr_measure::{Measure, PowerLaw, Source};
use sr_poly::{Schedule, require};

use crate::constant::{descent_constant, stable_rates};
use crate::error::assume;
use crate::prediction::power;
use crate::special::ln_factorial;
use crate::{Curve, Error, Prediction, Upper, WorstCase, worst_case_loss};

/// The largest exponent that (96) and (97) try.
const MAX_EXPONENT: f64 = 8.0;

fn check_square(square: f64) -> Result<f64, sr_poly::Error> {
    require("the squared norm of the solution", square, square >= 0.0, "finite and at least 0")
}

/// Equation (1): `L ≤ ‖w*‖²/(4αn)` for gradient descent with `α ≤ 1/λ_max`.
pub fn classical_descent(
    solution_square: f64,
    alpha: f64,
    lambda_max: f64,
) -> Result<Prediction, Error> {
    check_square(solution_square)?;
    assume!(
        "equation (1)",
        alpha > 0.0 && alpha * lambda_max <= 1.0 + 1e-15,
        "0 < alpha <= 1, but alpha = {}",
        alpha * lambda_max
    );
    Ok(Prediction {
        upper: Curve::formula(move |n| solution_square / (4.0 * alpha * n)),
        ..Prediction::default()
    })
}

/// Equation (2): `L ≤ λ_max ‖w*‖²/(2(2n + 1)²)` for CG.
pub fn classical_conjugate(solution_square: f64, lambda_max: f64) -> Result<Prediction, Error> {
    check_square(solution_square)?;
    require("lambda_max", lambda_max, lambda_max > 0.0, "above 0")?;
    Ok(Prediction {
        upper: Curve::formula(move |n| {
            0.5 * lambda_max * solution_square / (2.0 * n + 1.0).powi(2)
        }),
        ..Prediction::default()
    })
}

/// Equations (93) to (95): the largest loss under a source condition, `½Q max λ^ζ pₙ²`. For stable
/// gradient descent it tends to `½Q (ζ/(2αen))^ζ`.
pub fn source_condition(
    source: Source,
    schedule: &Schedule,
    lambda_max: f64,
) -> Result<Prediction, Error> {
    require("lambda_max", lambda_max, lambda_max > 0.0, "above 0")?;
    let (zeta, half, own) = (source.zeta(), 0.5 * source.q(), schedule.clone());
    let descent = schedule
        .constant_rates()
        .filter(|rates| rates.beta == 0.0 && rates.alpha * lambda_max < 2.0);
    Ok(Prediction {
        upper: Curve::partial(move |step| {
            Some(half * WorstCase::new(&own, step, lambda_max)?.weighted_peak(zeta).0)
        }),
        asymptote: descent.and_then(|rates| {
            power(half * (zeta / (2.0 * rates.alpha * std::f64::consts::E)).powf(zeta), zeta)
        }),
        ..Prediction::default()
    })
}

/// The sharpest bound that one kind of condition gives for a measure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Best {
    /// The bound on the loss above its floor.
    pub upper: Upper,
    /// The exponent that gives it.
    pub zeta: f64,
    /// The measure's smallest constant for that exponent.
    pub q: f64,
}

/// The two of them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BestBounds {
    /// Equation (96).
    pub target_expansion: Best,
    /// Equation (97).
    pub source: Best,
}

/// Equations (96) and (97): the best bound for `measure` under a target expansion condition, and
/// under a source condition. `None` where [`WorstCase::new`] is.
pub fn best_bounds(
    measure: &impl Measure,
    schedule: &Schedule,
    step: u64,
    lambda_max: f64,
) -> Option<BestBounds> {
    let worst = WorstCase::new(schedule, step, lambda_max)?;
    let expansion =
        |zeta: f64| measure.expansion_constant(zeta) * worst.loss(|lambda| lambda.powf(zeta));
    let zeta = minimiser(expansion);
    let ours = Best { upper: Upper(expansion(zeta)), zeta, q: measure.expansion_constant(zeta) };
    let zeta = minimiser(|zeta| measure.source_constant(zeta) * worst.rough_peak(zeta));
    let q = measure.source_constant(zeta);
    let classical = Best { upper: Upper(0.5 * q * worst.weighted_peak(zeta).0), zeta, q };
    (ours.upper.0 + classical.upper.0)
        .is_finite()
        .then_some(BestBounds { target_expansion: ours, source: classical })
}

/// One of [`best_bounds`] on the exact power law, as `upper`, beside the loss itself.
pub fn best_bound_on_power_law(
    law: PowerLaw,
    schedule: &Schedule,
    pick: fn(BestBounds) -> Best,
) -> Prediction {
    let own = schedule.clone();
    let upper = Curve::partial(move |step| {
        Some(pick(best_bounds(&law, &own, step, law.lambda_max())?).upper.0)
    });
    Prediction { upper, ..worst_case_loss(law, schedule) }
}

/// Golden-section search. Both bounds are log-convex in the exponent, and may be infinite on the right.
fn minimiser(bound: impl Fn(f64) -> f64) -> f64 {
    const GOLDEN: f64 = 0.618_033_988_749_894_9;
    let point = |zeta: f64| {
        (zeta, Some(bound(zeta)).filter(|value| value.is_normal()).unwrap_or(f64::INFINITY))
    };
    let (mut low, mut high) = (0.0, MAX_EXPONENT);
    let (mut left, mut right) = (point(high - GOLDEN * high), point(GOLDEN * high));
    while high - low > 1e-7 {
        if left.1 <= right.1 {
            (high, right) = (right.0, left);
            left = point(high - GOLDEN * (high - low));
        } else {
            (low, left) = (left.0, right);
            right = point(low + GOLDEN * (high - low));
        }
    }
    if left.1 <= right.1 { left.0 } else { right.0 }
}

/// What Theorem 5.1 concludes.
#[derive(Debug)]
pub struct LossLaw {
    /// The measure is `~ Q_ξ λ^ξ` near 0.
    pub q_xi: f64,
    /// The asymptote of (96).
    pub target_expansion: Prediction,
    /// The asymptote of (97), which is worse by a factor of order `ln n`.
    pub source: Prediction,
}

/// Theorem 5.1, for a measure on which gradient descent at the rate `alpha` has a loss
/// `~ constant · n^−ξ`, and whose smallest constant at the exponent ξ is `q`.
pub fn power_law_loss_bounds(xi: f64, constant: f64, alpha: f64, q: f64) -> Result<LossLaw, Error> {
    for (name, value) in
        [("xi", xi), ("the loss's constant", constant), ("the learning rate", alpha)]
    {
        require(name, value, value > 0.0, "above 0")?;
    }
    let limit = 2.0 * constant * (xi * (2.0 * alpha).ln() - ln_factorial(xi)).exp();
    assume!("Theorem 5.1", q >= limit * (1.0 - 1e-12), "Q >= Q_xi = {limit}, but Q = {q}");
    let excess = ((xi + 1.0) * xi.ln() + 1.0 - xi - ln_factorial(xi)).exp();
    let classical =
        move |n: f64| if n > 1.0 { excess * constant * n.powf(-xi) * n.ln() } else { f64::NAN };
    let only = |asymptote| Prediction { asymptote, ..Prediction::default() };
    Ok(LossLaw {
        q_xi: limit,
        target_expansion: only(power(q / limit * constant, xi)),
        source: only(Curve::formula(classical)),
    })
}

/// Theorem 5.1 on the exact power law: gradient descent's loss, the bound (97), and its asymptote.
pub fn comparison(law: PowerLaw, alpha: f64) -> Result<Prediction, Error> {
    let (schedule, constant) = (Schedule::gradient_descent(alpha)?, descent_constant(law, alpha));
    stable_rates("Theorem 5.1", &schedule, law.lambda_max())?;
    let LossLaw { q_xi, source, .. } = power_law_loss_bounds(law.zeta(), constant, alpha, law.q())?;
    let asymptote = source.asymptote;
    let constants = vec![("C", constant), ("Q_xi", q_xi)];
    Ok(Prediction {
        asymptote,
        constants,
        ..best_bound_on_power_law(law, &schedule, |both| both.source)
    })
}
