//! Figure 5: the target expansion's bounds against the classical ones, on MNIST.

use anyhow::{Context, Result};
use sr_bounds::{BestBounds, best_bounds};
use sr_measure::Measure;
use sr_poly::{Jacobi, Schedule};
use sr_report::plot::{Axis, Chart, Series, Style};

use super::kernel::{Spectrum, log_steps};
use super::slopes::Law;
use super::{Figure, Mnist, Sizes};

const PRODUCTS: usize = 600;
const LABELS: [&str; 2] = ["target expansion (96)", "source condition (97)"];

pub fn figure(mnist: &Mnist, sizes: Sizes) -> Result<Figure> {
    let spectrum = Spectrum::new(&mnist.kernel_problem(sizes.rows.unwrap_or(60_000))?, PRODUCTS)?;
    let (measure, top, zeta) =
        (&spectrum.measure, spectrum.survey.lambda_max(), spectrum.expansion.exponent);
    let descent_steps = sizes.steps.unwrap_or(100_000);
    let methods = [
        ("gd", "Gradient descent", Schedule::gradient_descent(top.recip())?, descent_steps),
        (
            "jacobi",
            "Jacobi heavy ball",
            Schedule::jacobi(Jacobi::new(zeta, 0.0)?, 1.0, top)?,
            descent_steps.min(PRODUCTS - 1),
        ),
    ];
    let mut figure = Figure::default();
    for (key, title, schedule, last) in methods {
        let steps = log_steps(last, 40);
        let bounds = steps
            .iter()
            .map(|&step| best_bounds(measure, &schedule, step, top).context("a bound overflows"));
        let bounds: Vec<BestBounds> = bounds.collect::<Result<_>>()?;
        let losses: Vec<f64> = steps.iter().map(|&step| measure.loss(&schedule, step)).collect();
        let against_steps = |label: &str, values: &[f64]| {
            Series::new(label, steps.iter().map(|&step| step as f64).zip(values.iter().copied()))
        };
        let mut chart = Chart::new(format!("5-{key}"), title, Axis::log("step"), Axis::log("loss"))
            .with(against_steps("loss", &losses));
        let mut exponents = Chart::new(
            format!("5-{key}-exponents"),
            format!("{title}: each bound's best exponent"),
            Axis::log("step"),
            Axis::linear("exponent"),
        );
        for (i, label) in LABELS.into_iter().enumerate() {
            let (uppers, zetas): (Vec<f64>, Vec<f64>) = bounds
                .iter()
                .map(|both| [both.target_expansion, both.source][i])
                .map(|best| (best.upper.0, best.zeta))
                .unzip();
            chart.series.push(against_steps(label, &uppers).drawn(Style::Line, i + 1));
            exponents.series.push(against_steps(label, &zetas).drawn(Style::Line, i + 1));
            for at in [10, 100, 1000, 10_000]
                .into_iter()
                .filter_map(|step| steps.iter().position(|&other| other >= step))
            {
                figure.findings.push(format!(
                    "{key}, {label}, step {}: {:.2} times the loss, exponent {:.2}",
                    steps[at],
                    uppers[at] / losses[at],
                    zetas[at]
                ));
            }
        }
        if schedule.constant_rates().is_some() {
            chart.series.push(spectrum.classical_bound(&steps)?.drawn(Style::Line, 3));
        }
        figure.charts.extend([chart, exponents]);
    }
    let mut chart = spectrum.measure_chart("5-measure", "The measure under its envelopes");
    for (pen, exponent) in (1..).zip([zeta, 1.5 * zeta, 2.5 * zeta]) {
        let law = Law { constant: measure.expansion_constant(exponent), exponent };
        let line = law
            .series(format!("least Q for zeta = {exponent:.2}"), [measure.eigenvalues()[0], top]);
        chart.series.push(line.drawn(Style::Line, pen));
    }
    figure.charts.push(chart);
    figure.findings.push(format!("zeta {zeta:.2}, which is the Jacobi schedule's a"));
    Ok(figure)
}
