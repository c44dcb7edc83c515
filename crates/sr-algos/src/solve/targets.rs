//! One method on all of a problem's targets.

use std::ops::ControlFlow;

use sr_measure::{Form, Goal};

use super::{Job, Outcome, Record, Settings, Step, Stop, run_jobs, solve_together};
use crate::{Error, Method, Problem};

/// [`solve`](crate::solve()) with a callback, which sees every step and can stop the run.
///
/// Several targets share each pass over the matrix, and their solutions are laid end to end. The loss
/// is their sum, and the residual that of all of them as one vector. The run ends when that reaches the
/// goal, with one exception. An adaptive method takes its own steps for each target, as a job of its own,
/// and takes each to a residual goal by itself.
pub fn solve_observed(
    problem: &Problem,
    method: &Method,
    settings: Settings,
    mut callback: impl FnMut(&Step) -> ControlFlow<()>,
) -> Result<Outcome, Error> {
    if problem.targets().len() > 1 && matches!(method, Method::Scheduled(_)) {
        return Ok(
            solve_together(&problem.joined(), &[method.into()], settings, callback)?.swap_remove(0)
        );
    }
    let jobs: Vec<Job> = problem
        .targets()
        .iter()
        .map(|target| Job { method, target: Some(target), start: None })
        .collect();
    let (Goal::Loss(share @ 1e-300..), 2..) = (settings.goal, jobs.len()) else {
        let mut outcomes = solve_together(problem, &jobs, settings, callback)?;
        return Ok(if outcomes.len() == 1 { outcomes.swap_remove(0) } else { total(&outcomes) });
    };
    settings.goal.check(problem.form())?;
    // A job ends by itself only when it has nothing left to gain.
    let (own, mut initial_loss, mut stopped) =
        (Settings { goal: Goal::Residual(1e-14), ..settings }, 0.0, false);
    let outcome = total(&run_jobs(problem, &jobs, own, Some(share), |step| {
        initial_loss += if step.step == 0 { step.record.loss } else { 0.0 };
        let flow = callback(step);
        stopped |= flow.is_break();
        flow
    })?);
    let stop = match outcome.stop {
        _ if outcome.last.loss <= share * initial_loss => Stop::Converged,
        Stop::Interrupted if !stopped => Stop::Stalled,
        Stop::Converged if problem.form() == Form::Design => Stop::Floor,
        Stop::Converged => Stop::Stalled,

        stop => stop,
    };
    Ok(Outcome { stop, ..outcome })
}

fn total(outcomes: &[Outcome]) -> Outcome {
    let initial_residual =
        outcomes.iter().fold(0.0_f64, |norm, outcome| norm.hypot(outcome.initial_residual));
    let at = |step: usize| {
        let add = |sum: Record, outcome: &Outcome| {
            let Record { loss, residual } = outcome.history.get(step).unwrap_or(&outcome.last);
            let share = outcome.initial_residual / initial_residual.max(f64::MIN_POSITIVE);
            Record { loss: sum.loss + loss, residual: sum.residual.hypot(share * residual) }
        };
        outcomes.iter().fold(Record { loss: 0.0, residual: 0.0 }, add)
    };
    let most = |count: fn(&Outcome) -> u64| outcomes.iter().map(count).max().unwrap_or(0);
    let worst_first =
        [Stop::Interrupted, Stop::Diverged, Stop::StepLimit, Stop::Floor, Stop::Stalled];
    Outcome {
        solution: outcomes.iter().flat_map(|outcome| &outcome.solution).copied().collect(),
        stop: worst_first
            .into_iter()
            .find(|&stop| outcomes.iter().any(|outcome| outcome.stop == stop))
            .unwrap_or(Stop::Converged),
        steps: most(|outcome| outcome.steps),
        products: most(|outcome| outcome.products),
        last: at(usize::MAX),
        initial_residual,
        history: (0..most(|outcome| outcome.history.len() as u64) as usize).map(at).collect(),
    }
}
