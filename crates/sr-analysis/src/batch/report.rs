//! The analysis of a problem under mini-batches.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;
use sr_algos::{Batch, Method, NoiseModel, PlainRun, Population, Sampling};
use sr_measure::{Goal, WALK_STEPS};

use super::forecast::Forecaster;
use super::noisy::{Noisy, Reach};
use super::plan::Aim;
use super::recommend::recommend;
use crate::forecast::low_end;
use crate::forecast::report::Exponents;
use crate::theory::measured::PowerLawEnd;
use crate::{
    Error, Evidence, LowEnd, Observer, PaperExponents, Preconditioning, ProbeEnd, Refusal, Report,
    Request, Spec, Subject,
};

/// The largest batch size that is compared for a known spectrum, whose Gaussian samples are unlimited.
const LARGEST_GAUSSIAN: usize = 1 << 20;

/// What an analysis found of batch sizes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Batching {
    /// How the batches of the forecasts are drawn.
    pub sampling: Sampling,
    /// The number of samples. A known spectrum has fresh Gaussian ones at every step.
    pub samples: Option<usize>,
    /// Whether the expected losses come from the exact recursion.
    pub exact: bool,
    /// Whether the matrix was diagonalised, in place of a probe.
    pub diagonalised: bool,
    /// The least loss, as far as it is known.
    pub least_loss: f64,
    /// Plain SGD at the powers of two, for as long as they save steps, and at the sizes that were asked for.
    pub sizes: Vec<PlainRun>,
    /// The critical batch size: the fewest samples that reach the goal, divided by the fewest steps that do. Below it,
    /// doubling the batch nearly halves the steps. Above it, doubling the batch nearly doubles the samples.
    pub critical_batch: Option<f64>,
}

impl Batching {
    fn new(noisy: &Noisy, request: &Request, share: f64) -> Self {
        let (model, scale): (&NoiseModel, _) = (&noisy.model, noisy.subject.loss_scale());
        let samples = model.population().samples();
        let largest = samples.unwrap_or(LARGEST_GAUSSIAN);
        let mut sizes: Vec<usize> =
            (0..=largest.ilog2()).map(|power| 1 << power).chain([largest]).collect();
        sizes.extend(&request.batches);
        sizes.sort_unstable();
        sizes.dedup();
        let mut sizes: Vec<PlainRun> =
            sizes.par_iter().map(|&size| model.plain_run(size, share).scaled(scale)).collect();
        let least = |of: fn(&PlainRun) -> Option<f64>| sizes.iter().filter_map(of).reduce(f64::min);
        let (fewest, steps) = (least(|run| run.samples), least(|run| Some(run.steps? as f64)));
        let critical_batch = fewest
            .zip(steps.filter(|&steps| steps > 0.0))
            .map(|(fewest, steps)| (fewest / steps).max(1.0));
        // Sizes go on to a few times the critical one, and until the stable rate has stopped growing.
        let (enough, top) =
            (16.0 * critical_batch.unwrap_or(0.0), sizes[sizes.len() - 1].largest_stable_lr);
        let last = sizes
            .iter()
            .find(|run| run.batch as f64 >= enough && run.largest_stable_lr > 0.98 * top);
        let last = request
            .batches
            .iter()
            .fold(last.map_or(largest, |run| run.batch), |last, &size| last.max(size));
        sizes.retain(|run| run.batch <= last);
        let is_independent =
            request.sampling == Sampling::Independent || model.population() == Population::Gaussian;
        Self {
            sampling: if is_independent { Sampling::Independent } else { request.sampling },
            samples,
            exact: model.is_exact() && is_independent,
            diagonalised: noisy.is_diagonalised,
            least_loss: scale * model.floor(),
            critical_batch,
            sizes,
        }
    }
}

