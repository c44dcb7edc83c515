//! Explains a run that ended short of its goal.

use serde::Serialize;
use sr_algos::{Method, Outcome, Record, Stop};
use sr_measure::{Effort, Form, Goal, Outlook, Probe};

use super::leg::{Leg, Under};
use crate::Error;
use crate::forecast::measure;
use crate::forecast::probing::LazyProbe;
use crate::method::plan::Plan;
use crate::text::{count, number};

/// Why a run missed its goal. All is `None` if it did not.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Shortfall {
    /// The cause and the remedy.
    pub message: Option<String>,
    /// An estimate of the further steps that would reach the goal.
    pub steps_needed: Option<u64>,
    /// The loss that no method removes.
    pub loss_floor: Option<f64>,
}

impl Shortfall {
    /// For a run that was to stop at the noise level, where a ridge is no remedy.
    pub(super) fn at_noise(self, stop: Stop) -> Self {
        if stop == Stop::Diverged || self.steps_needed.is_some() {
            return self;
        }
        let message = "the misfit does not fall to the noise level, so the noise is probably larger, and this solution has fitted it; raise the noise level";
        Self { message: Some(message.into()), ..self }
    }
}

/// How far a run was from its goal, as a logarithm, at its best so far.
#[derive(Clone, Default)]
pub(super) struct Pace {
    initial_loss: f64,
    /// At the last two powers of two, and now.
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

/// `probing` probes the problem under the run's preconditioner.
pub(super) fn explain(
    probing: &mut LazyProbe,
    plan: &Plan,
    leg: &Leg,
    goal: Goal,
) -> Result<Shortfall, Error> {
    let (Leg { outcome, remaining, .. }, preconditioned) =
        (leg, !matches!(leg.under, Under::Nothing | Under::Factor));
    let say = |message: String| Shortfall { message: Some(message), ..Shortfall::default() };
    let (form, to_error) = (probing.form(), matches!(goal, Goal::Error(_)));
    let stalled = || say(if to_error { INACCURATE } else { STALLED }.into());
    let floor = |floor: Option<f64>| {
        // A preconditioned kernel problem levels off at the least loss in another norm.
        let floor = floor.filter(|_| !preconditioned || form == Form::Design);
        let is_least = outcome.stop == Stop::Floor && (leg.minimised || leg.under == Under::Factor);
        if floor.is_some_and(|floor| outcome.last.loss < 0.99 * floor)
            || (form == Form::Design && to_error)
        {
            return stalled();
        }
        let message = match floor {
            Some(floor) => format!("the loss levels off at {}, because part of the target lies in the null space as far as rounding can tell; raise the goal, or add a ridge", number(floor, 6)),
            None if is_least => format!("the system has no exact solution, because {} of the target lies in the null space as far as rounding can tell; this is {}its least-squares solution", number(outcome.last.residual, 2), if leg.minimised { "near " } else { "" }),
            None => "the system has no solution, because part of the target lies in the null space as far as rounding can tell; solve it as least squares, or add a ridge".into(),
        };
        Shortfall { loss_floor: floor, ..say(message) }
    };
    let own_floor = || floor((form != Form::Hessian).then_some(outcome.last.loss));
    // A factorisation has shown all that a probe could.
    match (outcome.stop, leg.under) {
        (Stop::Floor, Under::Factor) => return Ok(own_floor()),
        (Stop::Stalled, Under::Factor) => return Ok(stalled()),
        (Stop::StepLimit, Under::Factor) if !matches!(plan.method, Method::Scheduled(_)) => {
            return Ok(say("the steps ran out; raise the step limit or give none".into()));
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
    // The explanation may cost about as much as the run did.
    let least = if outcome.solution.len() > 1000 { 100 } else { 300 };
    probing.budget = probing.budget.min((outcome.steps as usize).max(least));
    // This also refuses a matrix that is not semidefinite.
    let top = probing.survey()?.lambda_max();
    Ok(match (outcome.stop, &plan.method) {
        (Stop::Floor, _) => own_floor(),
        (Stop::Diverged, Method::Scheduled(schedule)) => say(match schedule.rate_limit(top) {
            Some(limit) => format!(
                "the learning rate is past the stability limit; keep lr below {} (alpha below {})",
                number(limit, 4),
                number(limit * top, 4)
            ),
            None => format!(
                "the schedule is unstable at lambda_max = {}; omit its parameters, so that they come from the problem",
                number(top, 6)
            ),
        }),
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
                (Outlook::Diverges, _) => say("the learning rate is past the stability limit; lower it".into()),
                (Outlook::Reached, _) if steps.upper <= Some(outcome.steps) => stalled(),
                (_, None) if to_error => say("the steps ran out; raise the step limit, or let the method be chosen by giving neither".into()),
                (_, None) => say("the steps ran out, and the run was making no progress; try stable-cg, or add a ridge".into()),
                (_, Some(more)) => {
                    let roughly = if steps.step.is_none() && needed == beyond(steps.lower) { "at least" } else { "about" };
                    let message = format!("the steps ran out; {roughly} {} more are needed, so raise the step limit or give none", count(more));
                    Shortfall { steps_needed: needed, ..say(message) }
                }
            }
        }
        _ => {
            let survey = probing.survey()?;
            let (probe, share) = survey.goal_probe(goal)?;
            // A null share of the order of rounding's own explains nothing.
            let least = share.max((probe.noise() / top).powi(2)).max(1e-20);
            let resolved = !preconditioned && form == Form::Hessian && has_resolved(outcome, probe);
            if probe.null_share() > least && !resolved {
                floor(survey.loss_floor())
            } else {
                stalled()
            }
        }
    })
}

const STALLED: &str = "rounding keeps the residual above the goal, and more steps will not help; raise the goal, or add a ridge";
const INACCURATE: &str = "rounding keeps this method from the solution, and more steps will not help; let the method and the preconditioner be chosen, or add a ridge";
