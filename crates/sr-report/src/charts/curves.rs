//! Charts against the step: forecasts, real runs and bounds.

use rayon::prelude::*;
use sr_analysis::algos::{Method, Record};
use sr_analysis::measure::{Basis, Effort, Estimate, Form, Goal, Survey};

use super::{label, last_step, ridge_label, spaced};
use crate::plot::{Axis, Chart, Datum, Series, Style};
use sr_analysis::text::{counted, loss_formula, residual_name};
use sr_analysis::{Description, Error, Evidence, MeasuredBounds, Report, Solution, Trajectory};

/// Points on a forecast curve, and on a bound.
const POINTS: u32 = 40;
const BOUND_POINTS: u32 = 16;
/// Under constant rates, peaks are looked for at every step up to this one, and beyond it at this many steps to a point.
const EVERY_STEP: u64 = 50_000;
const TRIALS: u32 = 24;
/// More curves than this go on several charts.
const CURVES: usize = 8;

const HOW_TO_READ: &str = "A solid line with filled markers is measured. A dashed line with hollow markers is \
    extrapolated, and only its bracket is guaranteed. Each pale bar is the bracket at one step: most are too \
    short to see, and a hairline has no upper end. Where a method oscillates, its line runs along the peaks.";

/// What is drawn against the step: the quantity that the goal is about. A kernel problem's residual
/// is its loss by another name.
#[derive(Clone, Copy)]
struct Quantity<'a> {
    survey: &'a Survey,
    goal: Goal,
    problem: &'a Description,
    /// The step after which stable CG starts afresh.
    restart: u64,
}

impl<'a> Quantity<'a> {
    fn of(report: &'a Report) -> Self {
        let Evidence { survey, restart, .. } = report.evidence();
        Self { survey, goal: report.goal, problem: &report.problem, restart: *restart }
    }

    fn is_loss(self) -> bool {
        self.survey.form().loss_is_residual() || matches!(self.goal, Goal::Loss(_))
    }

    fn start(self) -> f64 {
        if self.is_loss() { self.survey.initial_loss() } else { 1.0 }
    }

    fn chart(self, name: String, title: String) -> Chart {
        let label = if self.is_loss() {
            format!("loss {}", loss_formula(self.problem))
        } else {
            residual_name(self.problem).into()
        };
        // Far below rounding, or far above the start, a curve says nothing more.
        let y = Axis::log(label).within(1e-40 * self.start(), 1e6 * self.start());
        Chart::new(name, title, Axis::log("step").whole(), y).captioned(HOW_TO_READ)
    }

    /// Marks the goal, if a curve reaches it.
    fn with_goal(self, mut chart: Chart) -> Chart {
        let level = match self.goal {
            Goal::Error(_) => return chart,
            Goal::Residual(share) if self.is_loss() => share * share * self.start(),
            Goal::Residual(share) | Goal::Loss(share) => share * self.start(),
        };
        let points =
            || chart.series.iter().flat_map(|series| &series.points).filter(|datum| datum.x >= 1.0);
        if points().any(|datum| datum.y <= level) {
            chart.series.insert(0, Series::level("goal", level));
        }
        chart
    }

    /// For each of `steps` but the last, the step with the highest value from there to the next. A line through
    /// the steps themselves would meet an oscillation at random phases, and zigzag.
    fn peaks(self, method: &Method, steps: Vec<u64>) -> Result<Vec<u64>, Error> {
        let (Method::Scheduled(schedule), Some(&last)) = (method, steps.last()) else {
            return Ok(steps);
        };
        let rates = schedule.constant_rates();
        if rates.is_some_and(|rates| rates.beta == 0.0) {
            return Ok(steps);
        }
        let measure = match self.is_loss() {
            true => self.survey.target().measure(),
            false => self.survey.goal_probe(Goal::Residual(1.0))?.0.measure(),
        };
        let walked = rates.map_or(last, |_| last.min(EVERY_STEP));
        let curve = measure.loss_curve(schedule, walked as usize);
        let value = |step: u64| {
            curve.get(step as usize).copied().unwrap_or_else(|| measure.loss(schedule, step))
        };
        let peak = |pair: &[u64]| {
            // Squares, unlike even steps, cannot fall in with the period.
            let way = |i: u32| (f64::from(i) / f64::from(TRIALS)).powi(2);
            let trials: Vec<u64> = match pair[1] <= walked {
                true => (pair[0]..pair[1]).collect(),
                false => (0..TRIALS)
                    .map(|i| pair[0] + (way(i) * (pair[1] - pair[0]) as f64) as u64)
                    .collect(),
            };
            let scored = trials.into_iter().rev().map(|step| (step, value(step)));
            scored.max_by(|x, y| x.1.total_cmp(&y.1)).map_or(pair[0], |peak| peak.0)
        };
        Ok(steps.par_windows(2).map(peak).chain([last]).collect())
    }

