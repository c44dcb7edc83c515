//! Which runs to try, with which preconditioner, and in what order.

use sr_algos::Stop;
use sr_measure::{Form, Goal};

use super::task::Task;
use super::{Solution, SolveRequest};
use crate::scales::Scales;
use crate::{Error, Observer, Preconditioning, Subject};

/// `given` is the goal that the request gives, and `goal` the one that the runs have.
pub(super) fn run(
    subject: &Subject,
    request: &SolveRequest,
    given: Option<Goal>,
    goal: Goal,
    observer: Observer,
) -> Result<Solution, Error> {
    let to_residual = matches!(goal, Goal::Residual(1e-300..)) && request.noise.is_none();
    // A preconditioner changes the path, so it suits only a run that is meant to go all the way.
    let all_the_way = to_residual && (given.is_some() || request.steps.is_none());
    let chosen = request.method.is_none() && request.precondition.is_none();
    let picks = chosen && all_the_way;
    let may_mislead = to_residual
        && subject.description.form == Form::Design
        && matches!(request.precondition, None | Some(Preconditioning::None));
    let scales = (picks || may_mislead).then(|| Scales::of(subject)).flatten();
    let fastest = scales.as_ref().filter(|_| picks).map(|scales| scales.fastest(subject));
    let kind = request.precondition.or(fastest).unwrap_or(Preconditioning::None);
    if request.noise.is_some() && kind != Preconditioning::None {
        return Err(Error::Options(
            "stopping at the noise level regularises by itself; drop the preconditioner".into(),
        ));
    }
    let preconditioner = match &scales {
        Some(scales) if fastest == Some(Preconditioning::Diagonal) => {
            Some(scales.preconditioner()?)
        }
        _ => kind.build(subject, request.seed)?,
    };
    let faint = scales.as_ref().filter(|_| chosen).and_then(Scales::faint_note);
    let scales = scales.and_then(|scales| scales.misleading(subject));
    let balance = scales
        .as_ref()
        .filter(|_| chosen && preconditioner.is_none())
        .map(Scales::preconditioner)
        .transpose()?;
    let task = Task {
        subject,
        request,
        given,
        goal,
        trial: None,
        balance: None,
        null: 0.0,
        preconditioner: preconditioner.as_ref(),
    };
    let mut solution = match (balance.as_ref(), task.trial().filter(|_| all_the_way)) {
        // The path and the solution are those of the plain problem, unless rounding keeps it from fitting the small columns.
        (balance @ Some(_), _) => Task { balance, ..task }.or_else(
            if all_the_way { &[] } else { &[Stop::StepLimit] },
            Task { preconditioner: balance, ..task },
            observer,
        )?,
        // Where there may be no solution, the nearest to one depends on the norm, and the user's is the plain one.
        _ if preconditioner.is_some() && chosen => {
            task.or_else(&[Stop::StepLimit], Task { preconditioner: None, ..task }, observer)?
        }
        (_, Some(trial)) if preconditioner.is_none() => trial.or_else(&[], task, observer)?,
        _ => task.run(observer)?,
    };
    if let Some(plain) = task.retry_with_cg(&solution, observer)? {
        solution = plain;
    }
    let unguarded = balance.is_none() && solution.problem.preconditioner.is_none();
    solution.problem.notes.extend(scales.filter(|_| unguarded).map(|scales| scales.note()));
    solution.problem.notes.extend(faint);
    Ok(solution)
}
