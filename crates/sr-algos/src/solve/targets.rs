//! One method on all of a problem's targets.

use std::ops::ControlFlow;

use sr_measure::Goal;
use sr_operator::vector::dot;

use super::{Job, Outcome, Record, Settings, Step, Stop, run_jobs, solve_together};
use crate::{Error, Method, Problem};

/// [`solve`](crate::solve()) for a [`Job`], with a callback that sees every step and can stop the run. The job's start
/// holds a vector for each target.
///
/// Several targets share each pass over the matrix, and their solutions are laid end to end. The loss is their sum, and
/// the residual that of all of them as one vector. The run ends when that reaches the goal, with one exception. An
/// adaptive method runs each target as a separate job, and each job must reach a residual or error goal by itself. The
/// error is then the largest of the targets' errors.
pub fn solve_observed(
    problem: &Problem,
    job: Job,
    settings: Settings,
    mut callback: impl FnMut(&Step) -> ControlFlow<()>,
) -> Result<Outcome, Error> {
    let (count, cols) = (problem.targets().len(), problem.operator().shape().1);
    if let Some(start) = job.start.filter(|start| start.len() != count * cols) {
        return Err(Error::Start { len: start.len(), cols: count * cols });
    } else if count > 1 && matches!(job.method, Method::Scheduled(_)) {
        return Ok(solve_together(&problem.joined(), &[job], settings, callback)?.swap_remove(0));
    }
    let own = |index: usize| Job {
        target: Some(&problem.targets()[index]),
        start: job.start.map(|start| &start[index * cols..][..cols]),
        ..job
    };
    let jobs: Vec<Job> = (0..count).map(own).collect();
    let (Goal::Loss(share @ 1e-300..), 2..) = (settings.goal, jobs.len()) else {
        let mut outcomes = solve_together(problem, &jobs, settings, callback)?;
        return Ok(if outcomes.len() == 1 { outcomes.swap_remove(0) } else { total(&outcomes) });
    };
    settings.goal.check(problem.form())?;
    // A job ends by itself only when it has nothing left to gain.
    let (own, mut stopped) = (Settings { goal: Goal::Residual(1e-14), ..settings }, false);
    let initial_loss: f64 = problem.targets().iter().map(|target| 0.5 * dot(target, target)).sum();
    let outcome = total(&run_jobs(problem, &jobs, own, Some(share), |step| {
        let flow = callback(step);
        stopped |= flow.is_break();
        flow
    })?);
    let stop = match outcome.stop {
        _ if outcome.last.loss <= share * initial_loss => Stop::Converged,
        Stop::Interrupted if !stopped => Stop::Stalled,
        Stop::Converged if problem.form().is_factored() => Stop::Floor,
        Stop::Converged => Stop::Stalled,
        stop => stop,
    };
    Ok(Outcome { stop, ..outcome })
}

fn total(outcomes: &[Outcome]) -> Outcome {
    let total = |norm: usize| {
        outcomes.iter().fold(0.0_f64, |sum, outcome| sum.hypot(outcome.initial_residuals[norm]))
    };
    let initial_residuals = [0, 1].map(total);
    let at = |step: usize| {
        let add = |sum: Record, outcome: &Outcome| {
            let record = outcome.history.get(step).unwrap_or(&outcome.last);
            let [plain, weighted] = [0, 1].map(|norm| {
                outcome.initial_residuals[norm] / initial_residuals[norm].max(f64::MIN_POSITIVE)
            });
            Record {
                loss: sum.loss + record.loss,
                residual: sum.residual.hypot(plain * record.residual),
                preconditioned: sum.preconditioned.hypot(weighted * record.preconditioned),
            }
        };
        outcomes.iter().fold(Record { loss: 0.0, residual: 0.0, preconditioned: 0.0 }, add)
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
        error: outcomes.iter().try_fold(0.0_f64, |most, outcome| Some(most.max(outcome.error?))),
        extremes: outcomes
            .iter()
            .filter_map(|outcome| outcome.extremes)
            .reduce(|x, y| (x.0.min(y.0), x.1.max(y.1))),
        met_null: outcomes.iter().any(|outcome| outcome.met_null),
        initial_residuals,
        history: (0..most(|outcome| outcome.history.len() as u64) as usize).map(at).collect(),
    }
}
