//! Explains a run that ended short of its goal.

use serde::Serialize;
use sr_algos::{Method, Outcome, Record, Stop};
use sr_measure::{Effort, Goal, Outlook, Probe};

use super::leg::{Leg, Under};
use crate::Error;
use crate::forecast::measure;
use crate::forecast::probing::LazyProbe;
use crate::method::plan::Plan;
use crate::text::{Interface, Worded};

/// Why a run missed its goal. Every field is `None` if it reached the goal.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Shortfall {
    /// The cause and the remedy.
    pub message: Option<Worded<Cause>>,
    /// An estimate of the further steps that would reach the goal.
    pub steps_needed: Option<u64>,
    /// The loss that no method removes.
    pub loss_floor: Option<f64>,
}

/// What kept a run from its goal.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant documents its fields")]
pub enum Cause {
    /// Rounding keeps the residual above the goal.
    Stalled,
    /// Rounding keeps the error above the goal.
    Inaccurate,
    /// Part of the target lies in the null space, and leaves this loss.
    LossFloor(f64),
    /// Part of the target lies in the null space, and leaves this `residual`. The answer is the least-squares solution,
    /// or near it if `is_near`.
    LeastSquares { residual: f64, is_near: bool },
    /// Part of the target lies in the null space, so the system has no solution.
    NoSolution,
    /// The misfit stays above the noise level.
    AboveNoise,
    /// The learning rate is above this limit, which is given in both of its units.
    RateAboveLimit { lr: f64, alpha: f64 },
    /// The learning rate is forecast to diverge, though the run has not yet.
    RateTooHigh,
    /// The schedule diverges at this eigenvalue.
    UnstableSchedule { lambda_max: f64 },
    /// The schedule has no more steps.
    ScheduleEnded,
    /// The noise of the batches, or the learning rate, made the run diverge.
    DivergesOnBatches,
    /// The steps of a run on batches ran out.
    ShortOnBatches,
    /// The steps ran out under a factorisation.
    StepLimit,
    /// The steps ran out on the way to an error goal, for which no step count is forecast.
    StepLimitToError,
    /// The steps ran out, and the run was making no progress.
    NoProgress,
    /// The steps ran out, and about this many `more` are needed, or at least this many if `is_lower_bound`.
    MoreSteps { more: u64, is_lower_bound: bool },
}

impl Shortfall {
    /// If the run was to stop `at_noise`, a ridge is no remedy.
    pub(crate) fn new(cause: Cause, at_noise: bool, interface: Interface) -> Self {
        let (steps_needed, loss_floor) = match cause {
            Cause::MoreSteps { more, .. } => (Some(more), None),
            Cause::LossFloor(floor) => (None, Some(floor)),
            _ => (None, None),
        };
        let cause = if at_noise && steps_needed.is_none() { Cause::AboveNoise } else { cause };
        Self { message: Some(Worded(cause, interface)), steps_needed, loss_floor }
    }
}

/// Tracks the least ratio so far of a run's loss or residual to its goal, to estimate the steps that remain.
#[derive(Clone, Default)]
pub(super) struct Pace {
    initial_loss: f64,
    /// The step and that ratio, at the last two steps that were powers of two and at the present step.
    marks: [(u64, f64); 3],
}

impl Pace {
    pub fn note(&mut self, step: u64, record: Record, goal: Goal) {
        if step == 0 {
            (self.initial_loss, self.marks) = (record.loss, [(0, f64::INFINITY); 3]);
        }
        let ratio = match goal {
            Goal::Loss(share) => record.loss / (share * self.initial_loss),
            Goal::Residual(share) => record.residual / share,
            // The error lags behind the residual, by about this much on a problem that is worth iterating on.
            Goal::Error(share) => 1e3 * record.preconditioned / share,
        };
        self.marks[2] = (step, ratio.min(self.marks[2].1));
        if step == 0 || step.is_power_of_two() {
            self.marks = [self.marks[1], self.marks[2], self.marks[2]];
        }
    }

    /// The further steps, if the run kept the rate of its last half or so.
    pub fn remaining(&self) -> Option<u64> {
        let [(then, before), _, (now, ratio)] = self.marks;
        let steps = (now - then) as f64 * ratio.ln() / (before / ratio).ln();
        (steps > 0.0 && steps < 1e15).then(|| steps.ceil() as u64)
    }
}

/// Whether a run has removed much of what the probe of its residual takes for the null space.
fn has_resolved(outcome: &Outcome, probe: &Probe) -> bool {
    outcome.last.residual.powi(2) < 0.5 * probe.null_share()
}

