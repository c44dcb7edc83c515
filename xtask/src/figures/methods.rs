//! Figure 6: eight methods on the diagonal problem, and on MNIST's kernel.

use std::ops::ControlFlow;

use anyhow::Result;
use sr_algos::{Job, Method, Settings, solve_together};
use sr_bounds::{Regime, last_power_law_step};
use sr_measure::{Discrete, Goal, PowerLaw};
use sr_poly::{Jacobi, Rates, Schedule, Update};
use sr_report::plot::{Axis, Chart, Series, Style};

use super::kernel::Spectrum;
use super::{Figure, Mnist, Sizes, slopes};
use crate::runs::{diagonal, losses};

/// The index of scheduled gradient descent in [`predefined`].
pub const SCHEDULED: usize = 2;

/// The paper's five predefined methods, with their exponents in units of ζ.
pub fn predefined(a: f64, top: f64) -> Result<[(&'static str, f64, Schedule); 5]> {
    let family = Jacobi::new(a, 0.0)?;
    Ok([
        ("GD", 1.0, Schedule::gradient_descent(top.recip())?),
        ("HB", 1.0, Schedule::constant(Update::HeavyBall, top.recip(), 0.9)?),
        ("scheduled GD", 2.0, Schedule::scheduled_descent(family, 1.0, top)?),
        ("Jacobi HB", 2.0, Schedule::jacobi(family, 1.0, top)?),
        ("asymptotic HB", 2.0, Schedule::jacobi_asymptotic(a, 0.5, top)?),
    ])
}

/// A spectrum with both power laws, from `top` down to `low`.
struct Laws {
    zeta: f64,
    nu: f64,
    top: f64,
    low: f64,
}

/// A method, the exponent that theory gives it, and how it works down the spectrum.
struct Entry {
    label: &'static str,
    method: Method,
    exponent: f64,
    regime: Regime,
}

impl Laws {
    fn entries(&self) -> Result<Vec<Entry>> {
        let Self { zeta, nu, top, .. } = *self;
        let entry = |label, method, exponent, regime| Entry { label, method, exponent, regime };
        let scheduled = |(label, power, schedule): (_, f64, Schedule)| {
            let regime = schedule.constant_rates().map_or(Regime::Accelerated, Regime::Constant);
            entry(label, schedule.into(), power * zeta, regime)
        };
        let adaptive = [
            entry(
                "SD",
                Method::SteepestDescent,
                zeta,
                Regime::Constant(Rates { alpha: 2.0 / top, beta: 0.0 }),
            ),
            entry("CG", Method::Cg, 2.0 * zeta, Regime::Accelerated),
            entry("stable CG", Method::StableCg, (2.0 + nu) * zeta, Regime::Conjugate(nu)),
        ];
        Ok(predefined(zeta, top)?.into_iter().map(scheduled).chain(adaptive).collect())
    }

    /// Draws each curve with its threshold, and its fit up to a `margin`-th of that.
    fn figure(
        &self,
        mut chart: Chart,
        curves: Vec<(Entry, Vec<f64>)>,
        margin: f64,
    ) -> Result<Figure> {
        let (law, mut findings, mut guides) =
            (PowerLaw::new(self.zeta, 1.0, self.top)?, Vec::new(), Vec::new());
        for (pen, (Entry { label, exponent, regime, .. }, curve)) in curves.into_iter().enumerate()
        {
            let threshold = last_power_law_step(law, self.low, regime)?;
            let (fit, window) = slopes::of_losses(&curve, threshold / margin);
            let legend = format!("{label} {:.2} ({exponent:.2})", -fit.exponent);
            chart.series.push(Series::by_step(legend, &curve).drawn(Style::Line, pen));
            let ends = window.map(|step| (step.max(1) as f64, fit.at(step.max(1) as f64 + 1.0)));
            guides.push(Series::new("fit (theory in brackets)", ends).drawn(Style::Dashed, None));
            chart.series.insert(0, Series::threshold("", threshold).drawn(Style::Guide, pen));
            findings.push(format!(
                "| {label} | {exponent:.2} | {:.2} | {} to {} | {threshold:.2e} |",
                -fit.exponent, window[0], window[1]
            ));
        }
        chart.series.extend(guides);
        chart.series.push(Series::threshold("threshold (102)", f64::NAN));
        Ok(Figure { charts: vec![chart], findings })
    }
}

pub fn on_diagonal(sizes: Sizes) -> Result<Figure> {
    let (size, steps) = (sizes.size.unwrap_or(1_000_000), sizes.steps.unwrap_or(65_535));
    let laws = Laws { zeta: 1.0, nu: 1.5, top: 1.0, low: (size as f64).powf(-1.5) };
    let measure = Discrete::diagonal_problem(laws.zeta, laws.nu, size)?;
    let problem = diagonal(&measure)?;
    let curve = |(index, entry): (usize, Entry)| {
        let curve = match &entry.method {
            _ if index == SCHEDULED => measure.decreasing_descent_curve(
                Jacobi::new(laws.zeta, 0.0)?,
                1.0,
                laws.top,
                steps,
            )?,
            Method::Scheduled(schedule) => measure.loss_curve(schedule, steps),
            Method::StableCg => losses(
                &problem,
                &entry.method,
                steps.min(size / 4).min(Method::basis_capacity(2 * size)) as u64,
            )?,
            method => losses(&problem, method, steps as u64)?,
        };
        Ok((entry, curve))
    };
    let curves = laws.entries()?.into_iter().enumerate().map(curve).collect::<Result<_>>()?;
    let chart = Chart::new(
        "6-left",
        "The diagonal problem, zeta = 1 and nu = 1.5",
        Axis::log("step"),
        Axis::log("loss").within(1e-14, 10.0),
    );
    laws.figure(chart, curves, 4.0)
}

pub fn on_kernel(mnist: &Mnist, sizes: Sizes) -> Result<Figure> {
    let problem = mnist.kernel_problem(sizes.rows.unwrap_or(30_000))?;
    let Spectrum { survey, decay, expansion, low, .. } = Spectrum::new(&problem, 1000)?;
    let laws =
        Laws { zeta: expansion.exponent, nu: -decay.exponent, top: survey.lambda_max(), low };
    let entries = laws.entries()?;
    let (start, jobs) = (
        survey.initial_loss(),
        entries.iter().map(|entry| Job::from(&entry.method)).collect::<Vec<_>>(),
    );
    let settings = Settings {
        goal: Goal::Residual(0.0),
        steps: sizes.steps.unwrap_or(2047) as u64,
        history: true,
    };
    // A run that has left the chart need not go on.
    let outcomes = solve_together(&problem, &jobs, settings, |step| {
        if step.record.loss < 1e-9 * start {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?;
    let curves =
        outcomes.iter().map(|outcome| outcome.history.iter().map(|record| record.loss).collect());
    let chart = Chart::new(
        "6-right",
        "MNIST under the NTK",
        Axis::log("step"),
        Axis::log("loss").within(1e-3 * start, 2.0 * start),
    );
    let mut figure = laws.figure(chart, entries.into_iter().zip(curves).collect(), 2.0)?;
    figure.findings.push(format!(
        "zeta {:.2}, nu {:.2}, and the law ends at {:.1e} lambda_max",
        laws.zeta,
        laws.nu,
        low / laws.top
    ));
    Ok(figure)
}
