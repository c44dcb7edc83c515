//! Charts of what the probe found: the target's measure and the eigenvalues, with their fits.

use sr_analysis::Report;
use sr_analysis::measure::{RankFit, RankPoint, Slope, TargetFit};

use crate::plot::{Axis, Chart, Datum, Series, Style};
use sr_analysis::text::number;

/// A long list keeps one entry in each stretch of this many decades.
const DECADES: f64 = 0.004;

pub(super) fn charts(report: &Report) -> Vec<Chart> {
    [measure(report), eigenvalues(report), tail(report)].into_iter().flatten().collect()
}

/// One of the paper's lines, between two places.
fn dashed(name: &str, line: Slope, ends: [f64; 2]) -> Series {
    Series::new(format!("fit, {name} = {:.2}", line.slope.abs()), ends.map(|x| (x, line.at(x))))
        .drawn(Style::Dashed, None)
}

/// Keeps the last of each run of points whose `x` are too close to tell apart.
fn thinned(mut points: Vec<Datum>) -> Vec<Datum> {
    points.reverse();
    points.dedup_by_key(|datum| (datum.x.log10() / DECADES).floor() as i64);
    points.reverse();
    points
}

fn measure(report: &Report) -> Option<Chart> {
    let survey = &report.evidence().survey;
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
    let (mut laws, mut verdict) = (Vec::new(), String::new());
    match (&report.exponents.fit, report.exponents.target()) {
        (Ok(_), Ok(_)) if tilt > 0.0 => {}
        (Ok(fit), Ok(target)) => {
            laws.push(dashed("zeta", target.by_eigenvalue, fit.eigenvalues));
            verdict += " The straight dashed line is the paper's fit, over its window.";
        }
        (_, Err(reason)) | (&Err(reason), _) => {
            verdict += &format!(" There is no exponent zeta as the paper measures it: {reason}.")
        }
    }
    if let Some(fit) = report.exponents.other_zeta(&report.fit.fit) {
        laws.push(law(fit, tilt, &points));
        verdict += " The fit in bands is the law which the target would follow with no end to the spectrum and no loss floor, added up from the mass below its window.";
        if tilt > 0.0 {
            verdict += " The right-hand side's mass has the exponent zeta + 1.";
        }
    }
    let y = Axis::log("target's mass up to it").within(1e-32 * total, f64::INFINITY);
    let mut chart = Chart::new("measure", "Spectral measure", Axis::log("eigenvalue"), y);
    chart.series.push(Series::new("from the probe", points).drawn(Style::Dots, 0));
    chart.series.extend(laws);
    Some(chart.captioned(format!(
        "How much of the target's squared norm lies along eigenvectors up to each eigenvalue. What lies to the left is learned last.{verdict}"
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
    Series::new(format!("in bands, zeta = {}", number(zeta, 2)), (0..=60).map(at))
        .drawn(Style::Dashed, 2)
}

/// A value against the rank, with the estimated ranks set apart.
fn by_rank(mut chart: Chart, fit: &RankFit, value: fn(&RankPoint) -> f64) -> Chart {
    for (pen, label) in ["counted exactly", "from the density"].into_iter().enumerate() {
        let own = |at: &&RankPoint| usize::from(at.rank > fit.resolved) == pen && value(at) > 0.0;
        let points: Vec<_> =
            fit.points.iter().filter(own).map(|at| (at.rank as f64, value(at))).collect();
        if !points.is_empty() {
            chart.series.push(Series::new(label, points).drawn(Style::Dots, pen));
        }
    }
    chart
}

fn eigenvalues(report: &Report) -> Option<Chart> {
    let chart =
        Chart::new("eigenvalues", "Eigenvalues", Axis::log("rank"), Axis::log("eigenvalue"));
    Some(match &report.exponents.fit {
        Ok(fit) => by_rank(chart, fit, |at| at.eigenvalue)
            .with(dashed("nu", fit.decay, fit.window.map(|rank| rank as f64)))
            .captioned("The eigenvalues, from the largest down. The dashed line is the fitted law, over its window."),
        Err(reason) => {
            let resolved = report.evidence().survey.eigenvalues();
            let points: Vec<Datum> = (1..).map(f64::from).zip(resolved).map(Datum::from).collect();
            points.first()?;
            chart.with(Series::new("from the probe", thinned(points)).drawn(Style::Dots, 0)).captioned(format!(
                "The largest distinct eigenvalues that the target reaches, as far as the probe has resolved them. There is no exponent nu: {reason}."
            ))
        }
    })
}

fn tail(report: &Report) -> Option<Chart> {
    let (fit, target) = (report.exponents.fit.as_ref().ok()?, report.exponents.target().ok()?);
    let y = Axis::log("target's mass from this rank on");
    Some(
        by_rank(Chart::new("tail", "The target's tail", Axis::log("rank"), y), fit, |at| at.tail)
            .with(dashed("kappa", target.by_rank, fit.window.map(|rank| rank as f64)))
            .captioned("What is left of the target once the eigenvectors before each rank are learned. The dashed line is the fitted law, over its window."),
    )
}
