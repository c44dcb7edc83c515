//! Picks the fastest method from the forecasts.

use sr_measure::{Goal, Outlook, Steps};

use super::AtRidge;
use crate::input::subject::Costs;
use crate::{Forecast, Name, Recommendation, Request, Subject};

/// The method that should reach the goal in the least time.
pub(super) fn recommend(
    subject: &Subject,
    request: &Request,
    goal: Goal,
    at: &AtRidge,
) -> Option<Recommendation> {
    let (forecasts, products) = (&at.forecasts, at.products as f64);
    let Costs { step, sides, .. } = subject.costs();
    let (step_cost, sides) = (step as f64, sides as f64);
    let with_basis = |steps: f64| steps * (step_cost + 0.4 * sides * steps);
    let cost = |forecast: &Forecast| {
        let Steps { step, outlook, .. } = forecast.steps_to_goal;
        let steps = step.filter(|_| outlook != Outlook::Rounding)? as f64;
        // Stable CG reads its basis at every step. A short probe underestimates classical CG's steps. A schedule must
        // repeat the probe to get its parameters.
        Some(match forecast.spec.name() {
            Name::StableCg => with_basis(steps),
            Name::Cg => steps * step_cost * 1.2,
            Name::Sd => steps * step_cost,
            _ => steps * step_cost + with_basis(products),
        })
    };
    // In a tie the later method wins, so `tuned` beats the schedule that it fell back on.
    let costs = forecasts.iter().rev().filter_map(|forecast| Some((forecast, cost(forecast)?)));
    let (fastest, schedule) =
        (costs.min_by(|x, y| x.1.total_cmp(&y.1))?.0, best_schedule(forecasts));
    let Steps { step, upper, .. } = fastest.steps_to_goal;
    let steps = upper.or(step.map(|step| 2 * step))?;
    // With no goal given, `solve` runs an adaptive method past the residual goal, until the solution is accurate.
    let goes_on = request.command.is_some()
        && request.goal.is_none()
        && request.noise.is_none()
        && !subject.description.form.loss_is_residual()
        && fastest.spec.name().is_adaptive();
    let best = Recommendation {
        method: fastest.spec.clone(),
        batch: None,
        step_limit: (steps > subject.default_step_limit()).then_some(steps),
        schedule: schedule.map(|forecast| forecast.spec.clone()),
        command: None,
        goes_on,
    };
    let command = request.command.as_ref().and_then(|line| {
        line.solving(request, &best, goal, (at.ridge, subject.regression.lengthscale))
    });
    Some(Recommendation { command, ..best })
}

/// Of the predefined methods that were followed to the goal, the one with the fewest steps.
fn best_schedule(forecasts: &[Forecast]) -> Option<&Forecast> {
    let predefined = forecasts.iter().rev().filter(|forecast| !forecast.spec.name().is_adaptive());
    let known = predefined.filter_map(|forecast| Some((forecast, forecast.steps_to_goal.step?)));
    known.min_by_key(|known| known.1).map(|known| known.0)
}
