//! A seeded run on mini-batches.

use sr_algos::{Batch, BatchRun, Stop};
use sr_measure::{Goal, WALK_STEPS};
use sr_operator::vector::dot;

use super::forecast::{Forecaster, curve_steps};
use super::noisy::Reach;
use super::plan::{Aim, BatchPlan};
use super::watch::{Watch, Watched};
use crate::solve::{Callback, Task};
use crate::{
    Accuracy, Cause, Error, Forecast, Name, Observer, Preconditioning, Refusal, Shortfall,
    Solution, Spec, Trajectory,
};

/// The method's plan, its forecast if that was asked for, and the passes over the matrix that they took.
fn prepare(
    task: Task,
    method: &Spec,
    batch: Batch,
    share: Option<f64>,
    observer: Observer,
) -> Result<(BatchPlan, Option<Forecast>, usize), Error> {
    let Task { subject, request, .. } = task;
    let spec = method.clone().lasting(request.steps)?;
    if spec.is_absolute() && !request.forecast {
        let schedule = spec.in_matrix_units(spec.schedule(1.0)?, subject.loss_scale())?;
        return Ok((BatchPlan { spec, schedule }, None, 0));
    }
    let steps = spec.length().or(request.steps).map(|steps| steps.min(WALK_STEPS));
    let reach =
        Reach { steps, census: 0, products: request.products, seed: request.seed, held_out: false };
    subject.with_noise(reach, observer, |noisy| {
        // With a goal, a number of steps is only a limit.
        let aim = Aim {
            share: noisy.goal(share),
            is_given: share.is_some(),
            steps: steps.filter(|_| share.is_none()),
        };
        let plan = noisy.plan(&spec, batch, aim)?;
        let (scale, last) =
            (subject.description.loss_scale, request.steps.filter(|_| share.is_none()));
        let steps =
            Vec::from_iter(last.map(|last| last.min(plan.schedule.end().unwrap_or(WALK_STEPS))));
        let forecaster =
            Forecaster { model: &noisy.model, held_out: None, scale, aim, steps: &steps };
        let forecast =
            request.forecast.then(|| forecaster.forecast(method, &plan, batch)).transpose()?;
        Ok((plan, forecast, noisy.probing.products().0))
    })
}

/// Takes the steps that were asked for, or else those of the schedule. A goal is checked after each epoch.
pub(crate) fn run(
    task: Task,
    batch: Batch,
    observer: Observer,
    callback: Option<Callback>,
) -> Result<Solution, Error> {
    let Task { subject, problem, request, .. } = task;
    let population = subject.population(
        &[batch.size],
        request.precondition.is_some_and(|kind| kind != Preconditioning::None),
    )?;
    let (share, method) = (
        subject.batch_goal(request.goal, request.noise)?,
        request.method.clone().unwrap_or(Name::Tuned.into()),
    );
    method.check_batch()?;
    if share.is_none()
        && request.steps.or(method.length()).is_none()
        && method.name() != Name::Tuned
    {
        return Err(Refusal::EndlessBatches.into());
    } else if method.name() == Name::Tuned && share.is_none() {
        method.check_steps(request.steps.filter(|_| method.length().is_none()), WALK_STEPS)?;
    }
    let (plan, forecast, probe_products) = prepare(task, &method, batch, share, observer)?;
    let epoch = population.samples().map_or(1, |samples| (samples / batch.size) as u64);
    let limit = request.steps.into_iter().chain(plan.schedule.end()).min();
    let limit =
        limit.unwrap_or_else(|| (subject.default_step_limit() * epoch / 10).min(WALK_STEPS));

    let mut run = BatchRun::new(
        problem,
        population,
        &plan.schedule,
        batch,
        request.start.as_deref(),
        request.seed,
    )?;
    let loss_scale = subject.loss_scale();
    let drawn = curve_steps(population.epoch_steps(batch))
        .take_while(|&step| request.forecast && step < limit);
    let watch = Watch {
        limit,
        initial_loss: 0.5
            * loss_scale
            * problem.targets().iter().map(|target| dot(target, target)).sum::<f64>(),
        goal: share,
        epoch,
        loss_scale,
        history: request.history,
        drawn: drawn.collect(),
    };
    let Watched { stop, steps, last, history, curve, products } =
        watch.run(&mut run, observer, callback)?;

    let cause = match stop {
        Stop::Diverged => Some(Cause::DivergesOnBatches),
        Stop::StepLimit if share.is_some() => Some(Cause::ShortOnBatches),
        _ => None,
    };
    let problem = subject.description.clone();
    Ok(Solution {
        schema: 1,
        method,
        spec: plan.spec.clone(),
        batch: Some(batch.size),
        sampling: population.samples().map(|_| batch.sampling),
        loss_scale: problem.loss_scale,
        chosen_because: request
            .method
            .is_none()
            .then(|| "it has the least expected loss under this batch".into()),
        goal: Goal::Loss(share.unwrap_or(0.0)),
        noise: request.noise,
        stop,
        steps,
        products,
        probe_products,
        last,
        accuracy: Accuracy::default(),
        shortfall: cause
            .map(|cause| Shortfall::new(cause, false, problem.interface))
            .unwrap_or_default(),
        warning: None,
        rounding: None,
        held_out: None,
        fitted: Default::default(),
        model: None,
        predictions: Vec::new(),
        solution: run.iterate().to_vec(),
        history,
        trajectory: forecast.map(|forecast| Trajectory {
            problem: problem.clone(),
            history: Vec::new(),
            evidence: None,
            on_batches: Some([curve, forecast.curve]),
        }),
        problem,
    })
}
