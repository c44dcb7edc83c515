//! The charts of an analysis and of a run.

mod batch;
mod curves;
pub(crate) mod density;
mod held_out;
mod ridges;
mod schedule;
mod spectrum;

use rayon::prelude::*;
use sr_analysis::{Error, Evidence, Name, Report};

pub(crate) use self::batch::run_on_batches;
pub(crate) use self::curves::run;
use crate::plot::Chart;

/// Charts under their headings.
pub(crate) type Sections = Vec<(&'static str, Vec<Chart>)>;

/// Steps from 1 to `last`, about `count` of them, evenly spaced in the logarithm.
fn spaced(last: u64, count: u32) -> Vec<u64> {
    let step = |i: u32| (last as f64).powf(f64::from(i) / f64::from(count)).round() as u64;
    let mut steps: Vec<u64> =
        (0..count).map(step).chain([last]).filter(|&step| step >= 1).collect();
    steps.dedup();
    steps
}

/// The charts of an analysis.
pub(crate) fn sections(report: &Report) -> Result<Sections, Error> {
    let Evidence { methods, .. } = report.evidence();
    let schedule = report.recommendation.as_ref().and_then(|best| best.schedule.as_ref());
    let batch = report.recommendation.as_ref().and_then(|best| best.batch);
    let best = report
        .forecasts
        .iter()
        .position(|forecast| Some(&forecast.spec) == schedule && forecast.batch == batch);
    let shown: Vec<usize> =
        (0..methods.len()).filter(|&i| report.is_prominent(&report.forecasts[i])).collect();
    let mut predefined: Vec<usize> =
        shown.iter().copied().filter(|&i| !report.forecasts[i].spec.name().is_adaptive()).collect();
    predefined.truncate(1);
    predefined.extend(best.filter(|best| !predefined.contains(best)));

    let bounds = predefined
        .par_iter()
        .zip(["bounds", "bounds-2"])
        // The theorems are for the full batch.
        .filter(|_| report.batching.is_none())
        .map(|(&i, name)| curves::bounds(report, i, name))
        .collect::<Result<Vec<_>, _>>()?;
    let held_out: Vec<_> = shown
        .iter()
        .filter_map(|&i| Some((label(report, i), report.forecasts[i].held_out.as_ref()?)))
        .collect();
    let mut ridges = Vec::new();
    if !report.ridges.is_empty() {
        let index = report
            .forecasts
            .iter()
            .position(|forecast| {
                report.fastest().is_some_and(|fastest| fastest.spec == forecast.spec)
            })
            .unwrap_or(0);
        let each: Vec<_> = report
            .ridges
            .iter()
            .filter_map(|report| {
                Some((ridge_label(report), report.forecasts[index].held_out.as_ref()?))
            })
            .collect();
        ridges.extend(self::ridges::charts(report));
        ridges.push(curves::ridges(report, index)?);
        ridges.extend(held_out::charts("ridges-held-out", &each));
    }
    let (forecasts, sizes) = match &report.batching {
        Some(batching) => (batch::forecasts(report, batching), batch::sizes(report, batching)),
        None => (curves::forecasts(report, &shown)?, Vec::new()),
    };
    let sections = [
        ("Forecasts", forecasts),
        ("Batch size", sizes),
        ("Held-out data", held_out::charts("held-out", &held_out)),
        ("Ridges", ridges),
        ("Spectrum", spectrum::charts(report)),
        ("Theorem bounds", bounds.into_iter().flatten().collect()),
        (
            "Schedule",
            best.or(predefined.first().copied())
                .map_or(Vec::new(), |i| schedule::charts(report, i)),
        ),
    ];
    Ok(sections.into_iter().filter(|section| !section.1.is_empty()).collect())
}

/// The last step to draw for a forecast: the last that was asked for, or else about its goal.
fn last_step(report: &Report, index: usize) -> u64 {
    let (forecast, Evidence { survey, horizon, .. }) =
        (&report.forecasts[index], report.evidence());
    let steps = forecast.steps_to_goal;
    let limit = match forecast.spec.name() {
        // Beyond the probe, exact CG has no estimate.
        Name::StableCg => survey.target().exact_steps().min(20_000),
        _ if forecast.spec.step_limit() > sr_analysis::measure::WALK_STEPS => {
            forecast.spec.step_limit()
        }
        // Each point of these costs as much as its step.
        _ => horizon.unwrap_or(200_000),
    };
    let walked = forecast.curve.last().map(|last| last.0);
    walked
        .or(*horizon)
        .or(forecast.spec.end())
        .or(steps.step)
        .unwrap_or(steps.lower.unwrap_or(0).max(1000))
        .clamp(1, limit.max(1))
}

fn ridge_label(report: &Report) -> String {
    format!("ridge {}", sr_analysis::text::number(report.ridge, 6))
}

fn label(report: &Report, index: usize) -> String {
    report.label(&report.forecasts[index])
}