fn methods(request: &Request, last: Option<u64>) -> Result<Vec<Spec>, Error> {
    if !request.methods.is_empty() {
        return Ok(request.methods.clone());
    }
    let decays = last.filter(|&last| last > 0).map(|_| "sgd:momentum=0.9,decay=cosine");
    ["sgd", "sgd:momentum=0.9"].into_iter().chain(decays).chain(["tuned"]).map(str::parse).collect()
}

pub(crate) fn analyze(
    subject: &Subject,
    request: &Request,
    observer: Observer,
) -> Result<Report, Error> {
    subject.population(
        &request.batches,
        request.precondition.is_some_and(|kind| kind != Preconditioning::None),
    )?;
    if request.save_probe {
        return Err(Refusal::SavingBatches.into());
    }
    let (given, last) =
        (subject.batch_goal(request.goal, request.noise)?, request.steps.iter().copied().max());
    let methods = methods(request, last)?;
    for method in &methods {
        method.check_batch()?;
        method.check_steps(last, WALK_STEPS)?;
    }
    let steps = methods.iter().filter_map(Spec::length).chain(last).max();
    let census = request.census_products(subject)?;
    let reach =
        Reach { steps, census, products: request.products, seed: request.seed, held_out: true };
    subject.with_noise(reach, observer, |noisy| {
        let aim = Aim { share: noisy.goal(given), is_given: given.is_some(), steps: last };
        let mut plans = Vec::new();
        for &size in &request.batches {
            let batch = Batch { size, sampling: request.sampling };
            for method in &methods {
                plans.push((method, noisy.plan(method, batch, aim)?, batch));
            }
        }
        let (model, held_out, scale) =
            (&noisy.model, noisy.held_out.as_ref(), subject.description.loss_scale);
        let forecaster = Forecaster { model, held_out, scale, aim, steps: &request.steps };
        let forecasts = plans
            .par_iter()
            .with_max_len(1)
            .map(|(method, plan, batch)| forecaster.forecast(method, plan, *batch));
        let forecasts = forecasts.collect::<Result<Vec<_>, _>>()?;
        let batching = Batching::new(noisy, request, aim.share);
        let methods: Vec<Method> = plans.into_iter().map(|plan| plan.1.schedule.into()).collect();

        let (survey, goal) = (noisy.probing.survey()?.clone(), Goal::Loss(aim.share));
        let exponents = PaperExponents::new(noisy.probing, request)?;
        let (fit, (products, lambda_max_products)) = (survey.fit(), noisy.probing.products());
        Ok(Report {
            schema: 1,
            problem: subject.description.clone(),
            ridge: subject.ridge,
            lengthscale: subject.regression.lengthscale,
            chosen: subject.chosen,
            converged: None,
            best_ridge: None,
            loss_scale: scale,
            lambda_max: survey.lambda_max(),
            largest_stable_lr: 2.0 / (survey.lambda_max() * scale.training),
            low_end: LowEnd::new(
                subject,
                &survey,
                if noisy.is_diagonalised { None } else { low_end::search(subject, request.seed)? },
                0.0,
            )?,
            initial_loss: survey.initial_loss(),
            loss_floor: survey.loss_floor(),
            loss_floor_is_firm: survey.floor_is_firm() && !noisy.is_diagonalised,
            products,
            lambda_max_products,
            budget: noisy.probing.budget,
            probe_end: match () {
                () if survey.is_complete() => ProbeEnd::Complete,
                () if noisy.is_resolved => ProbeEnd::Measured,
                () => ProbeEnd::Budget,
            },
            goal,
            noise: request.noise,
            rounding: None,
            power_law_end: PowerLawEnd::new(&exponents, &fit, survey.lambda_max()),
            exponents,
            fit: Exponents { fit, loss_slope: None },
            recommendation: recommend(subject, request, aim, &batching, &forecasts),
            forecasts,
            batching: Some(batching),
            measure: crate::spectrum::target_measure(&survey, subject),
            ridges: Vec::new(),
            probe: None,
            evidence: Arc::new(Evidence {
                survey,
                methods,
                asked: true,
                horizon: last,
                saved: false,
                restart: u64::MAX,
            }),
        })
    })
}