    fn curve(self, label: String, method: &Method, steps: &[u64]) -> Result<Series, Error> {
        let estimates = |steps: &[u64]| match self.is_loss() {
            true => method.forecast(self.survey, steps, Effort::Thorough),
            false => method.forecast_residual(self.survey, steps, Effort::Thorough),
        };
        // An adaptive method is simulated once for all its steps.
        let batch = if matches!(method, Method::Scheduled(_)) { 1 } else { steps.len().max(1) };
        let estimates =
            steps.par_chunks(batch).map(estimates).collect::<Result<Vec<_>, _>>()?.concat();
        let datum = |(&step, Estimate { loss, lower, upper, basis }): (&u64, Estimate)| {
            // Past its restart, stable CG falls behind the exact curve.
            let is_behind = *method == Method::StableCg && step > self.restart;
            Datum {
                x: step as f64,
                y: loss.unwrap_or(f64::INFINITY),
                lower: lower.or(Some(0.0)),
                upper: upper.filter(|_| !is_behind).or(Some(f64::INFINITY)),
                basis: Some(if is_behind { Basis::Extrapolated } else { basis }),
            }
        };
        Ok(Series::new(label, steps.iter().zip(estimates).map(datum)))
    }
}

/// The curve of one of a report's forecasts.
fn forecast(report: &Report, index: usize, label: String) -> Result<Series, Error> {
    let (quantity, method) = (Quantity::of(report), &report.evidence().methods[index]);
    quantity.curve(
        label,
        method,
        &quantity.peaks(method, spaced(last_step(report, index), POINTS))?,
    )
}

pub(super) fn forecasts(report: &Report, shown: &[usize]) -> Result<Vec<Chart>, Error> {
    let quantity = Quantity::of(report);
    let curve = |&i: &usize| forecast(report, i, label(report, i));
    let curves = shown.par_iter().map(curve).collect::<Result<Vec<_>, Error>>()?;
    let chart = |(i, curves): (usize, &[Series])| {
        let name = if i == 0 { "forecast".into() } else { format!("forecast-{}", i + 1) };
        let mut chart = quantity.chart(name, "What each method will do".into());
        chart.series = curves
            .iter()
            .cloned()
            .enumerate()
            .map(|(pen, curve)| curve.drawn(Style::Line, pen))
            .collect();
        quantity.with_goal(chart)
    };
    Ok(curves
        .chunks(curves.len().div_ceil(curves.len().div_ceil(CURVES)))
        .enumerate()
        .map(chart)
        .collect())
}

/// One method's forecast at each ridge.
pub(super) fn ridges(report: &Report, index: usize) -> Result<Chart, Error> {
    let quantity = Quantity::of(report);
    let mut chart =
        quantity.chart("ridges".into(), format!("Each ridge under {}", label(report, index)));
    for (pen, report) in report.ridges.iter().take(CURVES).enumerate() {
        chart.series.push(forecast(report, index, ridge_label(report))?.drawn(Style::Line, pen));
    }
    Ok(quantity.with_goal(chart))
}

