//! The target expansion `ρ((0, λ]) ≈ Q λ^ζ`.
//!
//! The cumulative mass is biased by the tail that a finite problem lacks, and single masses scatter
//! wildly. So the mass is pooled in smooth bands, `D(t) = ∫ (tλ)^s e^(−tλ) dρ = Q ζ Γ(s + ζ) t^−ζ`,
//! and each band is weighted by the number of eigenvalues in it.

use serde::Serialize;
use statrs::function::gamma::ln_gamma;

use super::line::{Line, Series, Tolerance};
use super::{DecayFit, NoFit};
use crate::{Discrete, Probe};

/// The power `s`. A band is centred near `λ = s/t`, and spans a factor of about 2.
const SHARPNESS: f64 = 8.0;
/// The distance between bands, in ln λ.
const SPACING: f64 = 0.15;
/// How far, in ln λ, bands stay from the top and the bottom of the spectrum.
const CLEARANCE: (f64, f64) = (1.1, 1.6);
/// Bands on which the Gauss and Radau rules differ by more than this are not resolved.
const RESOLVED: f64 = 0.005;

/// `ρ((a, b]) ≈ Q (b^ζ − a^ζ)` inside a window. A finite problem lacks the mass that the law puts
/// below its smallest eigenvalue, so its cumulative mass is less than `Q λ^ζ`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct TargetFit {
    /// The exponent ζ.
    pub zeta: f64,
    /// Its 95% interval, from the scatter of the target's coefficients and any curvature.
    pub zeta_interval: [f64; 2],
    /// The constant Q.
    pub q: f64,
    /// Its interval, at this ζ.
    pub q_interval: [f64; 2],
    /// The least and greatest eigenvalue of the fit.
    pub zeta_window: [f64; 2],
}

pub(super) fn fit(
    probe: &Probe,
    tilt: f64,
    atoms: &[(f64, f64)],
    decay: Option<&DecayFit>,
) -> Result<TargetFit, NoFit> {
    let (x, y) = bands(probe, atoms);
    // With no count of the eigenvalues there is no model of the noise, so more evidence is needed.
    let width = 10f64.ln() * if decay.is_some() { 1.0 } else { 1.5 };
    if x.last().is_none_or(|last| last - x[0] < width) {
        return Err(NoFit::ShortRange);
    }
    let mut series =
        Series { weight: vec![1.0; x.len()], x, y, dispersion: 0.0, correlation: Vec::new() };
    if let Some(decay) = decay {
        model_noise(&mut series, atoms, decay.nu, decay.lambda / probe.lambda_max());
    }
    let tolerance = Tolerance { width, bend: (0.08, 0.1), residual: 0.15 };
    let mut line = series.widest_line(&tolerance).ok_or(NoFit::Curved)?;
    if decay.is_none() {
        // Take each band to be as uncertain as a count of the nodes in it.
        let count = |x: &f64| {
            probe.gauss.eigenvalues().partition_point(|node| node.ln() < x + 0.55)
                - probe.gauss.eigenvalues().partition_point(|node| node.ln() < x - 0.55)
        };
        series.weight = series.x.iter().map(|x| count(x).max(1) as f64).collect();
        (series.dispersion, series.correlation) = (1.0, overlaps(2.0 * SHARPNESS));
        line = series.line(line.window);
    }
    let (low, high) = (series.x[line.window.start], series.x[line.window.end - 1]);
    line.slope_margin += 2.0 * RESOLVED / (high - low);
    let zeta = line.slope - tilt;
    if zeta < 0.02 {
        return Err(NoFit::NotFalling);
    } else if line.slope_margin > zeta.max(1.0) {
        return Err(NoFit::Noisy);
    }
    let (q, q_interval) = constant(&line, probe, zeta, tilt);
    let zeta_window = [low, high].map(|x| x.exp() * probe.lambda_max());
    Ok(TargetFit {
        zeta,
        zeta_interval: line.slope_interval(|slope| slope - tilt),
        q,
        q_interval,
        zeta_window,
    })
}

/// Q and its interval, in the problem's units.
fn constant(line: &Line, probe: &Probe, zeta: f64, tilt: f64) -> (f64, [f64; 2]) {
    let ln_t = SHARPNESS.ln() - line.centre.0;
    let ln_factor = line.slope * ln_t - ln_gamma(SHARPNESS + line.slope) - zeta.ln();
    let ln_unit = probe.mass().ln() - (zeta + tilt) * probe.lambda_max().ln();
    let ln_q = line.centre.1 + ln_factor + ln_unit;
    let margin = line.centre_margin + RESOLVED;
    (ln_q.exp(), [(ln_q - margin).exp(), (ln_q + margin).exp()])
}

