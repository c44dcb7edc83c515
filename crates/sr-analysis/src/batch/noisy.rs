//! Measures a problem for mini-batch forecasts.

use std::cell::RefCell;

use sr_algos::{HeldOutLoss, Modes, NoiseModel, Population, Problem};
use sr_measure::{Effort, Form, Goal, Survey};
use sr_operator::Operator;
use sr_poly::Schedule;

use crate::forecast::probing::LazyProbe;
use crate::input::subject::Source;
use crate::{Error, Observer, Progress, Refusal, Subject};

/// One step with momentum is taken to make as much progress as this many steps of gradient descent.
const REACH: u64 = 100;
/// The number of steps that the noise model must cover if none is given.
const USUAL_STEPS: u64 = 10_000;

/// How many steps the noise model must cover, and what building it may cost.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    /// The last step of interest.
    pub steps: Option<u64>,
    pub products: Option<usize>,
    /// The most passes in which the probe also counts eigenvalues.
    pub census: usize,
    pub seed: u64,
    /// Whether the held-out loss is wanted.
    pub held_out: bool,
}

/// A problem with its noise model. The model is for the loss before any loss scale is applied.
pub(crate) struct Noisy<'a, 'p> {
    pub subject: &'a Subject<'a>,
    pub model: NoiseModel,
    pub held_out: Option<HeldOutLoss>,
    /// The probe of the full-batch problem.
    pub probing: &'a mut LazyProbe<'p>,
    /// Whether the matrix was diagonalised, in place of a probe.
    pub is_diagonalised: bool,
    /// Whether the probe determines the full-batch loss as far as the last step of interest.
    pub is_resolved: bool,
}

