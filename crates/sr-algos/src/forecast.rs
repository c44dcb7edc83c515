//! Forecasts for every method, adaptive ones included.
//!
//! Steepest descent and plain CG are forecast by simulating them on the probe's Radau rule.

use sr_measure::{Basis, Effort, Estimate, Form, Goal, Outlook, Steps, Survey};
use sr_poly::Schedule;

use crate::simulation::Simulation;
use crate::{Error, Method, Outcome, Stop};

impl Method {
    /// The loss at each of `steps`.
    pub fn forecast(
        &self,
        survey: &Survey,
        steps: &[u64],
        effort: Effort,
    ) -> Result<Vec<Estimate>, Error> {
        let last = steps.iter().copied().max().unwrap_or(0);
        let at = |outcome: &Outcome, step: u64| {
            outcome.history.get(step as usize).map(|record| record.loss)
        };
        Ok(match self {
            Self::Scheduled(schedule) => steps
                .iter()
                .map(|&step| survey.loss(schedule, step, effort))
                .collect::<Result<_, _>>()?,
            Self::StableCg => survey.conjugate_losses(steps),
            Self::Cg => {
                // Rounding delays plain CG, so the exact curve is only its lower side.
                let run =
                    Simulation::new(survey, self, Goal::Residual(1e-15), last).run(Some(1.0))?;
                let delayed = |(exact, &step): (Estimate, &u64)| {
                    let loss = at(&run, step)
                        .unwrap_or(run.last.loss)
                        .max(exact.lower.unwrap_or(f64::NEG_INFINITY));
                    Estimate { loss: Some(loss), upper: None, basis: Basis::Extrapolated, ..exact }
                };
                survey.conjugate_losses(steps).into_iter().zip(steps).map(delayed).collect()
            }
            Self::SteepestDescent => {
                let simulation = Simulation::new(survey, self, Goal::Residual(0.0), last);
                let runs = simulation.shaken_runs()?;
                let descent = limiting_descent(survey)?;
                let estimate = |(least, &step): (Estimate, &u64)| {
                    let losses = runs.each_ref().map(|run| at(run, step));
                    Ok(match losses {
                        [Some(loss), ..] if step <= simulation.exact => {
                            bracket(survey, loss, losses.into_iter().flatten(), least)
                        }
                        _ => {
                            let loss = if losses[0].is_some() {
                                losses[0]
                            } else {
                                survey.loss(&descent, step, Effort::Quick)?.loss
                            };
                            Estimate {
                                loss: loss.map(|loss| loss.max(least.lower.unwrap_or(loss))),
                                upper: None,
                                basis: Basis::Extrapolated,
                                ..least
                            }
                        }
                    })
                };
                survey
                    .conjugate_losses(steps)
                    .into_iter()
                    .zip(steps)
                    .map(estimate)
                    .collect::<Result<_, Error>>()?
            }
        })
    }

    /// The first step that reaches `goal`.
    pub fn steps_to_goal(
        &self,
        survey: &Survey,
        goal: Goal,
        effort: Effort,
    ) -> Result<Steps, Error> {
        let least = match self {
            Self::Scheduled(schedule) => return Ok(survey.steps_to_goal(schedule, goal, effort)?),
            Self::StableCg => return Ok(survey.conjugate_steps(goal)?),
            Self::Cg | Self::SteepestDescent => survey.fewest_steps(goal)?,
        };
        let (Some(lower @ 1..), false) = (least.lower, least.outlook == Outlook::Unresolved) else {
            return Ok(least);
        };
        let simulation = Simulation::new(survey, self, goal, u64::MAX);
        let reached = |run: &Outcome| (run.stop == Stop::Converged).then_some(run.steps);
        let estimate = reached(&simulation.run(Some(1.0))?);
        if *self == Self::Cg {
            return Ok(Steps::estimated(lower, estimate.or(least.step)));
        }
        if let Some(step) = estimate.filter(|&step| step <= simulation.exact)
            && simulation.shaken_runs()?.iter().all(|run| reached(run) == estimate)
        {
            return Ok(Steps::between(step, step, estimate));
        }
        let limit = || {
            survey
                .steps_to_goal(&limiting_descent(survey)?, goal, Effort::Quick)
                .map_err(Error::from)
        };
        Ok(Steps::estimated(
            lower,
            if estimate.is_some() {
                estimate
            } else {
                limit().map(|steps| steps.step.or(steps.lower.filter(|&n| n > lower)))?
            },
        ))
    }
}

/// In the long run steepest descent is about as fast as gradient descent at its stability limit.
fn limiting_descent(survey: &Survey) -> Result<Schedule, Error> {
    Ok(Schedule::gradient_descent(1.99 / survey.lambda_max())?)
}

/// Steepest descent can be chaotic, so its loss is trusted as far as shaken runs agree with it.
fn bracket(
    survey: &Survey,
    loss: f64,
    shaken: impl Iterator<Item = f64>,
    least: Estimate,
) -> Estimate {
    let spread = shaken.fold(0.0_f64, |spread, other| spread.max((other - loss).abs()));
    let floor = 1e-13 * survey.initial_loss();
    let error = 30.0 * spread + 1e-9 * loss.abs() + floor;
    if error <= (1e-6 * (loss.abs() - error)).max(5.0 * floor) {
        let lower =
            if survey.form() == Form::Hessian { loss - error } else { (loss - error).max(0.0) };
        Estimate {
            loss: Some(loss),
            lower: Some(lower),
            upper: Some(loss + error),
            basis: Basis::Measured,
        }
    } else {
        Estimate { loss: Some(loss), upper: None, basis: Basis::Extrapolated, ..least }
    }
}