/// `ln(s/t)` and `ln D(t)` for each resolved band, ascending.
fn bands(probe: &Probe, atoms: &[(f64, f64)]) -> (Vec<f64>, Vec<f64>) {
    let band = |measure: &Discrete, x: f64| {
        let t = SHARPNESS / x.exp();
        measure.rule.integrate(|lambda| (SHARPNESS * (t * lambda).ln() - t * lambda).exp())
    };
    let nodes = probe.gauss.eigenvalues();
    let (Some(top), Some(bottom)) =
        (nodes.last(), nodes.iter().find(|&&node| node > 1e3 * probe.noise))
    else {
        return Default::default();
    };
    // Bands start no higher than the fifth eigenvalue, since above it a band would hold just one.
    let high = (top.ln() - CLEARANCE.0).min(atoms.get(4).map_or(0.0, |atom| atom.0.ln()));
    let gauss = probe.gauss.pooled(0.01);
    let radau = probe.partial.as_ref().map(|partial| partial.radau.pooled(0.01));
    let centres = (0..240)
        .map(|i| high - SPACING * f64::from(i))
        .take_while(|&x| x >= bottom.ln() + CLEARANCE.1);
    let resolved = |&(x, mass): &(f64, f64)| {
        radau.as_ref().is_none_or(|radau| (band(radau, x) - mass).abs() <= RESOLVED * mass)
    };
    let mut bands: Vec<_> =
        centres.map(|x| (x, band(&gauss, x))).take_while(|b| b.1 > 1e-26 && resolved(b)).collect();
    bands.reverse();
    bands.into_iter().map(|(x, mass)| (x, mass.ln())).unzip()
}

/// The correlation between bands 0, 1, 2, … places apart.
fn overlaps(power: f64) -> Vec<f64> {
    (0..14).map(|lag| (0.5 * SPACING * f64::from(lag)).cosh().powf(-power)).collect()
}

/// Gives the series the covariance that independent coefficients on `λₖ = Λ k^−ν` would cause.
fn model_noise(series: &mut Series, atoms: &[(f64, f64)], nu: f64, lambda: f64) {
    // The rank of the eigenvalue 1/t.
    series.weight =
        series.x.iter().map(|x| ((lambda.ln() + SHARPNESS.ln() - x) / nu).exp()).collect();
    let slope = series.line(0..series.x.len()).slope.clamp(-2.0, 20.0);
    let power = 2.0 * (SHARPNESS + slope) + 1.0 / nu;
    let shape =
        nu * (ln_gamma(power) - power * 2f64.ln() - 2.0 * ln_gamma(SHARPNESS + slope)).exp();
    let decay = slope * nu + 1.0;
    let scatter = shape * dispersion(atoms, decay);
    series.correlation = overlaps(power);
    // `offsets` is how far a power law in k + 1 differs from one in k, in each band. Smooth coefficients may follow
    // either, so even noiseless bands get an uncertainty of 3% of that difference.
    let offsets: Vec<f64> = series
        .weight
        .iter()
        .map(|rank| decay * (SHARPNESS + slope).powf(1.0 / nu) / rank)
        .collect();
    for ((y, weight), offset) in series.y.iter_mut().zip(&mut series.weight).zip(&offsets) {
        // The logarithm of a noisy mass is low on average.
        *y += 0.5 * (scatter / *weight).min(1.0);
        *weight = 1.0 / (scatter / *weight + (0.03 * offset).powi(2) + 1e-8);
    }
    series.dispersion = 1.0;
    series.remove(&offsets);
}

/// The variance of an atom's mass divided by its squared mean, where the mean falls as `k^−power`. It is 0 for smooth
/// coefficients, and 2 for Gaussian ones.
fn dispersion(atoms: &[(f64, f64)], power: f64) -> f64 {
    // For gamma-distributed masses, u = (a − b)/(a + b) has E u² = dispersion/(2 + dispersion).
    // Unlike a plain variance, this is bounded, and so steady on few samples.
    let levels: Vec<f64> = (1..)
        .zip(atoms)
        .skip(2)
        .take(2000)
        .map(|(k, atom)| atom.1 * f64::from(k).powf(power))
        .collect();
    let pairs = (1..=4).flat_map(|lag| levels.iter().zip(&levels[lag.min(levels.len())..]));
    let squares: Vec<f64> =
        pairs.filter(|(a, b)| **a + **b > 0.0).map(|(a, b)| ((a - b) / (a + b)).powi(2)).collect();
    let mean = (squares.iter().sum::<f64>() / squares.len().max(1) as f64).min(0.8);
    2.0 * mean / (1.0 - mean)
}