/// A real run, drawn over the forecast of its method if it has one.
pub(crate) fn run(solution: &Solution, trajectory: &Trajectory) -> Result<Chart, Error> {
    let Trajectory { problem, history, evidence, .. } = trajectory;
    let Some(Evidence { survey, methods, restart, .. }) = evidence else {
        return Ok(refinement(history));
    };
    let (title, method) = (solution.spec.name().title(), &methods[0]);
    let quantity = Quantity { survey, goal: solution.goal, problem, restart: *restart };
    let steps = history.len() as u64 - 1;
    let known = match method {
        Method::StableCg => survey.target().exact_steps(),
        Method::Scheduled(schedule) => sr_analysis::measure::step_limit(schedule),
        _ => u64::MAX,
    };
    let forecast = quantity.curve("forecast".into(), method, &spaced(steps.min(known), POINTS))?;

    let values: Vec<f64> = history
        .iter()
        .map(|record| match survey.form() {
            Form::Gram => survey.initial_loss() * record.preconditioned.powi(2),
            _ if quantity.is_loss() => record.loss,
            _ => record.preconditioned,
        })
        .collect();
    let chart = quantity.chart("run".into(), format!("{title}: {}", counted(steps, "step")));
    let run = Series::by_step("real run", &values).drawn(Style::Thin, None);
    let caption = "The markers are the forecast, from a probe that does not see the run: filled where it is measured, \
        and hollow where only its bracket, the pale bar, is guaranteed. The line is the run.";
    let chart = chart.with(forecast.drawn(Style::Dots, 0)).with(run).captioned(caption);
    // A preconditioned run's goal is in the plain norm.
    Ok(if problem.preconditioned_norm { chart } else { quantity.with_goal(chart) })
}

/// A run that a factorisation has ended. Only rounding decides its last steps, so there is nothing to forecast.
fn refinement(history: &[Record]) -> Chart {
    let residuals: Vec<f64> = history.iter().map(|record| record.residual).collect();
    let title = format!("a factorisation: {}", counted(history.len() as u64 - 1, "step"));
    Chart::new("run", title, Axis::linear("step").whole(), Axis::log("relative residual"))
        .with(Series::by_step("real run", &residuals).drawn(Style::Line, None))
        .captioned("Each step with the factor corrects the solution by its recomputed residual.")
}

/// A predefined method's loss, under the best bounds (96) and (97), at the steps where it is measured.
pub(super) fn bounds(report: &Report, index: usize, name: &str) -> Result<Option<Chart>, Error> {
    let Evidence { survey, methods, .. } = report.evidence();
    let Method::Scheduled(schedule) = &methods[index] else { return Ok(None) };
    let bounder = MeasuredBounds::new(survey)?;
    let point = |&step: &u64| {
        let measured = survey.loss(schedule, step, Effort::Quick).ok()?.basis == Basis::Measured;
        let (loss, both) = measured.then(|| bounder.above_floor(schedule, step))??;
        Some([loss, both.target_expansion.upper.0, both.source.upper.0].map(|y| (step as f64, y)))
    };
    let points: Vec<_> =
        spaced(last_step(report, index), BOUND_POINTS).par_iter().filter_map(point).collect();
    let Some(&[(_, start), ..]) = points.first() else { return Ok(None) };
    let y = match survey.form() {
        Form::Hessian => "loss above the least that the probe found",
        _ if survey.loss_floor().is_some() => "loss above its floor",
        _ => "loss",
    };
    let spec = &report.forecasts[index].spec;
    let title = format!("Bounds for {}", label(report, index));
    let y = Axis::log(y).within(1e-40 * start, 1e8 * start);
    let mut chart = Chart::new(name, title, Axis::log("step").whole(), y);
    for (i, label) in
        ["forecast", "bound from the target's expansion", "bound from the source condition"]
            .into_iter()
            .enumerate()
    {
        chart
            .series
            .push(Series::new(label, points.iter().map(|point| point[i])).drawn(Style::Line, i));
    }
    Ok(Some(chart.captioned(format!(
        "The loss of {spec}, and the least bound on it that each kind of spectral condition gives, with the best \
         exponent for each step, on the measure that the probe found. They are Velikanov and Yarotsky's equations (96) and (97)."
    ))))
}
