//! Figure 1, the spectrum of MNIST's kernel, and the README's picture.

use std::ops::ControlFlow;

use anyhow::{Context, Result};
use sr_algos::{Prober, Problem};
use sr_analysis::{SolveRequest, Subject, solve};
use sr_measure::{Discrete, Effort, Goal, Measure, RankFit, RankPoint, Slope, Survey};
use sr_poly::Schedule;
use sr_report::plot::{Axis, Chart, Series, Style};

use super::slopes::{Law, log_grid};
use super::{Figure, Mnist, Sizes};

/// The last rank of the fits.
const LAST_RANK: usize = 530;

/// A kernel's spectrum, with the straight lines that the paper draws through it.
pub struct Spectrum {
    pub survey: Survey,
    /// The target's measure.
    pub measure: Discrete,
    /// `(λ, ρ((0, λ]))` at each Gauss node, which counts with half its own mass.
    pub cumulative: Vec<(f64, f64)>,
    rows: usize,
    fit: RankFit,
    /// `λₖ` against `k`.
    pub decay: Law,
    /// The target's tail against `k`.
    tail: Law,
    /// The cumulative mass against λ.
    pub expansion: Law,
    /// Where the cumulative mass has fallen to a tenth of that line.
    pub low: f64,
}

impl Spectrum {
    /// Fits ranks 10 to [`LAST_RANK`], or to a third of the rows if that is less, as `sr analyze --fit-ranks` does.
    pub fn new(problem: &Problem, products: usize) -> Result<Self> {
        let mut prober = Prober::with_census(problem, 0, products)?;
        let survey = prober.survey(products)?;
        let ranks = prober.census()?.context("the target is zero")?.ranks()?;
        let fit = RankFit::new(&survey, &ranks, Some([10, LAST_RANK.min(ranks.size() / 3)]))?;
        let (measure, target) = (survey.removable()?, fit.target?);
        let halves = |below: &mut f64, (x, mass): (f64, f64)| {
            Some((x, std::mem::replace(below, *below + mass) + 0.5 * mass))
        };
        let cumulative: Vec<(f64, f64)> = measure.atoms().scan(0.0, halves).collect();
        let law = |line: Slope| Law { constant: line.at(1.0), exponent: line.slope };
        let [decay, tail, expansion] = [fit.decay, target.by_rank, target.by_eigenvalue].map(law);
        let rows = ranks.size();
        Ok(Self { survey, measure, cumulative, rows, fit, decay, tail, expansion, low: target.low })
    }

    pub fn measure_chart(&self, name: &str, title: &str) -> Chart {
        Chart::new(
            name,
            title,
            Axis::log("eigenvalue"),
            Axis::log("target's mass up to it").within(3e-3 * self.measure.mass(), f64::INFINITY),
        )
        .with(Series::new("MNIST", self.cumulative.iter().copied()).drawn(Style::Dots, 0))
    }

    /// Gradient descent's bound (1), for the rate `1/λ_max`.
    pub fn classical_bound(&self, steps: &[u64]) -> Result<Series> {
        let (top, square) = (
            self.survey.lambda_max(),
            self.measure.solution_square().context("the solution is infinite")?,
        );
        let bound = sr_bounds::classical_descent(square, top.recip(), top)?
            .upper
            .context("(1) is an upper bound")?;
        Ok(Series::new(
            "classical bound (1)",
            steps.iter().filter_map(|&step| Some((step as f64, bound.at(step)?.0))),
        ))
    }
}

/// Whole steps from 1 to `last`, evenly spaced in the logarithm.
pub fn log_steps(last: usize, count: u32) -> Vec<u64> {
    let mut steps: Vec<u64> =
        log_grid(1.0, last as f64, count).map(|step| step.round() as u64).collect();
    steps.dedup();
    steps
}

