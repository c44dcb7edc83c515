//! Charts of what the probe found: the target's measure and the eigenvalues, with their fits.

use sr_analysis::measure::{Fit, Survey, TargetFit};

use crate::plot::{Axis, Chart, Datum, Series, Style};
use sr_analysis::text::number;

/// A long list keeps one entry in each stretch of this many decades.
const DECADES: f64 = 0.004;

pub(super) fn charts(survey: &Survey, fit: &Fit) -> Vec<Chart> {
    [measure(survey, fit), eigenvalues(survey, fit)].into_iter().flatten().collect()
}

/// Keeps the last of each run of points whose `x` are too close to tell apart.
fn thinned(mut points: Vec<Datum>) -> Vec<Datum> {
    points.reverse();
    points.dedup_by_key(|datum| (datum.x.log10() / DECADES).floor() as i64);
    points.reverse();
    points
}

fn measure(survey: &Survey, fit: &Fit) -> Option<Chart> {
    let (probe, mut below) = (survey.target(), 0.0);
    let datum = |(x, mass): (f64, f64)| {
        let (lower, upper) = (below, below + mass);
        below = upper;
        // Chebyshev, Markov and Stieltjes: the true mass up to a Gauss node is within the node's own.
        let bracketed = Datum {
            x,
            y: lower.midpoint(upper),
            lower: Some(lower),
            upper: Some(upper),
            basis: None,
        };
        if probe.is_complete() { (x, upper).into() } else { bracketed }
    };
    let points = thinned(
        probe.measure().atoms().map(datum).filter(|datum| datum.x > 0.0 && datum.y > 0.0).collect(),
    );
    let total = points.last()?.y;
    let tilt = f64::from(survey.form().loss_is_objective());
    let (law, verdict) = match fit.target {
        Ok(fit) => (
            Some(law(fit, tilt, &points)),
            format!(
                "The dashed line adds up the fitted law over its window, from the mass that lies below.{}",
                if tilt > 0.0 {
                    " The right-hand side's mass has the exponent zeta + 1."
                } else {
                    ""
                }
            ),
        ),
        Err(reason) => (None, format!("There is no exponent zeta: {reason}.")),
    };
    let y = Axis::log("target's mass up to it").within(1e-32 * total, f64::INFINITY);
    let mut chart = Chart::new("measure", "Spectral measure", Axis::log("eigenvalue"), y);
    chart.series.push(Series::new("from the probe", points).drawn(Style::Dots, 0));
    chart.series.extend(law);
    Some(chart.captioned(format!(
        "How much of the target's squared norm lies along eigenvectors up to each eigenvalue. What lies to the left is learned last. {verdict}"
    )))
}

/// The fitted law's cumulative mass, for the measure `λ^tilt dρ`, meeting `points` where its window starts.
fn law(
    TargetFit { zeta, q, zeta_window: [low, high], .. }: TargetFit,
    tilt: f64,
    points: &[Datum],
) -> Series {
    let start =
        points.iter().find(|datum| datum.x >= low).map_or((low, 0.0), |datum| (datum.x, datum.y));
    let mass = |x: f64| q * zeta / (zeta + tilt) * x.powf(zeta + tilt);
    let at = |i: i32| {
        let x = start.0 * (high / start.0).powf(f64::from(i) / 60.0);
        (x, start.1 + mass(x) - mass(start.0))
    };
    Series::new(format!("fit, zeta = {}", number(zeta, 2)), (0..=60).map(at))
        .drawn(Style::Dashed, None)
}

fn eigenvalues(survey: &Survey, fit: &Fit) -> Option<Chart> {
    let points: Vec<Datum> =
        (1..).map(f64::from).zip(survey.eigenvalues()).map(Datum::from).collect();
    points.first()?;
    let mut chart =
        Chart::new("eigenvalues", "Eigenvalues", Axis::log("rank"), Axis::log("eigenvalue"));
    chart.series.push(Series::new("from the probe", thinned(points)).drawn(Style::Dots, 0));
    let verdict = match fit.decay {
        Ok(fit) => {
            let ends =
                fit.nu_window.map(|rank| (rank as f64, fit.lambda * (rank as f64).powf(-fit.nu)));
            chart.series.push(
                Series::new(format!("fit, nu = {}", number(fit.nu, 3)), ends)
                    .drawn(Style::Dashed, None),
            );
            "The dashed line is the fitted law, over its window.".to_owned()
        }
        Err(reason) => format!("There is no exponent nu: {reason}."),
    };
    Some(chart.captioned(format!("The largest distinct eigenvalues that the target reaches, as far as the probe has resolved them. {verdict}")))
}
