//! Charts of a symmetric matrix's eigenvalues, of either sign.

use sr_analysis::algos::{Atoms, Certainty, Spectrum};

use crate::plot::{Axis, Chart, Series, Style};

/// The standard deviation of the smoothing, as a share of the spectrum's range.
const WIDTH: f64 = 1.0 / 80.0;
/// The straight pieces of the curve.
const PIECES: u32 = 320;

pub(crate) fn charts(spectrum: &Spectrum) -> Vec<Chart> {
    [density(spectrum)].into_iter().chain(extremes(spectrum)).collect()
}

/// The density under a Gaussian whose peak is 1, so that an eigenvalue far from all others has a height of 1.
fn density(spectrum: &Spectrum) -> Chart {
    let &Spectrum { lambda_min: low, lambda_max: high, rounding, .. } = spectrum;
    // The curve ends where the spectrum does, unless that is a single point.
    let margin = match high - low {
        range if range > 2.0 * rounding => 0.0,
        _ if high == 0.0 => 1.0,
        _ => 0.5 * high.abs(),
    };
    let (start, range) = (low - margin, high - low + 2.0 * margin);
    let width = WIDTH * range;
    let Atoms { nodes, weights } = &spectrum.density;
    let height = |x: f64| {
        let bump =
            |(node, weight): (&f64, &f64)| weight * (-0.5 * ((x - node) / width).powi(2)).exp();
        (x, nodes.iter().zip(weights).map(bump).sum::<f64>())
    };
    let places = (0..=PIECES).map(|i| start + range * (f64::from(i) / f64::from(PIECES)));
    let (label, basis) = match spectrum.density_basis {
        Certainty::Exact => ("smoothed density", "It comes from every eigenvalue."),
        Certainty::Converged | Certainty::Estimated => (
            "smoothed density (estimated)",
            "Apart from the eigenvalues that converged, it is an estimate from random vectors.",
        ),
    };
    let y = Axis::log("eigenvalues nearby").within(0.1, f64::INFINITY);
    let chart = Chart::new("density", "Density of the eigenvalues", Axis::linear("eigenvalue"), y)
        .with(Series::new(label, places.map(height)).drawn(Style::Thin, 0))
        .captioned(format!(
            "Each eigenvalue adds a Gaussian bump of height 1, whose width is 1/80 of the range. {basis}"
        ));
    if low < -rounding && high > rounding {
        chart.with(Series::threshold("zero", 0.0))
    } else {
        chart
    }
}

/// The sizes of the eigenvalues, by their rank from each end.
fn extremes(spectrum: &Spectrum) -> Option<Chart> {
    let axes = (Axis::log("rank from that end").whole(), Axis::log("absolute value"));
    let mut chart = Chart::new("extremes", "Eigenvalues from each end", axes.0, axes.1).captioned(
        "These eigenvalues are exact or have converged. Those that rounding cannot tell from 0 are left out.",
    );
    let [mut low, mut high] = spectrum.ends();
    let values = &spectrum.eigenvalues;
    if values.len() == spectrum.size
        && spectrum.lambda_min < -spectrum.rounding
        && spectrum.lambda_max > spectrum.rounding
    {
        // With every eigenvalue of an indefinite matrix known, each end runs to 0.
        let (negative, positive) = values.split_at(values.partition_point(|&value| value < 0.0));
        (low, high) = (negative.to_vec(), positive.iter().rev().copied().collect());
    }
    let parts = [
        ("greatest, positive", &high, 1.0),
        ("least, negative", &low, -1.0),
        ("least, positive", &low, 1.0),
        ("greatest, negative", &high, -1.0),
    ];
    for (pen, (label, end, sign)) in parts.into_iter().enumerate() {
        let sizes = end.iter().zip(1..).map(|(value, rank)| (f64::from(rank), sign * value));
        let series = Series::new(label, sizes.filter(|point| point.1 > spectrum.rounding));
        if !series.points.is_empty() {
            chart = chart.with(series.drawn(Style::Dots, pen));
        }
    }
    (!chart.series.is_empty()).then_some(chart)
}