/// Finds why a run missed its goal. `probing` probes the problem under the run's preconditioner.
pub(super) fn explain(
    probing: &mut LazyProbe,
    plan: &Plan,
    leg: &Leg,
    goal: Goal,
) -> Result<Cause, Error> {
    let (Leg { outcome, remaining, .. }, preconditioned) =
        (leg, !matches!(leg.under, Under::Nothing | Under::Factor));
    let (form, to_error) = (probing.form(), matches!(goal, Goal::Error(_)));
    let stalled = if to_error { Cause::Inaccurate } else { Cause::Stalled };
    let floor = |floor: Option<f64>| {
        // A preconditioned kernel problem levels off at the least loss in another norm.
        let floor = floor.filter(|_| !preconditioned || form.is_factored());
        let is_least = outcome.stop == Stop::Floor && (leg.minimised || leg.under == Under::Factor);
        if floor.is_some_and(|floor| outcome.last.loss < 0.99 * floor)
            || (form.is_factored() && to_error)
        {
            return stalled;
        }
        match floor {
            Some(floor) => Cause::LossFloor(floor),
            None if is_least => {
                Cause::LeastSquares { residual: outcome.last.residual, is_near: leg.minimised }
            }
            None => Cause::NoSolution,
        }
    };
    let own_floor = || floor((!form.loss_is_objective()).then_some(outcome.last.loss));
    // A factorisation has shown all that a probe could.
    match (outcome.stop, leg.under) {
        (Stop::Floor, Under::Factor) => return Ok(own_floor()),
        (Stop::Stalled, Under::Factor) => return Ok(stalled),
        (Stop::StepLimit, Under::Factor) if !matches!(plan.method, Method::Scheduled(_)) => {
            return Ok(Cause::StepLimit);
        }
        _ => {}
    }
    // The error falls about as the residual does.
    let (goal, remaining) = match (goal, outcome.error) {
        (Goal::Error(share), Some(error)) => (
            Goal::Residual(
                outcome.last.preconditioned.min(1.0) * (share / error).clamp(1e-10, 1.0),
            ),
            None,
        ),
        (Goal::Error(share), None) => (Goal::Residual(share), None),
        (goal, _) => (goal, *remaining),
    };
    // The explanation may cost a quarter of what the run did, or a short probe.
    let least = if outcome.solution.len() > 1000 { 100 } else { 300 };
    probing.budget = probing.budget.min((outcome.steps as usize / 4).max(least));
    // A run of CG has seen all that a shorter probe would, so its own pace is the best guide.
    let is_conjugate = matches!(plan.method, Method::Cg | Method::StableCg);
    if let (Stop::StepLimit, true, Some(more)) = (outcome.stop, is_conjugate, leg.remaining)
        && outcome.steps as usize >= probing.budget
    {
        return Ok(if to_error {
            Cause::StepLimitToError
        } else {
            Cause::MoreSteps { more, is_lower_bound: false }
        });
    }
    // This also refuses a matrix that is not semidefinite.
    let top = probing.survey()?.lambda_max();
    Ok(match (outcome.stop, &plan.method) {
        (Stop::Floor, _) => own_floor(),
        (Stop::Diverged, Method::Scheduled(schedule)) => match schedule.rate_limit(top) {
            Some(lr) => Cause::RateAboveLimit { lr: lr / probing.loss_scale(), alpha: lr * top },
            None if schedule.end().is_some() => Cause::RateTooHigh,
            None => Cause::UnstableSchedule { lambda_max: top },
        },
        (Stop::StepLimit, method) => {
            measure(probing, std::slice::from_ref(plan), &[], goal)?;
            let survey = probing.survey()?;
            let steps = method.steps_to_goal(survey, goal, Effort::Thorough)?;
            let beyond = |step: Option<u64>| {
                step.and_then(|step| step.checked_sub(outcome.steps)).filter(|&more| more > 0)
            };
            let needed = beyond(steps.step).or(remaining.max(beyond(steps.lower)));
            match (steps.outlook, needed) {
                (Outlook::LevelsOff, _) => floor(survey.loss_floor()),
                (Outlook::Diverges, _) => Cause::RateTooHigh,
                _ if plan.spec.end() == Some(outcome.steps) => Cause::ScheduleEnded,
                (Outlook::Ends, _) => Cause::ScheduleEnded,
                (Outlook::Reached, _) if steps.upper <= Some(outcome.steps) => stalled,
                (_, None) if to_error => Cause::StepLimitToError,
                (_, None) => Cause::NoProgress,
                (_, Some(more)) => {
                    let is_lower_bound = steps.step.is_none() && needed == beyond(steps.lower);
                    Cause::MoreSteps { more, is_lower_bound }
                }
            }
        }
        _ => {
            let survey = probing.survey()?;
            let (probe, share) = survey.goal_probe(goal)?;
            // A share in the null space that is as small as rounding error does not explain the shortfall.
            let least = share.max((probe.noise() / top).powi(2)).max(1e-20);
            let resolved =
                !preconditioned && form.loss_is_objective() && has_resolved(outcome, probe);
            if probe.null_share() > least && !resolved {
                floor(survey.loss_floor())
            } else {
                stalled
            }
        }
    })
}
