//! Gamma and beta functions, in the forms that the theorems need.

use sr_poly::Family;

/// `ln(Γ(x + a)/Γ(x))` for `x > 0` and `x + a > 0`, with an error of a few ulps of the result.
///
/// The difference of two logarithms of Γ would be off by 2e-3 at `x = 1e12`.
pub fn ln_gamma_ratio(mut x: f64, a: f64) -> f64 {
    let mut shifted = 0.0;
    while x.min(x + a) < 20.0 {
        shifted += (a / x).ln_1p();
        x += 1.0;
    }
    let stirling = |x: f64| {
        [1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0]
            .iter()
            .fold(0.0, |sum, c| sum / (x * x) + c)
            / x
    };
    (x - 0.5) * (a / x).ln_1p() - a + a * (x + a).ln() + stirling(x + a) - stirling(x) - shifted
}

/// `ln Γ(1 + a)`.
pub(crate) fn ln_factorial(a: f64) -> f64 {
    ln_gamma_ratio(1.0, a)
}

/// `∫₀ˣ t^(p−1) (1 − t)^(q−1) dt`, not regularised, for `0 < x < 1`, `p > 0` and any `q ≤ 1`.
pub fn incomplete_beta(x: f64, p: f64, q: f64) -> f64 {
    // Up to ½, the binomial series: its terms are positive, and in the end halve.
    let near = x.min(0.5);
    let (mut term, mut sum, mut k) = (near.powf(p), 0.0, 0.0);
    while term / (p + k) > 1e-18 * sum && term.is_finite() {
        sum += term / (p + k);
        k += 1.0;
        term *= near * (k - q) / k;
    }
    let far = graded_rule(1.0 - x, 1.0 - near);
    sum + far.iter().map(|(u, w)| w * (1.0 - u).powf(p - 1.0) * u.powf(q - 1.0)).sum::<f64>()
}

/// Nodes and weights for `∫ f` from `low > 0` to `high`, ascending. They are accurate where `f` is
/// smooth against ln λ, as powers and decaying exponentials are.
pub(crate) fn graded_rule(low: f64, high: f64) -> Vec<(f64, f64)> {
    static RULE: std::sync::LazyLock<sr_poly::Rule> =
        std::sync::LazyLock::new(|| Family::Legendre.gauss(12));
    let panels = ((high / low).ln() / 0.3).ceil();
    let edge = |i: usize| {
        if i as f64 == panels { high } else { low * (high / low).powf(i as f64 / panels) }
    };
    let panel = |i: usize| {
        let (left, width) = (edge(i), edge(i + 1) - edge(i));
        RULE.nodes
            .iter()
            .zip(&RULE.weights)
            .map(move |(x, w)| (left + 0.5 * width * (1.0 + x), w * width))
    };
    (0..panels as usize).flat_map(panel).collect()
}
