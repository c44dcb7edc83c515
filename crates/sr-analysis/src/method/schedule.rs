//! A method's learning rates and momenta, step by step.

use serde::Serialize;
use sr_algos::{Batch, Method};
use sr_measure::{Goal, WALK_STEPS};
use sr_poly::{Schedule, require};

use crate::batch::noisy::Reach;
use crate::batch::plan::Aim;
use crate::forecast::probing::LazyProbe;
use crate::method::plan::{Planner, Purpose};
use crate::text::Interface;
use crate::{Error, LossScale, Observer, Parameter, Refusal, Spec, Subject};

/// The rates of a predefined method. It serialises to the command's JSON, and displays as a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RateTable {
    /// The version of the JSON layout.
    pub schema: u32,
    /// The method as it was asked for.
    pub method: Spec,
    /// The method with its omitted parameters filled in.
    pub spec: Spec,
    /// The largest eigenvalue that the rates assume, unless the spec alone fixes them.
    pub lambda_max: Option<f64>,
    /// The multiple of the loss that the learning rates are for.
    pub loss_scale: f64,
    /// The batch size that they were made for.
    pub batch: Option<usize>,
    /// The [`Update`](sr_poly::Update)'s name.
    pub update: &'static str,
    /// The absolute learning rate of steps 0, 1, ….
    pub learning_rate: Vec<f64>,
    /// The momentum of the same steps.
    pub momentum: Vec<f64>,
    /// The schedule itself, before any loss scale. It may go on beyond the steps that are listed.
    #[serde(skip)]
    pub schedule: Schedule,
    /// The front end whose option names the text uses.
    #[serde(skip)]
    pub interface: Interface,
}

/// What the rates are for.
#[derive(Clone, Copy, Debug)]
pub enum RateScale<'a> {
    /// A problem, from which omitted parameters come.
    Problem {
        /// The problem.
        subject: &'a Subject<'a>,
        /// The goal that parameters are chosen for.
        goal: Option<Goal>,
        /// The most products that the probe may take from the target.
        products: Option<usize>,
        /// Picks the random vector that finds `λ_max`.
        seed: u64,
        /// The batches, if any.
        batch: Option<Batch>,
    },
    /// No problem. A spec whose rates are not absolute needs the largest eigenvalue.
    Any {
        /// No eigenvalue lies above this.
        lambda_max: Option<f64>,
        /// The multiple of the loss that the learning rates are for.
        loss_scale: f64,
    },
}

impl RateScale<'_> {
    /// [`Self::Any`], if the options need no problem.
    pub fn without_problem(
        lambda_max: Option<f64>,
        scale: Option<LossScale>,
        batch: Option<Batch>,
    ) -> Result<Self, Error> {
        match (scale.unwrap_or(LossScale::Times(1.0)), batch) {
            (LossScale::Times(loss_scale), None) => Ok(Self::Any { lambda_max, loss_scale }),
            _ => Err(Refusal::RatesWithoutProblem.into()),
        }
    }
}

impl RateTable {
    /// The table as named columns. An update other than heavy ball adds the column `nesterov`, `sgd` or both,
    /// which are all 1.
    pub fn columns(&self) -> Vec<(&'static str, Vec<f64>)> {
        let (steps, update) = (self.learning_rate.len(), self.schedule.update());
        let switches = [("nesterov", update.is_nesterov()), ("sgd", update.is_sgd())];
        let mut columns = vec![
            ("step", (0..steps).map(|step| step as f64).collect()),
            ("learning_rate", self.learning_rate.clone()),
            ("momentum", self.momentum.clone()),
        ];
        columns.extend(
            switches.iter().filter(|switch| switch.1).map(|switch| (switch.0, vec![1.0; steps])),
        );
        columns
    }
}

/// The first `steps` rates of a predefined method: at most 1e7.
pub fn schedule(
    method: &Spec,
    steps: u64,
    scale: RateScale,
    observer: Observer,
) -> Result<RateTable, Error> {
    require("steps", steps as f64, steps <= WALK_STEPS, "at most 1e7")?;
    method.check_steps(Some(steps), WALK_STEPS)?;
    let (spec, schedule, lambda_max, loss_scale, batch) = match scale {
        RateScale::Problem { subject, goal, products, seed, batch: Some(batch) } => {
            subject.population(&[batch.size], false)?;
            method.check_batch()?;
            let given = subject.batch_goal(goal, None)?;
            let reach = Reach {
                steps: method.length().max(Some(steps)),
                products,
                census: 0,
                seed,
                held_out: false,
            };
            subject.with_noise(reach, observer, |noisy| {
                let aim =
                    Aim { share: noisy.goal(given), is_given: given.is_some(), steps: Some(steps) };
                let (plan, top) = (noisy.plan(method, batch, aim)?, noisy.probing.lambda_max()?);
                Ok((plan.spec, plan.schedule, Some(top), subject.loss_scale(), Some(batch.size)))
            })?
        }
        RateScale::Problem { subject, goal, products, seed, batch: None }
            if !method.name().is_adaptive() =>
        {
            subject.check_one_ridge()?;
            let goal = goal.map(|goal| goal.check(subject.description.form)).transpose()?;
            let mut observer = |progress| observer(progress);
            let mut probing = LazyProbe::new(subject, products, seed, &mut observer)?;
            let plan = Planner::new(Purpose::new(goal, subject.default_goal(), Some(steps)))
                .plan(&mut probing, method)?;
            let Method::Scheduled(schedule) = plan.method else {
                unreachable!("the method is not adaptive")
            };
            (plan.spec, schedule, Some(probing.lambda_max()?), subject.loss_scale(), None)
        }
        RateScale::Problem { .. } => {
            return Err(method.schedule(1.0).expect_err("the method is adaptive"));
        }
        RateScale::Any { lambda_max, loss_scale } => {
            let lambda_max = lambda_max
                .map(|top| require("lambda_max", top, top > 0.0, "above 0"))
                .transpose()?;
            let lambda_max = lambda_max.or(method.get(Parameter::LambdaMax));
            let top = lambda_max.unwrap_or(1.0);
            let spec = method.clone().lasting(Some(steps))?.with_stable_rate(top, loss_scale);
            let schedule = spec.in_matrix_units(spec.schedule(top)?, loss_scale)?;
            if lambda_max.is_none() && !method.clone().completed().is_absolute() {
                return Err(method.refusal(
                    "its rates are relative to the largest eigenvalue; give that, or name a problem",
                ));
            }
            (spec.completed(), schedule, lambda_max, loss_scale, None)
        }
    };
    let (learning_rate, momentum) = schedule
        .rates()
        .take(steps as usize)
        .map(|rates| (rates.alpha / loss_scale, rates.beta))
        .unzip();
    Ok(RateTable {
        schema: 1,
        method: method.clone(),
        spec,
        lambda_max,
        loss_scale,
        batch,
        update: schedule.update().key(),
        learning_rate,
        momentum,
        schedule,
        interface: Interface::default(),
    })
}
