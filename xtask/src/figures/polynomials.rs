//! Figures 3, 4 and 8: what single polynomials and rates look like.

use anyhow::{Context, Result};
use sr_algos::{Method, Problem, Settings, solve};
use sr_bounds::SteepestDescent;
use sr_measure::{Discrete, Goal, PowerLaw};
use sr_operator::Diagonal;
use sr_poly::{Jacobi, Plateau, Schedule};
use sr_report::plot::{Axis, Chart, Series, Style};

use super::slopes::{self, grid, log_grid};
use super::{Figure, Sizes};

pub fn flattening() -> Result<Figure> {
    let schedule = Schedule::jacobi(Jacobi::new(0.25, 0.0)?, 1.0, 1.0)?;
    let residual = schedule.residual(8);
    let flattened = residual.flattened(1.0);
    let chart = |name, title, low: f64, high: f64, top: f64| {
        let points: Vec<f64> = grid(low, high, 400).collect();
        let squares = residual.values(&points).into_iter().map(|p| p * p);
        Chart::new(
            name,
            title,
            Axis::linear("eigenvalue"),
            Axis::linear("squared residual").within(0.0, top),
        )
        .with(Series::new("polynomial", points.iter().copied().zip(squares)))
        .with(
            Series::new("flattened", points.iter().copied().zip(flattened.values(&points)))
                .drawn(Style::Dashed, None),
        )
    };
    let Plateau { start, end, height } =
        *flattened.plateaus().get(1).context("the polynomial has several lobes")?;
    let root = residual
        .roots()
        .into_iter()
        .flatten()
        .find(|&root| root > start)
        .context("each plateau spans a root")?;
    let parabola = grid(start, end, 100).map(|x| (x, height * ((x - root) / (end - root)).powi(2)));
    let margin = 0.3 * (end - start);
    let whole = chart("3-whole", "A Jacobi polynomial of degree 8, flattened", 0.0, 1.0, 0.15);
    let zoom =
        chart("3-zoom", "Its second flat stretch", start - margin, end + margin, 2.2 * height)
            .with(Series::new("parabola at the root", parabola).drawn(Style::Line, 1));
    Ok(Figure { charts: vec![whole, zoom], findings: Vec::new() })
}

pub fn cycle(sizes: Sizes) -> Result<Figure> {
    let steps = sizes.steps.unwrap_or(1023);
    let SteepestDescent { inverse_rates, losses, limit, q } =
        SteepestDescent::new(&PowerLaw::new(1.0, 1.0, 1.0)?.quadrature(steps + 1)?, steps)?;
    let rates: Vec<f64> = inverse_rates.iter().take(31).map(|inverse| inverse.recip()).collect();
    let cycle = Chart::new(
        "4-rates",
        "Steepest descent settles into a cycle",
        Axis::linear("step"),
        Axis::linear("learning rate"),
    )
    .with(Series::level("limits", q.recip()))
    .with(Series::level("limits", (1.0 - q).recip()))
    .with(Series::by_step("", &rates).drawn(Style::Thin, 0))
    .with(Series::by_step("learning rate", &rates).drawn(Style::Dots, 0));
    let asymptote = slopes::Law { constant: 0.5 * q * (1.0 - q), exponent: -1.0 };
    let chart = Chart::new(
        "4-loss",
        "Its loss on the uniform measure",
        Axis::log("step"),
        Axis::log("loss"),
    )
    .with(Series::by_step("loss", &losses))
    .with(asymptote.series("asymptote q(1 - q)/2n", [1.0, steps as f64]));
    let (fit, [first, last]) = slopes::of_losses(&losses, steps as f64);
    let sum: f64 = inverse_rates.iter().rev().take(2).sum();
    let findings = vec![format!(
        "q {q:.4}; the inverse rates sum to {sum:.4}, against {limit:.4}; loss exponent {:.3} on steps {first} to {last}",
        -fit.exponent
    )];
    Ok(Figure { charts: vec![cycle, chart], findings })
}

/// Points between the eigenvalues join the problem with so little of the target that they steer nothing.
const PASSENGER: f64 = 1e-130;

pub fn conjugate(sizes: Sizes) -> Result<Figure> {
    let size = sizes.size.unwrap_or(1_000_000);
    let measure = Discrete::diagonal_problem(1.0, 1.5, size)?;
    // Halfway between neighbours, in rank.
    let mut ranks: Vec<usize> =
        log_grid(1.0, size.min(1000) as f64 - 1.0, 500).map(|rank| rank as usize).collect();
    ranks.dedup();
    let between = ranks.iter().map(|&rank| ((rank as f64 + 0.5).powf(-1.5), PASSENGER));
    let (eigenvalues, target): (Vec<f64>, Vec<f64>) =
        measure.atoms().rev().map(|(x, mass)| (x, mass.sqrt())).chain(between).unzip();
    let problem = Problem::gram(Diagonal::new(eigenvalues.clone())?, target.clone())?;
    let mut figure = Figure::default();
    for steps in [10, 40] {
        let y = Axis::log("|residual polynomial|").within(1e-16, 1e12);
        let mut chart = Chart::new(
            format!("8-step-{steps}"),
            format!("CG's polynomial at step {steps}"),
            Axis::log("eigenvalue"),
            y,
        );
        for (pen, (label, method)) in
            [("stable", Method::StableCg), ("plain", Method::Cg)].into_iter().enumerate()
        {
            let outcome = solve(
                &problem,
                &method,
                Settings { goal: Goal::Residual(0.0), steps, history: false },
            )?;
            let value = |i: usize| {
                (
                    eigenvalues[i],
                    (1.0 - eigenvalues[i] * outcome.solution[i] / target[i]).abs().max(1e-16),
                )
            };
            let (at, between): (Vec<_>, Vec<_>) = ranks
                .iter()
                .enumerate()
                .map(|(i, rank)| (value(rank - 1), value(size + i)))
                .unzip();
            let removed = at.iter().take_while(|point| point.1 < 1e-3).count();
            let peak = between.iter().fold(0.0_f64, |peak, point| peak.max(point.1));
            figure.findings.push(format!("{label} CG, step {steps}: loss {:.2e}, below 1e-3 at the top {removed} eigenvalues, up to {peak:.0e} between", outcome.last.loss));
            chart
                .series
                .push(Series::new(format!("{label}, at eigenvalues"), at).drawn(Style::Dots, pen));
            chart.series.push(
                Series::new(format!("{label}, between them"), between)
                    .drawn([Style::Thin, Style::Dashed][pen], pen),
            );
        }
        figure.charts.push(chart);
    }
    Ok(figure)
}
