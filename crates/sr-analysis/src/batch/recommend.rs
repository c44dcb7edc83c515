//! Picks the batch size and the method to train with.

use sr_measure::{Goal, Outlook};

use super::plan::Aim;
use crate::{Batching, Forecast, Recommendation, Request, Subject};

/// Takes the largest batch size that is not above the critical one, and at that size the method with the least loss at
/// the last step that was asked for, or else the first to reach the goal. A method that diverges, or whose learning
/// rate ever exceeds the stability limit, is never taken.
pub(super) fn recommend(
    subject: &Subject,
    request: &Request,
    aim: Aim,
    batching: &Batching,
    forecasts: &[Forecast],
) -> Option<Recommendation> {
    let is_safe = |forecast: &&Forecast| {
        forecast.steps_to_goal.outlook != Outlook::Diverges && !forecast.passes_stable_lr
    };
    let score = |forecast: &Forecast| match aim.horizon() {
        Some(last) => {
            Some((forecast.points.iter().find(|point| point.step == last)?.estimate.loss?, last))
        }
        None => forecast
            .steps_to_goal
            .step
            .map(|steps| (steps as f64, forecast.spec.length().unwrap_or(steps))),
    };
    let critical = batching.critical_batch.unwrap_or(f64::INFINITY);
    let distance = |forecast: &Forecast| {
        let size = forecast.batch.unwrap_or(1) as f64;
        (size > critical, (size / critical.min(f64::MAX)).ln().abs())
    };
    let scored = forecasts.iter().filter(is_safe).filter_map(|forecast| {
        let (score, steps) = score(forecast)?;
        Some(((distance(forecast), score), forecast, steps))
    });
    let (_, best, steps) = scored.reduce(|best, next| if next.0 < best.0 { next } else { best })?;
    let best = Recommendation {
        method: best.spec.clone(),
        batch: best.batch,
        step_limit: Some(steps),
        schedule: Some(best.spec.clone()),
        command: None,
        goes_on: false,
    };
    let line = request.command.as_ref();
    let command = line.and_then(|line| {
        line.solving(
            request,
            &best,
            Goal::Loss(aim.share),
            (subject.ridge, subject.regression.lengthscale),
        )
    });
    Some(Recommendation { command, ..best })
}
