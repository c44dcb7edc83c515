//! Forecasts for every method, adaptive ones included.
//!
//! Steepest descent and plain CG are forecast by simulating them on the probe's Radau rule.

pub(crate) mod batch;
mod simulation;
mod targets;

use sr_measure::{Basis, Effort, Estimate, Goal, Outlook, Steps, Survey};
use sr_poly::Schedule;

use self::simulation::Simulation;
use crate::{Error, Method, Outcome, Record, Stop};

impl Method {
    /// The loss at each of `steps`.
    pub fn forecast(
        &self,
        survey: &Survey,
        steps: &[u64],
        effort: Effort,
    ) -> Result<Vec<Estimate>, Error> {
        if self.is_separate(survey) {
            return self.total_losses(survey, steps, effort);
        }
        let mut estimates = self.losses(survey, steps, effort)?;
        // If the loss floor is not firm, an adaptive method may get below it, on eigenvalues that the probe cannot
        // resolve.
        if let Some(floor) = survey
            .loss_floor()
            .filter(|_| !survey.floor_is_firm() && !matches!(self, Self::Scheduled(_)))
        {
            for estimate in
                estimates.iter_mut().filter(|estimate| estimate.lower <= Some(1.01 * floor))
            {
                *estimate = Estimate {
                    lower: Some(0.0),
                    upper: estimate.upper.filter(|_| *self == Self::StableCg),
                    basis: Basis::Extrapolated,
                    ..*estimate
                };
            }
        }
        Ok(estimates)
    }

    /// The relative residual at each of `steps`. Those of plain CG and steepest descent are simulated,
    /// and have only a lower bound.
    pub fn forecast_residual(
        &self,
        survey: &Survey,
        steps: &[u64],
        effort: Effort,
    ) -> Result<Vec<Estimate>, Error> {
        if self.is_separate(survey) {
            return self.total_residuals(survey, steps, effort);
        }
        Ok(match self {
            Self::Scheduled(schedule) => steps
                .iter()
                .map(|&step| survey.residual(schedule, step, effort))
                .collect::<Result<_, _>>()?,
            Self::StableCg => survey.conjugate_residuals(steps),
            Self::Cg | Self::SteepestDescent => {
                let run = Simulation::new(
                    survey,
                    self,
                    Goal::Residual(1e-15),
                    steps.iter().copied().max(),
                )
                .run(Some(1.0))?;
                let guess = |(least, &step): (Estimate, &u64)| {
                    at_least(
                        least,
                        Some(run.history.get(step as usize).unwrap_or(&run.last).residual),
                    )
                };
                survey.least_residuals(steps).into_iter().zip(steps).map(guess).collect()
            }
        })
    }

    fn losses(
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
                // Rounding delays plain CG, so the loss of exact CG is only a lower bound on its loss.
                let run = Simulation::new(survey, self, Goal::Residual(1e-15), Some(last))
                    .run(Some(1.0))?;
                let delayed = |(exact, &step): (Estimate, &u64)| {
                    at_least(exact, at(&run, step).or(Some(run.last.loss)))
                };
                survey.conjugate_losses(steps).into_iter().zip(steps).map(delayed).collect()
            }
            Self::SteepestDescent => {
                let (run, errors) =
                    Simulation::new(survey, self, Goal::Residual(0.0), Some(last)).trusted_run()?;
                let descent = limiting_descent(survey)?;
                let estimate = |(least, &step): (Estimate, &u64)| {
                    let loss = at(&run, step).map_or_else(
                        || survey.loss(&descent, step, Effort::Quick).map(|far| far.loss),
                        |loss| Ok(Some(loss)),
                    )?;
                    Ok(match (loss, errors.get(step as usize)) {
                        (Some(loss), Some(error)) => {
                            let lower = if survey.form().loss_is_objective() {
                                loss - error
                            } else {
                                (loss - error).max(0.0)
                            };
                            Estimate {
                                loss: Some(loss),
                                lower: Some(lower),
                                upper: Some(loss + error),
                                basis: Basis::Measured,
                            }
                        }
                        _ => at_least(least, loss),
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
        if self.is_separate(survey) {
            return self.total_steps(survey, goal, effort);
        }
        let least = match self {
            Self::Scheduled(schedule) => return Ok(survey.steps_to_goal(schedule, goal, effort)?),
            Self::StableCg => return Ok(survey.conjugate_steps(goal)?),
            Self::Cg | Self::SteepestDescent => survey.fewest_steps(goal)?,
        };
        let (Some(lower @ 1..), false) = (least.lower, least.step.is_none()) else {
            return Ok(least);
        };
        let simulation = Simulation::new(survey, self, goal, None);
        let reached = |run: &Outcome| (run.stop == Stop::Converged).then_some(run.steps);
        if *self == Self::Cg {
            let run = simulation.run(Some(1.0))?;
            let estimate = reached(&run);
            // The simulation of an incomplete probe has mass at 0 that the problem need not have, so a stall there
            // proves nothing.
            let outlook = match run.stop {
                Stop::StepLimit => Outlook::Distant,
                _ if survey.is_complete() => Outlook::Rounding,
                _ => {
                    return Ok(Steps::estimated(
                        lower,
                        estimate.or(survey.conjugate_steps(goal)?.step),
                    ));
                }
            };
            let steps = Steps::estimated(lower, estimate);
            return Ok(if estimate.is_some() { steps } else { Steps { outlook, ..steps } });
        }
        let (run, errors) = simulation.trusted_run()?;
        let estimate = reached(&run);
        if let Some(step) =
            estimate.filter(|&step| step < errors.len() as u64 && is_clear(&run, goal))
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

/// Whether every step of the run stayed far enough from `goal` that simulation error cannot change the step count.
fn is_clear(run: &Outcome, goal: Goal) -> bool {
    let ratio = |record: &Record| match goal {
        Goal::Loss(share) => record.loss / (share * run.history[0].loss),
        Goal::Residual(share) | Goal::Error(share) => record.residual / share,
    };
    run.history.iter().all(|record| (ratio(record) - 1.0).abs() > 1e-5)
}

/// An extrapolated estimate from `guess`. Its only bound is the lower one from exact CG, which no method beats.
fn at_least(exact: Estimate, guess: Option<f64>) -> Estimate {
    let loss = guess.map(|guess| guess.max(exact.lower.unwrap_or(guess)));
    Estimate { loss, lower: exact.lower, upper: None, basis: Basis::Extrapolated }
}