pub fn spectrum(mnist: &Mnist, sizes: Sizes) -> Result<Figure> {
    let spectrum = Spectrum::new(&mnist.kernel_problem(sizes.rows.unwrap_or(30_000))?, 1000)?;
    let Spectrum { survey, fit, decay, tail, expansion, rows, .. } = &spectrum;
    let (ranks, window) =
        (fit.window.map(|rank| rank as f64), [1, 0].map(|end| fit.eigenvalues[end]));
    let (top, steps) = (survey.lambda_max(), log_steps(sizes.steps.unwrap_or(100_000), 60));
    let descent = Schedule::gradient_descent(top.recip())?;
    let loss = |step: f64| {
        Ok((
            step,
            survey
                .loss(&descent, step as u64, Effort::Thorough)?
                .loss
                .context("the loss overflows")?,
        ))
    };
    // Step n works on the eigenvalue λ_max/2n. These work on rank 10 to a tenth of the rows.
    let span = [10.0, 0.1 * *rows as f64].map(|rank| (0.5 * top / decay.at(rank)).ceil());
    let law = Law::through(
        log_grid(span[0], span[1], 40)
            .map(|step| loss(step.round()))
            .collect::<Result<Vec<_>>>()?,
    );
    let losses =
        Chart::new("1-loss", "Gradient descent on MNIST", Axis::log("step"), Axis::log("loss"))
            .with(Series::new(
                "loss",
                steps.iter().map(|&step| loss(step as f64)).collect::<Result<Vec<_>>>()?,
            ))
            .with(spectrum.classical_bound(&steps)?.drawn(Style::Line, 1))
            .with(law.series(format!("fit, exponent {:.2}", -law.exponent), span));

    let by_rank =
        |value: fn(&RankPoint) -> f64| fit.points.iter().map(move |at| (at.rank as f64, value(at)));
    let (nu, kappa) = (-decay.exponent, -tail.exponent);
    let by_ranks = Chart::new(
        "1-ranks",
        "Eigenvalues, and the target's tail",
        Axis::log("rank k"),
        Axis::log("value"),
    )
    .with(
        Series::new(format!("k-th eigenvalue, nu = {nu:.2}"), by_rank(|at| at.eigenvalue))
            .drawn(Style::Dots, 0),
    )
    .with(
        Series::new(format!("mass from k on, kappa = {kappa:.2}"), by_rank(|at| at.tail))
            .drawn(Style::Dots, 1),
    )
    .with(decay.series("fits", ranks))
    .with(tail.series("fits", ranks));
    let cumulative = spectrum
        .measure_chart("1-measure", "Spectral measure")
        .with(expansion.series(format!("fit, zeta = {:.2}", expansion.exponent), window));
    let bands = survey
        .fit()
        .target
        .map_or_else(|reason| reason.to_string(), |fit| format!("{:.2}", fit.zeta));
    let findings = vec![
        format!("loss exponent {:.2} on steps {} to {}", -law.exponent, span[0], span[1]),
        format!(
            "nu {nu:.2} and kappa {kappa:.2} on ranks {} to {}, so kappa/nu {:.2}",
            ranks[0],
            ranks[1],
            kappa / nu
        ),
        format!(
            "zeta {:.2} from the cumulative mass on {:.3} to {:.3}; from bands, {bands}",
            expansion.exponent, window[0], window[1]
        ),
    ];
    Ok(Figure { charts: vec![losses, by_ranks, cumulative], findings })
}

/// What `sr solve --plots` draws, for four methods on one chart.
pub fn runs_over_forecasts(mnist: &Mnist, sizes: Sizes) -> Result<Figure> {
    let problem = mnist.kernel_problem(sizes.rows.unwrap_or(10_000))?;
    let title = format!("Forecasts and real runs on {} MNIST images", problem.target().len());
    let (subject, mut figure) = (Subject::new(problem), Figure::default());
    let mut chart = Chart::new("forecast", title, Axis::log("step"), Axis::log("loss"));
    for (pen, method) in ["gd", "nag", "tuned", "stable-cg"].into_iter().enumerate() {
        let request = SolveRequest {
            method: Some(method.parse()?),
            steps: Some(sizes.steps.unwrap_or(1_000_000) as u64),
            goal: Some(Goal::Loss(1e-3)),
            forecast: true,
            ..SolveRequest::default()
        };
        let solution = solve(&subject, &request, &mut |_| ControlFlow::Continue(()))?;
        for series in
            sr_report::Page::of_solution(&solution)?.charts().flat_map(|chart| chart.series.clone())
        {
            let label = format!("{}, forecast", solution.spec.name().title());
            chart.series.push(if series.style == Style::Dots {
                Series { label, pen: Some(pen), ..series }
            } else {
                series
            });
        }
        figure.findings.push(format!(
            "{}: {} steps, probe of {}",
            solution.spec, solution.steps, solution.probe_products
        ));
    }
    chart.series.sort_by_key(|series| series.pen.is_none());
    figure.charts.push(chart);
    Ok(figure)
}
