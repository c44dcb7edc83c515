//! Charts of mini-batch forecasts and runs.

use sr_analysis::algos::PlainRun;
use sr_analysis::text::{batch_in_words, goal_in_words, loss_formula};
use sr_analysis::{Batching, Description, Report, Solution};

use crate::plot::{Axis, Chart, Series, Style};

/// More curves than this go on several charts.
const CURVES: usize = 8;

const EPOCHS: &str = "Shuffling makes the loss dip at the end of each epoch, and after the first epoch only those steps are drawn.";

fn series(label: impl Into<String>, curve: &[(u64, f64)], floor: f64) -> Series {
    Series::new(label, curve.iter().map(|&(step, loss)| (step as f64, loss - floor)))
}

/// Axes for a loss that starts at `start`. Far above that, a curve says nothing more.
fn against_steps(name: String, title: String, label: String, start: f64) -> Chart {
    Chart::new(
        name,
        title,
        Axis::log("step").whole(),
        Axis::log(label).within(1e-20 * start, 100.0 * start),
    )
}

fn loss_label(problem: &Description) -> String {
    format!("loss {}", loss_formula(problem))
}

/// Each method's expected loss, above the least one if there is any.
pub(super) fn forecasts(report: &Report, batching: &Batching) -> Vec<Chart> {
    let (floor, count) = (batching.least_loss, report.forecasts.len());
    let label = if floor > 0.0 {
        "loss above the least possible".into()
    } else {
        loss_label(&report.problem)
    };
    let goal = match report.goal {
        sr_analysis::measure::Goal::Loss(share) => share * report.initial_loss - floor,
        _ => 0.0,
    };
    let chart = |(i, forecasts): (usize, &[sr_analysis::Forecast])| {
        let name = if i == 0 { "forecast".into() } else { format!("forecast-{}", i + 1) };
        let mut chart =
            against_steps(name, "The expected loss".into(), label.clone(), report.initial_loss);
        chart.series.extend((goal > 0.0).then(|| Series::level("goal", goal)));
        for (pen, forecast) in forecasts.iter().enumerate() {
            chart.series.push(
                series(report.label(forecast), &forecast.curve, floor).drawn(Style::Line, pen),
            );
        }
        let epochs =
            if batching.sampling == sr_analysis::algos::Sampling::Shuffle { EPOCHS } else { "" };
        chart.captioned(format!(
            "Each curve is an estimate of the mean over runs, with no bracket. {epochs}"
        ))
    };
    report.forecasts.chunks(count.div_ceil(count.div_ceil(CURVES))).enumerate().map(chart).collect()
}

/// What the batch size does to plain SGD.
pub(super) fn sizes(report: &Report, batching: &Batching) -> Vec<Chart> {
    let line = |label: &str, pen: usize, value: fn(&PlainRun) -> Option<f64>| {
        let points = batching.sizes.iter().filter_map(|run| Some((run.batch as f64, value(run)?)));
        Series::new(label, points).drawn(Style::Line, pen)
    };
    let chart = |name: &str, title: &str, y: Axis| {
        Chart::new(name, title, Axis::log("batch size").whole(), y)
    };
    let goal = goal_in_words(report.goal, report.noise);
    let cost = batching.critical_batch.map(|critical| {
        chart("batch-cost", "The cost of the goal", Axis::log("steps, or samples"))
            .with(Series::threshold("critical batch", critical))
            .with(line("steps", 0, |run| Some(run.steps? as f64)))
            .with(line("samples", 1, |run| run.samples))
            .captioned(format!(
                "What plain SGD takes to reach {goal}, with independent batches, no momentum, and the best constant rate. \
                 Below the critical batch, a larger one saves steps. Above it, a larger one mostly costs samples."
            ))
    });
    let rates = chart("batch-rates", "The learning rate", Axis::log("learning rate"))
        .with(line("largest stable", 0, |run| Some(run.largest_stable_lr)))
        .with(line("best for the goal", 1, |run| run.lr))
        .captioned("With no momentum. Past the largest stable rate, the expected loss grows without bound. The best is at most half of it.");
    let floor = batching.sizes.iter().any(|run| run.excess_at_half > 1e-12 * report.initial_loss).then(|| {
        chart("batch-floor", "The noise floor", Axis::log("loss above the least possible"))
            .with(line("noise floor", 0, |run| Some(run.excess_at_half).filter(|&floor| floor > 0.0)))
            .captioned("Where plain SGD settles at half of the largest stable rate, with independent batches. A lower rate lowers it in proportion, and shuffling lowers it too.")
    });
    cost.into_iter().chain([rates]).chain(floor).collect()
}

/// A run over its expected loss.
pub(crate) fn run_on_batches(solution: &Solution, [run, expected]: &[Vec<(u64, f64)>; 2]) -> Chart {
    let batches = batch_in_words(solution.batch.unwrap_or(0), solution.sampling);
    let title = format!("{} on {batches}", solution.spec.name().title());
    against_steps("run".into(), title, loss_label(&solution.problem), expected[0].1)
        .with(series("expected", expected, 0.0).drawn(Style::Dots, 0))
        .with(series("real run", run, 0.0).drawn(Style::Thin, None))
        .captioned("The markers estimate the mean over runs from 0. The line is this run, which scatters about that.")
}
