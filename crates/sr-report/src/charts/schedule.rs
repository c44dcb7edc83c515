//! Charts of a predefined method's rates.

use sr_analysis::algos::Method;

use super::{label, last_step};
use crate::plot::{Axis, Chart, Series, Style};
use sr_analysis::Report;
use sr_analysis::text::update_in_words;

/// The most steps that are drawn.
const STEPS: u64 = 100_000;

pub(super) fn charts(report: &Report, index: usize) -> Vec<Chart> {
    let Method::Scheduled(schedule) = &report.evidence().methods[index] else { return Vec::new() };
    let steps = last_step(report, index).clamp(2, STEPS) as usize;
    let (rates, momenta): (Vec<f64>, Vec<f64>) = schedule
        .rates()
        .take(steps)
        .map(|rates| (rates.alpha / report.loss_scale.training, rates.beta))
        .unzip();
    let chart = |name: &str, title: &str, y: Axis, values: &[f64], caption: String| {
        let series = Series::by_step(label(report, index), values).drawn(Style::Thin, 0);
        Chart::new(name, title, Axis::linear("step"), y).with(series).captioned(caption)
    };
    let spec = &report.forecasts[index].spec;
    let listing = format!(
        "The absolute learning rates of {spec}. The command sr schedule lists every one, with its momentum."
    );
    let update = format!(
        "Each step is {}.",
        update_in_words(schedule.update()).replace("<-", "←").replace('*', "×")
    );
    // A schedule that ends falls to 0, which a logarithm would magnify.
    let axis = if schedule.end().is_some() { Axis::linear } else { Axis::log };
    vec![
        chart("learning-rate", "Learning rate", axis("learning rate"), &rates, listing),
        chart("momentum", "Momentum", Axis::linear("momentum"), &momenta, update),
    ]
}
