//! The expected errors of Pedregosa and Scieur's average-case methods.

use sr_measure::Density;

use crate::{Curve, Error, Prediction};

/// The most terms that are summed for a uniform density with a gap above 0.
const MAX_TERMS: u64 = 1 << 20;

/// `E‖xₙ − x*‖²/‖x₀ − x*‖²` under the best schedule for `density`, which is [`Density::schedule`]. The
/// initial error must be isotropic and independent of the matrix. This is a squared distance, not a loss.
///
/// It equals `1/Σ πₖ(0)²`, summed over the density's orthonormal polynomials up to degree `n`. For the
/// Marchenko–Pastur law, the constant `floor` is the share of the error that lies in the null space,
/// and so is never removed.
pub fn expected_error(density: Density) -> Result<Prediction, Error> {
    // The schedule checks the parameters.
    density.schedule()?;
    let (exact, constants) = match density {
        Density::Uniform { low: 0.0, .. } => (Curve::formula(|n| (n + 1.0).powi(-2)), vec![]),
        Density::Uniform { low, high } => {
            let gap = 2.0 * (low / (high - low));
            (Curve::partial(move |step| legendre_sum(gap, step).map(f64::recip)), vec![])
        }
        Density::Exponential { .. } => (Curve::formula(|n| (n + 1.0).recip()), vec![]),
        Density::MarchenkoPastur { ratio, variance } => (
            Curve::formula(move |n| geometric_sum(ratio, n + 1.0).recip()),
            vec![("ratio", ratio), ("variance", variance), ("floor", (1.0 - ratio).max(0.0))],
        ),
    };
    Ok(Prediction { exact, constants, ..Prediction::default() })
}

/// `Σ rᵏ` over `k < terms`, without cancellation near `r = 1`.
fn geometric_sum(r: f64, terms: f64) -> f64 {
    if r == 1.0 || terms == 1.0 { terms } else { (terms * r.ln()).exp_m1() / (r - 1.0) }
}

/// `Σ (2k + 1) Pₖ(1 + gap)²` over `k ≤ n`, for Legendre's `Pₖ`. `None` if that takes too many terms.
fn legendre_sum(gap: f64, n: u64) -> Option<f64> {
    // The recurrence for the differences Pₖ − Pₖ₋₁ adds only positive terms, and never forms 1 + gap.
    let (mut value, mut rise, mut sum) = (1.0, 0.0, 1.0_f64);
    for k in (1..=n.min(MAX_TERMS)).map(|k| k as f64) {
        rise = ((k - 1.0) * rise + (2.0 * k - 1.0) * gap * value) / k;
        value += rise;
        sum += (2.0 * k + 1.0) * value * value;
        if sum.is_infinite() {
            return Some(sum);
        }
    }
    (n <= MAX_TERMS).then_some(sum)
}
