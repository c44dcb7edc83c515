//! Pedregosa and Scieur's comparison of polynomials, densities and average-case methods.

use std::f64::consts::PI;
use std::ops::ControlFlow;

use anyhow::Result;
use sr_algos::{
    Job, Method, Prober, Problem, Settings, eigenvalue_density, random_problem, solve_together,
};
use sr_measure::{Density, Discrete, Goal};
use sr_operator::vector::dot;
use sr_poly::Schedule;
use sr_report::plot::{Axis, Chart, Series, Style};

use super::slopes::grid;
use super::{Figure, Sizes};

/// A law of eigenvalues, with its density function.
type Model = (&'static str, Density, fn(f64) -> f64);

const MODELS: [Model; 3] = [
    ("Marchenko-Pastur", Density::MarchenkoPastur { ratio: 1.21, variance: 1.0 }, |x| {
        ((4.41 - x) * (x - 0.01)).max(0.0).sqrt() / (2.0 * PI * x)
    }),
    ("uniform", Density::Uniform { low: 0.0, high: 3.0 }, |x| f64::from(x <= 3.0) / 3.0),
    ("exponential", Density::Exponential { mean: 1.0 }, |x| (-x).exp()),
];

pub fn figure(sizes: Sizes) -> Result<Figure> {
    let (size, steps) = (sizes.dimension.unwrap_or(2000), sizes.steps.unwrap_or(60));
    let mut densities = Chart::new(
        "slides-densities",
        "Densities, and one random matrix of each",
        Axis::linear("eigenvalue"),
        Axis::linear("density").within(0.0, 1.2),
    );
    let mut figure = Figure { charts: vec![polynomials()?], findings: Vec::new() };
    for (pen, (name, density, formula)) in MODELS.into_iter().enumerate() {
        let (problem, solution) = random_problem(density, size, 0)?;
        let spectrum = eigenvalue_density(&problem, 16, 300.min(size), 0)?;
        let bin = |left: f64| {
            (
                left + 0.125,
                4.0 * spectrum
                    .atoms()
                    .filter(|atom| (left..left + 0.25).contains(&atom.0))
                    .map(|atom| atom.1)
                    .sum::<f64>(),
            )
        };
        densities.series.push(
            Series::new("", grid(0.011, 5.0, 500).map(|x| (x, formula(x)))).drawn(Style::Thin, pen),
        );
        densities
            .series
            .push(Series::new(name, grid(0.0, 4.75, 19).map(bin)).drawn(Style::Dots, pen));
        race(name, density, &problem, &solution, &spectrum, steps, &mut figure)?;
    }
    figure.charts.push(densities);
    Ok(figure)
}

fn polynomials() -> Result<Chart> {
    let (low, high) = (0.1, 2.0);
    let schedules = [
        ("gradient descent", Schedule::gradient_descent(2.0 / (low + high))?),
        ("Chebyshev", Schedule::chebyshev(low, high)?),
        ("Polyak", Schedule::polyak(low, high)?),
        ("best for uniform", Schedule::uniform(low, high)?),
    ];
    let mut chart = Chart::new(
        "slides-polynomials",
        "Residual polynomials at step 6",
        Axis::linear("eigenvalue"),
        Axis::linear("residual"),
    );
    let points: Vec<f64> = grid(0.0, high, 300).collect();
    for (pen, (label, schedule)) in schedules.into_iter().enumerate() {
        chart.series.push(
            Series::new(label, points.iter().copied().zip(schedule.residual(6).values(&points)))
                .drawn(Style::Line, pen),
        );
    }
    Ok(chart.with(Series::threshold("ends of the spectrum", low)).with(Series::threshold("", high)))
}

/// Runs each method on one random problem, and draws its squared distance to the solution.
fn race(
    name: &str,
    density: Density,
    problem: &Problem,
    solution: &[f64],
    spectrum: &Discrete,
    steps: usize,
    figure: &mut Figure,
) -> Result<()> {
    let high = Prober::new(problem, 0)?.lambda_max()?;
    let low = spectrum.eigenvalues()[0].max(1e-6 * high);
    let designed = match density {
        // The ensemble's own edge can lie below this matrix's.
        Density::MarchenkoPastur { .. } => Density::marchenko_pastur(spectrum.mean(), high)?,
        density => density,
    };
    let methods: [(&str, Method); 5] = [
        ("gradient descent", Schedule::gradient_descent(high.recip())?.into()),
        ("Chebyshev", Schedule::chebyshev(low, high)?.into()),
        ("Polyak", Schedule::polyak(low, high)?.into()),
        ("average-case optimal", designed.schedule()?.into()),
        ("CG", Method::Cg),
    ];
    let (jobs, mut errors) =
        (methods.each_ref().map(|(_, method)| Job::from(method)), vec![Vec::new(); methods.len()]);
    solve_together(
        problem,
        &jobs,
        Settings { goal: Goal::Residual(0.0), steps: steps as u64, history: false },
        |step| {
            errors[step.job].push(
                step.solution().zip(solution).map(|(x, y)| (x - y).powi(2)).sum::<f64>()
                    / dot(solution, solution),
            );
            ControlFlow::Continue(())
        },
    )?;
    let y = Axis::log("squared distance to the solution").within(0.0, 100.0);
    let mut chart = Chart::new(
        format!("slides-{}", name.to_lowercase()),
        format!("Eigenvalues: {name}"),
        Axis::linear("step"),
        y,
    );
    chart.series.extend(methods.iter().zip(&errors).enumerate().map(
        |(pen, ((label, _), errors))| Series::by_step(*label, errors).drawn(Style::Line, pen),
    ));
    let expected = density.expected_error(steps)?;
    let last: Vec<String> = errors
        .iter()
        .chain([&expected])
        .map(|errors| format!("{:.1e}", errors[errors.len() - 1]))
        .collect();
    figure.findings.push(format!("| {name} | {} |", last.join(" | ")));
    figure.charts.push(
        chart.with(Series::by_step("its expected error", &expected).drawn(Style::Dashed, None)),
    );
    Ok(())
}
