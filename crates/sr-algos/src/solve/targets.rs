//! One method on all of a problem's targets.

use std::ops::ControlFlow;

use super::{Job, Outcome, Record, Settings, Step, Stop, solve_together};
use crate::{Error, Method, Problem};

/// [`solve`](crate::solve()) with a callback, which sees every step and can stop the run.
///
/// Several targets share each pass over the matrix, and their solutions are laid end to end. The loss
/// is their sum, and the residual that of all of them as one vector. A schedule runs until that
/// reaches the goal. An adaptive method takes its own steps for each target, as a job of its own,
/// until each has reached the goal.
pub fn solve_observed(
    problem: &Problem,
    method: &Method,
    settings: Settings,
    callback: impl FnMut(&Step) -> ControlFlow<()>,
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
    let mut outcomes = solve_together(problem, &jobs, settings, callback)?;
    Ok(if outcomes.len() == 1 { outcomes.swap_remove(0) } else { total(&outcomes) })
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
        [Stop::Interrupted, Stop::Diverged, Stop::Floor, Stop::Stalled, Stop::StepLimit];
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
