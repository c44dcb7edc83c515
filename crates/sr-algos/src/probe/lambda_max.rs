//! A safe estimate of the largest eigenvalue, from a Lanczos run that starts at a random vector.
//!
//! If the start has a share γ² of its mass on the top eigenvector, then Christoffel's bound gives
//! `γ² Σ πₖ(λ_max)² ≤ 1`. For a Gaussian start in `N` dimensions, `γ² < δ` has probability below
//! `√(2Nδ/π)`. So `λ_max` lies below the point where the sum reaches `1/δ`.

use sr_measure::Form;
use sr_operator::Scales;
use sr_operator::vector::{fused, norm};
use sr_poly::Recurrence;

use crate::{Error, Problem};

/// The chance that the estimate is too low.
const FAILURE: f64 = 1e-9;
/// The run stops once its estimate is within this relative distance of its top Ritz value.
const SHARP: f64 = 1e-9;
/// After `PATIENCE` products, this larger relative distance is enough.
const CLOSE: f64 = 0.015;
const PATIENCE: usize = 40;
/// Covers the rounding in the run.
const ROUND_UP: f64 = 1.0 + 1e-11;

/// A Gaussian `start` is not spread evenly over the eigenvectors of `M⁻¹A`. But the top eigenvector `v` has
/// `v·Av = λ_max`, so `‖v‖² ≥ λ_max/‖A‖`, and its share of the start is as large as that of an even start in
/// `‖A‖·start·M⁻¹start/λ_max` dimensions.
///
/// This multiplies `start` by the scales of the unknowns, if they are known, and returns a bound on `‖A‖` at those
/// scales. It returns 0 where the start is spread evenly already.
pub(crate) fn spread_evenly(problem: &Problem, start: &mut [f64]) -> Result<f64, Error> {
    if problem.preconditioner.is_none() || problem.form() == Form::Design {
        return Ok(0.0);
    } else if let Some(scales) = Scales::of(problem.system()) {
        fused([start], [scales.norms()], |[x], [scale]| ([x * scale], []));
        return Ok(scales.norms().len() as f64);
    }
    let mut image = vec![0.0; start.len()];
    problem.operator().apply(start, &mut image).map_err(Error::Apply)?;
    Ok(norm(&image))
}

/// The estimate, once it is close enough to `ritz`, the largest root of the recurrence.
///
/// The sum grows at least as fast as Chebyshev's polynomial, so this takes at most about 150 products, or twice as many
/// under a strong preconditioner, whose effective `dimension` is far larger.
pub(crate) fn safe_estimate(recurrence: &Recurrence, ritz: f64, dimension: f64) -> Option<f64> {
    let share = std::f64::consts::PI * FAILURE * FAILURE / (2.0 * dimension);
    let is_safe =
        |excess: f64| recurrence.christoffel(ritz * (1.0 + excess)).any(|least| least <= share);
    let exhausted = recurrence.terms().last().is_some_and(|(_, coupling)| coupling == 0.0);
    if exhausted {
        return Some(ritz * ROUND_UP);
    }
    let mut safe = if recurrence.len() < PATIENCE { SHARP } else { CLOSE };
    if !is_safe(safe) {
        return None;
    }
    // The step at which the run meets `SHARP` depends on rounding, so tighten the margin to keep the estimate from
    // depending on it too.
    while safe > SHARP && is_safe((0.9 * safe).max(SHARP)) {
        safe = (0.9 * safe).max(SHARP);
    }
    Some(ritz * (1.0 + safe) * ROUND_UP)
}