impl Subject<'_> {
    /// Groups the rows into samples of `outputs` consecutive rows, such as one row for each output of a network. A
    /// batch takes a sample's rows together.
    pub fn with_outputs(self, outputs: usize) -> Self {
        Self { outputs, ..self }
    }

    /// The population that batches are drawn from. Refuses a problem that cannot have batches of these `sizes`.
    pub(crate) fn population(
        &self,
        sizes: &[usize],
        is_preconditioned: bool,
    ) -> Result<Population, Error> {
        if is_preconditioned || self.preconditioner.is_some() {
            return Err(Refusal::BatchUnderPreconditioner.into());
        } else if !self.ridges.is_empty() {
            return Err(Refusal::BatchWithRidges.into());
        }
        let population = match &self.source {
            Source::Matrix(problem) => Population::of(problem, self.outputs)?,
            Source::Spectrum(_) => Population::Gaussian,
            Source::Saved(_) => return Err(Refusal::BatchWithoutMatrix.into()),
        };
        sizes.iter().try_for_each(|&size| population.check(size))?;
        Ok(population)
    }

    /// The share of the initial loss that a goal stands for, if one was given.
    pub(crate) fn batch_goal(
        &self,
        goal: Option<Goal>,
        noise: Option<f64>,
    ) -> Result<Option<f64>, Error> {
        let form = self.description.form;
        match self.given_goal(goal, noise)?.map(|goal| goal.check(form)).transpose()? {
            Some(goal) if goal.is_zero() => Ok(None),
            Some(Goal::Loss(share)) => Ok(Some(share)),
            Some(Goal::Residual(share)) if form.loss_is_residual() => Ok(Some(share * share)),
            Some(Goal::Residual(_) | Goal::Error(_)) => Err(Refusal::BatchGoal.into()),
            None => Ok(None),
        }
    }

    /// Calls `work` with the model of the noise.
    pub(crate) fn with_noise<T>(
        &self,
        reach: Reach,
        observer: Observer,
        work: impl FnOnce(&mut Noisy) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let observer = RefCell::new(observer);
        let mut on_probe = |progress| observer.borrow_mut()(progress);
        let held_out = self.held_out.as_ref().filter(|_| reach.held_out);
        let scored = held_out.map(|held_out| held_out.scored_map()).transpose()?;
        let map = scored.as_ref().map(|map| map as &dyn Operator);
        let diagonalise = |problem: &&Problem| Modes::should_diagonalise(problem);
        let problem = self.problem().map(Problem::view);
        let exact = problem
            .as_ref()
            .filter(diagonalise)
            .map(|problem| Modes::exact(problem, self.outputs, map));
        let exact = exact.transpose()?;
        // With few features a probe is almost free, and resolves the small singular values better than diagonalising.
        let measure =
            exact.as_ref().filter(|modes| !modes.are_few()).map(Modes::measure).transpose()?;
        let diagonal =
            measure.map(|measure| self.view(Source::Spectrum(measure), self.description.clone()));
        let mut probing = LazyProbe::new(
            diagonal.as_ref().unwrap_or(self),
            reach.products,
            reach.seed,
            &mut on_probe,
        )?
        .with_census(reach.census);

        let descent = Schedule::gradient_descent(probing.survey()?.lambda_max().recip())?;
        let step = REACH * reach.steps.unwrap_or(USUAL_STEPS);
        let is_resolved = probing.until(|survey| {
            let estimate = survey.loss(&descent, step, Effort::Quick)?;
            let room =
                |upper: f64| 0.01 * (upper - least_loss(survey)) + 1e-9 * survey.initial_loss();
            Ok(estimate
                .upper
                .zip(estimate.lower)
                .is_some_and(|(upper, lower)| upper - lower <= room(upper)))
        })?;
        let (survey, unscale) = (probing.survey()?.clone(), self.loss_scale().recip());
        let (model, held_out) = match (&problem, &self.source) {
            (Some(problem), _) => {
                // Held-out predictions take as many products as the probe did, and the noise takes fewer.
                let budget = if map.is_some() { probing.surveyed()? } else { 0 }
                    .max(Modes::STEPS)
                    .min(probing.budget.max(1));
                let mut on_pass =
                    |products| observer.borrow_mut()(Progress::Probing { products, budget });
                let free = || {
                    Modes::matrix_free(
                        problem,
                        self.outputs,
                        map,
                        (budget, reach.seed),
                        &mut on_pass,
                    )
                };
                let modes = exact.map_or_else(free, Ok)?;
                let measure = survey.target().measure().scaled(unscale)?;
                let model = NoiseModel::new(&modes, &measure, unscale * least_loss(&survey))?;
                (model, held_out.and_then(|data| HeldOutLoss::new(&modes, &data.without_offsets())))
            }
            (None, Source::Spectrum(measure)) => (NoiseModel::gaussian(measure, self.ridge)?, None),
            (None, _) => return Err(Refusal::BatchWithoutMatrix.into()),
        };
        let (is_diagonalised, is_resolved) =
            (diagonal.is_some(), is_resolved || survey.is_complete());
        work(&mut Noisy {
            subject: self,
            model,
            held_out,
            probing: &mut probing,
            is_diagonalised,
            is_resolved,
        })
    }
}

/// The least loss, as far as the probe can tell. For a design with an incomplete probe, it is the loss that CG reaches
/// at the probe's last step.
fn least_loss(survey: &Survey) -> f64 {
    let floor = survey.loss_floor().unwrap_or(0.0);
    match survey.form() {
        Form::Design if !survey.is_complete() => survey
            .conjugate_losses(&[survey.target().exact_steps()])[0]
            .loss
            .unwrap_or(floor)
            .max(floor),
        Form::Design | Form::Gram | Form::Hessian => floor,
    }
}

impl Noisy<'_, '_> {
    /// The goal, as a share of the initial loss. If none is `given`, it is 1% above the least loss, clamped so that it
    /// removes from 99% to 99.99% of the removable loss. If the least loss is 0, it is 1e-3, as at full batch.
    pub fn goal(&self, given: Option<f64>) -> f64 {
        let floor = self.model.floor_share().min(1.0);
        let above = (0.01 * floor).clamp(1e-4 * (1.0 - floor), 0.01 * (1.0 - floor));
        given.unwrap_or(if floor > 1e-12 { floor + above } else { 1e-3 })
    }
}
